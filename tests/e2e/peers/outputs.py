"""Writes two runs, a/ and b/, that differ in each way that the report draws."""

import json
from pathlib import Path

import netCDF4
import numpy as np
from PIL import Image

y, x = np.mgrid[-60:60:61j, 0:357:120j]
days = np.arange(365)
for side, change in [("a", 0), ("b", 1)]:
    folder = Path(side)
    folder.mkdir()
    patch = change * np.exp(-(((x - 230) / 30) ** 2) - (y / 10) ** 2)
    with netCDF4.Dataset(folder / "field.nc", "w") as file:
        for name, values in [("lat", y[:, 0]), ("lon", x[0]), ("day", days)]:
            file.createDimension(name, len(values))
            file.createVariable(name, "f8", name)[:] = values
        file.createVariable("sst", "f4", ("lat", "lon"))[:] = 301 - y**2 / 160 + np.sin(x / 25) + 1.5 * patch
        file["sst"].units = "K"
        file.createVariable("flux", "f8", "day")[:] = (100 + 20 * np.sin(days / 58)) * (
            1 + change * 2e-3 * (days > 200)
        )
    Image.fromarray((100 + y + 80 * (patch > 0.5)).astype("u1")).save(folder / "plot.png")
    (folder / "stations.csv").write_text(f"station,flow\nmill,10.5\nweir,{4.5 + change}\n")
    (folder / "run.log").write_text(f"steps 40\nresidual = {2.0 + change / 10}e-3\n")
    (folder / "noise.json").write_text(json.dumps({"mean": 1.5 + change * 1e-12}))
