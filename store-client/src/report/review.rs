//! What the HTML and Markdown reports both say: the verdict, and the order of cases and files.

use std::cmp::Reverse;

use basemint_compare::FileReport;

use super::Trend;
use crate::terminal::count;
use crate::verdict::{CaseReport, Outcome, Tally};

/// What was compared with what.
pub enum Subject {
    /// A run with its baselines.
    Run,
    Diff {
        baseline: String,
        new: String,
    },
    /// `pending` cases were ruled on, and still have to be replayed or executed.
    Gate {
        pending: usize,
    },
    /// A branch's baselines with those of its base.
    Changes {
        base: String,
    },
    /// Recorded runs with each other.
    Runs,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Tone {
    Good,
    Bad,
    Notable,
    Plain,
}

impl Tone {
    pub fn class(self) -> &'static str {
        match self {
            Self::Good => "good",
            Self::Bad => "bad",
            Self::Notable => "notable",
            Self::Plain => "plain",
        }
    }
}

pub struct Review<'a> {
    pub subject: Subject,
    /// Worst first.
    pub cases: Vec<&'a CaseReport>,
    pub trend: Option<Trend>,
}

/// A case's files that do not pass, worst first.
pub fn failing(case: &CaseReport) -> Vec<&FileReport> {
    let mut files = Vec::from_iter(case.files.iter().filter(|file| !file.status.passes()));
    files.sort_by_key(|file| Reverse(file.change()));
    files
}

impl<'a> Review<'a> {
    pub fn new(subject: Subject, mut cases: Vec<&'a CaseReport>, trend: Option<Trend>) -> Self {
        cases.sort_by_cached_key(|case| Reverse((case.status, case.change(), !case.warnings.is_empty())));
        Self { subject, cases, trend }
    }

    fn with(&self, status: Outcome) -> usize {
        self.cases.iter().filter(|case| case.status == status).count()
    }

    /// One sentence, which holds no text of the user's.
    pub fn verdict(&self) -> (Tone, String) {
        let share = |number: usize| format!("{number} of {}", count(self.cases.len(), "case"));
        let [errors, failed, ok, xfail] =
            [Outcome::Error, Outcome::Failed, Outcome::Ok, Outcome::Xfail].map(|status| self.with(status));
        match &self.subject {
            Subject::Runs => self.trend.as_ref().map_or((Tone::Plain, String::new()), Trend::verdict),
            Subject::Diff { .. } if errors > 0 => (Tone::Bad, "The files could not all be compared".into()),
            Subject::Diff { .. } if failed > 0 => (Tone::Bad, "The files differ".into()),
            Subject::Diff { .. } => (Tone::Good, "The files match".into()),
            _ if errors > 0 => (Tone::Bad, format!("{} could not be compared", share(errors))),
            Subject::Changes { .. } if failed > 0 => {
                (Tone::Notable, format!("The baseline changed in {}", share(failed)))
            }
            Subject::Changes { .. } if ok > 0 => {
                (Tone::Good, "What was compared of the baselines is within tolerance".into())
            }
            Subject::Changes { .. } => (Tone::Good, "No baseline changed".into()),
            _ if failed > 0 => (Tone::Bad, format!("{} failed", share(failed))),
            Subject::Gate { pending: pending @ 1.. } => {
                (Tone::Notable, format!("{} must still be verified", share(*pending)))
            }
            Subject::Gate { .. } if ok + xfail == 0 => {
                (Tone::Good, "The gate passes, with nothing to verify".into())
            }
            _ if ok + xfail == 0 => (Tone::Bad, "Nothing was compared".into()),
            _ if xfail > 0 => (Tone::Good, format!("{} passed, and {xfail} failed as expected", share(ok))),
            _ => (Tone::Good, format!("{} passed", share(ok))),
        }
    }

    /// What stands for "baseline" and for "new", each with the user's name for it, if any.
    pub fn sides(&self) -> Vec<(&'static str, &str)> {
        match &self.subject {
            Subject::Diff { baseline, new } => vec![("Baseline", baseline), ("New", new)],
            Subject::Changes { base } => vec![("Baseline: the merge base with", base)],
            _ => Vec::new(),
        }
    }

    /// None where no file was looked at.
    pub fn tally(&self) -> Option<Tally> {
        let mut files = self.cases.iter().flat_map(|case| &case.files).peekable();
        files.peek().is_some().then(|| Tally::of(files))
    }

    pub fn status(&self, case: &CaseReport) -> (Tone, &'static str) {
        match (case.status, &self.subject) {
            (Outcome::Error, _) => (Tone::Bad, "error"),
            (Outcome::Failed, Subject::Changes { .. }) => (Tone::Notable, "changed"),
            (Outcome::Failed, _) => (Tone::Bad, "failed"),
            (Outcome::Xfail, _) => (Tone::Notable, "xfail"),
            (Outcome::Ok, _) => (Tone::Good, "ok"),
            (Outcome::Skipped, Subject::Changes { .. }) => (Tone::Plain, "unchanged"),
            (Outcome::Skipped, _) => (Tone::Plain, "skipped"),
        }
    }

    /// The cases that call for a look, and the rest.
    pub fn split(&self) -> (Vec<&'a CaseReport>, Vec<&'a CaseReport>) {
        self.cases.iter().partition(|case| case.status > Outcome::Ok || !case.warnings.is_empty())
    }
}
