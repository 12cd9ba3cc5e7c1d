//! The norms of many numbers, gathered as they go by.

use fearless_simd::{Level, dispatch};

use super::screen::{Fills, Float};
use crate::rules::Norm;

/// The squares of magnitudes between these neither vanish nor overflow, however many are added.
const SQUARABLE: std::ops::Range<f64> = 1e-140..1e140;

#[derive(Clone, Copy, Default)]
pub(super) struct Squares {
    pub count: u64,
    sum: f64,
    /// The root of the sum for the other magnitudes.
    root: f64,
}

impl Squares {
    /// It does not count the value.
    #[inline(always)]
    pub fn add(&mut self, size: f64) {
        if SQUARABLE.contains(&size) | (size == 0.0) {
            self.sum += size * size;
        } else {
            self.root = self.root.hypot(size);
        }
    }

    pub fn merge(&mut self, other: Self) {
        (self.count, self.sum) = (self.count + other.count, self.sum + other.sum);
        if other.root > 0.0 {
            self.root = self.root.hypot(other.root);
        }
    }

    pub fn norm(&self) -> f64 {
        self.sum.sqrt().hypot(self.root)
    }

    /// Of the differences of those pairs that are two finite numbers.
    pub fn of_differences<T: Float>(baseline: &[T], new: &[T], fills: [Fills; 2]) -> Self {
        let fills = fills.map(|side| side.map(T::at_most));
        let (count, sum, moved) = dispatch!(Level::new(), _ => in_lanes(baseline, new, fills));
        let least: f64 = T::min_positive_value().into();
        if !moved || (sum.is_finite() && sum > least.sqrt()) {
            return Self { count, sum, root: 0.0 };
        }
        let mut squares = Self { count, ..Self::default() };
        for (&old, &fresh) in
            baseline.iter().zip(new).filter(|(old, fresh)| are_numbers(**old, **fresh, fills))
        {
            squares.add((old.into() - fresh.into()).abs());
        }
        squares
    }
}

#[inline(always)]
fn are_numbers<T: Float>(old: T, fresh: T, fills: [[T; 2]; 2]) -> bool {
    let is_number = |value: T, [first, second]: [T; 2]| {
        (value.abs() <= T::max_value()) & (value != first) & (value != second)
    };
    is_number(old, fills[0]) & is_number(fresh, fills[1])
}

/// Gives the count, the sum, and whether any pair differs. A sum of floats is vectorised only if it is
/// written as several.
#[inline(always)]
fn in_lanes<T: Float>(baseline: &[T], new: &[T], fills: [[T; 2]; 2]) -> (u64, f64, bool) {
    const LANES: usize = 16;
    let (mut sums, mut counts, mut moved) =
        ([T::zero(); LANES], [T::Bits::default(); LANES], [T::Bits::default(); LANES]);
    let ((old, old_rest), (fresh, fresh_rest)) = (baseline.as_chunks::<LANES>(), new.as_chunks::<LANES>());
    let padded = |rest: &[T]| std::array::from_fn(|lane| rest.get(lane).copied().unwrap_or(T::nan()));
    let mut add = |old: &[T; LANES], fresh: &[T; LANES]| {
        for lane in 0..LANES {
            let counts_here = are_numbers(old[lane], fresh[lane], fills);
            let distance = if counts_here { (old[lane] - fresh[lane]).abs() } else { T::zero() };
            sums[lane] = sums[lane] + distance * distance;
            counts[lane] = counts[lane] + counts_here.into();
            moved[lane] = moved[lane] | distance.bits();
        }
    };
    for (old, fresh) in old.iter().zip(fresh) {
        add(old, fresh);
    }
    add(&padded(old_rest), &padded(fresh_rest));
    let count = counts.into_iter().map(|count| Into::<i64>::into(count) as u64).sum();
    (count, sums.into_iter().map(Into::<f64>::into).sum(), moved != [T::Bits::default(); LANES])
}

#[derive(Clone, Copy, Default)]
pub(super) struct Sizes {
    squares: Squares,
    sum: f64,
    largest: f64,
}

impl Sizes {
    pub fn add(&mut self, size: f64) {
        self.squares.add(size);
        (self.sum, self.largest) = (self.sum + size, self.largest.max(size));
    }

    pub fn merge(&mut self, other: Self) {
        self.squares.merge(other.squares);
        (self.sum, self.largest) = (self.sum + other.sum, self.largest.max(other.largest));
    }

    pub fn norm(&self, norm: Norm) -> f64 {
        match norm {
            Norm::L1 => self.sum,
            Norm::L2 => self.squares.norm(),
            Norm::Max | Norm::None => self.largest,
        }
    }
}
