//! What became of one case.

use basemint_compare::ensemble::Basis;
use basemint_compare::{Change, Doubt, FileReport};
use bincode::{Decode, Encode};
use serde::Serialize;

use super::Adoption;
use super::columns::label;
use super::differences::{Tally, explained, worst_quantity};
use crate::error::{Error, Exit, Result};
use crate::project::{Case, OUTPUT};
use crate::run::{Cost, Label, LastCheck, Reading, Standing};
use crate::terminal::layout::{WIDTH, wrapped};
use crate::terminal::{BAD, GOOD, Line, NOTABLE, PLAIN, Printer, count};

/// A later one outranks an earlier one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Encode, Decode)]
#[serde(rename_all = "lowercase")]
pub enum Outcome {
    Skipped,
    Ok,
    /// It differs, as `xfail` says it does.
    Xfail,
    Failed,
    Error,
}

impl Outcome {
    pub fn exit(self) -> Exit {
        match self {
            Self::Skipped | Self::Ok | Self::Xfail => Exit::Good,
            Self::Failed => Exit::Failed,
            Self::Error => Exit::Unable,
        }
    }
}

#[derive(Clone, Debug, Serialize, Encode, Decode)]
pub struct CaseReport {
    pub case: String,
    pub status: Outcome,
    pub message: String,
    /// Whether a tracked file was rewritten.
    pub changed: bool,
    /// The built-in summary gave the verdict, and not the native files themselves.
    pub summary_only: bool,
    pub files: Vec<FileReport>,
    pub details: Vec<String>,
    pub warnings: Vec<String>,
    pub hint: Option<String>,
    /// Where a new baseline would settle its failure.
    #[serde(skip)]
    pub adoption: Option<Adoption>,
    /// Where it was executed.
    pub cost: Option<Cost>,
    /// Its cost beside the recorded one.
    pub cost_readings: Vec<Reading>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ensemble: Option<Basis>,
}

impl CaseReport {
    pub fn new(case: &str, status: Outcome, message: String) -> Self {
        let case = case.to_owned();
        Self {
            case,
            status,
            message,
            changed: false,
            summary_only: false,
            files: Vec::new(),
            details: Vec::new(),
            warnings: Vec::new(),
            hint: None,
            adoption: None,
            cost: None,
            cost_readings: Vec::new(),
            ensemble: None,
        }
    }

    pub fn done(case: &Case, message: String, changed: bool) -> Self {
        Self { changed, ..Self::new(&case.id, Outcome::Ok, message) }
    }

    pub fn skipped(case: &Case, cause: impl Into<String>) -> Self {
        Self::new(&case.id, Outcome::Skipped, cause.into())
    }

    /// A sweep passes over a case that is not ready. One that the user named is an error. `verb` readies it.
    pub fn skipped_unless_named(case: &Case, cause: &str, verb: &str) -> Result<Self> {
        let remedy = format!("run {} first", case.command(verb));
        if case.named {
            Err(Error::new(cause).hint(remedy))
        } else {
            Ok(Self::skipped(case, format!("{cause}; {remedy}")))
        }
    }

    /// For a verb that reads a slot: what to report instead, if there is none.
    pub fn unless_slot(case: &Case, label: &Label) -> Result<Option<Self>> {
        let absent = !case.dir.join(OUTPUT).join(label.as_str()).is_dir();
        let report =
            || Self::skipped_unless_named(case, &format!("it has no slot `{label}`"), &label.after("run"));
        absent.then(report).transpose()
    }

    pub fn of_error(case: &str, error: Error) -> Self {
        let status = if error.exit == Exit::Failed { Outcome::Failed } else { Outcome::Error };
        Self { details: error.details, hint: error.hint, ..Self::new(case, status, error.message) }
    }

    /// The verdict that `files` give, for every verb. Comparing nothing is no pass.
    pub fn compared(case: &str, files: Vec<FileReport>) -> Self {
        let tally = Tally::of(&files);
        let (status, message) = match tally {
            Tally { unreadable: 1.., .. } | Tally { not_compared: 1.., .. } => {
                (Outcome::Error, tally.to_string())
            }
            Tally { different: 1.., .. } => (Outcome::Failed, tally.to_string()),
            Tally { identical: 0, equivalent: 0, unseen: 1.., .. } => {
                (Outcome::Error, "nothing was compared: a summary cannot see into these files".into())
            }
            Tally { identical: 0, equivalent: 0, ignored: 0, .. } => {
                (Outcome::Error, "nothing was compared: there are no files".into())
            }
            Tally { identical: 0, equivalent: 0, .. } => {
                (Outcome::Error, "nothing was compared: the rules ignore everything".into())
            }
            _ => (Outcome::Ok, tally.to_string()),
        };
        let notes =
            files.iter().flat_map(|file| file.notes.iter().map(|note| format!("{}: {note}", file.path)));
        Self { warnings: notes.collect(), files, ..Self::new(case, status, message) }
    }

    /// Says what the verdict rests on, if it is an ensemble's.
    #[must_use]
    pub fn resting_on(self, ensemble: Option<Basis>) -> Self {
        let Some(Basis { runs, members, quantities, dependent, .. }) = &ensemble else { return self };
        let dependent = match dependent.len() {
            0 => String::new(),
            1 => ", of which 1 depends linearly on others".into(),
            several => format!(", of which {several} depend linearly on others"),
        };
        let noun = if *quantities == 1 { "quantity" } else { "quantities" };
        let basis =
            format!("{} against {members} members, in {quantities} {noun}{dependent}", count(runs, "run"));
        Self { message: format!("{basis}: {}", self.message), ensemble, ..self }
    }

    /// The worst of its files'. A case that failed with no file to blame, as by a crash, is as bad as any.
    pub fn change(&self) -> Change {
        match self.files.iter().map(FileReport::change).max().unwrap_or_default() {
            Change::None if self.status >= Outcome::Failed => Change::NotCompared,
            worst => worst,
        }
    }

    /// Its change, if that is of numbers alone and covers all that failed. Or else what stands against that.
    pub fn measured(&self) -> Result<f64, String> {
        let unmeasured = self.files.iter().find(|file| !file.is_measured());
        match (self.change(), unmeasured) {
            _ if self.status != Outcome::Failed || self.summary_only || !self.details.is_empty() => {
                Err(self.message.clone())
            }
            (Change::Moved(size), None) => Ok(size),
            (_, None) => Err(self.message.clone()),
            (_, Some(file)) => {
                let finding = file.findings.iter().find(|finding| !finding.is_measured());
                let kind = match finding
                    .map_or((file.change(), None), |finding| (finding.change, finding.doubt()))
                {
                    (_, Some(Doubt::NearZero)) => "values too near zero to have a scale differ",
                    (_, Some(Doubt::SmallValue)) => "a small value moved by a tenth of itself or more",
                    (_, Some(Doubt::Offset)) => "values on a large offset moved by over 1% of their range",
                    (_, Some(Doubt::Integers)) => "integers differ",
                    (Change::NewFields, _) => "there are new fields",
                    (Change::Wording, _) => "the wording differs",
                    _ => "not all that differs has a size",
                };
                Err(format!(
                    "in {}, {kind}",
                    finding.map_or(file.path.clone(), |finding| label(&file.path, finding))
                ))
            }
        }
    }

    /// Whether a slot on this machine holds what failed, and could become the baseline.
    pub fn is_reviewable(&self) -> bool {
        self.adoption.as_ref().is_some_and(|adoption| adoption.is_in_slot)
    }

    /// None if it was passed over.
    pub fn as_last_check(&self, label: &Label) -> Option<LastCheck> {
        let verdict = match self.status {
            Outcome::Skipped => return None,
            Outcome::Ok => Standing::Ok,
            Outcome::Xfail => Standing::Xfail,
            Outcome::Failed => Standing::Failed,
            Outcome::Error => Standing::Error,
        };
        Some(LastCheck::new(verdict, self.change(), label))
    }

    /// What is most to blame for its status, in a few words.
    pub fn culprit(&self) -> String {
        worst_quantity(&self.files).unwrap_or_else(|| {
            self.details.first().filter(|_| !self.files.is_empty()).unwrap_or(&self.message).clone()
        })
    }

    /// Of each of its statistical tests, that good code fails it.
    pub fn chances(&self) -> impl Iterator<Item = f64> {
        let of_keys = self.files.iter().flat_map(|file| &file.by_chance).map(|key| key.alpha);
        self.ensemble.iter().map(|basis| basis.alpha).chain(of_keys)
    }

    /// One report for several trials of a case: the worst, with the warnings of all.
    pub fn of_steps(steps: Vec<(&str, Self)>) -> Option<Self> {
        let message =
            Vec::from_iter(steps.iter().map(|(name, step)| format!("{name}: {}", step.message))).join("; ");
        let warnings = steps.iter().flat_map(|(_, step)| step.warnings.clone()).collect();
        let worst = steps
            .into_iter()
            .map(|(_, step)| step)
            .reduce(|worst, step| if step.status > worst.status { step } else { worst })?;
        Some(Self { message, warnings, ..worst })
    }

    /// All that backs the message up: the worst differences first, and last what to do next.
    pub fn explanation(&self, top: usize) -> Vec<String> {
        // Below the widest word that leads a verdict.
        const ROOM: usize = WIDTH - 8;
        let hint = self.hint.iter().flat_map(|hint| wrapped(&format!("hint: {hint}"), ROOM));
        self.details.iter().cloned().chain(explained(&self.files, top, ROOM)).chain(hint).collect()
    }

    pub fn print(&self, printer: &Printer, top: usize) {
        self.print_verdict(printer, top);
        self.print_warnings(printer);
    }

    /// Of a failure, without what backs it up.
    pub fn print_headline(&self, printer: &Printer) {
        printer.block(&[(BAD, "FAIL   ".into(), format!("{}: {}", self.case, self.message))]);
        self.print_warnings(printer);
    }

    fn print_warnings(&self, printer: &Printer) {
        self.warnings.iter().for_each(|warning| printer.warn(&format!("{}: {warning}", self.case)));
    }

    pub fn print_verdict(&self, printer: &Printer, top: usize) {
        let headline = format!("{}: {}", self.case, self.message);
        match self.status {
            Outcome::Skipped => printer.warn(&format!("{} was skipped: {}", self.case, self.message)),
            Outcome::Failed | Outcome::Error if self.files.is_empty() => {
                printer.error(&Error {
                    details: self.details.clone(),
                    hint: self.hint.clone(),
                    ..Error::new(headline)
                });
            }
            Outcome::Error => {
                printer.error(&Error { details: self.explanation(top), ..Error::new(headline) })
            }
            Outcome::Ok => printer.block(&[(GOOD, "ok     ".into(), headline)]),
            Outcome::Xfail => printer.block(&[(NOTABLE, "xfail  ".into(), headline)]),
            Outcome::Failed => {
                let below = self.explanation(top).into_iter().map(|line| (PLAIN, " ".repeat(7), line));
                printer.block(
                    &[(BAD, "FAIL   ".into(), headline)].into_iter().chain(below).collect::<Vec<Line>>(),
                );
            }
        }
    }
}
