"""`reactors.py DIR` cracks methane in a chain of reactors, and writes snapshots as Bloc does."""

import csv
import math
import sys
from pathlib import Path

ACTIVATION_KELVIN = 21000.0
NODES = {"torch": 2100.0, "tube": 1750.0, "cooler": 600.0}


def write(path: Path, header: str, rows: list[tuple[object, ...]]) -> None:
    with path.open("w", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows([header.split(), *[("BASE", *row) for row in rows]])


def main(folder: Path) -> None:
    methane = 1.0
    states: list[tuple[object, ...]] = []
    fractions: list[tuple[object, ...]] = []
    for number, (name, kelvin) in enumerate(NODES.items(), 1):
        methane *= math.exp(-3e4 * math.exp(-ACTIVATION_KELVIN / kelvin))
        node = f"[{number}] {name}"
        states.append((node, "T", kelvin))
        fractions += [(node, "CH4", methane), (node, "H2", 1 - methane), (node, "C2H2", 1e-7 * methane)]
    write(folder / "nodes.csv", "scenario node key value", states)
    write(folder / "compositions.csv", "scenario node species value", fractions)
    write(folder / "outputs.csv", "scenario key value", [("conversion", 1 - methane)])
    write(
        folder / "metadata.csv", "scenario key value", [("model_id", "TORCH"), ("snapshot_schema_version", 1)]
    )


if __name__ == "__main__":
    main(Path(sys.argv[1]))
