//! Judges one tile of two numeric arrays, minding fill values and packing.

use std::ops::Range;

use num_traits::AsPrimitive;

use super::column::Column;
use super::screen::{self, Fills, Screen};
use crate::Datum;
use crate::json::Value;
use crate::model::{Array, Block, ElementType, Number, Packing, with_numbers};

/// Values are screened in strips, so that one failure sends few others down the slow path.
const STRIP: usize = 512;

/// What a fill value becomes when a block is widened to `f64`.
pub(crate) const WIDE_FILL: f64 = f64::MIN;

/// How to understand one array's stored numbers.
pub(crate) struct Side {
    float_fills: Vec<f64>,
    integer_fills: Vec<i128>,
    packing: Option<Packing>,
    pub is_integer: bool,
}

impl Side {
    pub fn new(array: &Array) -> Self {
        // A `missing_value` of 1e20 is often a double beside float32 data.
        let as_stored =
            |fill: f64| if array.element == ElementType::F32 { f64::from(fill as f32) } else { fill };
        let mut float_fills: Vec<f64> = array.fills.iter().map(|fill| as_stored(fill.to_f64())).collect();
        float_fills.dedup_by_key(|fill| fill.to_bits());
        Self {
            float_fills,
            integer_fills: array.fills.iter().filter_map(|fill| fill.to_i128()).collect(),
            packing: array.packing,
            is_integer: array.element.is_integer() && array.packing.is_none(),
        }
    }

    /// The block's unpacked values, with [`WIDE_FILL`] for each fill value that is not NaN.
    pub fn widen(&self, block: &Block, offsets: Range<usize>) -> Vec<f64> {
        let Packing { scale, offset } = self.packing.unwrap_or(Packing { scale: 1.0, offset: 0.0 });
        let unpack = |stored: f64| {
            if self.float_fills.contains(&stored) { WIDE_FILL } else { stored * scale + offset }
        };
        with_numbers!(block, stored => stored[offsets].iter().map(|value| unpack(value.as_())).collect(), _ => Vec::new())
    }

    /// The integers at these offsets of a block, with none for each fill value.
    pub fn integers(&self, block: &Block, offsets: Range<usize>) -> Vec<Option<i128>> {
        let keep = |value: i128| Some(value).filter(|value| !self.integer_fills.contains(value));
        with_numbers!(block, stored => stored[offsets].iter().map(|value| keep(value.as_())).collect(), _ => Vec::new())
    }

    /// The fill values, if the stored floats can be screened as they are.
    fn plain_fills(&self) -> Option<Fills> {
        match (self.packing, self.float_fills.as_slice()) {
            (None, []) => Some([f64::NAN; 2]),
            (None, &[only]) => Some([only; 2]),
            (None, &[first, second]) => Some([first, second]),
            _ => None,
        }
    }
}

fn is_among(fills: &[f64], value: f64) -> bool {
    fills.iter().any(|&fill| fill == value || (fill.is_nan() && value.is_nan()))
}

/// `position` turns an offset in the blocks into a position in the array.
pub(super) fn judge(
    column: &mut Column,
    sides: &[Side; 2],
    blocks: &[Block; 2],
    position: impl Fn(usize) -> u64,
) {
    let [old, fresh] = sides;
    let stored_fills = [old.float_fills.as_slice(), &fresh.float_fills];
    match (blocks, old.plain_fills().zip(fresh.plain_fills())) {
        ([Block::F32(baseline), Block::F32(new)], Some(fills)) => {
            floats(column, [baseline, new], fills.into(), stored_fills, position);
        }
        ([Block::F64(baseline), Block::F64(new)], Some(fills)) => {
            floats(column, [baseline, new], fills.into(), stored_fills, position);
        }
        _ if old.is_integer && fresh.is_integer => integers(column, sides, blocks, position),
        ([baseline, new], _) => {
            // A NaN that one side declares as its fill value still equals a plain NaN.
            let [mut baseline_wide, mut new_wide] =
                [old.widen(baseline, 0..baseline.len()), fresh.widen(new, 0..new.len())];
            if stored_fills.iter().any(|fills| is_among(fills, f64::NAN)) {
                let both = baseline_wide.iter_mut().chain(&mut new_wide);
                both.filter(|value| value.is_nan()).for_each(|value| *value = WIDE_FILL);
            }
            floats(column, [&baseline_wide, &new_wide], [[WIDE_FILL; 2]; 2], [&[WIDE_FILL]; 2], position);
        }
    }
}

fn floats<T: screen::Float>(
    column: &mut Column,
    [baseline, new]: [&[T]; 2],
    screened_fills: [Fills; 2],
    [baseline_fills, new_fills]: [&[f64]; 2],
    position: impl Fn(usize) -> u64,
) {
    column.widen_scale(screen::largest_magnitude(baseline, screened_fills[0]));
    let screen = Screen::new(&column.floats, column.scale, screened_fills);
    for (strip, (baseline, new)) in baseline.chunks(STRIP).zip(new.chunks(STRIP)).enumerate() {
        if screen.passes(baseline, new) {
            column.pass(baseline.len() as u64);
            continue;
        }
        for (offset, (&old, &fresh)) in (strip * STRIP..).zip(baseline.iter().zip(new)) {
            let (old, fresh): (f64, f64) = (old.into(), fresh.into());
            if old.is_nan() && fresh.is_nan() {
                column.pass(1);
                continue;
            }
            let unless_fill = |value, fills| (!is_among(fills, value)).then_some(Number::Float(value));
            cells(column, unless_fill(old, baseline_fills), unless_fill(fresh, new_fills), || {
                position(offset)
            });
        }
    }
}

fn integers(
    column: &mut Column,
    [old, fresh]: &[Side; 2],
    [baseline, new]: &[Block; 2],
    position: impl Fn(usize) -> u64,
) {
    if column.integers.floor == 0.0 && old.integer_fills == fresh.integer_fills && baseline == new {
        return column.pass(baseline.len() as u64);
    }
    for start in (0..baseline.len()).step_by(STRIP) {
        let strip = start..baseline.len().min(start + STRIP);
        let pairs = old.integers(baseline, strip.clone()).into_iter().zip(fresh.integers(new, strip.clone()));
        for (offset, (old, fresh)) in strip.zip(pairs) {
            column.widen_scale(old.unwrap_or(0) as f64);
            cells(column, old.map(Number::Int), fresh.map(Number::Int), || position(offset));
        }
    }
}

/// None is a fill value.
#[inline]
fn cells(column: &mut Column, baseline: Option<Number>, new: Option<Number>, position: impl Fn() -> u64) {
    let datum = |cell: Option<Number>| cell.map_or(Datum::Fill, |number| Datum::Value(Value::from(number)));
    match (baseline, new) {
        (Some(old), Some(fresh)) => column.numbers(old, fresh, || (position(), String::new())),
        (None, None) => column.pass(1),
        _ => column.mismatch((position(), String::new()), || (datum(baseline), datum(new))),
    }
}
