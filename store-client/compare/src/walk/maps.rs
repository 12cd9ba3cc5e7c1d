//! The evidence in two arrays of any rank: the map or the curve through their worst difference.

use crate::evidence::{Axis, Field, Figure, Pair, Point, Series, Trace, axis_name};
use crate::judge::Judge;
use basemint_model::{Array, Block, Decoder, Group, ReadError, Region, Tiling};

/// The most cells along a side of a map.
pub(super) const CELLS: u64 = 200;
/// An axis this short holds components, and is no side of a map while a longer one is there.
const COMPONENTS: u64 = 4;
/// How many values are decoded at once.
const STRIP: usize = 4096;

/// `judge` has settled on these arrays.
pub(super) fn figure(
    sides: [&Array; 2],
    judge: &Judge,
    scopes: &[&Group],
) -> Result<Option<Figure>, ReadError> {
    let (array, shape) = (sides[0], &sides[0].shape);
    let longer_than = |side| Vec::from_iter((0..shape.len()).filter(|&axis| shape[axis] > side));
    let (long, real) = (longer_than(COMPONENTS), longer_than(1));
    let candidates = if long.is_empty() { &real } else { &long };
    let drawn = &candidates[candidates.len().saturating_sub(2)..];
    let others = Vec::from_iter(real.iter().copied().filter(|axis| !drawn.contains(axis)));
    let strides = Vec::from_iter((0..shape.len()).map(|axis| shape[axis + 1..].iter().product::<u64>()));
    let index = |position: u64, axis: usize| position / strides[axis] % shape[axis];
    let point =
        |position, axis, pair| Point { index: index(position, axis), x: index(position, axis) as f64, pair };

    let (mut worst, mut steps) = ((0, Pair::BLANK), Trace::default());
    visit(sides, &Region::whole(shape), judge, |position, pair| {
        worst = if pair.is_worse_than(&worst.1) { (position, pair) } else { worst };
        others.first().into_iter().for_each(|&axis| steps.add(point(position, axis, pair)));
    })?;
    let mut slice = Region::whole(shape);
    for &axis in &others {
        (slice.start[axis], slice.count[axis]) = (index(worst.0, axis), 1);
    }
    let spell = |&axis: &usize| format!("{}={}", axis_name(array, axis), slice.start[axis]);
    let part = Vec::from_iter(others.iter().map(spell)).join(", ");

    Ok(match *drawn {
        [along] => {
            let mut trace = Trace::default();
            visit(sides, &slice, judge, |position, pair| trace.add(point(position, along, pair)))?;
            located(trace, array, along, scopes).map(|series| Figure::Series(Series { part, ..series }))
        }
        [down, across] => {
            let size = [down, across].map(|axis| shape[axis].min(CELLS) as usize);
            let cell = |position| {
                [down, across]
                    .map(|axis| (index(position, axis) * shape[axis].min(CELLS) / shape[axis]) as usize)
            };
            let mut cells = vec![Pair::BLANK; size[0] * size[1]];
            visit(sides, &slice, judge, |position, pair| {
                let [row, column] = cell(position);
                let kept = &mut cells[row * size[1] + column];
                *kept = if pair.is_worse_than(kept) { pair } else { *kept };
            })?;
            let mut profile = Trace::default();
            steps.worst_points().for_each(|point| profile.add(point));
            profile.count = steps.count;
            let axes = [down, across].map(|axis| Axis::of(array, axis, scopes, &[0, shape[axis] - 1]));
            Some(Figure::Field(Box::new(Field {
                cells,
                size,
                shape: [shape[down], shape[across]],
                mesh: None,
                worst: cell(worst.0),
                extents: axes.each_ref().map(|(_, ends)| [ends[0], ends[1]]),
                axes: axes.map(|(axis, _)| axis),
                units: array.units.clone(),
                part,
                profile: others.first().and_then(|&axis| located(profile, array, axis, scopes)),
            })))
        }
        _ => None,
    })
}

/// The series of `trace`, which runs along `axis`.
fn located(trace: Trace, array: &Array, axis: usize, scopes: &[&Group]) -> Option<Series> {
    let mut series = trace.series(Axis::counting(""))?;
    let indices = Vec::from_iter(series.points.iter().map(|point| point.index));
    let (axis, places) = Axis::of(array, axis, scopes, &indices);
    series.points.iter_mut().zip(places).for_each(|(point, x)| point.x = x);
    Some(Series { axis, units: array.units.clone(), ..series })
}

/// Hands on each pair of `slice`, with its position in the array and its verdict.
pub(super) fn visit(
    sides: [&Array; 2],
    slice: &Region,
    settled: &Judge,
    mut each: impl FnMut(u64, Pair),
) -> Result<(), ReadError> {
    let (tiling, decoders) = (Tiling::new(&slice.count, &sides), Decoder::pair(sides));
    let (mut judge, mut blocks) = (settled.restarted(), <[Block; 2]>::default());
    for mut region in (0..tiling.count()).map(|tile| tiling.region(tile)) {
        region.start.iter_mut().zip(&slice.start).for_each(|(start, offset)| *start += offset);
        (0..2).try_for_each(|side| sides[side].read(&region, &mut blocks[side]))?;
        let mut positions = region.runs(&sides[0].shape).flatten();
        for strip in (0..region.len()).step_by(STRIP).map(|start| start..region.len().min(start + STRIP)) {
            let [old, fresh] = [0, 1].map(|side| decoders[side].cells(&blocks[side], strip.clone()));
            for ((old, fresh), position) in old.into_iter().zip(fresh).zip(&mut positions) {
                let verdict = judge.cells([old, fresh], || (position, String::new()));
                each(position, judge.evidence([old, fresh], verdict));
            }
        }
    }
    Ok(())
}
