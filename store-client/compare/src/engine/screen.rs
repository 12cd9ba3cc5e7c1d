//! Branch-free loops over floats in their own precision, compiled for the widest vectors that the
//! processor has.
//!
//! The screen only ever says "all of these pass". Whatever it doubts goes to [`super::column`].

use fearless_simd::{Level, dispatch};

use crate::Tolerance;
use crate::tolerance::SENTINEL_MAGNITUDE;

pub(super) trait Float: num_traits::Float + Into<f64> {
    /// Magnitudes order as their bits do, and only a maximum of integers is vectorised.
    type Bits: Copy + Ord + Default + From<bool> + std::ops::BitOr<Output = Self::Bits>;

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
const MARGIN: f64 = 1.0 - 1e-6;

#[inline(always)]
fn is_fill<T: Float>(value: T, [first, second]: [T; 2]) -> bool {
    (value == first) | (value == second)
}

pub(super) fn largest_magnitude<T: Float>(values: &[T], fills: Fills) -> f64 {
    let (fills, most) = (fills.map(T::at_most), T::at_most(SENTINEL_MAGNITUDE.next_down()));
    T::of_bits(dispatch!(Level::new(), _ => largest_bits(values, fills, most))).into()
}

#[inline(always)]
fn largest_bits<T: Float>(values: &[T], fills: [T; 2], most: T) -> T::Bits {
    let mut largest = T::Bits::default();
    for &value in values {
        let counted = if (value.abs() <= most) & !is_fill(value, fills) { value.abs() } else { T::zero() };
        largest = largest.max(counted.bits());
    }
    largest
}

#[derive(Clone, Copy)]
pub(super) struct Screen<T> {
    level: Level,
    rtol: T,
    absolute: T,
    fills: [[T; 2]; 2],
}

impl<T: Float> Screen<T> {
    pub fn new(tolerance: &Tolerance, scale: f64, fills: [Fills; 2]) -> Self {
        Self {
            level: Level::new(),
            rtol: T::at_most(MARGIN * tolerance.rtol),
            absolute: T::at_most(MARGIN * tolerance.atol.max(tolerance.floor * scale)),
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
            let near = (distance < self.rtol * smaller) | (distance < self.absolute);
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
    use crate::Formula;

    const NO_FILLS: Fills = [f64::NAN; 2];

    /// From subnormal to huge, with each tolerance a hair too tight and then comfortably loose.
    #[test]
    fn float32_arithmetic_never_widens_a_tolerance() {
        for bits in (1..0x7e00_0000).step_by(100_003).chain(1..200) {
            for steps in [1, 7, 0x12_3457, 0xff_ffff] {
                let (old, fresh) = (f32::from_bits(bits), f32::from_bits(bits + steps));
                let distance = f64::from(fresh) - f64::from(old);
                let passes = |rtol, atol| {
                    let tolerance = Tolerance { formula: Formula::Baseline, rtol, atol, floor: 0.0 };
                    Screen::new(&tolerance, 0.0, [NO_FILLS; 2]).passes(&[old], &[fresh])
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
        let screen = Screen::new(&loose, 0.0, [NO_FILLS; 2]);
        for pair in [(f32::MAX, f32::INFINITY), (f32::NEG_INFINITY, f32::INFINITY), (1.0, f32::NAN)] {
            assert!(!screen.passes(&[pair.0], &[pair.1]) && !screen.passes(&[pair.1], &[pair.0]));
        }
    }

    #[test]
    fn fills_and_sentinels_are_not_the_largest_magnitude() {
        let values = [2.0, -3.0, -999.0, 1e19_f32.next_up(), f32::NAN, f32::INFINITY];
        assert_eq!(largest_magnitude(&values, [-999.0, f64::NAN]), 3.0);
        assert_eq!(largest_magnitude(&[1e19, 1e19_f64.next_down()], NO_FILLS), 1e19_f64.next_down());
    }
}
