//! Compares two runs. Every verb does so here, and each file of either side gets exactly one report.

use std::collections::BTreeSet;

use basemint_compare::{FileReport, Rules, Status};

use super::criteria::{Criteria, Layers, RunReport};
use super::side::Side;
use super::{committed, ensemble, natives, summary};
use crate::error::Result;
use crate::project::{REGRESSION, is_extracted};

pub fn compare_runs(baseline: &Side, new: &Side, criteria: &Criteria) -> Result<RunReport> {
    if let Some(report) = ensemble::compare([baseline, new], criteria)? {
        return Ok(report);
    }
    let is_asked = |name: &str| match criteria.layers {
        Layers::All => true,
        Layers::Derived => is_extracted(name),
        Layers::Committed => false,
    };
    let mut report = natives::compare([baseline, new], criteria, &is_asked)?;
    match baseline.committed.zip(new.committed) {
        Some((old, fresh)) if old.is_summary && fresh.is_summary => {
            summary::complete(&mut report, [baseline, new], [old, fresh], criteria);
        }
        Some((old, fresh)) => {
            // No rule is meant for what an ensemble commits.
            let plain = new.members().map(|_| Criteria { rules: Rules::default(), ..criteria.clone() });
            let committed = committed::compare(old, fresh, plain.as_ref().unwrap_or(criteria));
            // A file that is both committed and native is listed once, where a second failure would add nothing.
            let by_name =
                |file: &FileReport| Some(file.path.strip_prefix(REGRESSION)?.strip_prefix('/')?.to_owned());
            let all = BTreeSet::from_iter(committed.iter().filter_map(by_name));
            let failed = BTreeSet::from_iter(
                committed.iter().filter(|file| !file.status.passes()).filter_map(by_name),
            );
            let repeats = |file: &FileReport| match file.status {
                Status::NotCompared => all.contains(&file.path),
                _ => failed.contains(&file.path),
            };
            report.files.retain(|file| !repeats(file));
            report.files.splice(..0, committed);
        }
        None => {}
    }
    if report.files.iter().any(|file| file.has_other_schema) {
        report.files.retain(|file| file.has_other_schema);
    }
    Ok(report)
}
