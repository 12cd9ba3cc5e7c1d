"""Zarr 2 and 3, with each codec and type."""

import pathlib
import warnings

import numcodecs
import numpy as np
import zarr
from telling import INTEGERS, drawn, fields, outside, tell
from zarr import codecs

warnings.simplefilter("ignore")


def read(path):
    root = zarr.open(path, mode="r")
    members = {"": root} | (dict(root.members(max_depth=None)) if isinstance(root, zarr.Group) else {})
    values, attributes = {}, {}
    for name, member in members.items():
        attributes |= {f"{name}@{key}": value for key, value in member.attrs.items()}
        values |= fields(np.asarray(member[...]), name) if isinstance(member, zarr.Array) else {}
    lead = next(
        lead for name in ("zarr.json", ".zgroup", ".zarray") if (lead := pathlib.Path(path, name)).exists()
    )
    tell(lead, values, attributes, stands_alone=False)


def add(group, name, values, chunks=None, **options):
    chunks = chunks or tuple(max(side // 2, 1) for side in values.shape)
    group.create_array(name, shape=values.shape, dtype=values.dtype, chunks=chunks, **options)[...] = values


def smooth(dtype="f8"):
    return (np.arange(61 * 47).reshape(61, 47) // 7).astype(dtype)


for version in 2, 3:
    root = zarr.open_group(
        path := f"v{version}.zarr", mode="w", zarr_format=version, attributes={"runs": [1, 2.5, "x"]}
    )
    types = root.create_group("types", attributes={"nested": {"a": None}})
    for dtype in [*INTEGERS, "f2", "f4", "f8", ">f8", "c8", "c16", "?"]:
        add(types, dtype.replace(">", "big ").replace("?", "bool"), drawn(dtype, 5, 7))
    add(types, "times", np.arange(5).astype("M8[s]"))
    add(types, "words", np.array(["a", "bé", ""]))
    add(types, "bytes", np.array([b"a", b"bc"]))
    add(types, "strings", np.array([["a", "long one", "é"]] * 3, np.dtypes.StringDType()), (2, 2))
    add(root, "scalar", np.array(2.5), attributes={"long_name": "one"})
    add(root, "empty", np.zeros((0, 3)))
    for fill in 0, 7.5, np.nan:
        root.create_array(f"sparse {fill}", shape=(9, 9), chunks=(4, 4), dtype="f4", fill_value=fill)[
            3:5, 3
        ] = 1
    if version == 2:
        packers = [
            numcodecs.Blosc(name, shuffle=shuffle)
            for name in ("blosclz", "lz4", "lz4hc", "zlib", "zstd")
            for shuffle in (0, 1, 2)
        ]
        packers += [
            None,
            numcodecs.Zlib(),
            numcodecs.GZip(),
            numcodecs.BZ2(),
            numcodecs.LZMA(),
            numcodecs.LZ4(),
            numcodecs.Zstd(),
        ]
        add(root, "by columns", drawn("f8", 4, 5, 6), order="F")
        add(root, "nested keys", smooth(), chunk_key_encoding={"name": "v2", "separator": "/"})
        add(
            root,
            "delta",
            smooth("i4"),
            filters=[numcodecs.Delta("i4"), numcodecs.Shuffle(4), numcodecs.Fletcher32()],
        )
        add(root, "records", np.array([(1, 2.5), (3, 4.5)], [("id", "i4"), ("x", "f8")]))
    else:
        packers = [
            codecs.BloscCodec(cname=name, shuffle=shuffle)
            for name in ("lz4", "zstd")
            for shuffle in ("shuffle", "bitshuffle")
        ]
        packers += [
            None,
            codecs.GzipCodec(),
            codecs.ZstdCodec(checksum=True),
            [codecs.GzipCodec(), codecs.Crc32cCodec()],
        ]
        add(root, "transposed", drawn("f8", 4, 5, 6), filters=[codecs.TransposeCodec(order=(2, 0, 1))])
        add(root, "big", drawn("i4", 4, 5), serializer=codecs.BytesCodec(endian="big"))
        add(root, "dotted", smooth(), chunk_key_encoding={"name": "default", "separator": "."})
        for place in "start", "end":
            add(
                root, f"shards {place}", smooth(), (8, 8), shards={"shape": (32, 16), "index_location": place}
            )
    for nth, packer in enumerate(packers):
        add(root, f"packed {nth}", smooth(), compressors=packer)
    zarr.consolidate_metadata(path)
    read(path)

for path in outside("zarr/*/*"):
    read(path)
