//! A mesh in which the points that several pieces share count once.

use std::collections::HashMap;
use std::sync::Arc;

use basemint_model::mesh::{Geometry, POINT, sites};
use basemint_model::rearranged::picked;
use basemint_model::{Group, Node, ReadError};

/// None unless `mesh` has several pieces.
pub(super) fn merged(mesh: &Group) -> Result<Option<Group>, ReadError> {
    let Some(Geometry::Points { coordinates, piece_ends }) = &mesh.geometry else { return Ok(None) };
    if piece_ends.len() < 2 {
        return Ok(None);
    }
    let (sites, mut owners) = (sites(coordinates)?, HashMap::new());
    let is_first = |point: &u32| {
        let piece = piece_ends.partition_point(|end| *end <= u64::from(*point));
        *owners.entry(sites[*point as usize].map(|coordinate| (coordinate + 0.0).to_bits())).or_insert(piece)
            == piece
    };
    let (kept, mut merged) =
        ((0..sites.len() as u32).filter(is_first).collect(), Group { geometry: None, ..mesh.clone() });
    keep(&mut merged, sites.len() as u64, &kept);
    Ok(Some(merged))
}

fn keep(group: &mut Group, count: u64, kept: &Arc<[u32]>) {
    for member in group.members.values_mut() {
        match member {
            Node::Array(array)
                if let Some(axis) = array.axis(POINT).filter(|axis| array.shape[*axis] == count) =>
            {
                *array = picked(array, axis, kept.clone())
            }
            Node::Group(inner) => keep(inner, count, kept),
            _ => {}
        }
    }
}
