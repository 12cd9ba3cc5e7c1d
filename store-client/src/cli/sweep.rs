//! Applies a verb to many cases, going on past those that fail.

use std::num::NonZeroUsize;

use super::options::reporting::Reporting;
use super::options::selection::Selection;
use super::totals::sum_up;
use crate::cli::help;
use crate::error::{Exit, Result};
use crate::project::Case;
use crate::report::{Subject, closing};
use crate::run::{Lanes, Tools, Unused, others_have_failed, waits};
use crate::system::parallel;
use crate::verdict::CaseReport;

#[derive(clap::Args)]
pub struct Sweep {
    #[command(flatten)]
    pub cases: Selection,
    /// Work on N cases at once [default: 1]
    ///
    /// An ensemble runs N of its members at once, by default one for each core. With a scheduler, N is how many cases
    /// are prepared or compared at once, by default one for each core too.
    #[arg(short, long, value_name = "N", help_heading = help::EXECUTION)]
    pub jobs: Option<NonZeroUsize>,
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
        let (waits, lanes) = (waits(cases()), Lanes::of(tools.queueing, self.jobs, cases()));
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
            .filter(|_| self.cases.wanted().is_all() && !reporting.is_of_shard());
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
        let are_all = !reports.iter().any(CaseReport::is_reviewable) || !others_have_failed(cases)?;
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
