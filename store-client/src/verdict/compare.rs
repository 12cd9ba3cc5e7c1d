//! Compares two runs. Every verb does so here, and each file of either side gets exactly one report.

use std::collections::BTreeSet;
use std::path::Path;

use basemint_compare::metrics::Scorecard;
use basemint_compare::{FileReport, Rules, Status};

use super::side::Side;
use super::{committed, natives, summary};
use crate::error::Result;
use crate::project::{Case, REGRESSION, is_extracted, output_name};
use crate::store::Blobs;

/// The settings that decide a verdict. The gate takes them from the base branch.
#[derive(Clone)]
pub struct Criteria<'a> {
    pub rules: Rules,
    /// `None` for plain folders, whose files are all there, and all count.
    pub project: Option<(&'a Case<'a>, &'a Blobs<'a>)>,
    pub layers: Layers,
}

/// Which of a run's files are asked about.
#[derive(Clone, Copy, PartialEq)]
pub enum Layers {
    All,
    /// What a replay makes anew: the bundle, and all else that `extract` writes.
    Derived,
    Bundle,
}

#[derive(Default)]
pub struct RunReport {
    pub files: Vec<FileReport>,
    /// Of the metrics among the native files.
    pub metrics: Scorecard,
    /// The summary gave a verdict in place of the native files.
    pub by_summary: bool,
}

impl<'a> Criteria<'a> {
    pub fn of(case: &'a Case<'a>, blobs: &'a Blobs<'a>) -> Self {
        Self { rules: case.rules(), project: Some((case, blobs)), layers: Layers::All }
    }

    #[must_use]
    pub fn only(self, layers: Layers) -> Self {
        Self { layers, ..self }
    }

    pub(super) fn case(&self) -> Option<&'a Case<'a>> {
        self.project.map(|(case, _)| case)
    }

    /// Whether a rule, or a narrower `native`, takes a native file out on both sides.
    pub(super) fn leaves_out(&self, name: &str) -> bool {
        self.rules.ignores_file(output_name(name)) || self.case().is_some_and(|case| !case.is_native(name))
    }
}

impl RunReport {
    /// Whether the baseline can stand in for the new files: they pass, and not merely by being better.
    pub fn stands(&self) -> bool {
        self.files.iter().all(|file| file.status.passes() && !file.moved)
    }
}

pub fn compare_runs(baseline: &Side, new: &Side, criteria: &Criteria) -> Result<RunReport> {
    let is_asked = |name: &Path| match criteria.layers {
        Layers::All => true,
        Layers::Derived => is_extracted(name),
        Layers::Bundle => false,
    };
    let mut report = natives::compare([baseline, new], criteria, &is_asked)?;
    match baseline.bundle.zip(new.bundle) {
        Some((old, fresh)) if old.is_summary && fresh.is_summary => {
            summary::complete(&mut report, [baseline, new], [old, fresh], criteria);
        }
        Some((old, fresh)) => {
            let committed = committed::compare(old, fresh, criteria);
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
