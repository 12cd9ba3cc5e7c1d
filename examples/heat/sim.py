"""Heat spreading through a square plate that also cools to the air: sim.py CATALOG OUTPUT_DIR."""

import json
import math
import sys
import time
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

import netCDF4
import numpy as np
import yaml
from numpy.typing import NDArray
from PIL import Image

Field = NDArray[np.float64]

AMBIENT = 290.0  # K
HOT_SPOT = 80.0  # K above ambient
COOLING = 0.05  # per second
SNAPSHOTS = 5
# The explicit scheme is stable up to 0.25.
MAX_DIFFUSION_NUMBER = 0.2


@dataclass(frozen=True)
class Plate:
    cells: int
    seconds: float
    diffusivity: float
    edges: str

    @property
    def centres(self) -> Field:
        return (np.arange(self.cells, dtype=np.float64) + 0.5) / self.cells

    @property
    def steps_per_snapshot(self) -> int:
        longest_step = MAX_DIFFUSION_NUMBER / (self.diffusivity * self.cells**2)
        return math.ceil(self.seconds / (SNAPSHOTS - 1) / longest_step)


def advance(plate: Plate, field: Field, dt: float) -> Field:
    if plate.edges == "insulated":
        padded = np.pad(field, 1, mode="edge")
    else:
        padded = np.pad(field, 1, constant_values=AMBIENT)
    north, south, east, west = padded[2:, 1:-1], padded[:-2, 1:-1], padded[1:-1, 2:], padded[1:-1, :-2]
    laplacian = (north + south + east + west - 4 * field) * plate.cells**2
    return field + dt * (plate.diffusivity * laplacian - COOLING * (field - AMBIENT))


def simulate(plate: Plate) -> Field:
    x, y = np.meshgrid(plate.centres, plate.centres)
    field = AMBIENT + HOT_SPOT * np.exp(-((x - 0.35) ** 2 + (y - 0.6) ** 2) / 0.02)
    dt = plate.seconds / (SNAPSHOTS - 1) / plate.steps_per_snapshot
    snapshots = [field]
    while len(snapshots) < SNAPSHOTS:
        for _ in range(plate.steps_per_snapshot):
            field = advance(plate, field, dt)
        snapshots.append(field)
    return np.stack(snapshots)


def write_netcdf(path: Path, plate: Plate, snapshots: Field) -> None:
    times = np.linspace(0, plate.seconds, SNAPSHOTS)
    with netCDF4.Dataset(path, "w") as dataset:
        dataset.history = f"written by sim.py at {datetime.now(UTC).isoformat()}"
        for name, units, values in [
            ("time", "s", times),
            ("y", "m", plate.centres),
            ("x", "m", plate.centres),
        ]:
            dataset.createDimension(name, len(values))
            coordinate = dataset.createVariable(name, "f8", (name,))
            coordinate.units = units
            coordinate[:] = values
        temperature = dataset.createVariable("temperature", "f8", ("time", "y", "x"), compression="zlib")
        temperature.units = "K"
        temperature[:] = snapshots


def write_picture(path: Path, field: Field) -> None:
    warmth = np.clip(4 * (field - AMBIENT) / HOT_SPOT, 0, 1)[::-1]
    colours = np.stack([warmth, warmth**2, 0.4 * (1 - warmth)], axis=-1)
    Image.fromarray(np.rint(255 * colours).astype(np.uint8)).save(path)


def main(catalog: Path, output: Path) -> None:
    plate = Plate(**yaml.safe_load(catalog.read_text()))
    start = time.perf_counter()
    snapshots = simulate(plate)
    write_netcdf(output / "field.nc", plate, snapshots)
    write_picture(output / "final.png", snapshots[-1])
    run = {
        "catalog": str(catalog),
        "field": str(output / "field.nc"),
        "steps": plate.steps_per_snapshot * (SNAPSHOTS - 1),
        "wall_seconds": time.perf_counter() - start,
    }
    (output / "run.json").write_text(json.dumps(run, indent=2) + "\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
