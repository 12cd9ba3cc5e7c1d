//! Arrays of any rank, as the map or the curve through their worst difference.

use super::axis::axis_name;
use super::series::Trace;
use super::{Axis, Figure, Pair, Plotter, Point, Series};
use crate::ReadError;
use crate::engine::{Column, Side, WIDE_FILL};
use crate::key::Key;
use crate::model::{Array, Block, ElementType, Group, Node, Number, Region, Tiling};

/// The most cells along a side of a map.
const CELLS: u64 = 200;
/// An axis this short holds components, and is no side of a map while a longer one is there.
const COMPONENTS: u64 = 4;
/// How many values are widened at once.
const STRIP: usize = 4096;

pub struct Field {
    /// Row by row. Each is the worst of the values that it covers.
    pub cells: Vec<Pair>,
    /// Rows and columns of cells.
    pub size: [usize; 2],
    /// Rows and columns of values.
    pub shape: [u64; 2],
    /// The row and column of the worst cell.
    pub worst: [usize; 2],
    pub axes: [Axis; 2],
    /// Where each axis starts and ends.
    pub extents: [[f64; 2]; 2],
    pub units: Option<String>,
    /// Where the map lies on the other axes, as in `time=3`.
    pub part: String,
    /// The worst pair at each step along the first of those.
    pub profile: Option<Series>,
}

/// Two numeric arrays of one shape.
struct Arrays<'a> {
    sides: [&'a Array; 2],
    strides: Vec<u64>,
}

impl Plotter<'_> {
    pub(super) fn arrays(
        &mut self,
        key: &Key,
        sides: [&Array; 2],
        scopes: &[&Group],
    ) -> Result<(), ReadError> {
        let Some(arrays) = Arrays::new(sides) else { return Ok(()) };
        let (array, shape) = (sides[0], &sides[0].shape);
        let longer_than = |side| Vec::from_iter((0..shape.len()).filter(|&axis| shape[axis] > side));
        let (long, real) = (longer_than(COMPONENTS), longer_than(1));
        let candidates = if long.is_empty() { &real } else { &long };
        let drawn = &candidates[candidates.len().saturating_sub(2)..];
        let others = Vec::from_iter(real.iter().copied().filter(|axis| !drawn.contains(axis)));

        let mut column = self.column(key, sides.iter().any(|side| side.element == ElementType::F32));
        let mut survey = arrays.survey(&mut column, others.first().copied())?;
        if column.needs_second_pass() {
            column = column.restarted();
            survey = arrays.survey(&mut column, others.first().copied())?;
        }
        if !self.agrees(key, &column) {
            return Ok(());
        }
        let (worst, profile) = survey;
        let mut slice = Region::whole(shape);
        for &axis in &others {
            (slice.start[axis], slice.count[axis]) = (arrays.index(worst, axis), 1);
        }
        let spell = |&axis: &usize| format!("{}={}", axis_name(array, axis), slice.start[axis]);
        let (part, units) = (Vec::from_iter(others.iter().map(spell)).join(", "), array.units.clone());

        let figure = match *drawn {
            [along] => {
                let mut trace = Trace::default();
                arrays.visit(&slice, &mut column, |position, pair| {
                    trace.add(arrays.point(position, along, pair))
                })?;
                located(trace, array, along, scopes).map(|series| Figure::Series(Series { part, ..series }))
            }
            [down, across] => {
                let size = [down, across].map(|axis| shape[axis].min(CELLS) as usize);
                let cell = |position| {
                    let at =
                        |axis: usize| arrays.index(position, axis) * shape[axis].min(CELLS) / shape[axis];
                    [at(down) as usize, at(across) as usize]
                };
                let mut cells = vec![Pair::BLANK; size[0] * size[1]];
                arrays.visit(&slice, &mut column, |position, pair| {
                    let [row, column] = cell(position);
                    let kept = &mut cells[row * size[1] + column];
                    if pair.is_worse_than(kept) {
                        *kept = pair;
                    }
                })?;
                let sides = [down, across].map(|axis| Axis::of(array, axis, scopes, &[0, shape[axis] - 1]));
                Some(Figure::Field(Box::new(Field {
                    cells,
                    size,
                    shape: [shape[down], shape[across]],
                    worst: cell(worst),
                    extents: sides.each_ref().map(|(_, ends)| [ends[0], ends[1]]),
                    axes: sides.map(|(axis, _)| axis),
                    units,
                    part,
                    profile: others.first().and_then(|&axis| located(profile, array, axis, scopes)),
                })))
            }
            _ => None,
        };
        self.add(key, figure);
        Ok(())
    }

    /// Whether records pair up by position, as they do unless their key fields say otherwise.
    pub(super) fn are_in_one_order(&self, key: &Key, records: [&Group; 2]) -> Result<bool, ReadError> {
        for name in self.rules.settings(key).get(|rule| rule.key_columns.as_deref()).unwrap_or_default() {
            let [Some(Node::Array(old)), Some(Node::Array(fresh))] =
                records.map(|side| side.members.get(name))
            else {
                return Ok(false);
            };
            if old.shape != fresh.shape {
                return Ok(false);
            }
            let (tiling, mut blocks) = (Tiling::new(&old.shape, &[old, fresh]), <[Block; 2]>::default());
            for region in (0..tiling.count()).map(|tile| tiling.region(tile)) {
                old.read(&region, &mut blocks[0])?;
                fresh.read(&region, &mut blocks[1])?;
                if blocks[0] != blocks[1] {
                    return Ok(false);
                }
            }
        }
        Ok(true)
    }
}

/// The series of `trace`, which runs along `axis`.
fn located(trace: Trace, array: &Array, axis: usize, scopes: &[&Group]) -> Option<Series> {
    let mut series = trace.series(Axis::counting(""))?;
    let indices = Vec::from_iter(series.points.iter().map(|point| point.index));
    let (axis, places) = Axis::of(array, axis, scopes, &indices);
    series.points.iter_mut().zip(places).for_each(|(point, x)| point.x = x);
    Some(Series { axis, units: array.units.clone(), ..series })
}

impl<'a> Arrays<'a> {
    fn new(sides: [&'a Array; 2]) -> Option<Self> {
        let shape = &sides[0].shape;
        let fit =
            sides.iter().all(|side| side.element.size().is_some() && side.shape == *shape && side.len() > 1);
        let stride = |axis: usize| shape[axis + 1..].iter().product();
        fit.then(|| Self { sides, strides: (0..shape.len()).map(stride).collect() })
    }

    fn index(&self, position: u64, axis: usize) -> u64 {
        position / self.strides[axis] % self.sides[0].shape[axis]
    }

    fn point(&self, position: u64, axis: usize, pair: Pair) -> Point {
        let index = self.index(position, axis);
        Point { index, x: index as f64, pair }
    }

    /// The position of the worst pair, and the worst at each step `along` an axis.
    fn survey(&self, column: &mut Column, along: Option<usize>) -> Result<(u64, Trace), ReadError> {
        let (mut worst, mut steps) = ((0, Pair::BLANK), Trace::default());
        self.visit(&Region::whole(&self.sides[0].shape), column, |position, pair| {
            if pair.is_worse_than(&worst.1) {
                worst = (position, pair);
            }
            if let Some(axis) = along {
                steps.add(self.point(position, axis, pair));
            }
        })?;
        let mut profile = Trace::default();
        steps.worst_points().for_each(|point| profile.add(point));
        profile.count = steps.count;
        Ok((worst.0, profile))
    }

    /// Judges each pair of `slice`, and hands it on with its position in the array.
    fn visit(
        &self,
        slice: &Region,
        column: &mut Column,
        mut each: impl FnMut(u64, Pair),
    ) -> Result<(), ReadError> {
        let (tiling, sides) = (Tiling::new(&slice.count, &self.sides), self.sides.map(Side::new));
        let are_integers = sides.iter().all(|side| side.is_integer);
        let nan_is_fill = self.sides.iter().flat_map(|side| &side.fills).any(|fill| fill.to_f64().is_nan());
        let float = |value: f64| {
            (value != WIDE_FILL && !(nan_is_fill && value.is_nan())).then_some(Number::Float(value))
        };
        let mut blocks = <[Block; 2]>::default();
        for mut region in (0..tiling.count()).map(|tile| tiling.region(tile)) {
            region.start.iter_mut().zip(&slice.start).for_each(|(start, offset)| *start += offset);
            self.sides[0].read(&region, &mut blocks[0])?;
            self.sides[1].read(&region, &mut blocks[1])?;
            let mut positions = region.runs(&self.sides[0].shape).flatten();
            for start in (0..region.len()).step_by(STRIP) {
                let [old, fresh]: [Vec<_>; 2] = [0, 1].map(|side| {
                    let (side, block, strip) =
                        (&sides[side], &blocks[side], start..region.len().min(start + STRIP));
                    match are_integers {
                        true => side
                            .integers(block, strip)
                            .into_iter()
                            .map(|value| value.map(Number::Int))
                            .collect(),
                        false => side.widen(block, strip).into_iter().map(float).collect(),
                    }
                });
                for ((old, fresh), position) in old.into_iter().zip(fresh).zip(&mut positions) {
                    column.widen_scale(old.map_or(0.0, Number::to_f64));
                    each(position, Pair::judge(column, [old, fresh]));
                }
            }
        }
        Ok(())
    }
}
