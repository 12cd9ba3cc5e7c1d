"""Writes one picture in each of PNG's encodings, and some that differ from it."""

import struct
import zlib

import numpy as np
from PIL import Image, PngImagePlugin

ADAM7 = [(0, 0, 8, 8), (0, 4, 8, 8), (4, 0, 8, 4), (0, 2, 4, 4), (2, 0, 4, 2), (0, 1, 2, 2), (1, 0, 2, 1)]
GREY = np.random.default_rng(1).integers(0, 250, (10, 20), "u1")
COLOUR = np.stack([GREY, GREY // 2, 255 - GREY], axis=-1)


def by_hand(name, size, rows, depth=8, interlaced=False):
    """Pillow writes neither interlaced files nor 16-bit colour."""
    header = struct.pack(">IIBBBBB", *size, depth, 2, 0, 0, interlaced)
    data = zlib.compress(b"".join(b"\0" + row.tobytes() for row in rows))
    whole = b"\x89PNG\r\n\x1a\n"
    for chunk in (b"IHDR" + header, b"IDAT" + data, b"IEND"):
        whole += struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk))
    with open(name, "wb") as file:
        file.write(whole)


def dated(text):
    chunks = PngImagePlugin.PngInfo()
    chunks.add_text("Creation Time", text)
    chunks.add_itxt("Software", text, zip=True)
    return chunks


image = Image.fromarray(COLOUR)
image.save("base.png", pnginfo=dated("Monday"))
image.save("friday.png", pnginfo=dated("Friday"))
image.save("stored.png", compress_level=0)
image.convert("RGBA").save("alpha.png")
palette = Image.fromarray(GREY).convert("P")
palette.putpalette([level for grey in range(256) for level in (grey, grey // 2, 255 - grey)])
palette.save("palette.png")
palette.save("see-through.png", transparency=int(GREY[0, 0]))
by_hand("deep.png", (20, 10), (COLOUR.astype("u2") * 257).astype(">u2"), depth=16)
by_hand("deep and off.png", (20, 10), (COLOUR.astype("u2") * 257 ^ 1).astype(">u2"), depth=16)
by_hand(
    "interlaced.png",
    (20, 10),
    [row for y, x, dy, dx in ADAM7 for row in COLOUR[y::dy, x::dx]],
    interlaced=True,
)
for name, grey in (("grey", Image.fromarray(GREY)), ("bits", Image.fromarray(GREY > 99))):
    grey.save(f"{name}.png")
    grey.convert("RGB").save(f"{name} as colour.png")
Image.fromarray(GREY.astype("u2") * 257).save("deep grey.png")

touched = COLOUR.copy()
touched[3, 7, 0] += 5
touched[8, 2, 0] += 1
Image.fromarray(touched).save("touched.png")
image.crop((0, 0, 20, 9)).save("cropped.png")
image.save("animated.png", save_all=True, append_images=[Image.fromarray(touched)])
by_hand("huge.png", (60_000, 60_000), COLOUR)
by_hand("hollow.png", (10_000, 10_000), np.zeros((3, 30_000), "u1"))
by_hand("huge and interlaced.png", (10_000, 10_000), COLOUR, interlaced=True)
