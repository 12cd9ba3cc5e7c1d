"""Fills the corpora of the other formats, below the working directory, from the differential tests' files."""

import pathlib
import subprocess
import sys
import tempfile

SCRIPTS = pathlib.Path(__file__).resolve().parents[1] / "tests/compare/peers"
TARGETS = {
    "vtk": "*.vtk",
    "vtk_xml": "*.vt[uprsi]",
    "xdmf": "*.xdmf",
    "netcdf3": "NETCDF3*.e",
    "hdf5": "*.cgns",
    "fits": "*.fits",
    "tiff": "*.tif",
    "matlab": "*.mat",
    "columnar": "*.parquet *.arrow *.arrows",
    "xml": "*.xml",
    "archive": "*.zip *.tar *.tar.* *.xlsx",
    "raw": "*.dat *.bin",
}
# Some targets take the last three bytes as an edit.
EDIT = b"\x84\0\7"


def add(target, seed):
    (corpus := pathlib.Path("corpus", target)).mkdir(parents=True, exist_ok=True)
    (corpus / f"seed {len(list(corpus.iterdir()))}").write_bytes(seed)


with tempfile.TemporaryDirectory() as name:
    folder = pathlib.Path(name)
    for script in SCRIPTS.glob("of_*.py"):
        subprocess.run(
            [sys.executable, "-B", script, "none"], cwd=folder, check=True, stdout=subprocess.DEVNULL
        )
    for target, patterns in TARGETS.items():
        before, after = b"<i4;(2,)>f4,<c8;f8\n" * (target == "raw"), EDIT * (target in ("xml", "archive"))
        for path in (path for pattern in patterns.split() for path in folder.glob(pattern)):
            add(target, before + path.read_bytes() + after)
    for lead, first in (".zarray", "0.0"), ("zarr.json", "c/0/0"):
        for path in folder.rglob(lead):
            if (chunk := path.parent / first).is_file():
                add("zarr", path.read_bytes() + b"\0" + chunk.read_bytes())
