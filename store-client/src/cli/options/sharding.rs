//! The options that split a sweep among machines: `--shard` and `--results`.

use std::path::PathBuf;

use crate::cli::help;
use crate::error::Result;
use crate::project::{Case, Project};
use crate::report::Review;
use crate::report::html::Drawings;
use crate::shard::{Heading, Results, Shard, Task};
use crate::terminal::{Printer, count};

#[derive(clap::Args)]
pub struct Sharding {
    /// Take one share of the cases, as in 2/4
    ///
    /// Each machine works out the same split from the commit and the selection, so give all of them the same options.
    /// The shares are balanced by the times in the committed cost.json files, and a case with none counts as the
    /// median. Cases that `needs` or `same_as` ties stay together, unless they would overfill a shard.
    ///
    /// A shard exits by its own cases, and with 0 if it has none.
    #[arg(long, value_name = "K/N", conflicts_with = "failed", help_heading = help::SHARD)]
    shard: Option<Shard>,
    /// Save the verdicts for `report --merge`
    ///
    /// The file holds the figures too, and so some of the outputs' values. Only this release of basemint can read it,
    /// so use --json for a record that lasts. A file of another kind is never replaced.
    #[arg(long, value_name = "FILE", help_heading = help::SHARD)]
    results: Option<PathBuf>,
}

/// A sweep that is one of several.
pub struct Part {
    heading: Heading,
    results: Option<PathBuf>,
}

impl Sharding {
    /// Comes first in a verb, before anything can fail.
    pub fn begin(&self) -> Result<()> {
        self.results.as_deref().map_or(Ok(()), Results::begin)
    }

    /// Keeps those of the selected `items` that are this shard's. None for a sweep that stands alone.
    pub fn take<'a, T>(
        &self,
        printer: &Printer,
        project: &Project,
        task: Task,
        items: &mut Vec<T>,
        case_of: impl Fn(&T) -> &Case<'a>,
    ) -> Result<Option<Part>> {
        if self.shard.is_none() && self.results.is_none() {
            return Ok(None);
        }
        let heading = Heading::of(project, task, self.shard, &Vec::from_iter(items.iter().map(&case_of)))?;
        let all = items.len();
        items.retain(|item| heading.takes(&case_of(item).id));
        if let Some(shard) = self.shard {
            printer.note(&format!("shard {shard} has {} of {}", items.len(), count(all, "case")));
        }
        Ok(Some(Part { heading, results: self.results.clone() }))
    }
}

impl Part {
    pub fn is_shard(&self) -> bool {
        self.heading.plan.is_some()
    }

    pub fn keeps_results(&self) -> bool {
        self.results.is_some()
    }

    pub fn save(&self, review: &Review, drawings: Drawings) -> Result<()> {
        let Some(path) = &self.results else { return Ok(()) };
        let reports = review.cases.iter().copied().cloned().collect();
        Results { heading: self.heading.clone(), reports, drawings }.save(path)
    }
}
