"""XML, archives and wrappings, as Python's own library reads them."""

import bz2
import gzip
import io
import lzma
import pathlib
import tarfile
import zipfile
from xml.dom import minidom

import numcodecs
import numpy as np
from telling import array, drawn, outside, tell, text

FILES = {"a.txt": "one\n", "deep/er/é.csv": "x,y\n" + "1,2\n" * 500, "empty": "", "long " * 40: "name"}

for method in zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA:
    with zipfile.ZipFile(path := f"{method}.zip", "w", method) as archive:
        archive.mkdir("deep")
        for name, content in FILES.items():
            with archive.open(name, "w", force_zip64=name == "a.txt") as member:
                member.write(content.encode())
    with zipfile.ZipFile(path) as archive:
        tell(
            path, {own.filename: archive.read(own).decode() for own in archive.infolist() if not own.is_dir()}
        )

for wrapping, form in (
    ("", tarfile.PAX_FORMAT),
    ("gz", tarfile.GNU_FORMAT),
    ("bz2", tarfile.PAX_FORMAT),
    ("xz", tarfile.GNU_FORMAT),
):
    with tarfile.open(path := f"all.tar.{wrapping}".rstrip("."), f"w:{wrapping}", format=form) as archive:
        for name, content in FILES.items():
            member = tarfile.TarInfo(name)
            member.size = len(content.encode())
            archive.addfile(member, io.BytesIO(content.encode()))
    with tarfile.open(path) as archive:
        tell(path, {member.name: archive.extractfile(member).read().decode() for member in archive})

# In two streams, as parallel compressors write them.
np.save(saved := io.BytesIO(), values := drawn("f8", 40))
for extension, pack in {
    "gz": gzip.compress,
    "bz2": bz2.compress,
    "xz": lzma.compress,
    "zst": numcodecs.Zstd().encode,
}.items():
    pathlib.Path(path := f"x.npy.{extension}").write_bytes(
        pack(saved.getvalue()[:200]) + pack(saved.getvalue()[200:])
    )
    tell(path, {"": array(values)})


def spelled(words):
    return {"#spelled": text(words)}


def element(node):
    own = " ".join(
        child.data for child in node.childNodes if child.nodeType in (node.TEXT_NODE, node.CDATA_SECTION_NODE)
    )
    members, children = {name: spelled(value) for name, value in (node.attributes or {}).items()}, {}
    for child in node.childNodes:
        if child.nodeType == node.ELEMENT_NODE:
            children.setdefault(child.tagName, []).append(element(child))
    for name, same in children.items():
        members[f"<{name}>" if name in members else name] = same if len(same) > 1 else same[0]
    return members | ({"#text": spelled(own)} if own.strip() else {}) if members else spelled(own)


DOCUMENT = """<?xml version="1.0" encoding="{}"?><!-- a note -->
<r:run xmlns:r="urn:x" v='1.5e-3' by="é &amp; &#65;">
<v>1 2.5 -3e2</v><v/>between<w id="007"><![CDATA[a < 5]]></w><v>4 m</v></r:run>"""
for encoding in "utf-8", "utf-8-sig", "utf-16", "iso-8859-1":
    pathlib.Path(f"{encoding}.xml").write_text(DOCUMENT.format(encoding.removesuffix("-sig")), encoding)
for path in [*sorted(pathlib.Path().glob("*.xml")), *outside("xml/*")]:
    tell(path, {"": element(minidom.parse(str(path)))})
