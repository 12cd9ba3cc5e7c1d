"""What the scripts share: the outside files, values to write, and how they print what they read."""

import json
import pathlib
import sys

import numpy as np

OUTSIDE = pathlib.Path(sys.argv[1])
INTEGERS = ["i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8"]
random = np.random.default_rng(1)


def outside(pattern):
    return sorted(OUTSIDE.glob(pattern))


def drawn(dtype, *shape):
    """Integers of the type's whole range, or floats of many sizes."""
    dtype = np.dtype(dtype)
    if dtype.kind == "b":
        return random.random(shape) < 0.5
    if dtype.kind in "iu":
        limits = np.iinfo(dtype)
        return random.integers(limits.min, limits.max, shape, dtype.name, endpoint=True).astype(dtype)
    parts = random.normal(size=(2, *shape)) * 10.0 ** random.integers(-3, 4, shape)
    return (parts[0] + 1j * parts[1] if dtype.kind == "c" else parts[0]).astype(dtype)


def text(raw):
    """Bytes that are no printable UTF-8 are escaped, and so is a backslash."""

    def spell(character):
        code = ord(character)
        if 0xDC80 <= code <= 0xDCFF or code == 127 or (code < 32 and character not in "\t\n\r"):
            return f"\\x{code & 0xFF:02X}"
        return "\\\\" if character == "\\" else character

    return "".join(map(spell, raw if isinstance(raw, str) else raw.decode("utf-8", "surrogateescape")))


def array(values):
    """A shape and its values. Complex parts lie along one more axis, and masked values are null."""
    values = np.asanyarray(values)
    if values.dtype.kind == "c":
        values = np.stack([values.real, values.imag], axis=-1)
    if values.dtype.kind in "bmM":
        values = values.astype("i8")
    cells = values.ravel().tolist()
    return [list(values.shape), [text(cell) if isinstance(cell, (bytes, str)) else cell for cell in cells]]


def fields(values, prefix=""):
    """An array under its name, or each field of a compound under its own."""
    if not values.dtype.names:
        return {prefix: array(values)}
    return {f"{prefix}/{name}".lstrip("/"): array(values[name]) for name in values.dtype.names}


def tell(path, values, attributes=None, stands_alone=True, **more):
    """`values` must be all that the file holds. `attributes` may be only some of them."""
    path = str(pathlib.Path(path).resolve())
    print(
        json.dumps(dict(path=path, values=values, attributes=attributes, stands_alone=stands_alone, **more))
    )
