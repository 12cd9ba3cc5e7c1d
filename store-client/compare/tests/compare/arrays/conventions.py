"""Writes files whose attributes and types say how their values are to be judged."""

from pathlib import Path

import h5py
import netCDF4
import numpy as np


def hdf5(name, attributes=None, **datasets):
    with h5py.File(name, "w") as file:
        file.update(datasets)
        file.attrs.update(attributes or {})


z = np.array([1, 2, 3], "c16")
hdf5("complex.h5", {"gain": 1 + 0j}, z=z)
hdf5("complex noise.h5", {"gain": 1 + 1e-16j}, z=z + 1e-16j)
hdf5("complex turned.h5", {"gain": 1 + 0j}, z=z * [1, 1j, 1])
for name, tilt in (("orbit.h5", 1e-3), ("orbit tilted.h5", 2e-3)):
    hdf5(name, orbit=np.array([(7e6, tilt, 0.1), (8e6, 1.0, 0.2)], [(field, "f8") for field in "rie"]))

for name, value in (("", 1.0), (" warmer", 16.0)):
    with h5py.File(f"unwritten{name}.h5", "w") as file:
        file.create_dataset("t", (12,), "f4", chunks=(4,), fillvalue=-1e10)[:4] = [1e9, value, 1e9, 1e9]
    with netCDF4.Dataset(f"invalid{name}.nc", "w") as file:
        file.createDimension("n", 6)
        variable = file.createVariable("t", "f4", ("n",))
        variable[:] = [2, value, 1e15, 1e15, 1e15, -1e15]
        variable.valid_range = np.array([-50, 50], "f4")

for name in ("scales.h5", "scales detached.h5"):
    with h5py.File(name, "w") as file:
        file.update(x=[0.0, 1.0], v=[5.0, 6.0])
        file["x"].make_scale("x")
        if name == "scales.h5":
            file["v"].dims[0].attach_scale(file["x"])

drag = {"CDi": 0.01, "history": [1.0, 0.1], "host": "one"}
hdf5("drag.h5", drag, v=[1.0])
for name, value in (("CDi", 0.02), ("history", [1.0, 0.2]), ("host", "two")):
    hdf5(f"drag {name}.h5", drag | {name: value}, v=[1.0])


def series(name, units="seconds since 1970-01-01", shift=0, coordinates="lat lon"):
    with netCDF4.Dataset(name, "w", format="NETCDF3_CLASSIC") as file:
        file.createDimension("time", None)
        file.createVariable("time", "f8", ("time",)).units = units
        file["time"][:] = 1.7e9 + 86400 * np.arange(3) + shift
        file.createVariable("tas", "f4", ("time",)).coordinates = coordinates
        file["tas"][:] = [280, 281, 282]


series("time.nc")
series("time respelled.nc", units="s since 1970-1-1T00:00:00Z", coordinates="lon  lat")
series("time later.nc", shift=60)
series("time other origin.nc", units="seconds since 1970-01-02")
series("time other names.nc", coordinates="lat height")
closed = Path("time.nc").read_bytes()
Path("time unclosed.nc").write_bytes(closed[:7] + b"\x01" + closed[8:])

for name, shift in (("edges.nc", 0), ("edges later.nc", 600)):
    with netCDF4.Dataset(name, "w") as file:
        file.createDimension("day", 2)
        file.createDimension("side", 2)
        file.createVariable("day", "f8", ("day",)).setncatts(
            {"units": "s since 1970-01-01", "bounds": "edges"}
        )
        file["day"][:] = [1.7e9, 1.7e9 + 600]
        file.createVariable("edges", "f8", ("day", "side"))[:] = file["day"][:][:, None] + [
            shift,
            shift + 600,
        ]
