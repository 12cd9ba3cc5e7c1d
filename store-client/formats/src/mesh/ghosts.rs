//! The copies of other pieces' cells that a piece may hold. Their owners' are compared, so they are left out.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::sync::Arc;

use super::piece::{Fields, Piece, Shape};
use basemint_model::mesh::{Cells, sites};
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

/// For each of a piece's points, and of its cells, whether it is a copy. None where the piece does not say.
type Flags = [Option<Vec<bool>>; 2];

/// A copy that no piece owns stays, since nothing else would compare it.
pub(super) fn without(mut pieces: Vec<Piece>) -> Result<Vec<Piece>, ReadError> {
    let flags_of = |piece: &mut Piece| {
        Ok([copies(&mut piece.point_data, IS_HIDDEN[0])?, copies(&mut piece.cell_data, IS_HIDDEN[1])?])
    };
    let mut flags = pieces.iter_mut().map(flags_of).collect::<Result<Vec<Flags>, ReadError>>()?;
    if !flags.iter().flatten().flatten().flatten().any(|is_copy| *is_copy) {
        return Ok(pieces);
    }
    let places = pieces.iter().map(places).collect::<Result<Vec<_>, _>>()?;
    for kind in 0..2 {
        let mut owned = Vec::new();
        for (places, flags) in places.iter().zip(&flags) {
            owned.extend(
                (0..places[kind].len())
                    .filter(|nth| !is_copy(&flags[kind], *nth))
                    .map(|nth| places[kind][nth]),
            );
        }
        owned.sort_unstable();
        for (places, flags) in places.iter().zip(&mut flags) {
            for (is_copy, place) in flags[kind].iter_mut().flatten().zip(&places[kind]) {
                *is_copy = *is_copy && owned.binary_search(place).is_ok();
            }
        }
    }
    pieces.into_iter().zip(flags).map(|(piece, flags)| stripped(piece, flags)).collect()
}

/// A hash of where each of its points lies, and each of its cells.
fn places(piece: &Piece) -> Result<[Vec<u64>; 2], ReadError> {
    let Shape::Cells { points, count, load } = &piece.shape else { return Ok(Default::default()) };
    let hasher = BuildHasherDefault::<DefaultHasher>::default();
    let of_points = Vec::from_iter(
        sites(points)?.into_iter().map(|site| hasher.hash_one(site.map(|at| (at + 0.0).to_bits()))),
    );
    let cells = load()?.checked(*count, of_points.len() as u64)?;
    let of_cell =
        |cell| cells.corners(cell).map(|point| of_points[point as usize]).fold(0, u64::wrapping_add);
    let of_cells = (0..cells.len()).map(of_cell).collect();
    Ok([of_points, of_cells])
}

fn is_copy(flags: &Option<Vec<bool>>, nth: usize) -> bool {
    flags.as_ref().is_some_and(|flags| flags.get(nth) == Some(&true))
}

fn stripped(piece: Piece, [of_points, of_cells]: Flags) -> Result<Piece, ReadError> {
    let (Shape::Cells { points, count, load }, true) =
        (&piece.shape, [&of_points, &of_cells].into_iter().flatten().flatten().any(|is_copy| *is_copy))
    else {
        return Ok(piece);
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
