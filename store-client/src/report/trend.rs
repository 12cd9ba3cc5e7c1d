//! Regressions across runs: which are new, which recur, and which were resolved.
//!
//! Only a run that compared a quantity can resolve it. One that skipped it, or crashed before it, says nothing.

use std::collections::BTreeMap;
use std::fmt::{self, Display, Formatter};

use serde::Serialize;

use super::review::Tone;
use super::runs::{Run, RunCase, RunStatus};
use crate::terminal::count;
use crate::terminal::numbers::share;

/// How many cases each ranking holds.
const RANKED: usize = 10;
/// Severities, as `--json` gives them: below 1 for a distance, and then these.
const MISMATCH: f64 = 2.0;
const STRUCTURE: f64 = 3.0;
const WHOLE_CASE: f64 = 4.0;

#[derive(Default, Serialize)]
pub struct Trend {
    /// Oldest first.
    pub runs: Vec<String>,
    /// It fails in the last run, and never did before.
    pub new: Vec<Regression>,
    /// It fails in the last run, and did in an earlier one.
    pub recurring: Vec<Regression>,
    pub resolved: Vec<Regression>,
    /// It failed when it was last compared, which was before the last run.
    pub unchecked: Vec<Regression>,
    pub degraded: Vec<Movement>,
    pub improved: Vec<Movement>,
}

#[derive(Serialize)]
pub struct Regression {
    pub case: String,
    /// Empty, as `key` is, where the case failed as a whole.
    pub file: String,
    pub key: String,
    /// The run in which it last began to fail.
    pub broke_in: String,
    pub fixed_in: Option<String>,
    pub failed_runs: usize,
    /// In the last run in which it failed.
    pub severity: f64,
}

/// A case in the last run, and in the latest before it that had a verdict on it.
#[derive(Serialize)]
pub struct Movement {
    pub case: String,
    pub before: Standing,
    pub now: Standing,
}

#[derive(Clone, Copy, PartialEq, PartialOrd, Serialize)]
pub struct Standing {
    /// The worst regression's.
    pub severity: f64,
    pub regressions: usize,
}

/// A file and a key.
type Place<'a> = (&'a str, &'a str);

impl RunCase {
    fn failures(&self) -> BTreeMap<Place<'_>, f64> {
        let mut failures = BTreeMap::new();
        if matches!(self.status, RunStatus::Failed | RunStatus::Error) {
            for file in &self.files {
                if ["missing", "extra"].contains(&file.status.as_str()) {
                    failures.insert((file.path.as_str(), ""), STRUCTURE);
                }
                for finding in &file.findings {
                    let worst = failures.entry((&file.path, &finding.key)).or_insert(finding.severity);
                    *worst = worst.max(finding.severity);
                }
            }
        }
        if failures.is_empty() && self.status == RunStatus::Failed {
            failures.insert(("", ""), WHOLE_CASE);
        }
        failures
    }

    /// Whether this run would have shown `regression`, which is not among its `failures`.
    fn clears(&self, regression: &Regression, failures: &BTreeMap<Place, f64>) -> bool {
        match self.files.iter().find(|file| file.path == regression.file) {
            _ if self.status == RunStatus::Skipped => false,
            _ if regression.file.is_empty() => self.status != RunStatus::Error && !self.files.is_empty(),
            Some(file) => {
                // A change of shape, or of the file as a whole, keeps values from being compared.
                let hides = |(&(path, key), &severity): (&Place, &f64)| {
                    path == file.path
                        && severity >= MISMATCH
                        && regression.key.starts_with(key.split('[').next().unwrap_or(key))
                };
                let is_whole = file.compared && file.omitted_findings == 0 && !self.summary_only;
                is_whole && !failures.iter().any(hides)
            }
            // An extra file is resolved by its absence. Any other may merely not have been looked at.
            None => {
                regression.key.is_empty()
                    && regression.severity == STRUCTURE
                    && self.status == RunStatus::Ok
                    && !self.summary_only
            }
        }
    }

    fn standing(&self) -> Option<Standing> {
        let failures = self.failures();
        let severity = failures.values().copied().fold(0.0, f64::max);
        matches!(self.status, RunStatus::Ok | RunStatus::Failed)
            .then_some(Standing { severity, regressions: failures.len() })
    }
}

impl Trend {
    /// `runs` are oldest first.
    pub fn of(runs: &[&Run]) -> Self {
        let mut trend = Self { runs: runs.iter().map(|run| run.name.clone()).collect(), ..Self::default() };
        // Each with the last run in which it failed.
        let mut cases = BTreeMap::<&str, BTreeMap<Place, (Regression, usize)>>::new();
        for (nth, run) in runs.iter().enumerate() {
            for (id, case) in &run.cases {
                let (known, failures) = (cases.entry(id).or_default(), case.failures());
                for (place, (regression, _)) in known.iter_mut() {
                    if regression.fixed_in.is_none()
                        && !failures.contains_key(place)
                        && case.clears(regression, &failures)
                    {
                        regression.fixed_in = Some(run.name.clone());
                    }
                }
                for (place @ (file, key), severity) in failures {
                    let earlier = known.remove(&place).map(|(regression, _)| regression);
                    let failed_runs = earlier.as_ref().map_or(0, |earlier| earlier.failed_runs) + 1;
                    let unfixed = earlier.filter(|earlier| earlier.fixed_in.is_none());
                    let broke_in = unfixed.map_or_else(|| run.name.clone(), |earlier| earlier.broke_in);
                    let (case, file, key) = (id.clone(), file.into(), key.into());
                    known.insert(
                        place,
                        (
                            Regression { case, file, key, broke_in, fixed_in: None, failed_runs, severity },
                            nth,
                        ),
                    );
                }
            }
        }
        let mut all = Vec::from_iter(cases.into_values().flat_map(BTreeMap::into_values));
        all.sort_by(|(one, _), (other, _)| other.severity.total_cmp(&one.severity));
        for (regression, last_failed) in all {
            match regression {
                Regression { fixed_in: Some(_), .. } => trend.resolved.push(regression),
                _ if last_failed + 1 < runs.len() => trend.unchecked.push(regression),
                Regression { failed_runs: 1, .. } => trend.new.push(regression),
                _ => trend.recurring.push(regression),
            }
        }
        trend.rank(runs);
        trend
    }

    fn rank(&mut self, runs: &[&Run]) {
        let [earlier @ .., last] = runs else { return };
        let movement = |(id, case): (&String, &RunCase)| {
            let before = earlier.iter().rev().find_map(|run| run.cases.get(id)?.standing())?;
            Some(Movement { case: id.clone(), before, now: case.standing()? })
        };
        let moved = last.cases.iter().filter_map(movement).filter(|case| case.now != case.before);
        (self.degraded, self.improved) = moved.partition(|case| case.now > case.before);
        for ranking in [&mut self.degraded, &mut self.improved] {
            let distance = |Movement { before, now, .. }: &Movement| {
                ((now.severity - before.severity).abs(), now.regressions.abs_diff(before.regressions))
            };
            ranking.sort_by(|one, other| {
                let (one, other) = (distance(one), distance(other));
                other.0.total_cmp(&one.0).then(other.1.cmp(&one.1))
            });
            ranking.truncate(RANKED);
        }
    }

    pub fn groups(&self) -> [(&'static str, &[Regression]); 4] {
        [
            ("New", &self.new),
            ("Recurring", &self.recurring),
            ("Not compared since", &self.unchecked),
            ("Resolved", &self.resolved),
        ]
    }

    pub fn rankings(&self) -> [(&'static str, &[Movement]); 2] {
        [("Most degraded", &self.degraded), ("Most improved", &self.improved)]
    }

    pub fn verdict(&self) -> (Tone, String) {
        let [new, recurring, unchecked, resolved] = self.groups().map(|(_, group)| group.len());
        let tone = match (new + recurring, unchecked) {
            (0, 0) => Tone::Good,
            (0, _) => Tone::Notable,
            _ => Tone::Bad,
        };
        let open = if unchecked > 0 { format!(", {unchecked} not compared since") } else { String::new() };
        (tone, format!("{}, {recurring} recurring, {resolved} resolved{open}", count(new, "new regression")))
    }
}

impl Display for Standing {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        let regressions = count(self.regressions, "regression");
        match self.severity {
            _ if self.regressions == 0 => out.write_str("passes"),
            WHOLE_CASE.. => out.write_str("fails as a whole"),
            STRUCTURE.. => write!(out, "{regressions}, the worst in structure"),
            0.0 => write!(out, "{regressions}, in which no value moved"),
            1.0.. => write!(out, "{regressions}, the worst a mismatch"),
            severity => write!(out, "{regressions}, the worst by {}", share(severity / (1.0 - severity))),
        }
    }
}
