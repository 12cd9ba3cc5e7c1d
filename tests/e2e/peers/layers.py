"""Writes a/ and b/: a field that starts to differ at one time and one level, and series that span decades."""

from pathlib import Path

import meshio
import netCDF4
import numpy as np

AXES = {
    "time": ("s", 3600.0 * np.arange(6)),
    "depth": ("m", np.array([5.0, 50.0, 500.0])),
    "lat": ("degrees_north", np.linspace(-60, 60, 41)),
    "lon": ("degrees_east", np.linspace(0, 320, 81)),
}
time, depth, lat, lon = np.meshgrid(*(values for _, values in AXES.values()), indexing="ij")
frequency = np.logspace(-2, 4, 61)
for side, change in [("a", 0), ("b", 1)]:
    Path(side).mkdir()
    with netCDF4.Dataset(f"{side}/ocean.nc", "w") as file:
        for name, (units, values) in AXES.items():
            file.createDimension(name, len(values))
            file.createVariable(name, "f8", name)[:] = values
            file[name].units = units
        values = 300 - depth / 40 - lat**2 / 160 + np.sin(lon / 25 + time / 3600)
        # 2 cells by 2, and then 3 by 3 and 4 by 4.
        for step, width, size in [(3, 2, 0.25), (4, 3, 1.5), (5, 4, 0.5)]:
            values[step, 1, 20 : 20 + width, 60 : 60 + width] += change * size
        file.createVariable("temperature", "f8", tuple(AXES))[:] = values
        file["temperature"].units = "K"
    with netCDF4.Dataset(f"{side}/spectrum.nc", "w") as file:
        file.createDimension("bin", len(frequency))
        for name, units, values in [
            ("frequency", "Hz", frequency),
            ("power", "W", frequency**-2 * (1 + change / 1000)),
        ]:
            file.createVariable(name, "f8", "bin")[:] = values
            file[name].units = units
        file["power"].coordinates = "frequency"
    corners = [[0.0, 0, 0], [2, 0, 0], [2, 1, 0], [0, 1, 0]]
    velocity = np.arange(1.0, 13).reshape(4, 3)
    velocity[2, 1] += change / 100
    mesh = meshio.Mesh(corners, [("triangle", [[0, 1, 2], [0, 2, 3]])], point_data={"velocity": velocity})
    mesh.write(f"{side}/plate.vtu")
