"""Writes a repository of 91 cases as large as Climate REF's. Every native set has changed since `main`."""

import hashlib
import json
import random
import subprocess
from pathlib import Path

CASES = 91
NATIVE_FILES = 25
NUMBERS_BY_FILE = {"series.json": 1000, "output.json": 550, "diagnostic.json": 120}


def write_case(folder: Path, generation: int) -> None:
    numbers = random.Random(str(folder))
    (folder / "regression").mkdir(parents=True, exist_ok=True)
    datasets = "".join(f"- {{member: r{index}i1p1f1, table: Amon, variable: tas}}\n" for index in range(180))
    (folder / "catalog.yaml").write_text(f"_metadata:\n  hash: fixed\ndatasets:\n{datasets}")
    committed = {}
    for name, count in NUMBERS_BY_FILE.items():
        content = json.dumps([numbers.random() for _ in range(count)], indent=2).encode()
        (folder / "regression" / name).write_bytes(content)
        committed[name] = hashlib.sha256(content).hexdigest()
    native = {
        f"data/{index}.nc": {
            "sha256": hashlib.sha256(f"{index} {generation}".encode()).hexdigest(),
            "size": 1,
        }
        for index in range(NATIVE_FILES)
    }
    versions = {"schema": 2, "test_case_version": 1, "diagnostic_version": 1}
    manifest = {"catalog_hash": "fixed", "committed": committed, "native": native, **versions}
    (folder / "manifest.json").write_text(json.dumps(manifest, indent=2, sort_keys=True) + "\n")


def git(*arguments: str) -> None:
    identity = ["-c", "user.name=bench", "-c", "user.email=bench@example.org", "-c", "commit.gpgSign=false"]
    subprocess.run(["git", *identity, *arguments], check=True)


Path("basemint.toml").write_text('[[suite]]\nroot = "cases"\npreset = "climate-ref"\n')
git("init", "--quiet")
for generation, branch in enumerate(["main", "change"]):
    git("checkout", "--quiet", "-B", branch)
    for case in range(CASES):
        write_case(Path(f"cases/provider/diagnostic-{case}/cmip6"), generation)
    git("add", "--all")
    git("commit", "--quiet", "--message", branch)
