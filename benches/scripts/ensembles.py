"""How often an ensemble fails good code and bad, on the global means of MPAS.

`ensembles.py DATA ENSEMBLES CHECKS` mints so many ensembles of 100 runs, drawn at random, and checks each
against so many sets of 3 other runs. It uses the `basemint` on the PATH."""

import os
import random
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

SUITE = (
    '[[suite]]\nroot = "cases"\n[suite.case.mpas]\nensemble = { members = 100, check = 3, alpha = 0.01 }\n'
)
WITHOUT_KE = '[[compare]]\nkey = "ke"\nignore = true\n'
# The title, the population of the members, that of the new runs, and any rule.
ROWS = [
    ("Other reference runs", "reference", "reference", ""),
    ("Runs with the bug fixed", "reference", "fixed", ""),
    ("Another configuration, against itself", "large-ensemble", "large-ensemble", ""),
    ("Runs with the bug", "reference", "bug", ""),
    ("Other reference runs, without `ke`", "reference", "reference", WITHOUT_KE),
    ("Runs with the bug, without `ke`", "reference", "bug", WITHOUT_KE),
]


def as_folders(table: Path, below: Path) -> list[Path]:
    header, *rows = table.read_text().splitlines()
    folders = [below / table.stem / str(number) for number in range(len(rows))]
    for folder, row in zip(folders, rows, strict=True):
        folder.mkdir(parents=True)
        (folder / "means.csv").write_text(f"{header}\n{row}\n")
    return folders


def fails(project: Path, verb: str, folders: list[Path]) -> bool:
    command = ["basemint", verb, "--store", "store", *(f"--from-dir={folder}" for folder in folders)]
    env = {**os.environ, "BASEMINT_CACHE_DIR": str(project / "cache")}
    done = subprocess.run(command, cwd=project, env=env, capture_output=True, text=True, check=False)
    if done.returncode not in (0, 1):
        sys.exit(done.stderr)
    return done.returncode == 1


def trial(runs: dict[str, list[Path]], population: str, seed: int, checks: int) -> dict[str, int]:
    """How many checks failed, by row. It is empty where `mint` refused the members."""
    draw = random.Random(seed)
    members = draw.sample(runs[population], 100)
    failures = {}
    with tempfile.TemporaryDirectory() as folder:
        settings = Path(folder, "basemint.toml")
        settings.write_text(SUITE)
        if fails(Path(folder), "mint", members):
            return {}
        for title, _, new, rule in (row for row in ROWS if row[1] == population):
            settings.write_text(SUITE + rule)
            others = [run for run in runs[new] if run not in members]
            failures[title] = sum(fails(Path(folder), "check", draw.sample(others, 3)) for _ in range(checks))
    return failures


def main(data: Path, ensembles: int, checks: int) -> None:
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(os.cpu_count()) as pool:
        runs = {table.stem: as_folders(table, Path(folder)) for table in data.glob("*.csv")}
        draws = [(name, seed) for name in ("reference", "large-ensemble") for seed in range(ensembles)]
        trials = list(pool.map(lambda draw: trial(runs, draw[0], draw[1], checks), draws))
    for title, *_ in ROWS:
        counts = [failures[title] for failures in trials if title in failures]
        failed, made = sum(counts), len(counts) * checks
        print(f"| {title} | {failed} of {made} | {failed / made:.1%} |")
    print(f"`mint` refused {trials.count({})} of {len(trials)} ensembles.")


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]), int(sys.argv[3]))
