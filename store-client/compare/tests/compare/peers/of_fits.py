"""FITS images, tables and compressed images."""

import itertools
import re

import numpy as np
from astropy.io import fits
from telling import INTEGERS, array, drawn, outside, random, tell, text

LAYOUT = r"SIMPLE|EXTEND|XTENSION|BITPIX|NAXIS\d*|[PG]COUNT|GROUPS|EXT(NAME|VER)|TFIELDS|THEAP"
LAYOUT += r"|B(SCALE|ZERO|LANK|UNIT)"
LAYOUT += r"|[TP](TYPE|FORM|BCOL|DIM|SCAL|ZERO|NULL|UNIT)\d+|COMMENT|HISTORY|CHECKSUM|DATASUM|"


def column(data, own):
    values = data[own.name]
    if values.dtype == object:
        rows = ["".join(np.asarray(row)) if "A" in own.format else array(row)[1] for row in values]
        return [[len(rows)], rows]
    if own.format.endswith("X"):
        return array(np.packbits(values, axis=-1))
    if values.dtype.kind in "SU":
        return array(np.char.rstrip(np.asarray(values)))
    return array(np.ma.masked_equal(values, own.null) if isinstance(own.null, int) else values)


def read(path, rtol=0):
    values, attributes = {}, {}
    with fits.open(path) as units:
        for nth, unit in enumerate(units):
            name = unit.name or f"HDU {nth}"
            name += f" {unit.ver}" if unit.ver != 1 else ""
            cards = {key: value for key, value in unit.header.items() if not re.fullmatch(LAYOUT, key)}
            for key, value in cards.items():
                value = [value.real, value.imag] if isinstance(value, complex) else value
                attributes[f"{name}@{key}"] = text(value) if isinstance(value, str) else value
            is_blanked = "BLANK" in unit.header
            if isinstance(unit, fits.GroupsHDU):
                values |= {f"{name}/{own}": array(unit.data[own]) for own in unit.data.names}
            elif isinstance(unit, (fits.BinTableHDU, fits.TableHDU)):
                values |= {f"{name}/{own.name}": column(unit.data, own) for own in unit.columns}
                attributes |= {f"{name}/{own.name}@units": own.unit for own in unit.columns if own.unit}
            elif unit.data is not None:
                values[name] = array(np.ma.masked_invalid(unit.data) if is_blanked else unit.data)
    tell(path, values, attributes, rtol=rtol)


def write(path, *units, rtol=0):
    first = [] if isinstance(units[0], fits.PrimaryHDU) else [fits.PrimaryHDU()]
    fits.HDUList([*first, *units]).writeto(path, checksum=True)
    read(path, rtol)


primary = fits.PrimaryHDU(drawn("f8", 2, 3, 4))
primary.header.update(
    EXPTIME=1.5e-3, OBJECT="it's M 31", LONG="word " * 40 + "end", IS=True, Z=1 + 2j, BIG=2**62
)
primary.header["HIERARCH ESO DET GAIN"] = 2.5
write(
    "images.fits",
    primary,
    *(
        fits.ImageHDU(drawn(dtype, 3, 5), name="SCI", ver=nth)
        for nth, dtype in enumerate([*INTEGERS, "f4"], 1)
    ),
)
write("images.fits.gz", fits.ImageHDU(drawn("f4", 7)))

scaled = fits.ImageHDU(random.uniform(100, 200, (4, 5)))
scaled.scale("int32", bscale=0.001, bzero=150)
blank = fits.ImageHDU(np.int16([[1, -99], [3, 4]]))
blank.header["BLANK"] = -99
write("scaled.fits", scaled, blank)

ROWS = 6
plain = {"B": "u1", "I": "i2", "J": "i4", "K": "i8", "E": "f4", "D": "f8", "C": "c8", "M": "c16", "L": "?"}
ragged = np.array([drawn("f8", length) for length in range(ROWS)], object)
words = ["", "a", "two words", "x", "y", "longer still"]
columns = [
    *(fits.Column(letter, letter, array=drawn(dtype, ROWS)) for letter, dtype in plain.items()),
    fits.Column("vector", "3D", "m/s", array=drawn("f8", ROWS, 3)),
    fits.Column("matrix", "6E", dim="(3,2)", array=drawn("f4", ROWS, 2, 3)),
    fits.Column("bits", "11X", array=drawn("?", ROWS, 11)),
    fits.Column("words", "12A", array=words),
    fits.Column("nulls", "J", null=-1, array=[1, -1, 3, 4, -1, 6]),
    fits.Column("unsigned", "K", bzero=2**63, array=drawn("u8", ROWS)),
    fits.Column("scaled", "D", bscale=2.0, bzero=1.0, array=np.arange(ROWS) * 2.0 + 1),
    fits.Column("ragged", "PD()", array=ragged),
    fits.Column("wide ragged", "QD()", array=ragged),
    fits.Column("ragged words", "PA()", array=words),
]
write("binary table.fits", fits.BinTableHDU.from_columns(columns, name="EVENTS"))
columns = [fits.Column(form, form, array=drawn("f8", ROWS)) for form in ("E15.7", "D25.17", "F14.4")]
columns += [fits.Column("count", "I11", array=drawn("i4", ROWS)), fits.Column("words", "A12", array=words)]
write("ascii table.fits", fits.TableHDU.from_columns(columns))
groups = fits.GroupData(
    drawn("f4", 5, 2, 3), parnames=["UU", "VV"], pardata=list(drawn("f4", 2, 5)), bitpix=-32
)
write("groups.fits", fits.GroupsHDU(groups))

for codec, dtype in itertools.product(
    ["RICE_1", "GZIP_1", "GZIP_2", "HCOMPRESS_1", "PLIO_1", "NOCOMPRESS"], ["u1", "i2", "i4"]
):
    pixels = random.integers(0, 250, (21, 26)).astype(dtype)
    write(f"{codec}-{dtype}.fits", fits.CompImageHDU(pixels, compression_type=codec, tile_shape=(8, 10)))
write("unsigned tiles.fits", fits.CompImageHDU(drawn("u2", 2, 9, 9)))
for (method, dtype), codec in itertools.product([(-1, "f4"), (1, "f4"), (2, "f8")], ["RICE_1", "GZIP_2"]):
    pixels = random.normal(100, 3, (21, 26)).astype(dtype)
    pixels[2, 3], pixels[4, 5], pixels[16:] = np.nan, 0, 7
    unit = fits.CompImageHDU(
        pixels, compression_type=codec, tile_shape=(8, 26), quantize_method=method, dither_seed=77
    )
    write(f"{codec}-{method}.fits", unit)
write("lossless.fits", fits.CompImageHDU(drawn("f8", 9, 9), compression_type="GZIP_2", quantize_level=0))

# astropy scales 16 bits to float32, and we to float64.
for path in outside("fits/*"):
    read(path, 2e-7 * (path.name == "scale.fits"))
