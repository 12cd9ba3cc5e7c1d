"""Writes arrays on other grids, in other orders and with other signs, each as NetCDF and as HDF5."""

import h5py
import netCDF4
import numpy as np


def write(stem, **variables):
    with netCDF4.Dataset(f"{stem}.nc", "w") as nc, h5py.File(f"{stem}.h5", "w") as h5:
        for name, (dimensions, values) in variables.items():
            values = np.asarray(values)
            for dimension, length in zip(dimensions.split(), values.shape, strict=True):
                if dimension not in nc.dimensions:
                    nc.createDimension(dimension, length)
            nc.createVariable(name, values.dtype, dimensions.split())[...] = values
            h5[name] = values


def series(stem, times, spike=1.0):
    t = np.array(times, dtype=float)
    u = np.outer(1 + t, [1.0, 2.0])
    u[1, 1] *= spike
    write(stem, t=("t", t), u=("t x", u), x=("x", [0.5, 1.5]))


series("coarse", [0, 2, 4])
series("fine", [0, 0.5, 1, 3, 4])
series("spike", [0, 0.5, 1, 3, 4], spike=1.01)
series("short", [0, 1, 2, 3])
series("longer", [0, 2, 4, 6, 8])

field = np.array([[1.5, -2.5, 3.5], [4.5, 5.5, -6.5], [0.5, 7.5, 8.5]])
ids = np.array([7, 8, 9])
write("field", u=("y x", field), id=("y", ids))
write("turned", u=("x y", field.T), id=("y", ids))
write("relabelled", u=("x y", field), id=("y", ids))
write("shuffled", u=("y x", field[::-1]), id=("y", ids[::-1]))
write("torn", u=("y x", field[::-1]), id=("y", ids))
write("column", u=("y x", field * [1, -1, 1]), id=("y", ids))
write("row", u=("y x", field * [[1], [-1], [1]]), id=("y", ids))
write("narrow", u=("y x", field.astype("f4")), id=("y", ids.astype("i4")))
write("narrow and wrong", u=("y x", field.astype("f4")), id=("y", ids.astype("i4") + 1))
write("renamed", v=("y x", field), id=("y", ids))
write("renamed and wrong", v=("y x", field * 2), id=("y", ids))

modes = np.array([[1 + 2j, 3 - 1j], [2 - 1j, 1 + 1j]])
for stem, values in {"modes": modes, "flipped modes": modes * [1, -1], "conjugate": modes.conj()}.items():
    with h5py.File(f"{stem}.h5", "w") as file:
        file["c"] = values
    np.save(f"{stem}.npy", values)
