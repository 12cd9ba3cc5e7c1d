"""`write MEBIBYTES STORAGE` writes baseline.nc and new.nc. `spoil` makes the last new value differ."""

import os
import sys
from typing import Any

import netCDF4
import numpy as np

ROWS, COLUMNS = 512, 512


def write(name: str, steps: int, storage: str, last_digits: int) -> None:
    """A temperature field with noise. One step takes 1 MiB."""
    options: dict[str, Any] = {}
    if storage == "deflated":
        # With the library's default chunks, nccmp takes minutes.
        options = {"compression": "zlib", "chunksizes": (1, ROWS, COLUMNS)}
    random = np.random.default_rng(1)
    climate = (250 + 50 * np.sin(np.linspace(0, np.pi, ROWS))[:, None]).astype("f4")
    values = climate + random.standard_normal((steps, ROWS, COLUMNS), "f4")
    values.view("i4")[...] += last_digits
    with netCDF4.Dataset(
        name, "w", format="NETCDF3_64BIT_OFFSET" if storage == "classic" else "NETCDF4"
    ) as file:
        for axis, length in (("time", steps), ("lat", ROWS), ("lon", COLUMNS)):
            file.createDimension(axis, length)
        file.createVariable("tas", "f4", ("time", "lat", "lon"), **options)[:] = values


if sys.argv[1] == "write":
    write("baseline.nc", int(sys.argv[2]), sys.argv[3], last_digits=0)
    write("new.nc", int(sys.argv[2]), sys.argv[3], last_digits=3)
    # Writing back must not compete with the first rounds.
    os.sync()
else:
    with netCDF4.Dataset("new.nc", "a") as new:
        new["tas"][-1, -1, -1] *= 1.00001
