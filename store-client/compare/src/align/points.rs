//! Rows of numbers as points, and how far apart two are in units of their tolerance.

use crate::rules::{Extent, Tolerance};

/// What one column's values may differ by.
pub(super) struct Scale {
    pub column: usize,
    pub tolerance: Tolerance,
    pub extent: Extent,
    /// The most that `rtol` may give, and what passes in any case.
    pub most: f64,
    pub least: f64,
}

impl Scale {
    /// In units of the tolerance.
    #[inline]
    pub fn apart(&self, baseline: f64, new: f64) -> f64 {
        if baseline == new || (baseline.is_nan() && new.is_nan()) {
            return 0.0;
        }
        let allowed = self.tolerance.allowed_on_axis(baseline, new, self.extent, self.most).max(self.least);
        let units = self.tolerance.shortened((baseline - new).abs()) / allowed;
        if units.is_nan() { f64::INFINITY } else { units }
    }

    /// Whether values that lie further apart are also less alike.
    pub fn is_straight(&self) -> bool {
        self.tolerance.period == 0.0
    }
}

pub(super) struct Points<'p> {
    /// Of the columns that count, the most telling first.
    pub scales: Vec<Scale>,
    /// Row by row.
    pub values: [&'p [f64]; 2],
    pub counts: [usize; 2],
    pub width: usize,
}

impl Points<'_> {
    #[inline]
    pub fn value(&self, side: usize, index: usize, scale: &Scale) -> f64 {
        self.values[side][index * self.width + scale.column]
    }

    pub fn distances(&self, [old, fresh]: [usize; 2]) -> impl Iterator<Item = f64> {
        self.scales
            .iter()
            .map(move |scale| scale.apart(self.value(0, old, scale), self.value(1, fresh, scale)))
    }

    /// A pair is within tolerance up to 1.
    pub fn apart(&self, pair: [usize; 2]) -> f64 {
        self.distances(pair).fold(0.0, f64::max)
    }
}
