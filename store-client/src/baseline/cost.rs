//! `--record-cost`.

use crate::error::Result;
use crate::project::Case;
use crate::run::Costs;
use crate::verdict::{CaseReport, Outcome};

/// Only a case that was executed and has passed gets a record.
pub fn record_cost(case: &Case, runner: &str, mut report: CaseReport) -> Result<CaseReport> {
    if let Some(cost) = report.cost.filter(|_| report.status < Outcome::Failed) {
        Costs::record(case, runner, cost)?;
        report.message += &format!("; recorded its cost for {runner}");
        report.changed = true;
    }
    Ok(report)
}
