"""MATLAB's files and Fortran's records as SciPy reads them, and plain binary files as NumPy does."""

import contextlib
import re

import numpy as np
import scipy.io
import scipy.sparse
from telling import INTEGERS, array, drawn, fields, outside, tell, text


def variable(key, value):
    if scipy.sparse.issparse(value):
        value = value.tocsc()
        parts = {"rows": value.indices, "column starts": value.indptr, "values": value.data}
    elif value.dtype.names and value.size == 1:
        parts = {name: value[name].item() for name in value.dtype.names}
    elif value.dtype.names:
        parts = {f"({nth})": np.array(item) for nth, item in enumerate(value.ravel("F"), 1)}
    elif value.dtype == object:
        parts = {f"{{{nth}}}": item for nth, item in enumerate(value.ravel("F"), 1)}
    elif value.dtype.kind == "c":
        parts = {"real": value.real, "imag": value.imag}
    else:
        return {key: array(value)}
    return {
        inner: read for name, part in parts.items() for inner, read in variable(f"{key}/{name}", part).items()
    }


def matlab(path):
    loaded = [(name, value) for name, value in scipy.io.loadmat(path).items() if not name.startswith("__")]
    tell(path, {key: read for name, value in loaded for key, read in variable(name, value).items()})


old = {
    "matrix": drawn("f8", 3, 4),
    "single": drawn("f4", 2, 2),
    "complex": drawn("c16", 2, 3),
    "word": "text",
}
new = old | {dtype: drawn(dtype, 2, 3) for dtype in INTEGERS}
new |= {
    "cube": drawn("f8", 2, 3, 4),
    "truth": drawn("?", 3, 2),
    "none": np.zeros((0, 3)),
    "words": np.array(["één", "two"]),
    "cells": np.array([[1.5, "a"], [drawn("i2", 2, 2), {"deep": 1}]], object),
    "struct": {"a": 1.0, "inner": {"b": drawn("f8", 3)}},
    "structs": np.array([(1.0, "x"), (2.0, "y")], [("n", object), ("s", object)]),
    "sparse": scipy.sparse.random(5, 6, 0.3, "csc", rng=1),
}
scipy.io.savemat("4.mat", old, format="4")
scipy.io.savemat("5.mat", new)
scipy.io.savemat("7.mat", new, do_compression=True)
for path in ["4.mat", "5.mat", "7.mat", *outside("matlab-v5/*")]:
    matlab(path)


def records(path, types, header="<u4"):
    values = {}
    with (
        scipy.io.FortranFile(path, header_dtype=header) as file,
        contextlib.suppress(scipy.io.FortranEOFError),
    ):
        for nth in range(99):
            values |= fields(file.read_record(types[min(nth, len(types) - 1)]), f"record {nth + 1}")
    tell(path, values, dtype=types)


for nth, header in enumerate(["<u4", ">u4", "<u8", ">u8"]):
    types = [header[0] + dtype for dtype in ("i4", "f4", "f8")]
    with scipy.io.FortranFile(f"{nth}.dat", "w", header) as file:
        for dtype in [*types, types[-1]]:
            file.write_record(drawn(dtype, 5))
    records(f"{nth}.dat", types, header)
MIXED = {"fortran-mixed.dat": "<i4,<f4,<i8,(2,)<f8", "fortran-3x3d-2i.dat": "(3,3)<f8,(2,)<i4"}
for path in outside("fortran-unformatted/*"):
    named = re.match(r"fortran-s(\w\d)", path.name)
    if path.name != "fortran-3x3d-2i.dat":
        records(path, [f"<{named[1]}" if named else MIXED[path.name]])
        continue
    with scipy.io.FortranFile(path) as file:
        values = fields(file.read_record(MIXED[path.name]), "record 1")
    tell(path, values | {"text": text(path.read_bytes()[88:])}, dtype=[MIXED[path.name]])

for nth, dtype in enumerate(["<f8", ">f4", "int16", "<c16", "<i4,>f8", "(3,)<f8", "float16"]):
    drawn("f2", 48).tofile(path := f"{nth}.bin")
    tell(path, fields(np.fromfile(path, dtype)), dtype=[dtype])
