//! From an array's stored numbers to its values, minding fill values and packing.

use std::ops::Range;

use num_traits::AsPrimitive;

use super::{Array, Block, ElementType, Packing};
use crate::value::{Cell, Number};
use crate::with_numbers;

/// What a fill value becomes when a block is widened to `f64`.
pub const WIDE_FILL: f64 = f64::MIN;

/// Magnitudes from here up are undeclared fill values.
pub const SENTINEL: f64 = 1e19;

/// Which values say something of their quantity's size. The others are compared all the same.
#[derive(Clone, Copy)]
pub struct Counted {
    pub range: [f64; 2],
    /// NaN for none.
    pub unwritten: f64,
}

impl Default for Counted {
    fn default() -> Self {
        Self::ALL
    }
}

impl Counted {
    pub const ALL: Self = Self { range: [-SENTINEL.next_down(), SENTINEL.next_down()], unwritten: f64::NAN };

    #[inline]
    pub fn includes(&self, value: f64) -> bool {
        (self.range[0] <= value) & (value <= self.range[1]) & (value != self.unwritten)
    }
}

pub struct Decoder {
    float_fills: Vec<f64>,
    pub integer_fills: Vec<i128>,
    packing: Option<Packing>,
    pub nan_is_fill: bool,
    pub is_integer: bool,
    pub counted: Counted,
}

impl Decoder {
    pub fn new(array: &Array) -> Self {
        // A `missing_value` of 1e20 is often a double beside float32 data.
        let as_stored =
            |fill: f64| if array.element == ElementType::F32 { f64::from(fill as f32) } else { fill };
        let mut float_fills: Vec<f64> = array.fills.iter().map(|fill| as_stored(fill.to_f64())).collect();
        float_fills.dedup_by_key(|fill| fill.to_bits());
        let [low, high] = Counted::ALL.range;
        let counted = Counted {
            range: [array.valid[0].max(low), array.valid[1].min(high)],
            unwritten: array.unwritten.unwrap_or(f64::NAN),
        };
        Self {
            float_fills,
            integer_fills: array.fills.iter().filter_map(|fill| fill.to_i128()).collect(),
            packing: array.packing,
            nan_is_fill: false,
            is_integer: array.element.is_integer() && array.packing.is_none(),
            counted: if array.packing.is_some() { Counted::ALL } else { counted },
        }
    }

    /// A NaN that one side declares as its fill value still equals the other's plain NaN.
    pub fn pair(arrays: [&Array; 2]) -> [Self; 2] {
        let nan_is_fill = arrays.iter().flat_map(|array| &array.fills).any(|fill| fill.to_f64().is_nan());
        arrays.map(|array| Self { nan_is_fill, ..Self::new(array) })
    }

    /// The unpacked values at these offsets of a block, with [`WIDE_FILL`] for each fill value.
    pub fn widen(&self, block: &Block, offsets: Range<usize>) -> Vec<f64> {
        let Packing { scale, offset } = self.packing.unwrap_or(Packing { scale: 1.0, offset: 0.0 });
        with_numbers!(block, stored => {
            let stored = stored[offsets].iter().map(|value| AsPrimitive::<f64>::as_(*value));
            let unpack = |stored: f64, is_fill: bool| if is_fill { WIDE_FILL } else { stored * scale + offset };
            match self.few_fills() {
                // With no branch, the loop is vectorised.
                Some([first, second]) => stored.map(|value| unpack(value, (value == first) | (value == second) | (self.nan_is_fill & value.is_nan()))).collect(),
                None => stored.map(|value| unpack(value, self.is_fill(value))).collect(),
            }
        }, _ => Vec::new())
    }

    #[inline]
    fn is_fill(&self, stored: f64) -> bool {
        self.float_fills.contains(&stored) || (self.nan_is_fill && stored.is_nan())
    }

    /// The same, with integers kept exact.
    pub fn cells(&self, block: &Block, offsets: Range<usize>) -> Vec<Cell<'static>> {
        let integer = |stored: i128| match self.integer_fills.contains(&stored) {
            true => Cell::Fill,
            false => Cell::Number(Number::Int(stored)),
        };
        let Packing { scale, offset } = self.packing.unwrap_or(Packing { scale: 1.0, offset: 0.0 });
        let float = |stored: f64| match self.is_fill(stored) {
            true => Cell::Fill,
            false => Cell::Number(Number::Float(stored * scale + offset)),
        };
        with_numbers!(block, stored => match self.is_integer {
            true => stored[offsets].iter().map(|value| integer(value.as_())).collect(),
            false => stored[offsets].iter().map(|value| float(value.as_())).collect(),
        }, _ => Vec::new())
    }

    /// The fill values, if the stored floats can be used as they are. NaN stands for none.
    pub fn plain_fills(&self) -> Option<[f64; 2]> {
        self.few_fills().filter(|_| self.packing.is_none())
    }

    fn few_fills(&self) -> Option<[f64; 2]> {
        match self.float_fills[..] {
            [] => Some([f64::NAN; 2]),
            [only] => Some([only; 2]),
            [first, second] => Some([first, second]),
            _ => None,
        }
    }
}
