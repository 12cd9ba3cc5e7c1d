"""Writes files that must be refused. Each has a twin with the same contents and other bytes."""

import pathlib

import h5py
import hdf5plugin
import netCDF4
import numpy as np

VALUES = np.arange(4000.0)


def virtual(file):
    layout = h5py.VirtualLayout((4,), "f8")
    layout[:] = h5py.VirtualSource("other.h5", "data", (4,))
    file.create_virtual_dataset("data", layout)


def damaged_chunk(file, **options):
    data = file.create_dataset("data", data=VALUES, chunks=VALUES.shape, **options)
    chunk = bytearray(data.id.read_direct_chunk((0,))[1])
    chunk[len(chunk) // 2] ^= 1
    data.id.write_direct_chunk((0,), bytes(chunk))


def inflating_to(file, size, padded=0):
    data = file.create_dataset("data", (1000,), "u1", chunks=(1000,), **hdf5plugin.Zstd())
    other = file.create_dataset(None, data=np.zeros(size, "u1"), chunks=(size,), **hdf5plugin.Zstd())
    data.id.write_direct_chunk((0,), other.id.read_direct_chunk((0,))[1].ljust(padded))


def echoes(file):
    """Ten thousand strings that are all one object of the heap."""
    data = file.create_dataset("data", (10_000,), h5py.string_dtype(), chunks=(10_000,))
    data[0] = "x" * 100_000
    data.id.flush()
    data.id.write_direct_chunk((0,), data.id.read_direct_chunk((0,))[1][:16] * 10_000)


def forks(file):
    """Forty groups, with 2**40 paths to the last."""
    group = file
    for _ in range(40):
        group["right"] = group.create_group("left")
        group = group["left"]


def nested_type(file):
    dtype = np.dtype("f4")
    for _ in range(20):
        dtype = np.dtype([("inner", dtype)])
    file.create_dataset("data", (1,), dtype)


WRITERS = {
    "virtual": virtual,
    "external link": lambda file: file.update(data=h5py.ExternalLink("other.h5", "/data")),
    "external values": lambda file: file.create_dataset("data", (4,), "f8", external=[("raw.bin", 0, 32)]),
    "blosc2": lambda file: file.create_dataset("data", data=VALUES, **hdf5plugin.Blosc2()),
    "nested type": nested_type,
    "damaged fletcher32": lambda file: damaged_chunk(file, fletcher32=True),
    "damaged deflate": lambda file: damaged_chunk(file, compression="gzip"),
    "bomb": lambda file: inflating_to(file, 1 << 26),
    "dud": lambda file: inflating_to(file, 999),
    "padded": lambda file: inflating_to(file, 1000, padded=9000),
    "echoes": echoes,
    "wide strings": lambda file: file.create_dataset("data", (10**6,), "S1000000"),
    "many strings": lambda file: file.create_dataset("data", (10**8,), h5py.string_dtype()),
    "deep": lambda file: file.create_group("g/" * 200),
    "forks": forks,
    "vast": lambda file: file.create_dataset("data", (10**6, 10**6), "f4"),
    "vast in chunks": lambda file: file.create_dataset("data", (10**9,), "u1", chunks=(1,)),
}
for name, write in WRITERS.items():
    for twin in ("", " twin"):
        with h5py.File(f"{name}{twin}.h5", "w") as file:
            file.attrs["history"], file["fine"] = twin, [1.0]
            write(file)

with h5py.File("open.h5", "w", libver="latest") as file:
    file["data"] = VALUES
    file.flush()
    with open("open.h5", "rb") as source, open("unclosed.h5", "wb") as copy:
        copy.write(source.read())

with open("error.nc", "w") as file:
    file.write("Segmentation fault\n")

for form in ("NETCDF3_CLASSIC", "NETCDF3_64BIT_DATA", "NETCDF4"):
    with netCDF4.Dataset(f"{form}.nc", "w", format=form) as file:
        file.createDimension("time", None)
        file.createDimension("x", 3)
        file.createVariable("x", "f8", ("x",))[:] = [1, 2, 3]
        file.createVariable("tas", "f4", ("time", "x"), compression="zlib")[:] = VALUES[:6].reshape(2, 3)
        file["tas"].units = "K"
with netCDF4.Dataset("overlapping.nc", "w", format="NETCDF3_CLASSIC") as file:
    file.createDimension("x", 1000)
    file.createVariable("a", "i1", ("x",))
    file.createVariable("b", "i1", ("x",))
# The header ends with the offset of `b`.
header = pathlib.Path("overlapping.nc").read_bytes()[:-2000]
pathlib.Path("overlapping.nc").write_bytes(header[:-4] + len(header).to_bytes(4) + bytes(1000))

with h5py.File("earliest.h5", "w", libver="earliest") as file:
    file.create_dataset("group/data", data=VALUES[:9], chunks=(4,), compression="lzf").attrs["units"] = "K"
    file["words"] = ["one", "two"]
