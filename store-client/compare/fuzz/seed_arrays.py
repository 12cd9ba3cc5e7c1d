"""Fills the corpora of the binary formats, below the working directory, mostly from the tests' files.

A fuzzer works best on small files, so each HDF5 member is copied into a file of its own.
"""

import pathlib
import shutil
import subprocess
import sys
import tempfile

import h5py
import hdf5plugin  # noqa: F401 (registers filters with h5py)
import numpy as np

SCRIPTS = pathlib.Path(__file__).resolve().parents[1] / "tests/compare/arrays"
TARGETS = {b"CDF": "netcdf3", b"\x89PN": "png", b"\x89HD": "hdf5", b"\x93NU": "npy", b"PK\x03": "npy"}
LARGEST_BYTES = 20_000

with tempfile.TemporaryDirectory() as name:
    folder = pathlib.Path(name)
    for script in ("varied_hdf5.py", "varied_netcdf.py", "images.py"):
        subprocess.run([sys.executable, SCRIPTS / script], cwd=folder, check=True)
    for version in ("earliest", "latest"):
        for path in list(folder.glob(f"*_{version}.h5")):
            with h5py.File(path) as whole:
                for number, member in enumerate(filter(None, whole.values())):
                    with h5py.File(f"{path}.{number}", "w", libver=version) as part:
                        whole.copy(member, part, "copy")
        with h5py.File(folder / f"crowded.{version}", "w", libver=version) as crowded:
            for number in range(12):
                crowded[str(number)], crowded.attrs[str(number)] = h5py.SoftLink("/"), [number, 1]
    for number, dtype in enumerate((">f8", "<c8", "<U3", "<i2,>f4")):
        np.save(folder / f"{number}.npy", np.ones((2, 3), dtype, order="F"))
    np.savez_compressed(folder / "both.npz", a=np.arange(4.0), b=np.array(True))
    for path in folder.glob("*.np[yz]"):
        # The target takes the last three bytes as an edit.
        path.write_bytes(path.read_bytes() + b"\x84\0\7")
    for path in folder.iterdir():
        if (target := TARGETS.get(path.read_bytes()[:3])) and path.stat().st_size <= LARGEST_BYTES:
            pathlib.Path("corpus", target).mkdir(parents=True, exist_ok=True)
            shutil.copy(path, f"corpus/{target}")
