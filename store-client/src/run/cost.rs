//! What a run costs, and `cost.json`, which holds that for each kind of runner.

use std::collections::BTreeMap;
use std::fmt::{self, Display, Formatter};

use basemint_compare::json::{self, Charset};
use basemint_config::client::CostLimits;
use bincode::{Decode, Encode};
use serde::{Deserialize, Serialize};

use super::command::queue::Queueing;
use crate::error::{Error, Result};
use crate::project::{COST, Case};
use crate::system::files::{self, shown};
use crate::system::owned::Owned;
use crate::system::parallel::cores;

/// The kind of machine that executes `case`: its scheduler, or else this one.
pub fn runner_of(case: &Case, queueing: &Queueing) -> String {
    use std::env::consts::{ARCH, OS};
    queueing.runner_of(case).unwrap_or_else(|| format!("{OS}-{ARCH}-{}cpu", cores()))
}

const SCHEMA: u8 = 1;
const MAX_BYTES: u64 = 1 << 20;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, Encode, Decode)]
pub struct Cost {
    pub execute_seconds: Option<f64>,
    pub extract_seconds: Option<f64>,
    /// Of the largest single process, in millions of bytes.
    pub peak_mb: Option<f64>,
}

/// One figure of a run, beside the recorded one.
#[derive(Clone, Debug, PartialEq, Serialize, Encode, Decode)]
pub struct Reading {
    pub measure: String,
    pub unit: String,
    pub recorded: f64,
    pub new: f64,
    pub limit: Option<f64>,
    pub below_floor: bool,
}

impl Reading {
    pub fn ratio(&self) -> f64 {
        self.new / self.recorded
    }

    pub fn fails(&self) -> bool {
        !self.below_floor && self.limit.is_some_and(|limit| self.new > self.recorded * limit)
    }
}

impl Display for Reading {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        let Self { measure, unit, recorded, new, .. } = self;
        write!(out, "{measure} {new:.2} {unit} against {recorded:.2} {unit}, {:.2} times", self.ratio())?;
        match self.limit {
            Some(_) if self.below_floor => write!(out, " (below the floor)"),
            Some(limit) => write!(out, " (the limit is {limit})"),
            None => Ok(()),
        }
    }
}

impl Cost {
    /// Each figure that both have.
    pub fn against(&self, recorded: &Self, limits: &CostLimits) -> Vec<Reading> {
        let time = |measure: &str, new: Option<f64>, recorded: Option<f64>| {
            let below_floor = recorded? < limits.floor_seconds();
            Some(Reading {
                measure: measure.into(),
                unit: "s".into(),
                recorded: recorded?,
                new: new?,
                limit: limits.max_time_ratio,
                below_floor,
            })
        };
        let memory = self.peak_mb.zip(recorded.peak_mb).map(|(new, recorded)| Reading {
            measure: "peak memory".into(),
            unit: "MB".into(),
            recorded,
            new,
            limit: limits.max_memory_ratio,
            below_floor: new < limits.floor_mb(),
        });
        let times = [
            time("execution", self.execute_seconds, recorded.execute_seconds),
            time("extraction", self.extract_seconds, recorded.extract_seconds),
        ];
        times.into_iter().chain([memory]).flatten().collect()
    }

    fn figures(&self) -> [Option<f64>; 3] {
        [self.execute_seconds, self.extract_seconds, self.peak_mb]
    }
}

#[derive(Default, Serialize, Deserialize)]
pub struct Costs {
    schema: u8,
    pub runners: BTreeMap<String, Cost>,
}

impl Costs {
    pub fn load(case: &Case) -> Result<Self> {
        let path = case.dir.join(COST);
        files::refuse_symlink(&path)?;
        let parse = |bytes: Vec<u8>| {
            Self::parse(&bytes)
                .map_err(|error| error.about(shown(&path)).hint("mend it, or restore it from git"))
        };
        Ok(files::read_limited(&path, MAX_BYTES)?.map(parse).transpose()?.unwrap_or_default())
    }

    pub fn parse(bytes: &[u8]) -> Result<Self> {
        let text = json::write(&json::parse(bytes).map_err(|error| Error::caused_by(&error))?, Charset::Utf8);
        let costs: Self = serde_json::from_str(&text).map_err(|error| Error::caused_by(&error))?;
        if costs.schema != SCHEMA {
            return Err(Error::new(format!("`schema` is {}, but must be {SCHEMA}", costs.schema)));
        }
        match costs
            .runners
            .iter()
            .find(|(_, cost)| cost.figures().iter().flatten().any(|figure| *figure <= 0.0))
        {
            Some((runner, _)) => Err(Error::new(format!("the figures of `{runner}` must be above zero"))),
            None => Ok(costs),
        }
    }

    pub fn record(case: &Case, runner: &str, cost: Cost) -> Result<()> {
        let mut costs = Self { schema: SCHEMA, ..Self::load(case)? };
        costs.runners.insert(runner.to_owned(), cost);
        let text = serde_json::to_string_pretty(&costs).map_err(|error| Error::caused_by(&error))? + "\n";
        Ok(Owned::by_format(case.dir.join(COST)).replace(text.as_bytes())?)
    }

    /// How long each runner took.
    pub fn milliseconds(&self) -> impl Iterator<Item = u64> {
        let seconds = |cost: &Cost| {
            cost.execute_seconds.into_iter().chain(cost.extract_seconds).reduce(|one, other| one + other)
        };
        self.runners.values().filter_map(seconds).map(|seconds| (seconds * 1e3).round() as u64)
    }

    /// Whether any figure of `base` has risen or gone.
    pub fn allow_more_than(&self, base: &Self) -> bool {
        base.runners.iter().any(|(runner, old)| {
            let new = self.runners.get(runner).copied().unwrap_or_default();
            old.figures()
                .into_iter()
                .zip(new.figures())
                .any(|(old, new)| old.is_some_and(|old| new.is_none_or(|new| new > old)))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_ratio_past_the_limit_and_above_the_floor_fails() {
        let limits = toml::from_str("max_time_ratio = 1.25\nmax_memory_ratio = 1.25").unwrap();
        let cost = |(execute, extract, peak)| Cost {
            execute_seconds: Some(execute),
            extract_seconds: Some(extract),
            peak_mb: Some(peak),
        };
        for (recorded, new, want) in [
            ((8.0, 4.0, 100.0), (10.0, 5.0, 125.0), &[][..]),
            ((8.0, 4.0, 100.0), (10.1, 1.0, 126.0), &["execution", "peak memory"]),
            ((8.0, 2.0, 100.0), (1.0, 3.0, 10.0), &["extraction"]),
            ((1.9, 0.2, 10.0), (9.0, 1.0, 31.0), &[]),
            ((1.9, 0.2, 10.0), (1.9, 0.2, 200.0), &["peak memory"]),
        ] {
            let failed = |limits| {
                Vec::from_iter(
                    cost(new)
                        .against(&cost(recorded), limits)
                        .into_iter()
                        .filter(Reading::fails)
                        .map(|reading| reading.measure),
                )
            };
            assert_eq!(failed(&limits), want, "{recorded:?} {new:?}");
            assert!(failed(&CostLimits::default()).is_empty());
        }
    }
}
