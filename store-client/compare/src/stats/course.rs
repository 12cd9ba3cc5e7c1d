//! The range of a quantity's values, and whether they run one way, as those of an axis do.

use basemint_model::Counted;

#[derive(Clone, Copy)]
pub(crate) struct Course {
    pub count: u64,
    pub low: f64,
    pub high: f64,
    /// The first value and the last, until it turns back.
    ends: [f64; 2],
    /// How often a value fell, and how often one rose.
    steps: [u64; 2],
    least_step: f64,
}

impl Default for Course {
    fn default() -> Self {
        let (low, high) = (f64::INFINITY, f64::NEG_INFINITY);
        Self { count: 0, low, high, ends: [f64::NAN; 2], steps: [0; 2], least_step: f64::INFINITY }
    }
}

impl Course {
    /// The values must come in their order.
    #[inline(always)]
    pub fn add(&mut self, value: f64) {
        if !Counted::ALL.includes(value) {
            return;
        }
        self.widen([value; 2]);
        if !self.turns_back() {
            self.step([value; 2]);
        }
        self.count += 1;
    }

    #[inline(always)]
    pub fn widen(&mut self, [low, high]: [f64; 2]) {
        // Cheaper than `min` and `max`, which must mind NaN.
        self.low = if low < self.low { low } else { self.low };
        self.high = if high > self.high { high } else { self.high };
    }

    /// Goes on with a stretch that has these ends.
    #[inline]
    fn step(&mut self, [first, last]: [f64; 2]) {
        if self.count == 0 {
            self.ends[0] = first;
        } else if first != self.ends[1] {
            self.steps[usize::from(first > self.ends[1])] += 1;
            self.least_step = self.least_step.min((first - self.ends[1]).abs());
        }
        self.ends[1] = last;
    }

    /// Adds the values that follow its own.
    pub fn append(&mut self, later: &Self) {
        self.widen([later.low, later.high]);
        if later.count > 0 {
            self.step(later.ends);
            self.steps = [0, 1].map(|way| self.steps[way] + later.steps[way]);
            (self.count, self.least_step) = (self.count + later.count, self.least_step.min(later.least_step));
        }
    }

    #[inline(always)]
    pub fn turns_back(&self) -> bool {
        (self.steps[0] > 0) & (self.steps[1] > 0)
    }

    #[inline]
    pub fn largest(&self) -> f64 {
        self.high.max(-self.low).max(0.0)
    }

    /// How many steps a monotonic series takes, their mean, and the least.
    pub fn steps(&self) -> Option<(u64, f64, f64)> {
        let count = self.steps[0] + self.steps[1];
        (count > 0 && !self.turns_back())
            .then(|| (count, (self.high - self.low) / count as f64, self.least_step))
    }
}
