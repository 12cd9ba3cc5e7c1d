//! The evidence in a mesh's field: its surface seen from the side, or a slice through its worst difference.

use super::maps::{CELLS, Layers, MARKS};
use super::on_mesh::OnMesh;
use crate::align::places::{Bounds, Site};
use crate::evidence::{Axis, Field, Figure, Pair, Side, Slice};
use crate::judge::Judge;
use basemint_model::json::{float_text, round};
use basemint_model::mesh::{CELL, POINT, kind};
use basemint_model::{Array, Group, ReadError};

const NAMES: [&str; 3] = ["x", "y", "z"];

/// The cells of a map, over the two widest axes of a mesh.
struct Canvas {
    /// The points or cells of the mesh that show, each with a row and a column that it covers.
    covered: Vec<(usize, [u16; 2])>,
    size: [usize; 2],
    /// Those of the rows and of the columns.
    axes: [usize; 2],
    bounds: Bounds,
}

/// None for a mesh that is a line.
pub(super) fn figure(
    sides: [&Array; 2],
    judge: &Judge,
    on_mesh: &OnMesh,
    scopes: &[&Group],
) -> Result<Option<Figure>, ReadError> {
    let (array, mesh, bounds) = (sides[0], &on_mesh.mesh, Bounds::of(&on_mesh.mesh.sites));
    let mut by_width = [2, 1, 0];
    by_width.sort_by(|one, other| bounds.sides()[*one].total_cmp(&bounds.sides()[*other]));
    let (depth, axes) = (by_width[0], [by_width[1].max(by_width[2]), by_width[1].min(by_width[2])]);
    let noun = if on_mesh.list.is_some() { CELL } else { POINT };
    let Some(along) =
        array.axis(noun).filter(|_| bounds.sides()[by_width[1]] > 1e-9 * bounds.size() && !array.is_empty())
    else {
        return Ok(None);
    };
    let layers = Layers::across(&[along], sides, judge)?;
    let centre = on_mesh.site(layers.index(layers.worst, along));

    let lists = on_mesh.list.map_or(&mesh.lists[..], |list| &mesh.lists[list..=list]);
    let is_solid = |own: &u16| matches!(kind::linear(*own), kind::TETRA..=kind::PYRAMID | kind::POLYHEDRON);
    let is_sliced = lists.iter().any(|cells| cells.kinds.iter().any(is_solid));
    let size = axes
        .map(|axis| (CELLS as f64 * bounds.sides()[axis] / bounds.size()).max(CELLS as f64 / 4.0) as usize);
    let mut canvas = Canvas { covered: Vec::new(), size, axes, bounds };
    for (cells, cell) in lists.iter().flat_map(|cells| (0..cells.len()).map(move |cell| (cells, cell))) {
        let own = |point: u32| if on_mesh.list.is_some() { cell } else { point as usize };
        let corners =
            Vec::from_iter(cells.corners(cell).map(|point| (mesh.sites[point as usize], own(point))));
        let reaches = |sign: f64| corners.iter().any(|(site, _)| sign * (site[depth] - centre[depth]) >= 0.0);
        if !is_sliced || (reaches(1.0) && reaches(-1.0)) {
            canvas.fill(&corners, is_sliced.then_some((depth, centre[depth])));
        }
    }
    // A point may be in no cell, and a cell may be too small to cover any of the map.
    let shown = (0..array.shape[along]).map(|nth| (on_mesh.site(nth), on_mesh.index(nth)));
    shown
        .filter(|(site, _)| !is_sliced || site[depth] == centre[depth])
        .for_each(|(site, owner)| canvas.put(canvas.cell_of(site), owner));
    canvas.covered.sort_unstable();

    let shape = size.map(|side| side as u64);
    let paint = |slice: &mut Slice, position, pair| {
        let nth = layers.index(position, along);
        let owner = on_mesh.index(nth);
        let rest = &canvas.covered[canvas.covered.partition_point(|(other, _)| *other < owner)..];
        // The ring goes where it lies, and not on the edge of what it covers.
        if rest.first().is_some_and(|(other, _)| *other == owner)
            && Pair::is_worse_than(&pair, &slice.worst.0)
        {
            slice.put(canvas.cell_of(on_mesh.site(nth)).map(|at| at as u64), shape, pair);
        }
        for (_, cell) in rest.iter().take_while(|(other, _)| *other == owner) {
            slice.put(cell.map(u64::from), shape, pair);
        }
    };
    let mut field = layers.field(shape, axes.map(|axis| canvas.side(axis)), scopes, paint)?;
    let before = array.shape[..along].iter().filter(|side| **side > 1).count();
    field.steps[before..].iter_mut().for_each(|steps| steps.axis.name = "component".into());
    field.profile.take_if(|_| before == 0);
    let cut = is_sliced.then(|| format!("{}={}", NAMES[depth], float_text(round(centre[depth], 4))));
    let (mesh, cut) = (Some((array.shape[along], noun)), cut.unwrap_or_default());
    Ok(Some(Figure::Field(Field { mesh, cut, ..field }.into())))
}

impl Canvas {
    fn side(&self, axis: usize) -> Side {
        let shares = (0..MARKS).map(|nth| nth as f64 / (MARKS - 1) as f64);
        Side {
            axis: Axis { name: NAMES[axis].into(), units: None, is_coordinate: true },
            marks: shares
                .map(|share| (share, self.bounds.low[axis] + share * self.bounds.sides()[axis]))
                .collect(),
        }
    }

    /// In rows and columns.
    fn spot(&self, site: Site) -> [f64; 2] {
        [0, 1].map(|nth| {
            (site[self.axes[nth]] - self.bounds.low[self.axes[nth]]) / self.bounds.sides()[self.axes[nth]]
                * self.size[nth] as f64
        })
    }

    fn cell_of(&self, site: Site) -> [usize; 2] {
        let spot = self.spot(site);
        [0, 1].map(|nth| (spot[nth] as usize).min(self.size[nth] - 1))
    }

    fn put(&mut self, cell: [usize; 2], owner: usize) {
        self.covered.push((owner, cell.map(|at| at as u16)));
    }

    /// Covers the hull of these corners, each part with the nearest. `plane` is that of a slice.
    fn fill(&mut self, corners: &[(Site, usize)], plane: Option<(usize, f64)>) {
        let (spots, around) = (
            Vec::from_iter(corners.iter().map(|(site, _)| self.spot(*site))),
            Bounds::of(corners.iter().map(|(site, _)| site)),
        );
        let (first, last, scale) =
            (self.cell_of(around.low), self.cell_of(around.high), CELLS as f64 / self.bounds.size());
        for cell in (first[0]..=last[0]).flat_map(|row| (first[1]..=last[1]).map(move |column| [row, column]))
        {
            let offsets =
                Vec::from_iter(spots.iter().map(|spot| [0, 1].map(|nth| spot[nth] - cell[nth] as f64 - 0.5)));
            // It lies outside if one direction has all the corners on one side.
            let mut angles = Vec::from_iter(offsets.iter().map(|[down, across]| down.atan2(*across)));
            angles.sort_by(f64::total_cmp);
            let gaps = angles.windows(2).map(|next| next[1] - next[0]).chain(
                angles.first().zip(angles.last()).map(|(first, last)| first + std::f64::consts::TAU - last),
            );
            let distance = |nth: &usize| {
                offsets[*nth][0]
                    .hypot(offsets[*nth][1])
                    .hypot(plane.map_or(0.0, |(axis, at)| (corners[*nth].0[axis] - at) * scale))
            };
            if gaps.fold(0.0, f64::max) <= std::f64::consts::PI + 1e-9
                && let Some(nearest) =
                    (0..corners.len()).min_by(|one, other| distance(one).total_cmp(&distance(other)))
            {
                self.put(cell, corners[nearest].1);
            }
        }
    }
}
