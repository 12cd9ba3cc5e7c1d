"""`SCALE` writes blobs/<sha256>, and a project whose manifests name them, in the working folder.

At scale 1 there are 1,986 blobs of about 664 MB, with the sizes of Climate REF's baselines. They are random
bytes, which do not compress.
"""

import hashlib
import json
import os
import sys
from pathlib import Path

import numpy as np

BLOBS, CASES = 1986, 83
# The size at each rank. Sizes between two ranks lie on a geometric line.
SIZES = {
    0: 2,
    20: 600,
    198: 8877,
    397: 10_250,
    595: 14_276,
    794: 31_437,
    993: 86_082,
    1390: 116_837,
    1588: 134_055,
    1787: 398_370,
    1886: 690_631,
    1946: 710_422,
    1966: 4_290_462,
    1976: 13_331_340,
    1981: 15_618_135,
    1982: 56_346_377,
    1985: 65_777_244,
}

scale = int(sys.argv[1])
random = np.random.default_rng(scale)
sizes = np.exp(np.interp(range(BLOBS), list(SIZES), np.log(list(SIZES.values())))).round().astype(int)
cases: list[dict[str, object]] = [{} for _ in range(CASES * scale)]
Path("blobs").mkdir()
for number, size in enumerate(np.repeat(sizes, scale).tolist()):
    data = random.bytes(size)
    digest = hashlib.sha256(data).hexdigest()
    Path("blobs", digest).write_bytes(data)
    cases[number % len(cases)][f"output/{number}.nc"] = {"sha256": digest, "size": size}
for number, native in enumerate(cases):
    manifest = {"schema": 1, "test_case_version": 1, "committed": {}, "native": native}
    Path(f"cases/{number}").mkdir(parents=True)
    Path(f"cases/{number}/manifest.json").write_text(json.dumps(manifest, indent=2))
Path("basemint.toml").write_text('[[suite]]\nroot = "cases"\n')
os.sync()
