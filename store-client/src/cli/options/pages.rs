//! The options that write a report for people: `--html` and `--markdown`.

use std::io::Write;
use std::path::{Path, PathBuf};

use crate::cli::help;
use crate::error::Result;
use crate::report::{Review, Run, Trend, html, markdown};
use crate::system::owned::Owned;
use crate::verdict::CaseReport;

#[derive(clap::Args)]
#[group(id = "page")]
pub struct Pages {
    /// Write a report with figures, as one page
    ///
    /// The page needs no network. It lists up to 10,000 cases, worst first, and draws the 40 worst files. Press / to
    /// filter, j and k to move, and Enter to open a case. Press x to tick a case, a to tick all that are shown, and c
    /// to copy the command that accepts them. Run that command in the folder where the check was started.
    ///
    /// A case that a new baseline would not settle cannot be ticked: one that crashed, is frozen, breaks a bound,
    /// costs too much, or differs only in dates and timings.
    #[arg(long, value_name = "FILE", help_heading = help::REPORT)]
    html: Option<PathBuf>,
    /// Write a short report for a pull request
    #[arg(long, value_name = "FILE", help_heading = help::REPORT)]
    markdown: Option<PathBuf>,
}

#[derive(clap::Args)]
pub struct EarlierRuns {
    /// Mark what is new, given what --json printed in earlier runs, oldest first
    #[arg(long, value_name = "JSON", num_args = 1.., value_parser = Run::load, requires = "page")]
    #[arg(help_heading = help::REPORT)]
    earlier: Vec<Run>,
}

impl EarlierRuns {
    pub const NONE: Self = Self { earlier: Vec::new() };

    pub fn trend_to(&self, reports: &[&CaseReport]) -> Result<Option<Trend>> {
        if self.earlier.is_empty() {
            return Ok(None);
        }
        let current = Run::of("this run", reports)?;
        Ok(Some(Trend::of(&Vec::from_iter(self.earlier.iter().chain([&current])))))
    }
}

impl Pages {
    pub const NONE: Self = Self { html: None, markdown: None };

    pub fn paths(&self) -> impl Iterator<Item = &PathBuf> {
        self.html.iter().chain(&self.markdown)
    }

    pub fn has_figures(&self) -> bool {
        self.html.is_some()
    }

    pub fn write(&self, review: &Review, drawings: &html::Drawings, top: usize) -> Result<()> {
        self.markdown.as_ref().map(|path| save(path, &markdown::render(review, top))).transpose()?;
        self.html.as_ref().map_or(Ok(()), |path| save(path, &html::render(review, drawings)?))
    }
}

/// In place, since a job summary is a file that the runner already holds.
pub fn save(path: &Path, text: &str) -> Result<()> {
    Ok(Owned::by_request(path).open_in_place()?.write_all(text.as_bytes())?)
}
