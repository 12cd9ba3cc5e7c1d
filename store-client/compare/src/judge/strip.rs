//! Counts the failures in a strip of an array without a branch, so that an array which is wrong all over
//! costs little more than one that passes.
//!
//! It computes in the array's own precision, and leaves a strip in which that could matter to
//! [`Judge::cells`](super::Judge::cells).

use fearless_simd::{Level, dispatch};

use super::failures::Distances;
use super::screen::{Fills, Float, MARGIN};
use super::{Limits, printed};
use crate::rules::{Formula, Tolerance};

#[derive(Clone, Copy)]
pub(super) struct Gauge<T> {
    level: Level,
    formula: Formula,
    rtol: T,
    atol: T,
    axis: T,
    floor: T,
    /// For an exact zero, and for any other value.
    allowances: [T; 2],
    /// The share of a value by which its printed digits may decide against `atol`.
    printing: T,
    fills: [[T; 2]; 2],
    nan_is_fill: bool,
}

pub(super) struct Measure {
    pub beyond: u64,
    pub mismatches: u64,
    pub by_allowance: u64,
    /// Bounds on those beyond the tolerance.
    pub distances: Distances,
    pub largest_relative: f64,
}

impl<T: Float> Gauge<T> {
    pub fn new(tolerance: &Tolerance, limits: &Limits, fills: [Fills; 2], nan_is_fill: bool) -> Self {
        Self {
            level: Level::new(),
            formula: tolerance.formula,
            rtol: T::at_most(tolerance.rtol),
            atol: T::at_most(tolerance.atol),
            axis: T::at_most(limits.axis),
            floor: T::at_most(tolerance.share_of(limits.extent)),
            allowances: [0.0, 1.0].map(|baseline| T::at_most(limits.allowance(baseline))),
            printing: T::at_most(if tolerance.atol > 0.0 { printed::ROUNDING } else { 0.0 }),
            fills: fills.map(|side| side.map(T::at_most)),
            nan_is_fill,
        }
    }

    /// None if a pair lies too near a limit to tell.
    pub fn measure(&self, baseline: &[T], new: &[T]) -> Option<Measure> {
        // Each formula gets a loop of its own, and so does the common case, which has less to mind.
        let is_plain = self.allowances[0] == T::zero();
        dispatch!(self.level, _ => match self.formula {
            Formula::Symmetric if is_plain => self.by::<false>(baseline, new, greater, greater),
            Formula::Symmetric => self.by::<true>(baseline, new, greater, greater),
            Formula::Baseline => self.by::<true>(baseline, new, |old, _| old, |relative, atol| atol + relative),
            Formula::Actual => self.by::<true>(baseline, new, |_, fresh| fresh, greater),
        })
    }

    #[inline(always)]
    fn by<const HAS_ALLOWANCES: bool>(
        self,
        baseline: &[T],
        new: &[T],
        reference: impl Fn(T, T) -> T,
        combine: impl Fn(T, T) -> T,
    ) -> Option<Measure> {
        let (zero, tiny, margin) = (T::zero(), T::min_positive_value(), T::at_most(1.0 - MARGIN));
        let is_fill = |value: T, [first, second]: [T; 2]| {
            (value == first) | (value == second) | (self.nan_is_fill & value.is_nan())
        };
        let (none, nothing) = (T::infinity().bits(), T::Bits::default());
        let (mut least, mut widest, mut largest_relative) = (none, nothing, nothing);
        let [mut beyond, mut mismatches, mut by_allowance, mut from_zero, mut doubted] = [nothing; 5];
        for (&old, &fresh) in baseline.iter().zip(new) {
            let (old_fill, fresh_fill) = (is_fill(old, self.fills[0]), is_fill(fresh, self.fills[1]));
            let are_numbers =
                (old.abs() <= T::max_value()) & (fresh.abs() <= T::max_value()) & !(old_fill | fresh_fill);
            let are_same =
                (old_fill == fresh_fill) & (old_fill | (old == fresh) | (old.is_nan() & fresh.is_nan()));
            let (distance, size) =
                (if are_numbers { (old - fresh).abs() } else { zero }, reference(old.abs(), fresh.abs()));
            let by_rtol = if self.rtol * size < self.axis { self.rtol * size } else { self.axis };
            let allowed = greater(combine(by_rtol, self.atol), self.floor);
            let doubt = margin * distance + self.printing * size + tiny;
            let (is_far, mut is_close) = (distance > allowed, (distance - allowed).abs() <= doubt);
            let mut fails = is_far;
            if HAS_ALLOWANCES {
                let allowance = if old == zero { self.allowances[0] } else { self.allowances[1] };
                (fails, is_close) =
                    (is_far & (distance > allowance), is_close | ((distance - allowance).abs() <= doubt));
                by_allowance = by_allowance + (is_far & !fails).into();
            }
            doubted = doubted | (is_close & (distance > zero)).into();
            beyond = beyond + fails.into();
            mismatches = mismatches + (!are_numbers & !are_same).into();
            from_zero = from_zero | (fails & (old == zero)).into();
            least = least.min(if fails { distance.bits() } else { none });
            widest = widest.max(if fails { distance.bits() } else { nothing });
            largest_relative = largest_relative.max(if fails { (distance / size).bits() } else { nothing });
        }
        let [least, widest, largest_relative]: [f64; 3] =
            [least, widest, largest_relative].map(|bits| T::of_bits(bits).into());
        let [beyond, mismatches, by_allowance] =
            [beyond, mismatches, by_allowance].map(|count| Into::<i64>::into(count) as u64);
        let least = least * MARGIN;
        let distances = Distances {
            least,
            least_from_zero: if from_zero == nothing { f64::INFINITY } else { least },
            widest,
        };
        (doubted == nothing).then_some(Measure {
            beyond,
            mismatches,
            by_allowance,
            distances,
            largest_relative,
        })
    }
}

#[inline(always)]
fn greater<T: Float>(one: T, other: T) -> T {
    if one > other { one } else { other }
}
