"""Lorenz's 1996 model of the weather along a circle of latitude. An error in the last digit of one site
grows to the size of the weather itself within 25 units of time.

`forecast DIR` writes one run. `averages DIR` writes time averages with their standard errors."""

import json
import os
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

FORCING = 8.0
SITES = 2048
STEP = 0.05
SPIN_UP = 700
BLOCKS = 40
BANDS = 16

State = NDArray[np.float64]


def tendency(x: State) -> State:
    advection = (np.roll(x, -1) - np.roll(x, 2)) * np.roll(x, 1)
    return advection - x + FORCING


def states(seed: int, count: int) -> Iterator[State]:
    x = np.random.default_rng(seed).normal(2.3, 3.6, SITES)
    for step in range(SPIN_UP + count):
        first = tendency(x)
        second = tendency(x + STEP / 2 * first)
        third = tendency(x + STEP / 2 * second)
        x = x + STEP / 6 * (first + 2 * second + 2 * third + tendency(x + STEP * third))
        if step >= SPIN_UP:
            yield x


def forecast(folder: Path) -> None:
    run = np.array(list(states(int(os.environ.get("BASEMINT_MEMBER", "1")), 600)))
    np.save(folder / "final.npy", run[-1])
    series = np.column_stack([STEP * np.arange(len(run)), (run**2).mean(axis=1) / 2])
    np.savetxt(folder / "energy.csv", series[::10], delimiter=",", header="time,energy", comments="")
    (folder / "climate.json").write_text(json.dumps({"wind": run.mean(), "variance": run.var()}))


def averages(folder: Path) -> None:
    """Blocks of time that are long beside the weather's memory are as good as independent."""
    length, blocks = 100, np.zeros((BLOCKS, 1 + BANDS))
    for step, x in enumerate(states(1, BLOCKS * length)):
        power = np.abs(np.fft.rfft(x, norm="forward")[1:]) ** 2
        blocks[step // length] += np.append((x**2).mean() / 2, power.reshape(BANDS, -1).sum(axis=1)) / length
    mean, error = blocks.mean(axis=0), blocks.std(axis=0, ddof=1) / np.sqrt(BLOCKS)
    rows = [f"{band},{mean[band]:.6e},{error[band]:.2e}\n" for band in range(1, BANDS + 1)]
    (folder / "spectrum.csv").write_text("band,power,power_std\n" + "".join(rows))
    (folder / "run.log").write_text(f"blocks: {BLOCKS}\nenergy: {mean[0]:.4f} +/- {error[0]:.4f}\n")


if __name__ == "__main__":
    {"forecast": forecast, "averages": averages}[sys.argv[1]](Path(sys.argv[2]))
