//! Counts the failures in a strip of an array without a branch, so that an array which is wrong all over
//! costs little more than one that passes. It must agree with [`Judge::cells`](super::Judge::cells).

use fearless_simd::{Level, dispatch};

use super::failures::Distances;
use super::screen::{Fills, Float};
use super::{Limits, printed};
use crate::rules::{Formula, Tolerance};

#[derive(Clone, Copy)]
pub(super) struct Gauge {
    pub tolerance: Tolerance,
    pub limits: Limits,
    pub fills: [Fills; 2],
    pub nan_is_fill: bool,
}

pub(super) struct Measure {
    pub beyond: u64,
    pub mismatches: u64,
    pub by_allowance: u64,
    /// Among those beyond the tolerance.
    pub distances: Distances,
    pub largest_relative: f64,
    /// A pair lies so near `atol` that its printed digits decide.
    pub has_close_call: bool,
}

impl Gauge {
    pub fn measure<T: Float>(&self, baseline: &[T], new: &[T]) -> Measure {
        // Each formula gets a loop of its own.
        dispatch!(Level::new(), _ => match self.tolerance.formula {
            Formula::Symmetric => self.by(baseline, new, greater, greater),
            Formula::Baseline => self.by(baseline, new, |old, _| old, |relative, atol| atol + relative),
            Formula::Actual => self.by(baseline, new, |_, fresh| fresh, greater),
        })
    }

    #[inline(always)]
    fn by<T: Float>(
        self,
        baseline: &[T],
        new: &[T],
        reference: impl Fn(f64, f64) -> f64,
        combine: impl Fn(f64, f64) -> f64,
    ) -> Measure {
        let Self { tolerance: Tolerance { rtol, atol, floor, .. }, limits, fills, nan_is_fill } = self;
        let is_fill = |value: f64, [first, second]: Fills| {
            (value == first) | (value == second) | (nan_is_fill & value.is_nan())
        };
        // Magnitudes order as their bits do, and only an extreme of integers is vectorised.
        let (none, bits) = (f64::INFINITY.to_bits(), f64::to_bits);
        let (mut least, mut least_from_zero, mut widest, mut largest_relative) = (none, none, 0, 0);
        let (mut beyond, mut mismatches, mut by_allowance, mut close_calls) = (0, 0, 0, 0);
        for (&old, &fresh) in baseline.iter().zip(new) {
            let (old, fresh): (f64, f64) = (old.into(), fresh.into());
            let (old_fill, fresh_fill) = (is_fill(old, fills[0]), is_fill(fresh, fills[1]));
            let are_numbers = (old.abs() <= f64::MAX) & (fresh.abs() <= f64::MAX) & !old_fill & !fresh_fill;
            let are_same =
                (old_fill == fresh_fill) & (old_fill | (old == fresh) | (old.is_nan() & fresh.is_nan()));
            let (distance, size) = ((old - fresh).abs(), reference(old.abs(), fresh.abs()));
            let by_rtol = if rtol * size < limits.axis { rtol * size } else { limits.axis };
            let is_far = are_numbers & (distance > greater(combine(by_rtol, atol), floor * limits.scale));
            let fails = is_far & (distance > limits.allowance(old));
            beyond += u64::from(fails);
            mismatches += u64::from(!are_numbers & !are_same);
            by_allowance += u64::from(is_far & !fails);
            close_calls +=
                u64::from(is_far & printed::is_close_call(distance, greater(old.abs(), fresh.abs()), atol));
            least = least.min(if fails { bits(distance) } else { none });
            least_from_zero = least_from_zero.min(if fails & (old == 0.0) { bits(distance) } else { none });
            widest = widest.max(if fails { bits(distance) } else { 0 });
            largest_relative = largest_relative.max(if fails { bits(distance / size) } else { 0 });
        }
        let [least, least_from_zero, widest, largest_relative] =
            [least, least_from_zero, widest, largest_relative].map(f64::from_bits);
        let distances = Distances { least, least_from_zero, widest };
        Measure {
            beyond,
            mismatches,
            by_allowance,
            distances,
            largest_relative,
            has_close_call: close_calls > 0,
        }
    }
}

#[inline(always)]
fn greater(one: f64, other: f64) -> f64 {
    if one > other { one } else { other }
}
