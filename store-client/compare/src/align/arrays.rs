//! Brings two arrays to where their values pair by position: axes in one order, one grid, one sign.

use std::sync::Arc;

use super::Timeline;
use super::signs::{Leaning, Standing};
use crate::rules::{FileRules, FreeSign};
use basemint_model::{
    Array, Block, Decoder, ElementType, Group, Key, Node, ReadError, Tiling, WIDE_FILL, derived,
};

/// The new array with its axes in the baseline's order, if they have the same names in another.
pub(crate) fn transposed([baseline, new]: [&Array; 2]) -> Option<Array> {
    let axis_of = |name: &String| new.dimensions.iter().position(|other| other == name && !name.is_empty());
    let order = baseline.dimensions.iter().map(axis_of).collect::<Option<Vec<_>>>()?;
    let has_all = order.len() == new.shape.len() && (0..order.len()).all(|axis| order.contains(&axis));
    (has_all && !order.is_sorted()).then(|| derived::transposed(new, order))
}

/// Visits the values of arrays of one shape, with their positions. NaN stands for a fill value.
fn each_value<const N: usize>(
    arrays: [&Array; N],
    mut visit: impl FnMut(u64, [f64; N]),
) -> Result<(), ReadError> {
    let (tiling, decoders, mut block) =
        (Tiling::new(&arrays[0].shape, &arrays), arrays.map(Decoder::new), Block::default());
    for region in (0..tiling.count()).map(|tile| tiling.region(tile)) {
        let mut values = [const { Vec::new() }; N];
        for ((array, decoder), values) in arrays.iter().zip(&decoders).zip(&mut values) {
            array.read(&region, &mut block)?;
            *values = decoder.widen(&block, 0..block.len());
        }
        for (offset, position) in region.runs(&arrays[0].shape).flatten().enumerate() {
            visit(
                position,
                values
                    .each_ref()
                    .map(|values| if values[offset] == WIDE_FILL { f64::NAN } else { values[offset] }),
            );
        }
    }
    Ok(())
}

/// Along one column of two arrays, or along all of them if they have one axis.
fn timeline_along(key: Key, name: &str, sides: [&Array; 2], column: u64) -> Result<Timeline, ReadError> {
    let points = super::on_both(sides, |array| {
        let (mut points, width) =
            (vec![0.0; array.shape[0] as usize], array.shape.get(1).copied().unwrap_or(1));
        each_value([array], |position, [value]| {
            if position % width == column {
                points[(position / width) as usize] = value;
            }
        })?;
        Ok(points)
    })?;
    let dimension = sides[0].dimensions.first().filter(|name| !name.is_empty()).cloned();
    Ok(Timeline { dimension, ..Timeline::new(key, name, points)? })
}

/// The coordinate among the members of two groups, if the rules ask for one.
pub(crate) fn timeline(
    key: &Key,
    groups: [&Group; 2],
    rules: &FileRules,
) -> Result<Option<Timeline>, ReadError> {
    let names = groups[0].members.keys().filter(|_| rules.interpolates);
    let Some(name) =
        Timeline::asked_among(&Vec::from_iter(names.map(|name| (name.as_str(), key.variable(name)))), rules)
    else {
        return Ok(None);
    };
    match groups.map(|group| group.members.get(name)) {
        [Some(Node::Array(old)), Some(Node::Array(fresh))]
            if [old, fresh].iter().all(|side| side.shape.len() == 1 && side.element.size().is_some()) =>
        {
            timeline_along(key.variable(name), name, [old, fresh], 0).map(Some)
        }
        _ => Ok(None),
    }
}

/// For two arrays that are tables, and a `name` such as `column 1`.
pub(crate) fn own_timeline(key: &Key, name: &str, sides: [&Array; 2]) -> Result<Option<Timeline>, ReadError> {
    let has = |column: &u64| {
        sides.iter().all(|side| matches!(side.shape[..], [_, width] if *column < width) && !side.is_complex)
    };
    let column = Key::column_index(name).map(|index| index as u64).filter(has);
    column.map(|column| timeline_along(key.member(name), name, sides, column)).transpose()
}

pub(crate) fn points(timeline: &Timeline) -> Array {
    Array::in_memory(ElementType::F64, vec![timeline.points.len() as u64], timeline.points.to_vec().into())
}

/// None unless both run along it: by a dimension's name, or else by an axis that is as long as it.
pub(crate) fn resampled(sides: [&Array; 2], timeline: &Timeline) -> Option<[Array; 2]> {
    let runs_along = |&axis: &usize| {
        (0..2).all(|side| {
            let name = sides[side].dimensions.get(axis).filter(|name| !name.is_empty());
            sides[side].shape.get(axis) == Some(&(timeline.lengths[side] as u64))
                && name.zip(timeline.dimension.as_ref()).is_none_or(|(own, its)| own == its)
        })
    };
    let axis = (0..sides[0].shape.len() - usize::from(sides[0].is_complex)).find(runs_along)?;
    Some([0, 1].map(|side| {
        let mut array = derived::resampled(sides[side], axis, timeline.stencils[side].clone());
        array.dimensions.resize(array.shape.len(), String::new());
        (array.dimensions[axis], array.marks) =
            (timeline.name.clone(), Some((axis, timeline.points.clone())));
        array
    }))
}

/// Flips the vectors of each part's new array. The last two axes are a matrix's rows and columns, and an
/// array of one axis is one vector. Says whether there are vectors at all.
pub(crate) fn flip(
    parts: &mut [[Array; 2]],
    vectors: FreeSign,
    standing: Standing,
) -> Result<bool, ReadError> {
    let array = &parts[0][0];
    let (per_number, total) = (1 + u64::from(array.is_complex), array.len());
    let (vectors, [rows, columns]) = match array.shape[..array.shape.len() - usize::from(array.is_complex)] {
        _ if total <= per_number => return Ok(false),
        [.., rows, columns] => (vectors, [rows, columns]),
        _ => (FreeSign::All, [total / per_number, 1]),
    };
    let (length, vector_of): (u64, fn(u64, u64, u64) -> u64) = match vectors {
        FreeSign::Columns => (rows, |nth, rows, columns| nth / (rows * columns) * columns + nth % columns),
        FreeSign::Rows => (columns, |nth, _, columns| nth / columns),
        FreeSign::All | FreeSign::None => (total / per_number, |_, _, _| 0),
    };
    if length < 2 {
        return Ok(false);
    }
    let vector = move |position: u64| vector_of(position / per_number, rows, columns) as usize;
    let mut leanings = vec![Leaning::default(); (total / per_number / length) as usize];
    for sides in &*parts {
        each_value(sides.each_ref(), |position, [old, fresh]| leanings[vector(position)].add(old, fresh))?;
    }
    let flipped: Arc<[bool]> = leanings.iter().map(|leaning| leaning.flips(standing)).collect();
    for [_, new] in parts.iter_mut().filter(|_| flipped.contains(&true)) {
        let flipped = flipped.clone();
        *new = derived::flipped(new, move |position| flipped[vector(position)]);
    }
    Ok(true)
}
