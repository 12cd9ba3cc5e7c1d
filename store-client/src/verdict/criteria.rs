//! What a comparison of two runs is asked, and what it answers.

use std::path::Path;

use basemint_compare::ensemble::Basis;
use basemint_compare::formats::possible_leads;
use basemint_compare::metrics::Scorecard;
use basemint_compare::{FileReport, Rules};

use super::side::Side;
use crate::project::{Case, output_name};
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
    /// What a replay makes anew: the committed files, and all else that `extract` writes.
    Derived,
    Committed,
}

#[derive(Default)]
pub struct RunReport {
    pub files: Vec<FileReport>,
    /// Of the metrics among the native files.
    pub metrics: Scorecard,
    /// The summary gave a verdict in place of the native files.
    pub by_summary: bool,
    pub ensemble: Option<Basis>,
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

    /// Whether a rule, or a narrower `native`, takes an output out on both sides.
    pub(super) fn leaves_out(&self, name: &str, sides: [&Side; 2]) -> bool {
        let is_native = |case: &Case| {
            let is_there =
                |lead: &String| sides.iter().any(|side| side.natives.contains_key(Path::new(lead)));
            match possible_leads(name).find(is_there) {
                Some(lead) => case.is_native(&lead),
                None => possible_leads(name).any(|lead| case.is_native(&lead)),
            }
        };
        self.rules.ignores_file(output_name(name)) || !self.case().is_none_or(is_native)
    }
}

impl RunReport {
    /// Whether the baseline can stand in for the new files: they pass, and not merely by being better.
    pub fn stands(&self) -> bool {
        self.files.iter().all(|file| file.status.passes() && !file.moved)
    }
}
