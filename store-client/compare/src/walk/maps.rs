//! The evidence in two arrays of any rank: their maps, or the curve through their worst difference.

use crate::evidence::{Axis, Field, Figure, Pair, Point, Series, Side, Slice, Steps, Trace, chosen_steps};
use crate::judge::Judge;
use basemint_model::json::{float_text, round};
use basemint_model::{Array, Block, Decoder, Group, ReadError, Region, Tiling};

/// The most cells along a side of a map, and the most places that are marked on it.
pub(super) const CELLS: u64 = 200;
pub(super) const MARKS: u64 = 5;
/// An axis this short holds components, and is no side of a map while a longer one is there.
const COMPONENTS: u64 = 4;
/// How many values are decoded at once.
const STRIP: usize = 4096;

/// Two arrays, and where they differ along the axes that a figure does not draw.
pub(super) struct Layers<'a> {
    sides: [&'a Array; 2],
    judge: &'a Judge,
    strides: Vec<u64>,
    /// Those axes, and the worst pairs along each.
    axes: Vec<usize>,
    traces: Vec<Trace>,
    /// The position of the worst pair.
    pub worst: u64,
}

impl<'a> Layers<'a> {
    /// `judge` has settled on these arrays.
    pub fn across(drawn: &[usize], sides: [&'a Array; 2], judge: &'a Judge) -> Result<Self, ReadError> {
        let shape = &sides[0].shape;
        let strides = Vec::from_iter((0..shape.len()).map(|axis| shape[axis + 1..].iter().product::<u64>()));
        let axes = Vec::from_iter((0..shape.len()).filter(|axis| shape[*axis] > 1 && !drawn.contains(axis)));
        let (mut traces, mut worst) =
            (Vec::from_iter(axes.iter().map(|_| Trace::default())), (0, Pair::BLANK));
        let layers = Self { sides, judge, strides, axes, traces: Vec::new(), worst: 0 };
        visit(sides, &Region::whole(shape), judge, |position, pair| {
            worst = if pair.is_worse_than(&worst.1) { (position, pair) } else { worst };
            traces
                .iter_mut()
                .zip(&layers.axes)
                .for_each(|(trace, &axis)| trace.add(layers.point(position, axis, pair)));
        })?;
        Ok(Self { traces, worst: worst.0, ..layers })
    }

    pub fn index(&self, position: u64, axis: usize) -> u64 {
        position / self.strides[axis] % self.sides[0].shape[axis]
    }

    fn point(&self, position: u64, axis: usize, pair: Pair) -> Point {
        let index = self.index(position, axis);
        Point { index, x: index as f64, pair }
    }

    /// The curve `along` an axis, in the layer of the worst pair.
    fn series(&self, along: usize, scopes: &[&Group]) -> Result<Option<Series>, ReadError> {
        let (array, mut trace, mut part) = (self.sides[0], Trace::default(), Vec::new());
        let mut line = Region::whole(&array.shape);
        for &axis in &self.axes {
            (line.start[axis], line.count[axis]) = (self.index(self.worst, axis), 1);
            let (named, places) = Axis::of(array, axis, scopes, &[line.start[axis]]);
            let place = if places[0].fract() == 0.0 { places[0] } else { round(places[0], 7) };
            part.push(named.spelled(float_text(place).trim_end_matches(".0")));
        }
        visit(self.sides, &line, self.judge, |position, pair| trace.add(self.point(position, along, pair)))?;
        Ok(located(trace, array, along, scopes).map(|series| Series { part: part.join(", "), ..series }))
    }

    /// Maps of the `shape` that `sides` run along. `paint` puts the pair of a position on its layer's map.
    pub fn field(
        &self,
        shape: [u64; 2],
        sides: [Side; 2],
        scopes: &[&Group],
        paint: impl Fn(&mut Slice, u64, Pair),
    ) -> Result<Field, ReadError> {
        let array = self.sides[0];
        let chosen = chosen_steps(
            &Vec::from_iter(self.axes.iter().map(|&axis| array.shape[axis])),
            &Vec::from_iter(self.axes.iter().map(|&axis| self.index(self.worst, axis))),
            &self.traces,
        );
        let slice_of = |position| {
            self.axes.iter().zip(&chosen).try_fold(0, |slice, (&axis, steps)| {
                Some(slice * steps.len() + steps.binary_search(&self.index(position, axis)).ok()?)
            })
        };
        let worst = slice_of(self.worst).expect("the worst step of each axis is chosen");
        let size = shape.map(|side| side.min(CELLS) as usize);
        let mut slices = Slice::stack(chosen.iter().map(Vec::len).product(), worst, size);
        visit(self.sides, &Region::whole(&array.shape), self.judge, |position, pair| {
            slice_of(position).into_iter().for_each(|slice| paint(&mut slices[slice], position, pair));
        })?;
        let steps = self.axes.iter().zip(&chosen).map(|(&axis, indices)| {
            let (named, places) = Axis::of(array, axis, scopes, indices);
            Steps { axis: named, places, count: array.shape[axis] }
        });
        let profile = self.axes.first().zip(self.traces.first()).and_then(|(&axis, trace)| {
            let mut profile = Trace::default();
            trace.worst_points().for_each(|point| profile.add(point));
            profile.count = trace.count;
            located(profile, array, axis, scopes)
        });
        let (steps, units) = (steps.collect(), array.units.clone());
        Ok(Field { slices, worst, steps, shape, mesh: None, sides, units, cut: String::new(), profile })
    }
}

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
    let layers = Layers::across(drawn, sides, judge)?;
    Ok(match *drawn {
        [along] => layers.series(along, scopes)?.map(Figure::Series),
        [down, across] if !array.is_empty() => {
            let (axes, size) = ([down, across], [shape[down], shape[across]]);
            let paint = |slice: &mut Slice, position, pair| {
                slice.put(axes.map(|axis| layers.index(position, axis)), size, pair);
            };
            let field = layers.field(size, axes.map(|axis| side(array, axis, scopes)), scopes, paint)?;
            Some(Figure::Field(field.into()))
        }
        _ => None,
    })
}

/// Every value takes the same room on a map, so its marks may be unevenly spaced places.
fn side(array: &Array, axis: usize, scopes: &[&Group]) -> Side {
    let length = array.shape[axis];
    let gaps = length.min(MARKS) - 1;
    let indices = Vec::from_iter((0..=gaps).map(|nth| (nth * (length - 1) + gaps / 2) / gaps));
    let (axis, places) = Axis::of(array, axis, scopes, &indices);
    Side {
        axis,
        marks: indices.iter().map(|index| (*index as f64 + 0.5) / length as f64).zip(places).collect(),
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
