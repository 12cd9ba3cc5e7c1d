//! Branch-free loops over floats in their own precision, compiled for the widest vectors that the
//! processor has.
//!
//! The screen only ever says "all of these pass". Whatever it doubts is [measured](super::strip).

use std::ops::{Add, BitOr};

use fearless_simd::{Level, dispatch};

use super::Limits;
use crate::rules::Tolerance;
use basemint_model::Counted;

pub(super) trait Float: num_traits::Float + Into<f64> {
    /// Magnitudes order as their bits do, and only a maximum of integers is vectorised.
    type Bits: Copy
        + Ord
        + Default
        + From<bool>
        + Into<i64>
        + BitOr<Output = Self::Bits>
        + Add<Output = Self::Bits>;

    fn bits(self) -> Self::Bits;
    fn of_bits(bits: Self::Bits) -> Self;
    /// The largest one that is no more than `value`.
    fn at_most(value: f64) -> Self;
}

macro_rules! float {
    ($float:ty, $bits:ty) => {
        impl Float for $float {
            type Bits = $bits;

            #[inline(always)]
            fn bits(self) -> $bits {
                self.to_bits().cast_signed()
            }

            fn of_bits(bits: $bits) -> Self {
                Self::from_bits(bits.cast_unsigned())
            }

            fn at_most(value: f64) -> Self {
                let nearest = value as Self;
                if f64::from(nearest) > value { nearest.next_down() } else { nearest }
            }
        }
    };
}
float!(f32, i32);
float!(f64, i64);

/// One side's fill values, which its type holds exactly. NaN stands for none, since it equals nothing.
pub(super) type Fills = [f64; 2];

/// Takes more off a tolerance than float32 arithmetic can add to it.
pub(super) const MARGIN: f64 = 1.0 - 1e-6;

#[inline(always)]
fn is_fill<T: Float>(value: T, [first, second]: [T; 2]) -> bool {
    (value == first) | (value == second)
}

/// The least and the greatest of the values that count, and of zero.
pub(super) fn range<T: Float>(values: &[T], fills: Fills, counted: &Counted) -> [f64; 2] {
    let (fills, unwritten) = (fills.map(T::at_most), T::at_most(counted.unwritten));
    let within = [-T::at_most(-counted.range[0]), T::at_most(counted.range[1])];
    let [below, above] = dispatch!(Level::new(), _ => largest_bits(values, fills, unwritten, within));
    [-T::of_bits(below).into(), T::of_bits(above).into()]
}

#[inline(always)]
fn largest_bits<T: Float>(values: &[T], fills: [T; 2], unwritten: T, [low, high]: [T; 2]) -> [T::Bits; 2] {
    let (mut below, mut above) = Default::default();
    for &value in values {
        let counts = (low <= value) & (value <= high) & (value != unwritten) & !is_fill(value, fills);
        let counted = if counts { value } else { T::zero() };
        // The bits of a negative float are a negative integer.
        (below, above) = (Ord::max(below, (-counted).bits()), Ord::max(above, counted.bits()));
    }
    [below, above]
}

#[derive(Clone, Copy)]
pub(super) struct Screen<T> {
    level: Level,
    rtol: T,
    axis: T,
    absolute: T,
    fills: [[T; 2]; 2],
}

impl<T: Float> Screen<T> {
    pub fn new(tolerance: &Tolerance, limits: &Limits, fills: [Fills; 2]) -> Self {
        Self {
            level: Level::new(),
            rtol: T::at_most(MARGIN * tolerance.rtol),
            axis: T::at_most(MARGIN * limits.axis),
            absolute: T::at_most(MARGIN * tolerance.atol.max(tolerance.share_of(limits.extent))),
            fills: fills.map(|side| side.map(T::at_most)),
        }
    }

    pub fn passes(&self, baseline: &[T], new: &[T]) -> bool {
        dispatch!(self.level, _ => self.all_pass(baseline, new))
    }

    #[inline(always)]
    fn all_pass(self, baseline: &[T], new: &[T]) -> bool {
        let mut doubted = T::Bits::default();
        for (&old, &fresh) in baseline.iter().zip(new) {
            let distance = (old - fresh).abs();
            // The smaller magnitude makes this at least as strict as each of the three formulas.
            let smaller = if old.abs() < fresh.abs() { old.abs() } else { fresh.abs() };
            // Strictly less, since the margin is lost where the product is subnormal. So no infinity passes.
            let near =
                ((distance < self.rtol * smaller) & (distance < self.axis)) | (distance < self.absolute);
            let same = (old == fresh) | (old.is_nan() & fresh.is_nan());
            let (old_fill, fresh_fill) = (is_fill(old, self.fills[0]), is_fill(fresh, self.fills[1]));
            doubted = doubted | ((old_fill != fresh_fill) | !(near | same | old_fill)).into();
        }
        doubted == T::Bits::default()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rules::Formula;

    const NO_FILLS: Fills = [f64::NAN; 2];

    /// From subnormal to huge, with each tolerance a hair too tight and then comfortably loose.
    #[test]
    fn float32_arithmetic_never_widens_a_tolerance() {
        for bits in (1..0x7e00_0000).step_by(100_003).chain(1..200) {
            for steps in [1, 7, 0x12_3457, 0xff_ffff] {
                let (old, fresh) = (f32::from_bits(bits), f32::from_bits(bits + steps));
                let distance = f64::from(fresh) - f64::from(old);
                let passes = |rtol, atol| {
                    let tolerance =
                        Tolerance { formula: Formula::Baseline, rtol, atol, ..Tolerance::default() };
                    Screen::new(&tolerance, &Limits::default(), [NO_FILLS; 2]).passes(&[old], &[fresh])
                };
                let relative = distance / f64::from(old);
                assert!(!passes(relative * (1.0 - 1e-12), distance.next_down()), "{old:e} and {fresh:e}");
                assert!(distance < 1e-37 || (passes(relative * 1.001, 0.0) && passes(0.0, distance * 1.001)));
            }
        }
    }

    #[test]
    fn no_tolerance_reaches_an_infinity_or_a_nan() {
        let loose = Tolerance { rtol: 1e300, atol: 1e300, ..Tolerance::default() };
        let screen = Screen::new(&loose, &Limits::default(), [NO_FILLS; 2]);
        for pair in [(f32::MAX, f32::INFINITY), (f32::NEG_INFINITY, f32::INFINITY), (1.0, f32::NAN)] {
            assert!(!screen.passes(&[pair.0], &[pair.1]) && !screen.passes(&[pair.1], &[pair.0]));
        }
    }

    #[test]
    fn fills_and_sentinels_are_outside_the_range() {
        let values = [2.0, -3.0, -999.0, 1e19_f32.next_up(), f32::NAN, f32::INFINITY];
        assert_eq!(range(&values, [-999.0, f64::NAN], &Counted::ALL), [-3.0, 2.0]);
        assert_eq!(
            range(&[1e19, 1e19_f64.next_down()], NO_FILLS, &Counted::ALL),
            [0.0, 1e19_f64.next_down()]
        );
    }
}
