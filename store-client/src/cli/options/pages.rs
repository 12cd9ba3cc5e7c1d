//! The options that write a report for people: `--html` and `--markdown`.

use std::io::Write;
use std::path::{Path, PathBuf};

use crate::error::Result;
use crate::report::{Review, Run, Trend, html, markdown};
use crate::system::owned::Owned;
use crate::verdict::CaseReport;

#[derive(clap::Args)]
#[group(id = "page")]
pub struct Pages {
    /// Also write the report, with its figures, as one page
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    /// Also write its short form, for a pull request or a job summary
    #[arg(long, value_name = "FILE")]
    markdown: Option<PathBuf>,
}

#[derive(clap::Args)]
pub struct EarlierRuns {
    /// What --json printed in earlier runs, oldest first, so that the report says what is new
    #[arg(long, value_name = "JSON", num_args = 1.., value_parser = Run::load, requires = "page")]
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
