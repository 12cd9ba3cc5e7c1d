//! Arrays whose values are worked out from another's, as they are read.

use std::sync::Arc;

use super::{Array, ArrayData, Block, Decoder, ElementType, Region, WIDE_FILL};
use crate::error::ReadError;
use crate::value::Number;

struct Derived<F>(F);

impl<F: Fn(&Region) -> Result<Block, ReadError> + Send + Sync> ArrayData for Derived<F> {
    fn read(&self, region: &Region, into: &mut Block) -> Result<(), ReadError> {
        (self.0)(region).map(|block| *into = block)
    }
}

/// An array whose regions `read` makes.
pub fn computed(
    element: ElementType,
    shape: Vec<u64>,
    read: impl Fn(&Region) -> Result<Block, ReadError> + Send + Sync + 'static,
) -> Array {
    Array::new(element, shape, Derived(read))
}

/// `source`'s description, with the values that `read` makes of it.
pub fn derive(
    source: &Array,
    shape: Vec<u64>,
    read: impl Fn(&Array, &Region) -> Result<Block, ReadError> + Send + Sync + 'static,
) -> Array {
    let own = source.clone();
    Array { shape, data: Arc::new(Derived(move |region: &Region| read(&own, region))), ..source.clone() }
}

pub fn read(array: &Array, region: &Region) -> Result<Block, ReadError> {
    let mut block = Block::default();
    array.read(region, &mut block).map(|()| block)
}

/// With each block of values changed into one of the type `element`.
pub fn mapped(
    source: &Array,
    element: ElementType,
    change: impl Fn(Block) -> Result<Block, ReadError> + Send + Sync + 'static,
) -> Array {
    Array {
        element,
        ..derive(source, source.shape.clone(), move |source, region| change(read(source, region)?))
    }
}

/// Only these steps along the first axis, which rise.
pub fn steps(source: &Array, kept: Arc<[u64]>) -> Array {
    let (shape, indices) = ([&[kept.len() as u64], &source.shape[1..]].concat(), kept.clone());
    let cut = derive(source, shape, move |source, region| {
        let (mut part, mut all) = (region.clone(), None::<Block>);
        let wanted = &indices[region.start[0] as usize..][..region.count[0] as usize];
        for run in wanted.chunk_by(|one, next| one + 1 == *next) {
            (part.start[0], part.count[0]) = (run[0], run.len() as u64);
            let block = read(source, &part)?;
            all = Some(match all {
                Some(earlier) => earlier.followed_by(block),
                None => block,
            });
        }
        all.ok_or_else(ReadError::truncated)
    });
    Array { marks: Some((0, kept.iter().map(|&index| index as f64).collect())), ..cut }
}

/// Its axis `n` is the source's axis `order[n]`.
pub fn transposed(source: &Array, order: Vec<usize>) -> Array {
    let permuted = |sides: &[u64]| Vec::from_iter(order.iter().map(|&axis| sides[axis]));
    let (shape, chunk) = (permuted(&source.shape), source.chunk.as_deref().map(permuted));
    // Tiles as wide as this along the source's rows are read in few pieces.
    let rows = Vec::from_iter(order.iter().map(|&axis| if axis + 1 == order.len() { 256 } else { 1 }));
    let dimensions = order.iter().map(|&axis| source.dimensions[axis].clone()).collect();
    let turned = derive(source, shape, move |source, region| {
        let mut stored = region.clone();
        for (nth, &axis) in order.iter().enumerate() {
            (stored.start[axis], stored.count[axis]) = (region.start[nth], region.count[nth]);
        }
        let mut offsets = vec![0];
        for &axis in &order {
            let stride: u64 = stored.count[axis + 1..].iter().product();
            offsets = offsets
                .iter()
                .flat_map(|base| (0..stored.count[axis]).map(move |index| base + index * stride))
                .collect();
        }
        read(source, &stored)?
            .select(offsets.into_iter().map(|offset| offset..offset + 1))
            .ok_or_else(ReadError::truncated)
    });
    Array { dimensions, chunk: Some(chunk.unwrap_or(rows)), marks: None, locate: None, ..turned }
}

/// With the other sign at each row-major position that `flips` picks. Fill values stay.
pub fn flipped(source: &Array, flips: impl Fn(u64) -> bool + Send + Sync + 'static) -> Array {
    let decoder = Decoder::new(source);
    derive(source, source.shape.clone(), move |source, region| {
        let mut block = read(source, region)?;
        let (values, positions) =
            (decoder.widen(&block, 0..block.len()), region.runs(&source.shape).flatten());
        block.negate(
            values.into_iter().zip(positions).map(|(value, position)| value != WIDE_FILL && flips(position)),
        );
        Ok(block)
    })
}

/// A point of a series, as a mix of two of its own.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Stencil {
    pub left: usize,
    /// The share of the one after `left`. At 0 there need be none.
    pub weight: f64,
}

impl Stencil {
    pub fn right(self) -> usize {
        self.left + usize::from(self.weight != 0.0)
    }

    /// An integer that does not change stays one.
    pub fn between(self, [left, right]: [Number; 2]) -> Number {
        if left == right { left } else { Number::Float(self.blend([left.to_f64(), right.to_f64()])) }
    }

    /// For what is no number.
    pub fn nearer<T>(self, [left, right]: [T; 2]) -> T {
        if self.weight < 0.5 { left } else { right }
    }

    /// A gap reaches no further than its own points, or the other side's could widen unseen.
    fn blend(self, [left, right]: [f64; 2]) -> f64 {
        match [left, right].map(|value| value.is_finite() && value != WIDE_FILL) {
            _ if left == right || self.weight == 0.0 => left,
            [true, true] => left * (1.0 - self.weight) + right * self.weight,
            [true, false] => left,
            [false, true] => right,
            [false, false] => self.nearer([left, right]),
        }
    }
}

/// The numbers at these points of one axis, as floats.
pub fn resampled(source: &Array, axis: usize, points: Arc<[Stencil]>) -> Array {
    let (mut shape, decoder) = (source.shape.clone(), Decoder::new(source));
    shape[axis] = points.len() as u64;
    let is_float32 = source.element == ElementType::F32 && source.packing.is_none();
    let sampled = derive(source, shape, move |source, region| {
        let points = &points[region.start[axis] as usize..][..region.count[axis] as usize];
        let low = points.iter().map(|point| point.left).min().unwrap_or(0);
        let count = points.iter().map(|point| point.right() + 1).max().unwrap_or(0) - low;
        let mut stored = region.clone();
        (stored.start[axis], stored.count[axis]) = (low as u64, count as u64);
        let (block, inner) =
            (read(source, &stored)?, region.count[axis + 1..].iter().product::<u64>() as usize);
        let mut values = Vec::with_capacity(region.len());
        for slab in decoder.widen(&block, 0..block.len()).chunks(count * inner) {
            for point in points {
                let [left, right] =
                    [point.left, point.right()].map(|index| &slab[(index - low) * inner..][..inner]);
                let blend = |(&left, &right): (&f64, &f64)| point.blend([left, right]);
                values.extend(left.iter().zip(right).map(blend));
            }
        }
        let narrowed = |value: f64| if value == WIDE_FILL { f32::MIN } else { value as f32 };
        Ok(if is_float32 { Vec::from_iter(values.into_iter().map(narrowed)).into() } else { values.into() })
    });
    let (element, fill) =
        if is_float32 { (ElementType::F32, f32::MIN.into()) } else { (ElementType::F64, WIDE_FILL) };
    let mut fills = Vec::from_iter(source.fills.iter().copied().find(|fill| fill.to_f64().is_nan()));
    fills.push(Number::Float(fill));
    let valid = if source.packing.is_some() { [f64::NEG_INFINITY, f64::INFINITY] } else { source.valid };
    Array { element, fills, valid, packing: None, marks: None, stored_as: None, ..sampled }
}
