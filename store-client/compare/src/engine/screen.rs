//! Branch-free loops over floats, compiled for the widest vectors that the processor has.
//!
//! The screen only ever says "all of these pass". Whatever it doubts goes to [`super::column`].

use fearless_simd::{Level, dispatch};

use crate::Tolerance;
use crate::tolerance::magnitude;

pub(super) trait Float: Copy + Into<f64> {}
impl Float for f32 {}
impl Float for f64 {}

/// One side's fill values. NaN stands for none, since it equals nothing.
pub(super) type Fills = [f64; 2];

#[inline(always)]
fn is_fill(value: f64, [first, second]: Fills) -> bool {
    (value == first) | (value == second)
}

pub(super) fn largest_magnitude<T: Float>(values: &[T], fills: Fills) -> f64 {
    dispatch!(Level::new(), _ => largest_bits(values, fills))
}

/// Magnitudes order as their bits do, and only a maximum of integers is vectorised.
#[inline(always)]
fn largest_bits<T: Float>(values: &[T], fills: Fills) -> f64 {
    let mut largest = 0;
    for &value in values {
        let value = value.into();
        let counted = if is_fill(value, fills) { 0.0 } else { magnitude(value) };
        largest = largest.max(counted.to_bits().cast_signed());
    }
    f64::from_bits(largest.cast_unsigned())
}

#[derive(Clone, Copy)]
pub(super) struct Screen {
    level: Level,
    rtol: f64,
    absolute: f64,
    fills: [Fills; 2],
}

impl Screen {
    pub fn new(tolerance: &Tolerance, scale: f64, fills: [Fills; 2]) -> Self {
        let absolute = tolerance.atol.max(tolerance.floor * scale);
        Self { level: Level::new(), rtol: tolerance.rtol, absolute, fills }
    }

    pub fn passes<T: Float>(&self, baseline: &[T], new: &[T]) -> bool {
        dispatch!(self.level, _ => self.all_pass(baseline, new))
    }

    #[inline(always)]
    fn all_pass<T: Float>(self, baseline: &[T], new: &[T]) -> bool {
        let mut doubted = 0_u64;
        for (&old, &fresh) in baseline.iter().zip(new) {
            let (old, fresh): (f64, f64) = (old.into(), fresh.into());
            let distance = (old - fresh).abs();
            // The smaller magnitude makes this at least as strict as each of the three formulas.
            let smaller = if old.abs() < fresh.abs() { old.abs() } else { fresh.abs() };
            let near =
                ((distance <= self.rtol * smaller) | (distance <= self.absolute)) & (distance < f64::MAX);
            let same = (old == fresh) | (old.is_nan() & fresh.is_nan());
            let (old_fill, fresh_fill) = (is_fill(old, self.fills[0]), is_fill(fresh, self.fills[1]));
            doubted += u64::from((old_fill != fresh_fill) | !(near | same | old_fill));
        }
        doubted == 0
    }
}
