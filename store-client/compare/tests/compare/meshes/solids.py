"""One solution on a box of hexahedra, and how each format writes it."""

import copy
import pathlib

import h5py
import meshio
import netCDF4
import numpy as np

CORNERS = [(0, 0, 0), (1, 0, 0), (1, 1, 0), (0, 1, 0), (0, 0, 1), (1, 0, 1), (1, 1, 1), (0, 1, 1)]


class Box:
    def __init__(self, side):
        numbers = np.arange((side + 1) ** 3).reshape((side + 1,) * 3)
        self.points = np.indices(numbers.shape).reshape(3, -1).T / side
        self.cells = np.stack(
            [numbers[x : x + side, y : y + side, z : z + side].ravel() for x, y, z in CORNERS], 1
        )
        self.heat = 300 + self.points @ [1.0, 10, 100]
        self.density = 1 + self.points[self.cells].mean(1) @ [0.1, 0.01, 0.001]
        self.energy, self.stamp = 4.5, "Monday"

    def copy(self):
        return copy.deepcopy(self)

    def part(self, cells, points=None):
        """Those cells, with the points that they use, in the given order."""
        part, points = self.copy(), np.unique(self.cells[cells]) if points is None else points
        numbers = np.zeros(len(self.points), int)
        numbers[points] = range(len(points))
        part.points, part.heat = self.points[points], self.heat[points]
        part.cells, part.density = numbers[self.cells[cells]], self.density[cells]
        return part

    def rerun(self, seed=1):
        """Numbered otherwise, with rounding noise, on another day."""
        random = np.random.default_rng(seed)
        other = self.part(random.permutation(len(self.cells)), random.permutation(len(self.points)))
        other.points = other.points * (1 + random.normal(0, 1e-15, other.points.shape))
        other.heat, other.stamp = other.heat * (1 + random.normal(0, 1e-15, other.heat.shape)), "Tuesday"
        return other

    def point_at(self, *site):
        return np.abs(self.points - site).sum(1).argmin()

    def cell_at(self, *site):
        return np.abs(self.points[self.cells].mean(1) - site).sum(1).argmin()


def by_meshio(path, box, ghosts=None, **options):
    on_cells = {"rho": [box.density]} | ({} if ghosts is None else {"vtkGhostType": [ghosts.astype("u1")]})
    meshio.write(
        path, meshio.Mesh(box.points, [("hexahedron", box.cells)], {"T": box.heat}, on_cells), **options
    )


def pvtu(path, box, ranks=2, halo=0):
    """Each rank also writes `halo` cells of others, as ghosts with stale values."""
    path, pieces = pathlib.Path(path), ""
    for rank, own in enumerate(np.array_split(range(len(box.cells)), ranks)):
        others = np.setdiff1d(range(len(box.cells)), own)[:halo]
        part, ghosts = box.part(np.r_[own, others]), np.arange(len(own) + len(others)) >= len(own)
        part.density[ghosts] = -1
        by_meshio(path.with_name(f"{path.stem}_{rank}.vtu"), part, ghosts if halo else None)
        pieces += f'<Piece Source="{path.stem}_{rank}.vtu"/>'
    path.write_text(
        f'<VTKFile type="PUnstructuredGrid"><PUnstructuredGrid>{pieces}</PUnstructuredGrid></VTKFile>'
    )


def exodus(path, box, form="NETCDF3_64BIT_OFFSET"):
    with netCDF4.Dataset(path, "w", format=form) as file:

        def add(name, axes, values, dtype=None):
            values = np.asarray(values, dtype)
            if values.dtype.kind == "U":
                values = values.astype("S33")[..., None].view("S1")
            for axis, length in zip(axes.split(), values.shape, strict=True):
                if axis not in file.dimensions:
                    file.createDimension(axis, None if axis == "time_step" else length)
            file.createVariable(name, values.dtype, axes.split())[:] = values
            return file[name]

        file.setncatts(
            {"title": f"run of {box.stamp}", "version": np.float32(8.11), "floating_point_word_size": 8}
        )
        add("time_whole", "time_step", [1.0])
        add("qa_records", "num_qa_rec four len_string", [["solver", "1.0", box.stamp, "12:00"]])
        add("coord", "num_dim num_nodes", box.points.T)
        add("eb_prop1", "num_el_blk", [1], "i4")
        add("connect1", "num_el_in_blk1 num_nod_per_el1", box.cells + 1, "i4").elem_type = "HEX8"
        add("ns_prop1", "num_node_sets", [5], "i4")
        add("ns_names", "num_node_sets len_string", ["floor"])
        add("node_ns1", "num_nod_ns1", np.flatnonzero(box.points[:, 2] == 0) + 1, "i4")
        for kind, name in ("nod", "T"), ("elem", "rho"), ("glo", "energy"):
            add(f"name_{kind}_var", f"num_{kind}_var len_string", [name])
        add("vals_nod_var1", "time_step num_nodes", [box.heat])
        add("vals_elem_var1eb1", "time_step num_el_in_blk1", [box.density])
        add("vals_glo_var", "time_step num_glo_var", [[box.energy]])


def cgns(path, box):
    def describe(group, name, label, kind):
        for key, value, width in ("name", name, 33), ("label", label, 33), ("type", kind, 3):
            group.attrs.create(key, np.array(value, f"S{width}"))

    def node(parent, name, label, data=None):
        group = parent.create_group(name, track_order=True)
        data = np.frombuffer(data.encode(), "i1") if isinstance(data, str) else data
        kinds = {"int8": "C1", "int32": "I4", "float32": "R4", "float64": "R8"}
        describe(group, name, label, "MT" if data is None else kinds[data.dtype.name])
        group.attrs["flags"] = np.int32([1])
        if data is not None:
            group[" data"] = data
        return group

    with h5py.File(path, "w", track_order=True) as file:
        describe(file, "HDF5 MotherNode", "Root Node of HDF5 File", "MT")
        file[" format"] = np.frombuffer(b"IEEE_LITTLE_32\0", "i1")
        node(file, "CGNSLibraryVersion", "CGNSLibraryVersion_t", np.float32([4.0]))
        base = node(file, "Base", "CGNSBase_t", np.int32([3, 3]))
        zone = node(base, "Zone", "Zone_t", np.int32([[len(box.points)], [len(box.cells)], [0]]))
        node(zone, "ZoneType", "ZoneType_t", "Unstructured")
        grid = node(zone, "GridCoordinates", "GridCoordinates_t")
        for axis, values in zip("XYZ", box.points.T, strict=True):
            node(grid, f"Coordinate{axis}", "DataArray_t", values)
        section = node(zone, "Hexes", "Elements_t", np.int32([17, 0]))
        node(section, "ElementRange", "IndexRange_t", np.int32([1, len(box.cells)]))
        node(section, "ElementConnectivity", "DataArray_t", np.int32(box.cells.ravel() + 1))
        node(node(zone, "Nodal", "FlowSolution_t"), "T", "DataArray_t", box.heat)
        centred = node(zone, "Centred", "FlowSolution_t")
        node(centred, "GridLocation", "GridLocation_t", "CellCenter")
        node(centred, "rho", "DataArray_t", box.density)
