//! Whether the way that a mesh's cells turn means anything.
//!
//! Some programs sort each cell's corners, so that renumbering the points turns cells over. Their meshes show
//! it: the corners of every cell rise, and neighbours run along the side that they share in the same direction,
//! where in any other they run against each other.

use std::collections::HashMap;

use basemint_model::mesh::{Cells, kind};

/// About so many cells' sides are looked at.
const SAMPLE: usize = 100_000;

pub(super) fn turning_counts([baseline, new]: [&Cells; 2]) -> bool {
    !has_sorted_corners(baseline) || !has_sorted_corners(new) || is_oriented(baseline)
}

/// Only a simplex stays the same cell when its corners are sorted.
fn has_sorted_corners(cells: &Cells) -> bool {
    cells.kinds.iter().enumerate().all(|(cell, own)| match kind::linear(*own) {
        kind::VERTEX | kind::VERTICES => true,
        kind::LINE => cells.corners(cell).take(2).is_sorted(),
        kind::TRIANGLE => cells.corners(cell).take(3).is_sorted(),
        kind::TETRA => cells.corners(cell).take(4).is_sorted(),
        _ => false,
    })
}

/// Whether under a tenth of the neighbours of one kind turn against each other.
fn is_oriented(cells: &Cells) -> bool {
    let (stride, mut sides) = (cells.len().div_ceil(SAMPLE) as u64, HashMap::<_, [u32; 2]>::new());
    for (cell, kind) in cells.kinds.iter().map(|own| kind::linear(*own)).enumerate() {
        let mut note = |side: [u32; 3], is_forward: bool| {
            if stride == 1 || super::hash(side).is_multiple_of(stride) {
                sides.entry((kind, side)).or_default()[usize::from(is_forward)] += 1;
            }
        };
        cells.each_turn(cell, |[from, by, to]| match kind {
            kind::LINE | kind::POLYLINE => {
                note([from; 3], true);
                note([to; 3], false);
            }
            kind::TRIANGLE | kind::QUAD | kind::PIXEL | kind::POLYGON | kind::STRIP => {
                note([from.min(by), from.max(by), 0], from < by);
            }
            _ => note([from.min(to), by, from.max(to)], from < to),
        });
    }
    // Where three cells meet, as rivers do, two of them must run alike.
    let shared = || sides.values().filter(|[back, forth]| back + forth == 2);
    10 * shared().filter(|ways| ways.contains(&2)).count() < shared().count().max(1)
}
