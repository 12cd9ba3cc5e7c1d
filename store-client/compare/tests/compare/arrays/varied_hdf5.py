"""Writes HDF5 files that use each layout, index, filter and type, into the working directory."""

import ctypes

import h5py
import hdf5plugin
import numpy as np

random = np.random.default_rng(1)
NUMBERS = [np.dtype(order + code).str for order in "<>" for code in "bBhHiIqQefd"]


def field(shape, dtype="f4"):
    return (
        (random.standard_normal(shape).cumsum(axis=-1) * 9)
        .astype("f8" if "f" in dtype else "i8")
        .astype(dtype)
    )


def low_level(group, name, values, stored=None, chunk=None, tune=lambda _: None):
    settings = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
    if chunk:
        settings.set_chunk(chunk)
    tune(settings)
    stored = stored or h5py.h5t.py_create(values.dtype)
    dataset = h5py.h5d.create(group.id, name.encode(), stored, h5py.h5s.create_simple(values.shape), settings)
    dataset.write(h5py.h5s.ALL, h5py.h5s.ALL, values)


def layouts(file):
    low_level(file, "compact", field((3, 4)), tune=lambda it: it.set_layout(h5py.h5d.COMPACT))
    low_level(
        file, "implicit", field((9, 7)), None, (4, 3), lambda it: it.set_alloc_time(h5py.h5d.ALLOC_TIME_EARLY)
    )
    file["scalar"], file["empty"], file["null"] = 1.5, np.zeros((0, 3)), h5py.Empty("f4")
    file.create_dataset("unwritten", (4, 5), "i2", fillvalue=7)
    limits = {
        "fixed": (13, 11),
        "roomy": (40, 50),
        "rows": (None, 20),
        "columns": (30, None),
        "both": (None, None),
    }
    for name, limit in limits.items():
        for compression in (None, "gzip"):
            options = {"maxshape": limit, "compression": compression, "fillvalue": -1}
            file.create_dataset(f"{name}_{compression}", data=field((13, 11)), chunks=(4, 3), **options)
            file.create_dataset(
                f"{name}_{compression}_single", data=field((13, 11)), chunks=(13, 11), **options
            )
            sparse = file.create_dataset(
                f"{name}_{compression}_sparse", (13, 11), "f8", chunks=(2, 2), **options
            )
            sparse[5:8, 6:] = field((3, 5))
    shrunk = file.create_dataset("shrunk", data=field((20, 6, 5)), chunks=(3, 4, 2), maxshape=(20, None, 9))
    shrunk.resize((11, 5, 4))
    shrunk.resize((15, 9, 6))


def long_indexes(file):
    """Enough chunks for pages, secondary blocks and inner nodes."""
    file.create_dataset("fixed", data=field((2500,)), chunks=(1,))
    file.create_dataset("tree", data=field((70, 70)), chunks=(1, 1), maxshape=(None, None), fletcher32=True)
    file.create_dataset("fixed_sparse", (5000,), "i4", chunks=(1,), fillvalue=3)[3000:3100] = 8
    growing = file.create_dataset("growing", (140_000,), "i2", chunks=(1,), maxshape=(None,), fillvalue=-2)
    for start in (0, 230, 4000, 131_000, 135_500, 139_700):
        growing[start : start + 300] = field((300,), "i2")


def filters(file):
    choices = {
        "deflate": {"compression": "gzip"},
        "lzf": {"compression": "lzf"},
        "zstd": hdf5plugin.Zstd(),
        "bzip2": hdf5plugin.BZip2(),
        "lz4": hdf5plugin.LZ4(nbytes=256),
        "blosc": hdf5plugin.Blosc("blosclz"),
        "blosc_bits": hdf5plugin.Blosc("zstd", shuffle=hdf5plugin.Blosc.BITSHUFFLE),
        "szip_nn": {"compression": "szip", "compression_opts": ("nn", 8)},
        "szip_ec": {"compression": "szip", "compression_opts": ("ec", 16)},
        "none": {},
    }
    for name, options in choices.items():
        for dtype in ("u1", ">i2", "<i4", "<f4", ">f8"):
            for shuffle, fletcher32 in ((False, False), (True, False), (True, True)):
                label = f"{name} {dtype} {shuffle} {fletcher32}"
                extra = {"shuffle": shuffle, "fletcher32": fletcher32, "chunks": (11, 19)}
                file.create_dataset(label, data=field((23, 30), dtype), **options, **extra)
        # An optional filter is skipped for the chunks that it cannot shrink.
        file.create_dataset(
            f"{name} noise", data=random.integers(0, 256, 999, "u1"), chunks=(333,), **options
        )
        file.create_dataset(
            f"{name} long", data=np.arange(150_000, dtype="u1").repeat(2), chunks=(300_000,), **options
        )
    for dtype in ("u1", "<i2", ">i4", "<i8"):
        file.create_dataset(f"scaleoffset {dtype}", data=field((23, 30), dtype), chunks=(9, 9), scaleoffset=0)
    for dtype in ("<f4", ">f4", "<f8"):
        file.create_dataset(f"scaleoffset {dtype}", data=field((23, 30), dtype), chunks=(9, 9), scaleoffset=2)
    narrow = h5py.h5t.STD_I32BE.copy()
    narrow.set_precision(13)
    narrow.set_offset(5)
    low_level(file, "narrow", field((50,), "i4"), narrow)
    low_level(file, "nbit", field((50,), "i4"), narrow, (16,), lambda it: it.set_filter(h5py.h5z.FILTER_NBIT))


def types(file):
    inner = np.dtype([("x", ">f4"), ("tag", "S1")])
    record = np.dtype([("id", "i4"), ("name", "S5"), ("at", inner), ("grid", "f8", (2, 3))], align=True)
    records = np.zeros(9, record)
    records["id"], records["name"], records["grid"] = range(9), b"abc", field((9, 2, 3))
    records["at"]["x"], records["at"]["tag"] = field((9,)), b"q"
    mixed = np.array([(1, "one"), (2, "zwö")], [("n", "u1"), ("word", h5py.string_dtype())])
    ragged = np.array([np.arange(n, dtype="f4") for n in (2, 0, 1, 5)], h5py.vlen_dtype("f4"))
    samples = {dtype: field((3, 4), dtype) for dtype in NUMBERS} | {
        "special": np.array([np.nan, np.inf, -np.inf, -0.0, 5e-324]),
        "long double": field((5,), "f8").astype(np.longdouble) / 3,
        "extreme": np.array([2**64 - 1, 0], "u8"),
        "bool": np.array([True, False]),
        "complex": np.array([1 + 2j, -3j]),
        "enum": np.array([0, 42], h5py.enum_dtype({"red": 0, "blue": 42}, "i2")),
        "fixed": np.array([b"a", b"", b"caf\xe9", b"a\\b\0c"], "S6"),
        "variable": np.array([["", "ünï"], ["x" * 5000, "y"]], h5py.string_dtype()),
        "opaque": np.array([b"\x00\x01\xff", b"abc"], "V3"),
        "records": records,
        "mixed": mixed,
        "ragged": ragged,
    }
    for name, values in samples.items():
        file[name] = file.attrs[name] = values
        file.create_dataset(
            f"{name} chunked", data=values, chunks=(2,) * values.ndim, compression="gzip", shuffle=True
        )
    file["one record"], file["one string"] = records[3], "alone"
    file["named"] = record
    file["named"].attrs["about"] = "a named type"
    file.create_dataset("of named", data=records, dtype=file["named"]).attrs.create(
        "a", records[:2], dtype=file["named"]
    )
    file.create_dataset("of arrays", (3,), np.dtype(("i2", (2, 2))))[...] = field((3, 2, 2), "i2")
    file["references"] = np.array([file["bool"].ref, file.ref, h5py.Reference()], h5py.ref_dtype)
    grid = file["<f8"]
    file["regions"] = np.array([grid.regionref[1:, 2:4], grid.regionref[grid[...] > 0]], h5py.regionref_dtype)
    file.attrs["null"], file.attrs["none"] = h5py.Empty("i4"), np.zeros(0)


def structure(file):
    crowd = file.create_group("crowd", track_order=True)
    for number in range(700):
        crowd[f"member {number}"] = number
        crowd.attrs[f"attribute {number}"] = number / 7
    crowd.attrs["large"] = field((20_000,))
    for number in range(0, 700, 3):
        del crowd[f"member {number}"], crowd.attrs[f"attribute {number}"]
    for number in range(300):
        file[f"flat/{number}"] = number
    file["a/b/ç/data"] = field((4, 3))
    file["again"], file["soft"], file["dangling"] = file["a/b"], h5py.SoftLink("/a"), h5py.SoftLink("/no")
    file["a/b/circle"] = file["a"]
    file["time"], file["on time"] = np.arange(4.0), field((4, 2))
    file["time"].make_scale("time")
    file["on time"].dims[0].attach_scale(file["time"])
    file["on time"].attrs.update(units="K", _FillValue=np.float32(-9), scale_factor=0.5)
    file.id.set_comment(b"a", b"a comment")


def links(file):
    with h5py.File(source := f"source of {file.filename}", "w") as other:
        other["run/data"], other["wide"] = field((4, 6)), field((8, 8))
    file["own"], file["outer"] = field((6,)), h5py.ExternalLink(source, "/run")
    layout = h5py.VirtualLayout((9, 6), "f4")
    layout[:4] = h5py.VirtualSource(source, "run/data", (4, 6))
    layout[4:8:2, ::2] = h5py.VirtualSource(source, "wide", (8, 8))[1:3, 2:5]
    layout[8] = h5py.VirtualSource(".", "own", (6,))
    file.create_virtual_dataset("virtual", layout, fillvalue=-1)


for write in (layouts, long_indexes, filters, types, structure, links):
    for version in ("earliest", "v110", "latest"):
        with h5py.File(f"{write.__name__}_{version}.h5", "w", libver=version) as file:
            write(file)

with h5py.File("user_block.h5", "w", userblock_size=1024) as file:
    layouts(file)
with open("user_block.h5", "r+b") as file:
    file.write(b"the writer's own header")

narrow = h5py.h5p.create(h5py.h5p.FILE_CREATE)
narrow.set_sizes(4, 4)
with h5py.File(h5py.h5f.create(b"narrow_addresses.h5", fcpl=narrow)) as file:
    file.create_dataset("group/data", data=field((13, 11)), chunks=(4, 3), compression="gzip")
    file["words"] = ["one", "two"]

# h5py does not wrap the table of shared messages, but its modules link the library that does.
library, sharing = ctypes.CDLL(h5py.h5p.__file__), h5py.h5p.create(h5py.h5p.FILE_CREATE)
EVERY_KIND = sum(1 << kind for kind in (1, 3, 5, 11, 12))
assert library.H5Pset_shared_mesg_nindexes(ctypes.c_int64(sharing.id), 1) == 0
assert library.H5Pset_shared_mesg_index(ctypes.c_int64(sharing.id), 0, EVERY_KIND, 1) == 0
with h5py.File(h5py.h5f.create(b"shared_messages.h5", fcpl=sharing)) as file:
    for name, count in (("one", 2), ("two", 2), ("crowded", 20)):
        options = {"chunks": (4, 3), "compression": "gzip", "fillvalue": 4, "track_order": True}
        dataset = file.create_dataset(name, data=field((13, 11)), **options)
        dataset.attrs.update({f"attribute {number}": [number, 0.5] for number in range(count)})
