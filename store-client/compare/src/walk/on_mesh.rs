//! Where the values of a mesh's arrays lie, and how closely its points are spaced.

use std::sync::Arc;

use crate::align::mesh::Mesh;
use crate::align::places::{Bounds, Site};
use basemint_model::mesh::POINTS;
use basemint_model::{Array, Key, ReadError, Region, derived};

/// Where an array's values lie in the baseline.
#[derive(Clone)]
pub(super) struct OnMesh {
    pub mesh: Arc<Mesh>,
    /// The list of its cells, unless it belongs to points.
    pub list: Option<usize>,
    pub order: Option<Arc<[u32]>>,
    /// For the coordinates themselves: the largest, and their mean spacing.
    pub spacing: Option<[f64; 2]>,
}

impl OnMesh {
    /// The point or the cell of the array's entry `nth`.
    pub fn index(&self, nth: u64) -> usize {
        self.order.as_ref().map_or(nth as usize, |order| order[nth as usize] as usize)
    }

    pub fn site(&self, nth: u64) -> Site {
        site_in(&self.mesh, self.list, self.index(nth))
    }
}

/// Of a point, or of the middle of a cell.
pub(super) fn site_in(mesh: &Mesh, list: Option<usize>, index: usize) -> Site {
    let Some(list) = list else { return mesh.sites[index] };
    let corners = mesh.lists[list].corners(index);
    [0, 1, 2].map(|axis| {
        corners.clone().map(|point| mesh.sites[point as usize][axis]).sum::<f64>()
            / corners.clone().count().max(1) as f64
    })
}

/// The largest coordinate of so many points, and their mean spacing.
pub(super) fn spacing(bounds: Bounds, count: usize) -> Option<[f64; 2]> {
    let largest = bounds.low.into_iter().chain(bounds.high).fold(0.0, |largest, end| end.abs().max(largest));
    Some([largest, bounds.spacing(count)]).filter(|[_, step]| *step > 0.0)
}

/// The same, if `array` holds the coordinates of a curved grid: all of them, or as in CGNS one.
pub(super) fn spacing_of_grid(key: &Key, array: &Array) -> Result<Option<[f64; 2]>, ReadError> {
    const ROWS_AT_ONCE: u64 = 64;
    let (width, count) = match (key.name(), &array.shape[..]) {
        (POINTS, &[z, y, x, width @ 1..=3]) if array.axis("z") == Some(0) => (width, z * y * x),
        ("CoordinateX" | "CoordinateY" | "CoordinateZ", sides @ [_, _, ..]) => {
            (1, sides.iter().copied().fold(1, u64::max))
        }
        _ => return Ok(None),
    };
    let (whole, mut ends) = (Region::whole(&array.shape), Vec::new());
    let rows = [&[1, ROWS_AT_ONCE], &array.shape[2..]].concat();
    for (position, mut region) in whole.pieces(&rows).filter(|_| !array.is_empty()) {
        region.start = position.iter().zip(&rows).map(|(nth, side)| nth * side).collect();
        let values = derived::read(array, &region)?.cast::<f64>().unwrap_or_default();
        let site = |row: &[f64]| std::array::from_fn(|axis| row.get(axis).copied().unwrap_or(0.0));
        let bounds = Bounds::of(&Vec::from_iter(values.chunks(width as usize).map(site)));
        ends.extend([bounds.low, bounds.high]);
    }
    Ok(spacing(Bounds::of(&ends), count as usize))
}
