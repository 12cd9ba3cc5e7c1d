//! How a sweep's verdicts are printed and written.

use std::path::PathBuf;

use super::pages::{EarlierRuns, Pages};
use super::sharding::Part;
use crate::cli::help;
use crate::error::{Error, Result};
use crate::report::html::Drawings;
use crate::report::{Review, Subject, junit};
use crate::shard::Results;
use crate::system::files::shown;
use crate::terminal::Printer;
use crate::verdict::CaseReport;

#[derive(clap::Args)]
pub struct Reporting {
    /// List the N worst differences, or with 0 all [default: 10]
    ///
    /// Outside CI, a run of over five cases prints only its table of failures, unless this option is given.
    #[arg(long, value_name = "N", help_heading = help::REPORT)]
    top: Option<usize>,
    /// Write the verdicts as JUnit XML
    #[arg(long, value_name = "FILE", help_heading = help::REPORT)]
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
            && report.is_reviewable()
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

    pub fn is_of_shard(&self) -> bool {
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
