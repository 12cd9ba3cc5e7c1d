//! Quantities that have a better direction, and so fail only by moving the other way.

use std::fmt::{self, Display, Formatter};

use bincode::{Decode, Encode};
use serde::{Deserialize, Serialize};

use basemint_model::json::float_text;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Better {
    Higher,
    Lower,
    Neither,
}

/// A change counts only if it is beyond both `percent` and `ratio`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Encode, Decode)]
pub struct Goal {
    pub higher_is_better: bool,
    pub percent: f64,
    pub ratio: f64,
    /// From a baseline of zero, which has no percentages, the least change that counts.
    pub zero_step: f64,
    /// No change counts from a baseline of smaller magnitude.
    pub judge_from: f64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Trend {
    Held,
    Improved,
    Regressed,
}

/// None where the baseline is zero and the new value is not.
pub(crate) fn percent_change(baseline: f64, new: f64) -> Option<f64> {
    if baseline == 0.0 {
        (new == 0.0).then_some(0.0)
    } else {
        Some((new - baseline) / baseline.abs() * 100.0)
    }
}

impl Goal {
    pub(crate) fn trend(&self, baseline: f64, new: f64) -> Trend {
        // An infinity is no score, whichever way it lies.
        match (baseline.is_finite(), new.is_finite()) {
            (true, true) => {}
            (false, true) => return Trend::Improved,
            _ if baseline == new || (baseline.is_nan() && new.is_nan()) => return Trend::Held,
            (_, false) => return Trend::Regressed,
        }
        let is_small = match percent_change(baseline, new) {
            None => new.abs() < self.zero_step,
            Some(percent) => {
                let quotients = [new / baseline, baseline / new];
                percent.abs() <= self.percent
                    || quotients.iter().all(|quotient| (0.0..=self.ratio).contains(quotient))
            }
        };
        match (new > baseline) == self.higher_is_better {
            _ if is_small || baseline == new || baseline.abs() < self.judge_from => Trend::Held,
            true => Trend::Improved,
            false => Trend::Regressed,
        }
    }

    /// As `trend`, for values that their rounding may have moved `slack` apart.
    pub(crate) fn trend_within(&self, baseline: f64, new: f64, slack: f64) -> Trend {
        let slack = (slack * (1.0 + self.ratio + self.percent / 100.0)).min((new - baseline).abs());
        self.trend(baseline, new - slack.copysign(new - baseline))
    }

    /// The largest relative change for the worse that passes.
    pub(crate) fn reach(&self, baseline: f64) -> f64 {
        let by_ratio = if self.higher_is_better { 1.0 - 1.0 / self.ratio } else { self.ratio - 1.0 };
        if baseline.abs() < self.judge_from { f64::INFINITY } else { by_ratio.max(self.percent / 100.0) }
    }
}

impl Display for Goal {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        write!(out, "{} is better", if self.higher_is_better { "higher" } else { "lower" })?;
        for (name, value, unset) in [("percent", self.percent, 0.0), ("ratio", self.ratio, 1.0)] {
            if value > unset {
                write!(out, ", {name} {}", float_text(value))?;
            }
        }
        Ok(())
    }
}
