"""Writes pairs of 64 MiB NetCDF files, NAME-old.nc and NAME-new.nc."""

import netCDF4
import numpy as np
import numpy.typing as npt


def write(name: str, values: npt.NDArray[np.float32], history: str, deflate: bool) -> None:
    with netCDF4.Dataset(name, "w") as file:
        file.history = history
        for axis, length in zip(("time", "lat", "lon"), values.shape, strict=True):
            file.createDimension(axis, length)
        file.createVariable("tas", "f4", ("time", "lat", "lon"), zlib=deflate)[:] = values


random = np.random.default_rng(1)
values = 280 + 10 * random.standard_normal((64, 512, 512), "f4")
noisy = values.copy()
noisy.view("i4")[random.random(values.shape) < 0.01] ^= 1
for name, new, deflate in (("timestamp", values, True), ("noise", noisy, False)):
    write(f"{name}-old.nc", values, "Mon Jan 5 09:00:00 2026", deflate)
    write(f"{name}-new.nc", new, "Tue Jan 13 17:30:12 2026", deflate)
