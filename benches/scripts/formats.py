"""`write KIND` writes a baseline and a new file, each of whose values is off in its last digits.
`spoil KIND` writes the new one again, with its last value wrong."""

import os
import sys

import meshio  # type: ignore[import-untyped]
import numpy as np
import polars as pl
from astropy.io import fits  # type: ignore[import-untyped]
from numpy.typing import NDArray

SIDE = 100
CORNERS = [(0, 0, 0), (1, 0, 0), (1, 1, 0), (0, 1, 0), (0, 0, 1), (1, 0, 1), (1, 1, 1), (0, 1, 1)]
action, kind = sys.argv[1:]


def field(is_new: bool, dtype: str, *shape: int) -> NDArray[np.float64]:
    values: NDArray[np.float64] = 300 + np.random.default_rng(1).standard_normal(shape, np.dtype(dtype))
    values.view(f"i{values.itemsize}")[...] += 3 * is_new
    values.flat[-1] *= 1.001 if is_new and action == "spoil" else 1
    return values


def mesh(name: str, is_new: bool) -> None:
    """A million points in hexahedra, with a scalar and a vector on the points and a scalar on the cells."""
    numbers, last = np.arange(SIDE**3).reshape(SIDE, SIDE, SIDE), SIDE - 1
    points = np.indices(numbers.shape).reshape(3, -1).T / last
    cells = np.stack([numbers[x : x + last, y : y + last, z : z + last].ravel() for x, y, z in CORNERS], 1)
    on_points = {"T": field(is_new, "f8", len(points)), "u": field(is_new, "f8", len(points), 3)}
    density = field(is_new, "f8", len(cells))
    if is_new and kind == "renumbered":
        order, of_cells = (np.random.default_rng(2).permutation(len(rows)) for rows in (points, cells))
        points, on_points = points[order], {name: values[order] for name, values in on_points.items()}
        cells, density = np.argsort(order)[cells[of_cells]], density[of_cells]
    meshio.write(f"{name}.vtu", meshio.Mesh(points, [("hexahedron", cells)], on_points, {"rho": [density]}))


for name in ["baseline", "new"] if action == "write" else ["new"]:
    if kind == "fits":
        fits.writeto(f"{name}.fits", field(name == "new", "f4", 16384, 16384), overwrite=True)
    elif kind == "parquet":
        pl.DataFrame(field(name == "new", "f8", 8, 8_000_000).T).write_parquet(f"{name}.parquet")
    else:
        mesh(name, name == "new")
# Writing back must not compete with the first rounds.
os.sync()
