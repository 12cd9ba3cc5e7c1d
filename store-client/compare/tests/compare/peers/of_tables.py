"""Parquet, Arrow IPC and xlsx."""

import datetime
import decimal

import numpy as np
import openpyxl
import polars
import pyarrow as pa
import pyarrow.parquet as pq
from telling import INTEGERS, drawn, outside, random, tell, text

ROWS = 23


def plain(value):
    if isinstance(value, (bytes, str)):
        return text(value)
    if isinstance(value, tuple):
        return {"key": plain(value[0]), "value": plain(value[1])}
    if isinstance(value, list):
        return [plain(item) for item in value]
    if isinstance(value, dict):
        return {name: plain(item) for name, item in value.items()}
    if isinstance(value, (decimal.Decimal, np.floating)):
        return float(value)
    return int(value) if isinstance(value, bool) else value


def column(values):
    if pa.types.is_temporal(values.type):
        values = values.cast(f"int{values.type.bit_width}")
    return [[len(values)], plain(values.to_pylist())]


def flat(table):
    return {name: column(table[name]) for name in table.column_names}


def holed(values, kind=None):
    return pa.array([None if random.random() < 0.2 else value for value in values], kind)


words = [f"wörd {nth % 4}" for nth in range(ROWS)]
columns = {
    dtype: pa.array(drawn(dtype, ROWS), mask=random.random(ROWS) < 0.2)
    for dtype in [*INTEGERS, "f2", "f4", "f8", "?"]
}
columns |= {
    "special": pa.array(np.resize([np.nan, np.inf, -0.0], ROWS)),
    "words": holed(words),
    "category": holed(words).dictionary_encode(),
    "bytes": holed([bytes([nth, 255, 92]) for nth in range(ROWS)]),
    "when": holed(range(10**15, 10**15 + ROWS), pa.timestamp("us", "UTC")),
    "day": holed(range(ROWS), pa.date32()),
    "lapse": holed(range(ROWS), pa.duration("ms")),
    "money": holed([decimal.Decimal(nth * 101) / 100 for nth in range(ROWS)], pa.decimal128(9, 2)),
    "lists": holed([[0.5, None, nth][: nth % 4] for nth in range(ROWS)]),
    "triples": pa.array(drawn("f8", ROWS, 3).tolist(), pa.list_(pa.float64(), 3)),
    "struct": holed([{"a": nth, "b": [str(nth)]} for nth in range(ROWS)]),
    "map": holed([[("k", nth)] for nth in range(ROWS)], pa.map_(pa.string(), pa.int32())),
    "nothing": pa.nulls(ROWS),
}
table = pa.table(columns, metadata={"solver": "one"})
encodings = {"f8": "BYTE_STREAM_SPLIT", "i4": "DELTA_BINARY_PACKED", "words": "DELTA_BYTE_ARRAY"}
for name, options in {
    **{codec: {"compression": codec} for codec in ("none", "snappy", "gzip", "brotli", "lz4", "zstd")},
    "groups": {"row_group_size": 5, "data_page_version": "2.0", "write_page_index": True},
    "encodings": {"use_dictionary": False, "column_encoding": encodings, "write_page_checksum": True},
    "no schema": {"store_schema": False},
}.items():
    pq.write_table(table, path := f"{name}.parquet", **options)
    tell(path, flat(pq.read_table(path)), {"@solver": "one"} if name != "no schema" else {})
pq.write_table(table[:0], "empty.parquet")
polars.from_arrow(table.drop_columns(["f2", "map"])).write_parquet("polars.parquet")
for path in ["empty.parquet", "polars.parquet", *outside("parquet/*")]:
    tell(path, flat(pq.read_table(path)))

for codec in None, "lz4", "zstd":
    for new, reopen, extension in (
        (pa.ipc.new_file, pa.ipc.open_file, "arrow"),
        (pa.ipc.new_stream, pa.ipc.open_stream, "arrows"),
    ):
        with new(
            path := f"{codec}.{extension}", table.schema, options=pa.ipc.IpcWriteOptions(compression=codec)
        ) as writer:
            writer.write_table(table, max_chunksize=7)
        tell(path, flat(reopen(path).read_all()))
polars.from_arrow(table.drop_columns(["f2", "map"])).write_ipc("polars.feather")
tell("polars.feather", flat(pa.ipc.open_file("polars.feather").read_all()))

book = openpyxl.Workbook()
book.active.title = "Loads"
for row in [
    ["name", "force", "when"],
    ["beam", 0.1 + 0.2, datetime.datetime(2024, 2, 29, 12, 30)],
    [],
    [None, 7, "end"],
]:
    book.active.append(row)
book.create_sheet("Second")["B2"] = -1e-9
book.save("book.xlsx")


def cell(value):
    if isinstance(value, datetime.datetime):
        return value.isoformat(timespec="milliseconds")
    return f'"{value}"' if isinstance(value, str) else "" if value is None else str(value)


def lines(sheet):
    return "".join("\t".join(map(cell, row)).rstrip("\t") + "\n" for row in sheet.values)


tell("book.xlsx", {sheet.title: lines(sheet) for sheet in openpyxl.load_workbook("book.xlsx")})
