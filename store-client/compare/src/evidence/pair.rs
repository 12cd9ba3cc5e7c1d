//! Two values at one place, with the verdict on them.

/// A later one is worse.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Verdict {
    Passes,
    /// Two numbers, further apart than the tolerance.
    Beyond,
    /// They differ and have no distance, as a number and a fill value do.
    Mismatch,
}

/// What is no number is NaN here.
#[derive(Clone, Copy, Debug)]
pub struct Pair {
    pub baseline: f64,
    pub new: f64,
    /// The largest difference that the tolerance passes.
    pub allowed: f64,
    pub verdict: Verdict,
}

impl Pair {
    pub(crate) const BLANK: Self =
        Self { baseline: f64::NAN, new: f64::NAN, allowed: 0.0, verdict: Verdict::Passes };

    /// New minus baseline, or zero where they have no distance.
    pub fn difference(&self) -> f64 {
        let are_finite = self.baseline.is_finite() && self.new.is_finite();
        if are_finite { (self.new - self.baseline).clamp(f64::MIN, f64::MAX) } else { 0.0 }
    }

    /// A failure outranks any pass, however large. A number outranks a gap.
    pub(crate) fn is_worse_than(&self, other: &Self) -> bool {
        let rank = |pair: &Self| (pair.verdict, pair.difference().abs(), pair.baseline.is_finite());
        rank(self) > rank(other)
    }

    /// Ranks pairs of different quantities.
    pub(crate) fn relative_rank(&self) -> (Verdict, f64) {
        let relative = self.difference().abs() / self.baseline.abs().max(self.new.abs());
        (self.verdict, if relative.is_nan() { 0.0 } else { relative })
    }
}

/// The worst few of many rows or lines. Of two as bad, the earlier stays.
pub(crate) struct Worst<T> {
    kept: Vec<((Verdict, f64), T)>,
    pub count: u64,
}

impl<T> Default for Worst<T> {
    fn default() -> Self {
        Self { kept: Vec::new(), count: 0 }
    }
}

impl<T> Worst<T> {
    const KEPT: usize = 12;

    pub fn offer(&mut self, pair: &Pair, item: impl FnOnce() -> T) {
        self.count += 1;
        let rank = pair.relative_rank();
        let place = self.kept.partition_point(|(other, _)| *other >= rank);
        if place < Self::KEPT {
            self.kept.insert(place, (rank, item()));
            self.kept.truncate(Self::KEPT);
        }
    }

    pub fn into_items(self) -> Vec<T> {
        self.kept.into_iter().map(|(_, item)| item).collect()
    }
}
