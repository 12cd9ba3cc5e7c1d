//! `check --compare-to`: the same inputs through another build.

use basemint_compare::Status;

use super::judge::Standard;
use super::{Built, Label, Sight, Workshop};
use crate::error::{Error, Exit, Result};
use crate::project::Case;
use crate::report::{CaseReport, Outcome, Tally, abridged, count};

impl Workshop<'_> {
    /// Runs `script` in place of `execute`, and takes its outputs as the baseline of `ours`.
    pub fn against_rival(&self, standard: &Standard, script: &str, ours: &Built) -> Result<CaseReport> {
        let mut env = self.case.env.clone();
        env.extend(self.case.execute.map(|own| ("BASEMINT_EXECUTE", own)));
        let case = Case { execute: Some(script), env, ..self.case.clone() };
        let theirs = self.for_case(&case).execute(&Label::own("other-build"), Sight::AllOutputs);
        // With the other build's files in doubt, there is nothing to compare with.
        let theirs =
            theirs.map_err(|error| Error { exit: Exit::Unable, ..error.about("the other build") })?;

        let (only_ours, files): (Vec<_>, Vec<_>) =
            standard.slots(&theirs, ours).into_iter().partition(|file| file.status == Status::Extra);
        let Tally { identical, equivalent, different, unreadable, .. } = Tally::of(&files);
        let mut report = CaseReport::compared(&self.case.id, files);
        if report.status != Outcome::Error || unreadable > 0 {
            let others =
                [(equivalent, "within tolerance"), (different, "different"), (unreadable, "unreadable")];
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
}
