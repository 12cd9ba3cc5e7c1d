//! Applies a verb to many cases, going on past those that fail.

use std::collections::BTreeSet;
use std::num::NonZeroUsize;
use std::path::PathBuf;

use basemint_compare::Change;
use basemint_compare::json::round;
use serde::Serialize;

use super::costs;
use super::pages::{EarlierRuns, Pages};
use super::selection::Selection;
use super::sharding::Part;
use crate::error::{Error, Exit, Result};
use crate::files::shown;
use crate::parallel;
use crate::project::Case;
use crate::report::html::Drawings;
use crate::report::{Review, Subject, closing, is_reviewable, junit};
use crate::run::{Label, Lanes, LastCheck, Tools, Unused};
use crate::shard::Results;
use crate::store::Traffic;
use crate::terminal::numbers::{brief, share};
use crate::terminal::{Printer, bytes, count};
use crate::verdict::{CaseReport, Outcome, Tally};

#[derive(clap::Args)]
pub struct Sweep {
    #[command(flatten)]
    pub cases: Selection,
    /// How many cases, or members of an ensemble, to work on at once [default: 1 case, and a member for each core]
    #[arg(short, long, value_name = "N")]
    pub jobs: Option<NonZeroUsize>,
}

#[derive(clap::Args)]
pub struct InSlot {
    /// The slot, which is the folder output/LABEL of each case
    #[arg(long, default_value = Label::DEFAULT)]
    pub label: Label,
}

/// For the verbs that record a baseline.
#[derive(clap::Args)]
pub struct Forcing {
    /// Record a run that is stale, changed by hand, empty, newly NaN or infinite, or holds Git LFS pointers
    #[arg(long)]
    pub force: bool,
}

/// For the verbs that record a run that was checked.
#[derive(clap::Args)]
pub struct Below {
    /// Of the failed cases, take only those that moved by less than this share of their scale, as in 1e-3 or 0.1%, without executing
    #[arg(long, value_name = "SIZE", value_parser = size)]
    pub below: Option<f64>,
}

impl Below {
    pub fn narrow(&self, cases: &mut Selection) {
        if self.below.is_some() {
            cases.keep_to_failed();
        }
    }
}

pub fn size(typed: &str) -> Result<f64, &'static str> {
    let (number, unit) = typed.strip_suffix('%').map_or((typed, 1.0), |percent| (percent, 100.0));
    let size = number.trim().parse::<f64>().ok().filter(|size| *size > 0.0 && size.is_finite());
    size.map(|size| size / unit).ok_or("it takes a number above zero, such as 1e-3 or 0.1%")
}

#[derive(clap::Args)]
pub struct Reporting {
    /// How many differences to list, worst first; 0 lists all [default: 10, and in a long sweep only the table]
    #[arg(long, value_name = "N")]
    top: Option<usize>,
    /// Also write the verdicts as JUnit XML
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
    #[command(flatten)]
    pub pages: Pages,
    #[command(flatten)]
    earlier: EarlierRuns,
    #[arg(skip)]
    pub part: Option<Part>,
    /// The figures of sweeps that are merged, whose files are not here to draw from.
    #[arg(skip)]
    pub drawn: Option<Drawings>,
}

impl Reporting {
    pub const TOP: usize = 10;
    /// In a sweep of more cases, their differences would push each other off the screen.
    const FEW_CASES: usize = 5;
    /// For the verbs that take no such options.
    pub const PLAIN: Self = Self {
        top: None,
        junit: None,
        pages: Pages::NONE,
        earlier: EarlierRuns::NONE,
        part: None,
        drawn: None,
    };

    pub fn of_part(part: Option<Part>) -> Self {
        Self { part, ..Self::PLAIN }
    }

    pub fn top(&self) -> usize {
        self.top.unwrap_or(Self::TOP)
    }

    /// Of one case among so many.
    pub fn print(&self, printer: &Printer, report: &CaseReport, cases: usize) {
        let is_left_to_table = self.top.is_none()
            && cases > Self::FEW_CASES
            && is_reviewable(report)
            && report.details.is_empty();
        if is_left_to_table { report.print_headline(printer) } else { report.print(printer, self.top()) }
    }

    /// Writes the files that were asked for.
    pub fn write<'a>(
        &self,
        subject: Subject,
        reports: impl IntoIterator<Item = &'a CaseReport>,
    ) -> Result<()> {
        if let Some(path) = self.junit.iter().chain(self.pages.paths()).find(|path| Results::are_in(path)) {
            return Err(Error::new(format!("{} holds a sweep's results", shown(path)))
                .hint("give the report a file of its own"));
        }
        let reports = Vec::from_iter(reports);
        self.junit
            .as_ref()
            .map(|path| junit::write(path, reports.iter().copied(), self.top()))
            .transpose()?;
        let trend = self.earlier.trend_to(&reports)?;
        self.write_pages(&Review::new(subject, reports, trend))
    }

    pub fn write_pages(&self, review: &Review) -> Result<()> {
        let drawings = match &self.drawn {
            _ if !self.has_figures() => Drawings::default(),
            Some(drawn) => drawn.worst(review)?,
            None => Drawings::of(review)?,
        };
        self.pages.write(review, &drawings, self.top())?;
        self.part.as_ref().map_or(Ok(()), |part| part.save(review, drawings))
    }

    fn has_figures(&self) -> bool {
        self.pages.has_figures() || self.part.as_ref().is_some_and(Part::keeps_results)
    }

    fn is_of_shard(&self) -> bool {
        self.part.as_ref().is_some_and(Part::is_shard)
    }

    /// Lets go of what only figures need, if there will be none.
    pub fn lighten(&self, mut report: CaseReport) -> CaseReport {
        if !self.has_figures() {
            report.files.iter_mut().for_each(|file| file.evidence = Default::default());
        }
        report
    }
}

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

impl Sweep {
    /// `work` of each item, in their order.
    pub fn map<T: Sync, R: Send + Sync>(&self, items: &[T], work: impl Fn(&T) -> R + Sync) -> Vec<R> {
        parallel::map(self.jobs.map_or(1, NonZeroUsize::get), items, work)
    }

    /// The same for work that may execute: an item starts once those whose cases its own needs are done.
    pub fn in_order<'c, 'a: 'c, T: Sync, R: Send + Sync>(
        &self,
        tools: &Tools,
        items: &'c [T],
        case_of: impl Fn(&T) -> &Case<'a> + Sync,
        work: impl Fn(&T) -> R + Sync,
    ) -> Vec<R> {
        let cases = || items.iter().map(&case_of);
        let (waits, lanes) = (crate::run::waits(cases()), Lanes::of(tools.queueing, self.jobs, cases()));
        parallel::map_after(lanes.threads, items, &waits, |item| lanes.during(case_of(item), || work(item)))
    }

    pub fn run(
        &self,
        tools: &Tools,
        cases: &[Case],
        reporting: &Reporting,
        work: impl Fn(&Tools, &Case) -> Result<CaseReport> + Sync,
    ) -> Result<Exit> {
        let printer = tools.printer;
        let project = cases
            .first()
            .map(|case| case.project)
            .filter(|_| self.cases.is_all() && !reporting.is_of_shard());
        let unused = project.map(Unused::of).transpose()?;
        let watched = Tools { unused: unused.as_ref(), jobs: self.jobs, ..*tools };
        let reports = self.in_order(
            tools,
            cases,
            |case| case,
            |case| {
                let report =
                    work(&watched, case).unwrap_or_else(|error| CaseReport::of_error(&case.id, error));
                reporting.print(printer, &report, cases.len());
                reporting.lighten(report)
            },
        );
        let warnings = unused.zip(project).map(|(unused, project)| unused.warnings(project)).transpose()?;
        let are_all = !reports.iter().any(is_reviewable) || !others_have_failed(cases)?;
        let exit = sum_up(
            printer,
            Subject::Run,
            &reports,
            &warnings.unwrap_or_default(),
            tools.blobs.traffic(),
            reporting,
        )?;
        closing(&reports, are_all).iter().for_each(|line| printer.line(line));
        Ok(exit)
    }
}

/// Whether `--failed` would select more than these.
fn others_have_failed(cases: &[Case]) -> Result<bool> {
    let ids = BTreeSet::from_iter(cases.iter().map(|case| &case.id));
    let all = cases.first().map(|case| case.project.cases()).transpose()?.unwrap_or_default();
    Ok(all
        .iter()
        .any(|case| !ids.contains(&case.id) && LastCheck::of(case).is_some_and(|last| last.has_failed())))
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
    let mut status = reports.iter().map(|report| report.status).max().unwrap_or(Outcome::Skipped);
    if status == Outcome::Skipped && may_be_idle {
        status = Outcome::Ok;
    } else if status == Outcome::Skipped {
        printer.error(&Error::new("every case was skipped, so nothing was compared or recorded"));
        status = Outcome::Error;
    }
    if traffic.blobs_transferred > 0 {
        printer.note(&format!(
            "transferred {} ({})",
            count(traffic.blobs_transferred, "blob"),
            bytes(traffic.wire_bytes)
        ));
    }
    costs::worst(reports).iter().for_each(|line| printer.line(line));
    if reports.len() > 1 {
        printer.line(&totals(reports));
    }
    if reports.iter().any(|report| !report.files.is_empty()) {
        printer.line(&Tally::of(reports.iter().flat_map(|report| &report.files)).to_string());
    }
    let expected_false_alarms = say_false_alarms(printer, reports);
    printer.document(&Document {
        expected_false_alarms,
        status: if status == Outcome::Xfail { Outcome::Ok } else { status },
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
    let chances = Vec::from_iter(reports.into_iter().flat_map(CaseReport::chances));
    let expected = round(chances.iter().copied().reduce(|sum, chance| sum + chance)?, 12);
    let failing = -chances.iter().map(|chance| (-chance).ln_1p()).sum::<f64>().exp_m1();
    printer.line(&format!(
        "{}: expect {} false alarms from good code, which fails {} of such sweeps",
        count(chances.len(), "statistical test"),
        brief(expected, 2),
        share(round(failing, 2))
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
