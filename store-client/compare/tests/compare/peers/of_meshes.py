"""Exodus and XDMF as meshio reads them, and CGNS as VTK does."""

import pathlib
import sys

import meshio
import numpy as np
from telling import array, drawn, random, tell
from vtkmodules.util.numpy_support import vtk_to_numpy
from vtkmodules.vtkIOCGNSReader import vtkCGNSReader

sys.path.append(str(pathlib.Path(__file__).parents[1]))
from meshes import solids  # noqa: E402

KINDS = {"triangle": 5, "quad": 9, "tetra": 10, "hexahedron": 12, "wedge": 13, "pyramid": 14}
WIDTHS = {"triangle": 3, "quad": 4, "tetra": 4, "hexahedron": 8, "wedge": 6, "pyramid": 5}


def made(*kinds):
    blocks = [
        (kind, np.array([random.choice(20, WIDTHS[kind], replace=False) for _ in range(3)])) for kind in kinds
    ]
    on_points = {"T": drawn("f8", 20), "pressure": drawn("f4", 20)}
    return meshio.Mesh(random.random((20, 3)), blocks, on_points, {"k": [drawn("f8", 3) for _ in kinds]})


def cells(blocks):
    return [[KINDS[block.type], *corners] for block in blocks for corners in block.data.tolist()]


def as_vtk(points, blocks, on_points, on_cells):
    read = {"points": array(points), "cell_data": cells(blocks)}
    read |= {f"point_data/{name}": array(values) for name, values in on_points.items()}
    return read | {f"cell_data/{name}": array(np.concatenate(parts)) for name, parts in on_cells.items()}


for storage in "XML", "HDF", "Binary":
    for name, kinds in ("one", ["hexahedron"]), ("mixed", KINDS):
        path = f"{name}-{storage}.xdmf"
        meshio.write(path, made(*kinds), data_format=storage)
        mesh = meshio.read(path)
        tell(
            path,
            as_vtk(mesh.points, mesh.cells, mesh.point_data, mesh.cell_data),
            stands_alone=storage == "XML",
        )

mesh = made("tetra")
with meshio.xdmf.TimeSeriesWriter("series.xdmf") as writer:
    writer.write_points_cells(mesh.points, mesh.cells)
    for time in 0.0, 0.5:
        writer.write_data(time, {"u": drawn("f8", 20, 3)})
with meshio.xdmf.TimeSeriesReader("series.xdmf") as reader:
    shape, read = reader.read_points_cells(), {"TimeSeries_meshio/time": array([0.0, 0.5])}
    read |= {f"mesh/{key}": value for key, value in as_vtk(*shape, {}, {}).items()}
    for nth in range(reader.num_steps):
        time, *data = reader.read_data(nth)
        step = as_vtk(*shape, *data) | {"field_data/time": time}
        read |= {f"TimeSeries_meshio/step {nth + 1}/{key}": value for key, value in step.items()}
tell("series.xdmf", read, stands_alone=False)

box = solids.Box(3)
for form in "NETCDF3_64BIT_OFFSET", "NETCDF4":
    solids.exodus(path := f"{form}.e", box, form)
    mesh = meshio.read(path, "exodus")
    read = {"points": array(mesh.points), "time": array([1.0]), "global/energy": array([box.energy])}
    read |= {f"point_data/{name}": array(values[None]) for name, values in mesh.point_data.items()}
    read |= {"blocks/1": cells(mesh.cells), "blocks/1/rho": array(mesh.cell_data["rho"][0][None])}
    read |= {"node_sets/5": [[1, node] for node in mesh.point_sets["floor"].tolist()]}
    tell(path, read | {"qa_records": array(np.reshape(mesh.info, (1, 4)))})

solids.cgns("box.cgns", box)
reader = vtkCGNSReader()
reader.SetFileName("box.cgns")
reader.UpdateInformation()
reader.EnableAllPointArrays()
reader.EnableAllCellArrays()
reader.Update()
zone = reader.GetOutput().GetBlock(0).GetBlock(0)
corners = vtk_to_numpy(zone.GetCells().GetConnectivityArray()).reshape(-1, 8).tolist()
listed = [[zone.GetCellType(nth), *own] for nth, own in enumerate(corners)]
read = {
    " data": array([[zone.GetNumberOfPoints()], [len(listed)], [0]]),
    "ZoneType": array("Unstructured"),
    "points": array(vtk_to_numpy(zone.GetPoints().GetData())),
    "Hexes": listed,
    "Hexes/ data": array([17, 0]),
    "Nodal/T": array(vtk_to_numpy(zone.GetPointData().GetArray("T"))),
    "Centred": listed,
    "Centred/GridLocation": array("CellCenter"),
    "Centred/rho": array(vtk_to_numpy(zone.GetCellData().GetArray("rho"))),
}
around = {"Base/ data": array([3, 3]), "CGNSLibraryVersion": array(np.float32([4.0]))}
around[" format"] = array(list(b"IEEE_LITTLE_32\0"))
tell("box.cgns", {f"Base/Zone/{key}": value for key, value in read.items()} | around)
