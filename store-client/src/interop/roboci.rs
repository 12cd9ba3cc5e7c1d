//! RoboCI's `regression.json`, which `diff` writes.

use basemint_compare::json::{self, Charset};
use basemint_compare::{FileReport, Rules};

use crate::error::{Error, Result};
use crate::verdict::diff::Verdicts;
use crate::verdict::{CaseReport, Outcome, worst_first};

pub fn require_metrics(rules: &Rules) -> Result<()> {
    if rules.metric_files().is_empty() {
        return Err(Error::new("--regression-json takes rules that name the runs' `metrics`")
            .hint("add --preset roboci"));
    }
    Ok(())
}

/// `report` is what `verdicts` come to.
pub fn regression_json(verdicts: &Verdicts, report: &CaseReport) -> String {
    let metrics = &verdicts.compared.metrics;
    // The scorecard words its own failures, unless a file kept it from being made.
    let is_scored = |file: &&FileReport| {
        !metrics.failures.is_empty() && metrics.files.iter().any(|own| own.path == file.path)
    };
    let others = verdicts.compared.files.iter().filter(|file| !is_scored(file)).chain(&verdicts.bounds);
    let mut failures = worst_first(&Vec::from_iter(others.cloned()), 0);
    failures.extend((report.status == Outcome::Error).then(|| report.message.clone()));
    json::write(&metrics.regression(failures), Charset::Utf8)
}
