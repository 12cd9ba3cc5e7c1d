"""TIFF and GeoTIFF, in each layout, type and compression."""

import itertools

import numpy as np
import tifffile
from telling import INTEGERS, array, drawn, outside, random, tell


def read(path):
    values, attributes = {}, {}
    with tifffile.TiffFile(path) as file:
        for nth, page in enumerate(file.pages, 1):
            pixels = file.asarray() if file.series[0].is_truncated else page.asarray()
            pixels = np.moveaxis(pixels, 0, -1) if page.axes.startswith("S") else pixels
            values[f"page {nth}"] = array(
                np.ma.masked_equal(pixels, page.nodata) if "GDAL_NODATA" in page.tags else pixels
            )
            for name in "ModelPixelScaleTag", "ModelTiepointTag", "GeoKeyDirectoryTag":
                attributes |= {f"page {nth}@{name}": page.tags[name].value} if name in page.tags else {}
            for suffix, tag in zip(["", " 2"], page.tags.getall("ImageDescription", []), strict=False):
                attributes[f"page {nth}@ImageDescription{suffix}"] = {"#spelled": tag.value}
    tell(path, values, attributes)


def write(name, pixels, **options):
    tifffile.imwrite(f"{name}.tif", pixels, **{"photometric": "minisblack"} | options)
    read(f"{name}.tif")


for dtype, order in zip([*INTEGERS, "f2", "f4", "f8", "c8", "?"], itertools.cycle("<>>")):
    write(dtype, drawn(dtype, 9, 11), byteorder=order, rowsperstrip=4)
for codec, (dtype, order) in itertools.product(
    ["lzw", "zlib", "lzma", "zstd"], [("u2", "<"), ("i4", ">"), ("f4", "<"), ("f8", ">")]
):
    layout = {"tile": (16, 16)} if order == "<" else {"rowsperstrip": 7}
    write(
        f"{codec}-{dtype}",
        drawn(dtype, 20, 19, 3),
        compression=codec,
        predictor=True,
        byteorder=order,
        photometric="rgb",
        **layout,
    )
write("packbits", np.repeat(drawn("u1", 9, 3), 9, axis=1), compression="packbits")
write("long lzw", random.integers(0, 9, (200, 200), "u1"), compression="lzw")
write("planes", drawn("u2", 3, 20, 19), photometric="rgb", planarconfig="separate", tile=(16, 16))
write("pages", drawn("f4", 5, 6, 7), bigtiff=True)
write("stack", drawn("f4", 5, 6, 7), truncate=True)
write("ImageJ stack", drawn("u2", 5, 6, 7), imagej=True, truncate=True)
write("volume", drawn("f4", 5, 20, 19), volumetric=True, rowsperstrip=7, compression="zlib")
write(
    "volume in tiles",
    drawn("u2", 5, 20, 19),
    volumetric=True,
    tile=(2, 16, 16),
    compression="zlib",
    predictor=True,
)
write("described twice", drawn("u1", 6, 7), description="gain 1.5")
write("inverted", drawn("u1", 6, 7), photometric="miniswhite")
write("palette", drawn("u1", 6, 7), photometric="palette", colormap=drawn("u2", 3, 256))
write("nibbles", drawn("u1", 6, 7) // 16, bitspersample=4)
write(
    "no data",
    np.float32([[1, -9999], [2, 3]]),
    extratags=[(42113, "s", 0, "-9999"), (33550, "d", 3, (30, 30, 0))],
)
for path in outside("geotiff/*"):
    read(path)
