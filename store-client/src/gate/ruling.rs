//! What the gate says of one case, and what that comes to.

use serde::Serialize;

use super::decide::Action;
use super::warnings::Warning;
use crate::project::Manifest;
use crate::terminal::count;
use crate::verdict::{CaseReport, Outcome};

#[derive(Serialize)]
pub struct Ruling {
    pub case: String,
    pub action: Action,
    pub reason: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hint: Option<String>,
    pub warnings: Vec<Warning>,
    /// What came of the action.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub verification: Option<CaseReport>,
    #[serde(skip)]
    pub manifest: Option<Manifest>,
    #[serde(skip)]
    pub is_loosened: bool,
}

impl Ruling {
    pub fn takes_work(&self) -> bool {
        matches!(self.action, Action::Replay | Action::Execute)
    }

    /// `--strict`.
    pub fn fail_on_warnings(&mut self) {
        if self.action != Action::Fail && !self.warnings.is_empty() {
            let warnings = Vec::from_iter(self.warnings.iter().map(Warning::to_string));
            (self.action, self.reason) = (Action::Fail, format!("--strict: {}", warnings.join("; ")));
        }
    }

    /// Its action, unless the case failed that.
    pub fn outcome(&self) -> Action {
        let has_failed = self.verification.as_ref().is_some_and(|report| report.status >= Outcome::Failed);
        if has_failed { Action::Fail } else { self.action }
    }

    /// Its failure and its warnings, for a report that is not the gate's own.
    pub fn objections(&self) -> impl Iterator<Item = String> {
        let failure = (self.action == Action::Fail).then(|| format!("the gate fails it: {}", self.reason));
        failure.into_iter().chain(self.warnings.iter().map(Warning::to_string))
    }

    pub fn report(&self) -> CaseReport {
        let status = if self.action == Action::Fail { Outcome::Failed } else { Outcome::Skipped };
        let unverified = || CaseReport {
            hint: self.hint.clone(),
            ..CaseReport::new(&self.case, status, format!("{}: {}", self.action.word(), self.reason))
        };
        let report = self.verification.clone().unwrap_or_else(unverified);
        let warnings = self.warnings.iter().map(Warning::to_string).chain(report.warnings.clone());
        CaseReport { warnings: warnings.collect(), ..report }
    }
}

/// A verification under `--strict`.
pub fn strictly(report: CaseReport) -> CaseReport {
    if report.status >= Outcome::Failed || report.warnings.is_empty() {
        return report;
    }
    let message = format!("--strict: {}; {}", count(report.warnings.len(), "warning"), report.message);
    CaseReport { status: Outcome::Failed, message, ..report }
}
