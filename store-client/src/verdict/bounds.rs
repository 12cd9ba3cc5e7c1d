//! `min`, `max` and `finite` on a run's outputs, which need no baseline.

use std::path::PathBuf;

use basemint_compare::{FileReport, Input, Rules, check_bounds};

use super::case_report::CaseReport;
use super::differences::worst_first;
use crate::error::{Error, Result};
use crate::project::Case;
use crate::run::{Built, Slot};
use crate::terminal::abridged;

/// A report for each file that holds a bounded quantity. `files` are all that the run wrote if it `is_whole`.
pub fn of_files(files: &[(String, PathBuf)], rules: &Rules, is_whole: bool) -> Vec<FileReport> {
    let inputs = Vec::from_iter(files.iter().map(|(name, path)| (name.as_str(), Input::Path(path))));
    check_bounds(&inputs, rules, is_whole)
}

fn of_slot(slot: &Slot, rules: &Rules) -> Result<Vec<FileReport>> {
    if rules.bounds().is_empty() {
        return Ok(Vec::new());
    }
    // A replay lacks the outputs that were never stored.
    Ok(of_files(&slot.readable_outputs()?, rules, !slot.record.replayed))
}

/// The same for each of an ensemble's runs: those of the first that breaks a bound.
pub fn of_run(built: &Built, rules: &Rules) -> Result<Vec<FileReport>> {
    let mut reports = of_slot(&built.slot, rules)?;
    for slot in &built.others {
        if reports.iter().all(|report| report.status.passes()) {
            reports = of_slot(slot, rules)?;
        }
    }
    Ok(reports)
}

/// Adds the breaches among `bounds` to `files`, and says whether there were any.
pub fn add_breaches(files: &mut Vec<FileReport>, mut bounds: Vec<FileReport>) -> bool {
    bounds.retain(|report| !report.status.passes());
    let any = !bounds.is_empty();
    for breach in bounds {
        match files.iter_mut().find(|file| file.path == breach.path) {
            Some(file) => file.absorb(breach),
            None => files.push(breach),
        }
    }
    any
}

/// Outputs that break a bound never become a baseline.
pub fn require(case: &Case, built: &Built) -> Result<()> {
    let mut breaches = Vec::new();
    if !add_breaches(&mut breaches, of_run(built, &case.rules())?) {
        return Ok(());
    }
    let details = abridged(worst_first(&breaches, 0).into_iter());
    let exit = CaseReport::compared(&case.id, breaches).status.exit();
    Err(Error { exit, details, ..Error::new("its outputs are not within their bounds") }
        .hint("mend the code, or change `min`, `max` or `finite` in basemint.toml"))
}
