//! One quantity's values in several runs.

#[derive(Clone)]
pub(crate) struct Sample {
    pub values: Vec<f64>,
    pub mean: f64,
    /// Their standard deviation.
    pub scatter: f64,
    /// What rounding to so few different values hides of it. Without, a last digit that seldom tips would
    /// count as ten deviations.
    pub grain: f64,
    /// Of both.
    pub spread: f64,
    pub range: f64,
    pub are_distinct: bool,
}

impl Sample {
    /// `values` are finite, and there is one at least.
    pub fn of(values: Vec<f64>) -> Self {
        let mut distinct = values.clone();
        distinct.sort_by(f64::total_cmp);
        distinct.dedup();
        let (count, low) = (values.len() as f64, distinct[0]);
        let range = distinct[distinct.len() - 1] - low;
        let mean = low + values.iter().map(|value| (value - low) / count).sum::<f64>();
        // In units of the range, so that no square overflows or vanishes.
        let squares: f64 = values.iter().map(|value| ((value - mean) / range).powi(2)).sum();
        let scatter = if range > 0.0 { range * (squares / (count - 1.0)).sqrt() } else { 0.0 };
        let step = distinct.windows(2).map(|next| next[1] - next[0]).reduce(f64::min).unwrap_or(0.0);
        let is_rounding = distinct.len() <= (values.len() / 2).max(2)
            && distinct.len() < values.len()
            && (step == 1.0 && low.fract() == 0.0 || step <= 0.01 * mean.abs());
        let grain = if is_rounding { step / 12_f64.sqrt() } else { 0.0 };
        let are_distinct = distinct.len() == values.len();
        Self { values, mean, scatter, grain, spread: scatter.hypot(grain), range, are_distinct }
    }

    pub fn count(&self) -> f64 {
        self.values.len() as f64
    }

    /// In spreads from the mean.
    pub fn standard(&self, value: f64) -> f64 {
        (value - self.mean) / self.spread
    }

    /// The sum of the squares of its values, as [`Self::standard`] gives them.
    pub fn squares(&self) -> f64 {
        (self.count() - 1.0) * (self.scatter / self.spread).powi(2)
    }
}
