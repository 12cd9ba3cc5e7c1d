"""The same solution in other numberings and partitions, and real changes within those."""

import meshio
import numpy as np
from pairs import pair
from solids import Box, by_meshio, cgns, exodus, pvtu

box = Box(4)


def changed(change, start=None):
    other = (start or box).rerun()
    change(other)
    return other


def hotter(other):
    other.heat[other.point_at(0.5, 0.25, 0.75)] += 1


def denser(other):
    other.density[other.cell_at(0.125, 0.375, 0.875)] *= 1.00001


def swapped(other):
    other.heat[:2] = other.heat[1::-1].copy()


def moved(other):
    other.points[other.point_at(0.5, 0.5, 0.5), 0] += 1e-4


def twisted(other):
    other.cells[3, :2] = other.cells[3, 1::-1].copy()


def turned(other):
    other.cells = other.cells[:, [1, 2, 3, 0, 5, 6, 7, 4]]


def inverted(other):
    cell = other.cell_at(0.375, 0.375, 0.375)
    other.cells[cell] = other.cells[cell, [4, 5, 6, 7, 0, 1, 2, 3]]


def holed(other):
    kept = np.arange(len(other.cells)) != other.cell_at(0.375, 0.375, 0.375)
    other.cells, other.density = other.cells[kept], other.density[kept]


WRITERS = {
    "u.vtu": by_meshio,
    "u.vtk": by_meshio,
    "u.xdmf": by_meshio,
    "u.pvtu": pvtu,
    "u.e": exodus,
    "u.cgns": cgns,
}
for file, write in WRITERS.items():
    pair(f"{file} renumbered", file, write, (box, box.rerun()), 0)
    for change, status, said in [
        (turned, 0, ""),
        (hotter, 1, "(0.5, 0.25, 0.75)"),
        (denser, 1, "(0.125, 0.375, 0.875)"),
        (swapped, 1, "DIFFER"),
        (moved, 1, "points  "),
        (twisted, 1, "the cell at"),
        (inverted, 1, "cells/orientation: the cell at (0.375, 0.375, 0.375)"),
        (holed, 1, "1 missing row: the cell at (0.375, 0.375, 0.375)"),
    ]:
        pair(f"{file} {change.__name__}", file, write, (box, changed(change)), status, said)
    pair(f"{file} tolerated", file, write, (box, changed(hotter)), 0, rule="key = 'T', atol = 1.5")
    pair(f"{file} other field", file, write, (box, changed(denser)), 1, "rho", "key = 'T', atol = 1.5")


def shared_out(path, side):
    pvtu(path, *side)


pair("more ranks", "u.pvtu", shared_out, [(box, 1), (box.rerun(), 5)], 0)
pair("ghosts", "u.pvtu", shared_out, [(box, 2, 3), (box.rerun(), 3, 7)], 0)
pair("ghosts and a change", "u.pvtu", shared_out, [(box, 2, 3), (changed(denser), 3, 7)], 1, "rho")


def with_last_piece(edit):
    def write(path, is_new):
        pvtu(path, box)
        if is_new:
            edit(path.with_name("u_1.vtu"))

    return write


def one_copy_hotter(path):
    part = box.part(np.arange(32, 64))
    hotter(part)
    by_meshio(path, part)


pair("one copy of a point", "u.pvtu", with_last_piece(one_copy_hotter), (False, True), 1, "(0.5, 0.25, 0.75)")
pair("a lost piece", "u.pvtu", with_last_piece(lambda path: path.unlink()), (False, True), 2, "`u_1.vtu`")
cut = with_last_piece(lambda path: path.write_bytes(path.read_bytes()[:900]))
pair("a cut piece", "u.pvtu", cut, (False, True), 2, "ends too early")

# Each cell has points of its own, as with discontinuous elements.
cracked = box.copy()
cracked.points, cracked.heat = box.points[box.cells.ravel()], 300.0 + np.arange(box.cells.size)
cracked.cells = np.arange(box.cells.size).reshape(-1, 8)


def across_the_crack(other):
    both = np.flatnonzero(np.abs(other.points - [0, 0, 0.25]).sum(1) < 1e-9)
    other.heat[both] = other.heat[both[::-1]]


pair("cracked", "u.vtu", by_meshio, (cracked, cracked.rerun()), 0)
pair(
    "across the crack",
    "u.vtu",
    by_meshio,
    (cracked, changed(across_the_crack, cracked)),
    1,
    "(0.0, 0.0, 0.25)",
)
opened = cracked.copy()
opened.heat = box.heat[box.cells.ravel()]
pair("a new crack", "u.vtu", by_meshio, (box, opened), 1, "several")
doubled = box.part(np.r_[0:64, 0:64])
doubled.density[64:] = 7
pair("twin cells", "u.vtu", by_meshio, (doubled, doubled.rerun()), 2, "nothing tells apart")

later = box.copy()
later.energy = 4.6
pair("a global", "u.e", exodus, (box, later), 1, "global/energy")
pair("the title asked for", "u.e", exodus, (box, box.rerun()), 1, "Tuesday", "key = '@title', ignore = false")
pair("cells ignored", "u.vtu", by_meshio, (box, changed(twisted)), 1, "rho", "key = 'cells', ignore = true")
hot = box.copy()
hotter(hot)
pair("a rule for pieces", "u.pvtu", pvtu, (box, hot), 1, 'file = "u.pvtu"`', "file = '*.vtu', atol = 2")


def one_cell(path, side):
    kind, order, *flags = side
    points = np.random.default_rng(1).random((len(order), 3))
    ghosts = {"vtkGhostType": [np.uint8([1])], "rho": [flags]} if flags else {}
    meshio.write_points_cells(path, points, [(kind, [order])], cell_data=ghosts)


def swapping(count, one, other):
    return [{one: other, other: one}.get(nth, nth) for nth in range(count)]


for kind, count in {"line3": 3, "triangle6": 6, "quad9": 9, "tetra10": 10, "hexahedron20": 20}.items():
    for one in 0, count - 2:
        sides = [(kind, list(range(count))), (kind, swapping(count, one, count - 1))]
        pair(f"{kind} with point {one} elsewhere", "u.vtu", one_cell, sides, 1, "the cell at")
for kind, turn, mirror in [
    ("line", [0, 1], [1, 0]),
    ("triangle", [1, 2, 0], [0, 2, 1]),
    ("quad", [2, 3, 0, 1], [1, 0, 3, 2]),
    ("tetra", [3, 2, 1, 0], [1, 2, 3, 0]),
    ("pyramid", [1, 2, 3, 0, 4], [0, 3, 2, 1, 4]),
    ("wedge", [3, 5, 4, 0, 2, 1], [3, 4, 5, 0, 1, 2]),
    ("hexahedron", [0, 4, 5, 1, 3, 7, 6, 2], [0, 1, 5, 4, 3, 2, 6, 7]),
]:
    pair(f"{kind} turned", "u.vtu", one_cell, [(kind, sorted(turn)), (kind, turn)], 0)
    pair(
        f"{kind} mirrored", "u.vtu", one_cell, [(kind, sorted(turn)), (kind, mirror)], 1, "cells/orientation"
    )


def in_a_row(path, cells):
    kind = {2: "line", 3: "triangle", 4: "tetra"}[len(cells[0])]
    meshio.write_points_cells(path, [[t, t**2, t**3] for t in np.arange(8.0)], [(kind, cells)])


for size in (2, 3, 4):
    # Each cell shares a side with the next. With sorted corners, lines and tetrahedra turn alike.
    rising = [list(range(first, first + size)) for first in range(9 - size)]
    turning = [[c[1], c[0], *c[2:]] if nth % 2 else c for nth, c in enumerate(rising)]
    alike, unlike = (turning, rising) if size == 3 else (rising, turning)
    pair(f"{size} corners lose their way", "u.vtu", in_a_row, (alike, unlike), 1, "cells/orientation")
    pair(f"{size} corners find their way", "u.vtu", in_a_row, (unlike, alike), 1, "cells/orientation")
    mirrored = [[c[1], c[0], *c[2:]] for c in unlike]
    pair(f"{size} corners all turn over", "u.vtu", in_a_row, (unlike, mirrored), 1, "cells/orientation")


def with_sorted_corners(path, order):
    strip = [sorted(order.index(point) for point in range(first, first + 3)) for first in range(6)]
    meshio.write_points_cells(path, [[t, t**2, t**3] for t in map(float, order)], [("triangle", strip)])


pair("sorted corners", "u.vtu", with_sorted_corners, (list(range(8)), [3, 0, 6, 1, 7, 2, 5, 4]), 0)
either_way = "key = 'cells/orientation', ignore = true"
pair("either way round", "u.vtu", by_meshio, (box, changed(inverted)), 0, rule=either_way)
pair(
    "triangle6 turned",
    "u.vtu",
    one_cell,
    [("triangle6", [0, 1, 2, 3, 4, 5]), ("triangle6", [1, 2, 0, 4, 5, 3])],
    0,
)
pair(
    "triangle6 shifted",
    "u.vtu",
    one_cell,
    [("triangle6", [0, 1, 2, 3, 4, 5]), ("triangle6", [3, 4, 5, 1, 2, 0])],
    1,
)
pair(
    "a ghost without an owner",
    "u.vtu",
    one_cell,
    [("triangle", [0, 1, 2], rho) for rho in (1.0, 2.0)],
    1,
    "rho",
)


def far_grid(path, shift):
    points = " ".join(f"{5e5 + x} {4e6 + y + shift} 0" for y in range(3) for x in range(3))
    head = "# vtk DataFile Version 3.0\ngrid\nASCII\nDATASET STRUCTURED_GRID\nDIMENSIONS 3 3 1"
    path.write_text(f"{head}\nPOINTS 9 double\n{points}\n")


pair("a curved grid far from the origin", "u.vtk", far_grid, (0, 1), 1, "points")
pair("the same grid but for rounding", "u.vtk", far_grid, (0, 1e-9), 0)


def listed(path, side):
    by_meshio(path.with_name("u.vtu"), side)
    path.write_text(
        '<VTKFile type="Collection"><!-- of <UnstructuredGrid> -->'
        '<Collection><DataSet timestep="0" file="u.vtu"/></Collection></VTKFile>'
    )


pair(
    "a list with a comment",
    "u.pvd",
    listed,
    (box, changed(hotter)),
    1,
    "u.pvd",
    "file = '*.vtu', ignore = true",
)

XDMF = """<Xdmf Version="3.0"><Domain><DataItem Dimensions="1">10</DataItem>
<Grid><Time TimeType="Range" Value="0 11"/>
<Topology TopologyType="Triangle" NumberOfElements="1" Order="0 1 2"/>
<Geometry GeometryType="XY" Units="mm"><DataItem Dimensions="3 2">0 0 1 0 0 1</DataItem></Geometry>
<Attribute Name="T"><Information Name="scale" Value="12"/>
<DataItem Dimensions="3" Format="Binary" Precision="8" Seek="4">u.bin</DataItem></Attribute>
<Attribute Name="p" Center="Edge"><DataItem ItemType="Function" Function="$0">
<DataItem ItemType="Function" Function="abs($0)"><DataItem Dimensions="3">1 2 3</DataItem></DataItem>
</DataItem></Attribute></Grid></Domain></Xdmf>"""


def described(path, side):
    text, head, heat = side
    path.write_text(text)
    path.with_name("u.bin").write_bytes(head + np.full(3, heat).tobytes())


PLAIN = (XDMF, b"head", 1.5)
for old, new, said in [
    (">10<", ">20<", "unused/item 1"),
    ("0 11", "0 21", "time"),
    ("0 1 2", "0 2 1", "Order"),
    ("mm", "km", "Units"),
    ('"12"', '"22"', "T.scale.Value"),
    ("Edge", "Face", "Center"),
    ("abs", "exp", "Function"),
]:
    pair(
        f"xdmf {said.replace('/', ' ')}",
        "u.xmf",
        described,
        [PLAIN, (XDMF.replace(old, new), *PLAIN[1:])],
        1,
        said,
    )
pair("xdmf binary noise", "u.xmf", described, [PLAIN, (XDMF, b"head", 1.5 + 1e-12)], 0)
pair("xdmf binary value", "u.xmf", described, [PLAIN, (XDMF, b"head", 1.6)], 1, "point_data/T")
pair("xdmf binary rest", "u.xmf", described, [PLAIN, (XDMF, b"HEAD", 1.5)], 1, "unused/bytes")
