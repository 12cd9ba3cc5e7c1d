//! The copies of other pieces' cells that a piece may hold. Their owners' are compared, so they are left out.

use std::sync::Arc;

use super::piece::{Fields, Piece, Shape};
use basemint_model::mesh::Cells;
use basemint_model::rearranged::picked;
use basemint_model::{Array, ElementType, ReadError};

const TYPES: &str = "vtkGhostType";
const LEVELS: &str = "vtkGhostLevels";
const IS_COPY: u8 = 1;
/// Any other flag depends on the partitioning, or these on the result.
const IS_HIDDEN: [u8; 2] = [2, 8 | 32];

/// Takes the flags out of `fields`, and says which entries are copies.
fn copies(fields: &mut Fields, hidden: u8) -> Result<Option<Vec<bool>>, ReadError> {
    let (types, levels) = (fields.remove(TYPES), fields.remove(LEVELS));
    let mask = if types.is_some() { IS_COPY } else { u8::MAX };
    let Some(array) = types.or(levels).transpose()? else { return Ok(None) };
    let flags = array.numbers::<u8>()?;
    if mask == IS_COPY && flags.iter().any(|flag| flag & hidden != 0) {
        let kept = Vec::from_iter(flags.iter().map(|flag| flag & hidden));
        fields.insert(TYPES.into(), Ok(Array::in_memory(ElementType::U8, array.shape.clone(), kept.into())));
    }
    Ok(Some(flags.iter().map(|flag| flag & mask != 0).collect()))
}

pub(super) fn without(mut piece: Piece) -> Result<Piece, ReadError> {
    let (of_points, of_cells) =
        (copies(&mut piece.point_data, IS_HIDDEN[0])?, copies(&mut piece.cell_data, IS_HIDDEN[1])?);
    let (Shape::Cells { points, count, load }, true) =
        (&piece.shape, [&of_points, &of_cells].into_iter().flatten().flatten().any(|is_copy| *is_copy))
    else {
        return Ok(piece);
    };
    let is_copy = |flags: &Option<Vec<bool>>, nth: usize| {
        flags.as_ref().is_some_and(|flags| flags.get(nth) == Some(&true))
    };
    let all = load()?.checked(*count, points.shape[0])?;
    let (copied, own): (Vec<_>, Vec<_>) = (0..all.len()).partition(|&cell| is_copy(&of_cells, cell));
    let mut is_kept = Vec::from_iter((0..points.shape[0] as usize).map(|point| !is_copy(&of_points, point)));
    // A point that only copied cells use is kept if the flags call it this piece's own.
    for (cells, keeps) in
        [(&copied[..if of_points.is_none() { copied.len() } else { 0 }], false), (&own, true)]
    {
        cells.iter().flat_map(|&cell| all.corners(cell)).for_each(|point| is_kept[point as usize] = keeps);
    }
    let kept: Arc<[u32]> =
        (0..).zip(&is_kept).filter(|(_, is_kept)| **is_kept).map(|(point, _)| point).collect();
    let mut cells = Cells::default();
    own.iter().try_for_each(|&cell| {
        cells.copy(&all, cell, |point| kept.partition_point(|other| *other < point) as u32)
    })?;
    let only = |fields: Fields, kept: Arc<[u32]>| {
        fields
            .into_iter()
            .map(|(name, array)| (name, array.map(|array| picked(&array, 0, kept.clone()))))
            .collect()
    };
    Ok(Piece {
        shape: Shape::Cells {
            points: picked(points, 0, kept.clone()),
            count: own.len() as u64,
            load: Arc::new(move || Ok(cells.clone())),
        },
        point_data: only(piece.point_data, kept),
        cell_data: only(piece.cell_data, own.iter().map(|&cell| cell as u32).collect()),
    })
}
