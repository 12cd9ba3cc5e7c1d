//! Sums a sweep up, for people and as JSON.

use basemint_compare::Change;
use serde::Serialize;

use super::options::reporting::Reporting;
use crate::error::{Error, Exit, Result};
use crate::report::Subject;
use crate::run::Tools;
use crate::store::Traffic;
use crate::terminal::numbers::{brief, share};
use crate::terminal::{Printer, bytes, count};
use crate::verdict::{CaseReport, FalseAlarms, Outcome, Tally, overall, worst_cost};

#[derive(Serialize)]
struct Document<'a> {
    status: Outcome,
    cases: Vec<Explained<'a>>,
    warnings: &'a [String],
    #[serde(skip_serializing_if = "Option::is_none")]
    expected_false_alarms: Option<f64>,
    #[serde(flatten)]
    traffic: Traffic,
}

#[derive(Serialize)]
struct Explained<'a> {
    #[serde(flatten)]
    report: &'a CaseReport,
    /// Its worst.
    #[serde(flatten)]
    change: Change,
    /// The lines that the terminal shows below the verdict.
    explanation: Vec<String>,
}

/// Sums up `reports`, which are already printed.
pub fn conclude(
    tools: &Tools,
    reports: &[CaseReport],
    warnings: &[String],
    reporting: &Reporting,
) -> Result<Exit> {
    sum_up(tools.printer, Subject::Run, reports, warnings, tools.blobs.traffic(), reporting)
}

/// The same, whoever made them.
pub fn sum_up(
    printer: &Printer,
    subject: Subject,
    reports: &[CaseReport],
    warnings: &[String],
    traffic: Traffic,
    reporting: &Reporting,
) -> Result<Exit> {
    warnings.iter().for_each(|warning| printer.warn(warning));
    // A gate may find nothing to verify, and there may be more shards than cases.
    let may_be_idle =
        matches!(subject, Subject::Gate { .. }) || reports.is_empty() && reporting.is_of_shard();
    reporting.write(subject, reports)?;
    let status = overall(reports, may_be_idle).unwrap_or_else(|| {
        printer.error(&Error::new("every case was skipped, so nothing was compared or recorded"));
        Outcome::Error
    });
    if traffic.blobs_transferred > 0 {
        printer.note(&format!(
            "transferred {} ({})",
            count(traffic.blobs_transferred, "blob"),
            bytes(traffic.wire_bytes)
        ));
    }
    worst_cost(reports).iter().for_each(|line| printer.line(line));
    if reports.len() > 1 {
        printer.line(&totals(reports));
    }
    if reports.iter().any(|report| !report.files.is_empty()) {
        printer.line(&Tally::of(reports.iter().flat_map(|report| &report.files)).to_string());
    }
    let expected_false_alarms = say_false_alarms(printer, reports);
    printer.document(&Document {
        expected_false_alarms,
        status,
        cases: reports
            .iter()
            .map(|report| Explained {
                report,
                change: report.change(),
                explanation: report.explanation(reporting.top()),
            })
            .collect(),
        warnings,
        traffic,
    });
    Ok(status.exit())
}

/// Gives their number too. None if no verdict was a statistical one.
pub fn say_false_alarms<'a>(
    printer: &Printer,
    reports: impl IntoIterator<Item = &'a CaseReport>,
) -> Option<f64> {
    let FalseAlarms { tests, expected, failing } = FalseAlarms::of(reports)?;
    printer.line(&format!(
        "{}: expect {} false alarms from good code, which fails {} of such sweeps",
        count(tests, "statistical test"),
        brief(expected, 2),
        share(failing)
    ));
    Some(expected)
}

fn totals(reports: &[CaseReport]) -> String {
    let kinds = [
        (Outcome::Ok, "ok"),
        (Outcome::Xfail, "xfail"),
        (Outcome::Skipped, "skipped"),
        (Outcome::Failed, "failed"),
        (Outcome::Error, "could not be done"),
    ];
    let numbers =
        kinds.map(|(outcome, word)| (reports.iter().filter(|report| report.status == outcome).count(), word));
    let parts: Vec<_> = numbers
        .iter()
        .filter(|(number, _)| *number > 0)
        .map(|(number, word)| format!("{number} {word}"))
        .collect();
    format!("{}: {}", count(reports.len(), "case"), parts.join(", "))
}
