"""For each format: what only says how, when or where a file was written, and what is more than that."""

import datetime
import gzip
import io
import lzma
import tarfile
import zipfile

import h5py
import numpy as np
import openpyxl
import pandas
import polars
import pyarrow as pa
import pyarrow.parquet as pq
import scipy.io
import scipy.sparse
import tifffile
import zarr
from astropy.io import fits
from pairs import pair

VALUES = np.linspace(1, 2, 24).reshape(4, 6)
NOISY, WRONG = VALUES * (1 + 1e-14), VALUES + np.eye(4, 6, 5)


def text(path, content):
    path.write_text(content)


def with_cards(path, cards):
    fits.writeto(path, VALUES, fits.Header(cards), checksum=True)


pair("fits date", "u.fits", with_cards, [{"DATE": f"2024-01-0{day}"} for day in (1, 2)], 0)
pair(
    "fits observed", "u.fits", with_cards, [{"DATE-OBS": f"2024-01-0{day}"} for day in (1, 2)], 1, "DATE-OBS"
)
pair("fits pointing", "u.fits", with_cards, [{"CRVAL1": 250.4}, {"CRVAL1": 250.4001}], 1, "CRVAL1")
pair("fits moment", "u.fits", with_cards, [{"BJD": 2459000.5}, {"BJD": 2459001.5}], 1, "BJD")
pair("fits unit", "u.fits", with_cards, [{"BUNIT": "Jy"}, {"BUNIT": "mJy"}], 1, "units")


def with_tags(path, options):
    tifffile.imwrite(path, VALUES, **options)


pair("tiff writer", "u.tif", with_tags, [{"datetime": True}, {"software": "other", "compression": "zlib"}], 0)
places = [{"extratags": [(33922, "d", 6, (0, 0, 0, east, 4e6, 0))]} for east in (440720, 440720.25)]
pair("tiff place", "u.tif", with_tags, places, 1, "ModelTiepointTag")
pair(
    "tiff first description",
    "u.tif",
    with_tags,
    [{"description": f"gain {n}"} for n in (1, 2)],
    1,
    "Description",
)
pair("tiff noise in a description", "u.tif", with_tags, [{"metadata": {"t": t}} for t in (0.3, 0.1 + 0.2)], 0)
pair("tiff by OME", "u.tif", with_tags, [{"ome": True}] * 2, 0)


def planes(path, side):
    last, options = side
    tifffile.imwrite(path, np.float32([VALUES, VALUES, last]), photometric="minisblack", **options)


for name, options in {
    "stack": {"truncate": True},
    "ImageJ stack": {"truncate": True, "imagej": True},
    "volume": {"volumetric": True},
}.items():
    pair(f"tiff {name}", "u.tif", planes, [(VALUES, options), (WRONG, options)], 1, "[z=2, y=0, x=5]")


def parquet(path, side):
    (side.write_parquet(path) if isinstance(side, polars.DataFrame) else pq.write_table(pa.table(side), path))


pair(
    "parquet writer",
    "u.parquet",
    parquet,
    [{"x": [1.5], "n": [1]}, polars.DataFrame({"n": [1], "x": [1.5]})],
    0,
)
pair("parquet null", "u.parquet", parquet, [{"x": [1.5, None]}, {"x": [1.5, np.nan]}], 1, ": x  ")
pair("parquet bytes", "u.parquet", parquet, [{"x": [b"\xff"]}, {"x": [rb"\xff"]}], 1, ": x  ")
by_key = [{"id": [1, 2], "x": [1.5, 2.5]}, {"id": [2, 1], "x": [2.5, 1.5]}]
pair("parquet by key", "u.parquet", parquet, by_key, 0, rule="file = 'u.parquet', key_columns = ['id']")
lists = [{"x": pa.array([[1]], pa.list_(pa.duration(unit)))} for unit in ("s", "ms")]
pair("parquet inner unit", "u.parquet", parquet, lists, 1, "[ms]")
maps = [{"x": pa.array([[("a", 1), ("b", 2)][::step]], pa.map_(pa.string(), pa.int8()))} for step in (1, -1)]
pair("parquet map order", "u.parquet", parquet, maps, 0)


def streams(path, tables):
    with path.open("wb") as file:
        for columns, note in tables:
            with pa.ipc.new_stream(file, pa.table(columns).schema) as writer:
                writer.write_batch(pa.record_batch(columns), custom_metadata={"step": note})


FIRST = ({"x": [1.5]}, "1")
pair(
    "arrow second stream", "u.arrows", streams, [[FIRST, ({"x": [x]}, "2")] for x in (1, 2)], 2, "data follow"
)
pair("arrow batch note", "u.arrows", streams, [[FIRST], [({"x": [1.5]}, "2")]], 1, "batches: step")


def with_footer(path, note):
    with pa.ipc.new_file(path, pa.table(FIRST[0]).schema, metadata={"energy": note}) as writer:
        writer.write_table(pa.table(FIRST[0]))


pair("arrow footer", "u.arrow", with_footer, ["1", "2"], 1, "footer: energy")


def with_attrs(path, attrs):
    frame = pandas.DataFrame({"x": [1.5]})
    frame.attrs = attrs
    frame.to_feather(path)


pair("pandas attrs", "u.feather", with_attrs, [{"energy": 1}, {"energy": 2}], 1, "attrs")


def either(path, side):
    (text if isinstance(side, str) else parquet)(path, side)


TABLE = {"name": ["a", "b"], "x": [0.1, None], "when": np.array(["2024-01-01T12:00"] * 2, "M8[us]")}
ROWS = "x,name,when\n0.1,a,2024-01-01 12:00:00\n,b,2024-01-01T12:00\n"
pair("csv and parquet", "u.csv", either, [ROWS, TABLE], 0)
pair("csv and another parquet", "u.csv", either, [ROWS.replace("0.1", "0.2"), TABLE], 1, ": x  ")
pair("csv and a later parquet", "u.csv", either, [ROWS.replace("12:00:00", "12:00:01"), TABLE], 1, ": when  ")


def workbook(path, sheets):
    book = openpyxl.Workbook()
    for name, values in sheets.items():
        sheet = book.create_sheet(name)
        for row in [list("abcdef"), *values.tolist()]:
            sheet.append(row)
    book.save(path)


pair("xlsx noise", "u.xlsx", workbook, [{"Loads": VALUES}, {"Loads": NOISY}], 0)
pair("xlsx value", "u.xlsx", workbook, [{"Loads": VALUES}, {"Loads": WRONG}], 1, "Loads")
pair("xlsx sheet", "u.xlsx", workbook, [{"Loads": VALUES, "More": VALUES}, {"Loads": VALUES}], 1, "More")


def column(path, cells):
    book = openpyxl.Workbook()
    for cell in ["x", *cells]:
        book.active.append([cell])
    book.save(path)


for name, sides, status in [
    ("early date", [[datetime.date(year, 1, 1)] for year in (1850, 1851)], 1),
    ("text", [["1.10"], ["1.1"]], 1),
    ("text for a number", [[1.5], ["1.5"]], 1),
    ("gap", [[1, None, 2, 3], [1, 2, None, 3]], 1),
    ("large noise", [[3e15], [3e15 + 10]], 0),
]:
    pair(f"xlsx {name}", "u.xlsx", column, sides, status)


def store(path, side):
    values, chunks, version, *edits = side
    zarr.open_group(path, zarr_format=version).create_array("v", data=values, chunks=chunks)
    for edit in edits:
        edit(path)


ZARR = (VALUES, (2, 2), 3)
pair("zarr version", "u.zarr", store, [(VALUES, (4, 6), 2), (NOISY, (3, 2), 3)], 0)
pair("zarr value", "u.zarr", store, [ZARR, (WRONG, (3, 3), 2)], 1, "[0, 5]")
pair(
    "zarr lost chunk",
    "u.zarr",
    store,
    [ZARR, (*ZARR, lambda path: (path / "v/c/1/1").unlink())],
    1,
    "4 of 24",
)
pair(
    "zarr cut chunk",
    "u.zarr",
    store,
    [ZARR, (*ZARR, lambda path: text(path / "v/c/1/1", "x"))],
    2,
    "chunk [1, 1]",
)
pair("zarr stray file", "u.zarr", store, [ZARR, (*ZARR, lambda path: text(path / "v/log", "x"))], 1, "v/log")
for stray in "v/c/0/3", "v/c.0.0":
    sides = [ZARR, (*ZARR, lambda path, stray=stray: text(path / stray, "x"))]
    pair(f"zarr stray {stray.replace('/', ' ')}", "u.zarr", store, sides, 2, f"{stray} is no chunk")


def archive(path, members):
    if path.suffix == ".zip":
        with zipfile.ZipFile(path, "w") as file:
            for nth, (name, content) in enumerate(members.items()):
                file.writestr(zipfile.ZipInfo(name, (2000 + nth, 1, 1, 0, 0, 0)), content)
        return
    with tarfile.open(path, "w:xz") as file:
        for nth, (name, content) in enumerate(members.items()):
            member = tarfile.TarInfo(name)
            member.size, member.mtime, member.uid = len(content), nth, nth
            file.addfile(member, io.BytesIO(content.encode()))


MEMBERS = {"t.csv": "x\n1.5\n", "sub/run.log": "done\n"}
for file in "u.zip", "u.tar.xz":
    pair(f"{file} order", file, archive, [MEMBERS, {"sub/run.log": "done\n", "t.csv": "x\n1.50000001\n"}], 0)
    pair(f"{file} value", file, archive, [MEMBERS, MEMBERS | {"t.csv": "x\n1.6\n"}], 1, "t.csv")
    pair(
        f"{file} rule",
        file,
        archive,
        [MEMBERS, MEMBERS | {"t.csv": "x\n1.6\n"}],
        0,
        rule="file = '*.csv', atol = 1",
    )
    pair(f"{file} lost", file, archive, [MEMBERS, {"t.csv": "x\n1.5\n"}], 1, "sub/run.log")
    pair(f"{file} new", file, archive, [MEMBERS, MEMBERS | {"core": ""}], 1, "core")


def two_archives(path, first):
    archive(path, first)
    before = path.read_bytes()
    archive(path, MEMBERS)
    path.write_bytes(before + path.read_bytes())


pair("two archives in one", "u.zip", two_archives, [{"x": "1"}, {"x": "2"}], 2, "data precede")


def packed(path, content):
    path.write_bytes(lzma.compress(content.encode()))


pair("xz rule", "u.csv.xz", packed, ["x\n1.5\n", "x\n1.6\n"], 0, rule="file = 'u.csv', atol = 1")


def linked(path, side):
    kind, values, target = side
    with h5py.File(path.parent / target, "w") as file:
        file["v"] = values
    with h5py.File(path, "w") as file:
        if kind == "link":
            file["v"] = h5py.ExternalLink(target, "v")
        else:
            layout = h5py.VirtualLayout(values.shape, "f8")
            layout[:] = h5py.VirtualSource(target, "v", values.shape)
            file.create_virtual_dataset("v", layout)


for kind in "link", "virtual":
    only = "file = 'part.h5', ignore = true"
    pair(f"{kind} noise", "u.h5", linked, [(kind, values, "part.h5") for values in (VALUES, NOISY)], 0)
    pair(
        f"{kind} source",
        "u.h5",
        linked,
        [(kind, values, "part.h5") for values in (VALUES, WRONG)],
        1,
        "u.h5",
        only,
    )
    pair(f"{kind} beyond", "u.h5", linked, [(kind, VALUES, "../part.h5")] * 2, 2, "not among the outputs")


def linked_and_packed(path, values):
    linked(path, ("link", values, "part.h5"))
    path.write_bytes(gzip.compress(path.read_bytes(), mtime=0))


pair("link from gzip", "u.h5.gz", linked_and_packed, [VALUES, WRONG], 1, "u.h5.gz", only)


def stored_outside(path, values):
    values.tofile(path.parents[1] / f"{path.parent.name}.raw")
    with h5py.File(path, "w") as file:
        file.create_dataset("v", values.shape, "f8", external="u.raw")


pair("stored outside", "u.h5", stored_outside, [VALUES, WRONG], 2, "stored in another file")


def sparse(path, row):
    scipy.io.savemat(path, {"k": scipy.sparse.coo_array(([1.5], ([row], [0])), (10**7, 1))}, format="4")


pair("sparse place", "u.mat", sparse, [5_000_000, 5_000_001], 1, "k/rows")


def records(path, values):
    with scipy.io.FortranFile(path, "w") as file:
        file.write_record(np.int32([7]))
        file.write_record(values)


TYPES = "dtype = ['<i4', '<f8']"
pair("records as bytes", "fort.10", records, [VALUES, NOISY], 1, "bytes")
pair("records noise", "fort.10", records, [VALUES, NOISY], 0, rule=TYPES)
pair("records value", "fort.10", records, [VALUES, WRONG], 1, "record 2", TYPES)
pair("records misfit", "fort.10", records, [VALUES, NOISY], 2, "check `dtype`", "dtype = '<f8'")

pair(
    "xml spelling",
    "u.xml",
    text,
    ['<r a="1.5" b="x"><v>1 2</v></r>', "<r b='x' a='1.50'>\n<v>1\n2</v></r>"],
    0,
)
pair("xml order", "u.xml", text, ["<r><a/><b/></r>", "<r><b/><a/></r>"], 1, "#order")
pair("xml cut", "u.xml", text, ["<r><a>1</a></r>", "<r><a>1</a>"], 2, "ends too early")
pair("xml mixed", "u.xml", text, ["<r>1 2<a/>3</r>", "<r>1<a/>2 3</r>"], 1, "#text")
pair("xml instruction", "u.xml", text, [f"<?energy {n}?><r/>" for n in (1, 2)], 1, "#instruction")
