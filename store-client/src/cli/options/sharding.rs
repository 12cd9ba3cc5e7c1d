//! The options that split a sweep among machines: `--shard` and `--results`.

use std::path::PathBuf;

use crate::error::Result;
use crate::project::{Case, Project};
use crate::report::Review;
use crate::report::html::Drawings;
use crate::shard::{Heading, Results, Shard, Task};
use crate::terminal::{Printer, count};

#[derive(clap::Args)]
pub struct Sharding {
    /// Work on one share of the cases, as in 2/4. The shares are balanced by the costs that are committed
    #[arg(long, value_name = "K/N", conflicts_with = "failed")]
    shard: Option<Shard>,
    /// Also write the verdicts and figures to a file that `basemint report --merge` joins with others
    #[arg(long, value_name = "FILE")]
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
