"""VTK's legacy and XML files, in each encoding."""

import itertools
import pathlib

import numpy as np
from telling import INTEGERS, array, drawn, outside, random, tell
from vtkmodules import vtkCommonCore as core
from vtkmodules import vtkCommonDataModel as model
from vtkmodules import vtkIOLegacy as legacy
from vtkmodules import vtkIOXML as xml
from vtkmodules.util.numpy_support import numpy_to_vtk, vtk_to_numpy


def points(count, dtype="f8"):
    made = core.vtkPoints()
    made.SetData(numpy_to_vtk(random.random((count, 3)).astype(dtype), deep=True))
    return made


def with_fields(mesh):
    def add(data, name, values):
        made = numpy_to_vtk(values, deep=True)
        made.SetName(name)
        data.AddArray(made)

    for data, count in (
        (mesh.GetPointData(), mesh.GetNumberOfPoints()),
        (mesh.GetCellData(), mesh.GetNumberOfCells()),
    ):
        for dtype in [*INTEGERS, "f4"]:
            add(data, dtype, drawn(dtype, count))
        for name, width in ("two words", 1), ("velocity", 3), ("stress", 9):
            add(data, name, drawn("f8", count, width))
        data.SetActiveScalars("two words")
        data.SetActiveVectors("velocity")
        data.SetActiveTensors("stress")
    add(mesh.GetFieldData(), "TIME", np.array([0.25]))
    notes = core.vtkStringArray()
    notes.SetName("notes")
    for note in "one note", "50 %", "é":
        notes.InsertNextValue(note)
    mesh.GetFieldData().AddArray(notes)
    return mesh


def unstructured():
    mesh = model.vtkUnstructuredGrid()
    mesh.SetPoints(points(40))
    for kind, corners in (1, 1), (3, 2), (5, 3), (7, 5), (9, 4), (10, 4), (12, 8), (13, 6), (14, 5), (24, 10):
        mesh.InsertNextCell(kind, corners, random.choice(40, corners, replace=False).tolist())
    faces = core.vtkIdList()
    for number in [4, 3, 0, 1, 2, 3, 0, 1, 3, 3, 1, 2, 3, 3, 0, 2, 3]:
        faces.InsertNextId(number)
    mesh.InsertNextCell(model.VTK_POLYHEDRON, faces)
    return mesh


def polygonal():
    mesh = model.vtkPolyData()
    mesh.SetPoints(points(30, "f4"))
    for assign, sizes in (
        (mesh.SetVerts, [1, 3]),
        (mesh.SetLines, [2, 4]),
        (mesh.SetPolys, [3, 4, 6]),
        (mesh.SetStrips, [5]),
    ):
        cells = model.vtkCellArray()
        for size in sizes:
            cells.InsertNextCell(size, random.choice(30, size, replace=False).tolist())
        assign(cells)
    return mesh


def image():
    mesh = model.vtkImageData()
    mesh.SetExtent(2, 5, 0, 2, -1, 0)
    mesh.SetOrigin(1, 2, 3)
    mesh.SetSpacing(0.5, 0.25, 2)
    return mesh


def rectilinear():
    mesh = model.vtkRectilinearGrid()
    mesh.SetDimensions(4, 3, 1)
    for assign, count in (mesh.SetXCoordinates, 4), (mesh.SetYCoordinates, 3), (mesh.SetZCoordinates, 1):
        assign(numpy_to_vtk(np.sort(random.random(count)), deep=True))
    return mesh


def curved():
    mesh = model.vtkStructuredGrid()
    mesh.SetDimensions(2, 3, 4)
    mesh.SetPoints(points(24))
    return mesh


def corners(cell):
    if cell.GetCellType() == model.VTK_POLYHEDRON:
        return [
            corner for nth in range(cell.GetNumberOfFaces()) for corner in [*corners(cell.GetFace(nth)), -1]
        ]
    return [cell.GetPointId(nth) for nth in range(cell.GetNumberOfPoints())]


def arrays(name, data, sides=None):
    for nth in range(data.GetNumberOfArrays()):
        own = data.GetAbstractArray(nth)
        if own.IsA("vtkStringArray"):
            values = np.array([own.GetValue(index) for index in range(own.GetNumberOfValues())])
        else:
            values = vtk_to_numpy(own)
        yield f"{name}/{own.GetName()}", array(values.reshape(*sides, *values.shape[1:]) if sides else values)


def flat(mesh):
    read, sides = dict(arrays("field_data", mesh.GetFieldData())), None
    if mesh.IsA("vtkUnstructuredGrid") or mesh.IsA("vtkPolyData"):
        read["points"] = array(vtk_to_numpy(mesh.GetPoints().GetData()))
        cells = map(mesh.GetCell, range(mesh.GetNumberOfCells()))
        read["cell_data"] = [[cell.GetCellType(), *corners(cell)] for cell in cells]
    else:
        extent = mesh.GetExtent()
        sides = [extent[at + 1] - extent[at] + 1 for at in (4, 2, 0)]
        sites = np.reshape([mesh.GetPoint(nth) for nth in range(mesh.GetNumberOfPoints())], (*sides, 3))
        axes = {"x": sites[0, 0, :, 0], "y": sites[0, :, 0, 1], "z": sites[:, 0, 0, 2]}
        read |= (
            {"points": array(sites)}
            if mesh.IsA("vtkStructuredGrid")
            else {k: array(v) for k, v in axes.items()}
        )
    read.update(arrays("point_data", mesh.GetPointData(), sides))
    read.update(arrays("cell_data", mesh.GetCellData(), sides and [max(side - 1, 1) for side in sides]))
    return read


def read(path):
    if str(path).endswith(".vtk"):
        reader = legacy.vtkDataSetReader()
        for kind in "Scalars", "Vectors", "Normals", "Tensors", "ColorScalars", "TCoords", "Fields":
            getattr(reader, f"ReadAll{kind}On")()
    else:
        reader = xml.vtkXMLGenericDataObjectReader()
    reader.SetFileName(str(path))
    reader.Update()
    return flat(reader.GetOutput())


def write_xml(path, mesh, mode="Appended", compressor="ZLib", header=64, order="Little", encoded=False):
    writer = getattr(xml, f"vtkXML{mesh.GetClassName()[3:]}Writer")()
    getattr(writer, f"SetDataModeTo{mode}")()
    getattr(writer, f"SetCompressorTypeTo{compressor}")()
    getattr(writer, f"SetByteOrderTo{order}Endian")()
    writer.SetHeaderType(header)
    writer.SetEncodeAppendedData(encoded)
    writer.SetBlockSize(64)
    writer.SetInputData(mesh)
    writer.SetFileName(path)
    assert writer.Write()


for make, extension in (
    (unstructured, "vtu"),
    (polygonal, "vtp"),
    (image, "vti"),
    (rectilinear, "vtr"),
    (curved, "vts"),
):
    mesh = with_fields(make())
    modes = [("Binary", False), ("Appended", False), ("Appended", True)]
    encodings = list(itertools.product(modes, ["None", "ZLib", "LZ4", "LZMA"], [(32, "Little"), (64, "Big")]))
    for (mode, encoded), compressor, (header, order) in [
        (("Ascii", False), "None", (32, "Little")),
        *encodings[:: 1 if extension == "vtu" else 7],
    ]:
        path = f"{mode}-{encoded}-{compressor}-{header}.{extension}"
        write_xml(path, mesh, mode, compressor, header, order, encoded)
        tell(path, read(path))
    for kind, version in itertools.product(["ASCII", "Binary"], [42, 51]):
        writer, path = legacy.vtkDataSetWriter(), f"{extension}-{kind}-{version}.vtk"
        getattr(writer, f"SetFileTypeTo{kind}")()
        writer.SetFileVersion(version)
        writer.SetInputData(mesh)
        writer.SetFileName(path)
        assert writer.Write()
        tell(path, read(path))

pathlib.Path("parts").mkdir()
for nth in range(3):
    mesh = with_fields(unstructured())
    mesh.GetFieldData().Initialize()
    write_xml(f"parts/{nth}.vtu", mesh)
declared = '<PPointData><PDataArray type="Float64" Name="velocity" NumberOfComponents="3"/></PPointData>'
declared += '<PPoints><PDataArray type="Float64" NumberOfComponents="3"/></PPoints>'
pieces = "".join(f'<Piece Source="parts/{nth}.vtu"/>' for nth in range(3))
pathlib.Path("whole.pvtu").write_text(
    f'<VTKFile type="PUnstructuredGrid"><PUnstructuredGrid>{declared}{pieces}</PUnstructuredGrid></VTKFile>'
)
# VTK reads only the fields that the list declares, and we all that its pieces have.
parts = [read(f"parts/{nth}.vtu") for nth in range(3)]
joined = {
    key: array(np.concatenate([np.array(part[key][1], object).reshape(part[key][0]) for part in parts]))
    for key in parts[0].keys() - {"cell_data"}
}
tell("whole.pvtu", joined | read("whole.pvtu"), stands_alone=False)

steps = "".join(f'<DataSet timestep="{nth / 2}" file="parts/{nth}.vtu"/>' for nth in range(3))
pathlib.Path("series.pvd").write_text(
    f'<VTKFile type="Collection"><Collection>{steps}</Collection></VTKFile>'
)
series = {f"step {nth}/{key}": value for nth, part in enumerate(parts, 1) for key, value in part.items()}
tell("series.pvd", series | {"time": array([0, 0.5, 1])}, stands_alone=False)

for path in outside("vtk-*/*"):
    tell(path, read(path))
