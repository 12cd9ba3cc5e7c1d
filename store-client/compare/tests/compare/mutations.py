"""Writes pairs of binary files, `a-NAME` and `b-NAME`, that differ in one value, and prints each NAME."""

import io
import struct
import tarfile
import zipfile
import zlib

import h5py
import meshio
import netCDF4
import numpy as np
import openpyxl
import pyarrow as pa
import pyarrow.feather
import pyarrow.parquet
import scipy.io
import tifffile
import zarr
from astropy.io import fits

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


def columns(values):
    return pa.table({f"c{nth}": column for nth, column in enumerate(values.T)})


def cloud(values):
    sites = np.indices((*values.shape, 1), float).reshape(3, -1).T
    return meshio.Mesh(sites, [("vertex", np.arange(values.size)[:, None])], {"v": values.ravel()})


def saved(values):
    np.save(file := io.BytesIO(), values)
    return file.getvalue()


def in_zip(name, values):
    with zipfile.ZipFile(name, "w") as archive:
        archive.writestr("v.npy", saved(values))


def in_tar(name, values):
    with tarfile.open(name, "w:gz") as archive:
        member = tarfile.TarInfo("v.npy")
        member.size = len(saved(values))
        archive.addfile(member, io.BytesIO(saved(values)))


def zipped_zarr(name, values):
    with zarr.storage.ZipStore(name, mode="w") as store:
        zarr.create_array(store, data=values, chunks=(16, 16))


def xlsx(name, values):
    book = openpyxl.Workbook()
    for row in values.tolist():
        book.active.append([value if np.isfinite(value) else "nan" for value in row])
    book.save(name)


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


USUAL, SMALL = ["f4", "f8", "i4"], (20, 20)
for kind, write, extension, dtypes, most in (
    ("netcdf3", netcdf3, "nc", ["f4", "f8", "i2", "i8"], (90, 90)),
    ("hdf5", hdf5, "h5", ["f4", "f8", "c16", "i4"], (90, 90)),
    ("hdf5 attribute", hdf5_attribute, "h5", ["f8", "i4"], (3, 41)),
    ("npz", npz, "npz", ["f4", ">f8", "c8", "u2"], (90, 90)),
    ("png", png, "png", ["u1"], (90, 90)),
    ("arrow", lambda name, values: pa.feather.write_feather(columns(values), name), "arrow", USUAL, SMALL),
    ("parquet", lambda name, values: pa.parquet.write_table(columns(values), name), "parquet", USUAL, SMALL),
    ("fits", fits.writeto, "fits", [*USUAL, "u2"], SMALL),
    ("matlab", lambda name, values: scipy.io.savemat(name, {"v": values}), "mat", [*USUAL, "c16"], SMALL),
    ("tiff", tifffile.imwrite, "tif", [*USUAL, "u1"], SMALL),
    ("vtk", lambda name, values: cloud(values).write(name), "vtk", USUAL, SMALL),
    ("vtk-xml", lambda name, values: cloud(values).write(name), "vtu", USUAL, SMALL),
    ("xdmf", lambda name, values: cloud(values).write(name, data_format="XML"), "xdmf", USUAL, SMALL),
    ("xlsx", xlsx, "xlsx", ["f8", "i4"], SMALL),
    ("zarr", zipped_zarr, "zip", [*USUAL, "c8"], (40, 40)),
    ("zip", in_zip, "zip", USUAL, SMALL),
    ("tar", in_tar, "tar.gz", USUAL, SMALL),
):
    for number in range(40):
        name = f"{kind} {number}.{extension}"
        sides = pair(dtypes[number % len(dtypes)], tuple(random.integers(1, most)))
        for side, values in zip("ab", sides, strict=True):
            write(f"{side}-{name}", values)
        print(name)
