"""Writes pairs of binary files, `a-NAME` and `b-NAME`, that differ in one value, and prints each NAME."""

import struct
import zlib

import h5py
import netCDF4
import numpy as np

random = np.random.default_rng(1)


def netcdf3(name, values):
    with netCDF4.Dataset(name, "w", format="NETCDF3_64BIT_DATA") as file:
        for axis, length in zip("yx", values.shape, strict=True):
            file.createDimension(axis, length)
        file.createVariable("v", values.dtype, ("y", "x"))[:] = values


def hdf5(name, values):
    with h5py.File(name, "w") as file:
        file.create_dataset("group/v", data=values, chunks=True, compression="gzip")


def hdf5_attribute(name, values):
    with h5py.File(name, "w") as file:
        file.attrs["history"] = values[:2, :40]


def npz(name, values):
    with open(name, "wb") as file:
        np.savez_compressed(file, v=values)


def png(name, values):
    def chunk(kind, data):
        return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))

    header = struct.pack(">IIBBBBB", *values.shape[::-1], 8, 0, 0, 0, 0)
    rows = zlib.compress(b"".join(b"\0" + row.tobytes() for row in values))
    with open(name, "wb") as file:
        file.write(b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", header) + chunk(b"IDAT", rows) + chunk(b"IEND", b""))


def pair(dtype, shape):
    baseline = (random.uniform(2, 100, shape) * random.choice([1, random.choice([-1, 1])], shape)).astype(
        dtype
    )
    new, place = baseline.copy(), tuple(random.integers(shape))
    if baseline.dtype.kind in "iu":
        new[place] ^= 1
        return baseline, new
    sentinels = (random.random(shape) < random.choice([0, 0.1, 0.9])) & (baseline.real > 0).all()
    sentinels[place] = False
    baseline[sentinels] = new[sentinels] = random.choice([1e18, -1e10, np.nan])
    new[place] *= random.choice([1.001, -1, 0, np.nan])
    return baseline, new


for write, extension, dtypes, most in (
    (netcdf3, "nc", ["f4", "f8", "i2", "i8"], (90, 90)),
    (hdf5, "h5", ["f4", "f8", "c16", "i4"], (90, 90)),
    (hdf5_attribute, "h5", ["f8", "i4"], (3, 41)),
    (npz, "npz", ["f4", ">f8", "c8", "u2"], (90, 90)),
    (png, "png", ["u1"], (90, 90)),
):
    for number in range(40):
        name = f"{write.__name__}-{number}.{extension}"
        sides = pair(dtypes[number % len(dtypes)], tuple(random.integers(1, most)))
        for side, values in zip("ab", sides, strict=True):
            write(f"{side}-{name}", values)
        print(name)
