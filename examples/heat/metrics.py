"""Reduces a run's outputs to the few numbers that go to git: metrics.py OUTPUT_DIR."""

import json
import sys
from pathlib import Path

import netCDF4
import numpy as np


def main(output: Path) -> None:
    run = json.loads((output / "run.json").read_text())
    with netCDF4.Dataset(run["field"]) as dataset:
        temperature = np.asarray(dataset["temperature"][:])
    final = temperature[-1]
    metrics = {
        "final_mean": float(final.mean()),
        "final_spread": float(final.std()),
        "peak_by_snapshot": temperature.max(axis=(1, 2)).tolist(),
        "steps": run["steps"],
    }
    (output / "metrics.json").write_text(json.dumps(metrics))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
