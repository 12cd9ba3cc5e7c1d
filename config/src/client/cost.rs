//! `[suite.cost]`: how much slower or larger a run may get.

use schemars::JsonSchema;
use serde::Deserialize;

const FLOOR_SECONDS: f64 = 2.0;
const FLOOR_MB: f64 = 32.0;

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct CostLimits {
    /// The factor by which the time may grow: 1.2 allows 20% more.
    #[schemars(range(min = 1))]
    pub max_time_ratio: Option<f64>,
    /// The factor by which peak memory may grow.
    ///
    /// That is the peak of the largest process.
    #[schemars(range(min = 1))]
    pub max_memory_ratio: Option<f64>,
    /// A recorded time below this never fails.
    #[schemars(range(min = 0), extend("default" = FLOOR_SECONDS))]
    floor_seconds: Option<f64>,
    /// A new peak of fewer megabytes than this never fails.
    #[schemars(range(min = 0), extend("default" = FLOOR_MB))]
    floor_mb: Option<f64>,
}

impl CostLimits {
    /// A recorded time below this is scheduling noise, and never fails.
    pub fn floor_seconds(&self) -> f64 {
        self.floor_seconds.unwrap_or(FLOOR_SECONDS)
    }

    /// A new peak below this never fails.
    pub fn floor_mb(&self) -> f64 {
        self.floor_mb.unwrap_or(FLOOR_MB)
    }

    pub fn is_on(&self) -> bool {
        self.max_time_ratio.is_some() || self.max_memory_ratio.is_some()
    }

    pub fn is_looser_than(&self, other: &Self) -> bool {
        let looser = |ours: Option<f64>, theirs: Option<f64>| {
            theirs.is_some_and(|theirs| ours.is_none_or(|ours| ours > theirs))
        };
        let higher_floor = self.floor_seconds() > other.floor_seconds() || self.floor_mb() > other.floor_mb();
        looser(self.max_time_ratio, other.max_time_ratio)
            || looser(self.max_memory_ratio, other.max_memory_ratio)
            || other.is_on() && higher_floor
    }

    pub(super) fn or(self, other: Self) -> Self {
        Self {
            max_time_ratio: self.max_time_ratio.or(other.max_time_ratio),
            max_memory_ratio: self.max_memory_ratio.or(other.max_memory_ratio),
            floor_seconds: self.floor_seconds.or(other.floor_seconds),
            floor_mb: self.floor_mb.or(other.floor_mb),
        }
    }

    pub(super) fn validate(&self) -> Result<(), String> {
        let settings = [
            ("max_time_ratio", self.max_time_ratio, 1.0),
            ("max_memory_ratio", self.max_memory_ratio, 1.0),
            ("floor_seconds", self.floor_seconds, 0.0),
            ("floor_mb", self.floor_mb, 0.0),
        ];
        match settings
            .iter()
            .find(|(_, value, least)| value.is_some_and(|value| value.is_nan() || value < *least))
        {
            Some((key, _, least)) => {
                Err(format!("`{key}` in `cost` must be {least} or more; a ratio of 1.2 allows 20% more"))
            }
            None => Ok(()),
        }
    }
}
