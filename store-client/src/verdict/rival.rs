//! `check --compare-to`: the same inputs through another build.

use basemint_compare::Status;

use super::case_report::{CaseReport, Outcome};
use super::compare::compare_runs;
use super::criteria::Criteria;
use super::differences::Tally;
use super::side::Side;
use crate::error::{Error, Exit, Result};
use crate::run::{Built, ExtractFrom, Label, LockedCase};
use crate::terminal::{abridged, count};

/// Runs `script` in place of `execute`, and takes its outputs as the baseline of `ours`.
pub fn against_rival(
    held: &LockedCase,
    criteria: &Criteria,
    script: &str,
    ours: &Built,
) -> Result<CaseReport> {
    let case = held.case.clone().by_other_build(script);
    let theirs = held.for_case(&case).execute(&Label::own("other-build"), ExtractFrom::AllOutputs);
    // With the other build's files in doubt, there is nothing to compare with.
    let theirs = theirs.map_err(|error| Error { exit: Exit::Unable, ..error.about("the other build") })?;

    let (only_ours, files): (Vec<_>, Vec<_>) =
        compare_runs(&Side::of_run(&theirs), &Side::of_run(ours), criteria)?
            .files
            .into_iter()
            .partition(|file| file.status == Status::Extra);
    let Tally { identical, equivalent, different, unreadable, .. } = Tally::of(&files);
    let mut report = CaseReport::compared(&held.case.id, files);
    if report.status != Outcome::Error || unreadable > 0 {
        let others = [(equivalent, "within tolerance"), (different, "different"), (unreadable, "unreadable")];
        let others = String::from_iter(
            others
                .iter()
                .filter(|(number, _)| *number > 0)
                .map(|(number, kind)| format!(", {number} {kind}")),
        );
        report.message = format!(
            "{identical} of {} identical{others}",
            count(identical + equivalent + different + unreadable, "file")
        );
    }
    report
        .warnings
        .extend(abridged(only_ours.iter().map(|file| format!("only this build wrote {}", file.path))));
    Ok(report)
}
