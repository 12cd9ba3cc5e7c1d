//! The options that choose cases.

use basemint_config::client::is_variant_name;

use super::scheduling::Scheduling;
use crate::error::Result;
use crate::project::{Case, Project, TagExpression};
use crate::run::{Fit, Running, Tools, Wanted};
use crate::terminal::{Printer, count};

#[derive(clap::Args)]
pub struct Selection {
    /// Case ids or globs [default: every case]
    #[arg(value_name = "CASE")]
    selectors: Vec<String>,
    /// Only the cases whose tags fit, as in "fast and not slow"
    #[arg(short = 'm', long = "tags", value_name = "EXPRESSION")]
    tags: Option<TagExpression>,
    #[command(flatten)]
    narrowing: Narrowing,
}

#[derive(clap::Args)]
pub struct Narrowing {
    /// Only the cases that failed in their last check
    #[arg(long)]
    failed: bool,
    /// Leave out the cases of this id or glob
    #[arg(long, value_name = "GLOB")]
    exclude: Vec<String>,
}

impl Narrowing {
    pub fn of<'s>(&'s self, selectors: &'s [String]) -> Wanted<'s> {
        Wanted { selectors, tags: None, failed: self.failed, exclude: &self.exclude }
    }
}

impl Selection {
    pub fn wanted(&self) -> Wanted<'_> {
        Wanted { tags: self.tags.as_ref(), ..self.narrowing.of(&self.selectors) }
    }

    /// As if --failed had been given.
    pub fn keep_to_failed(&mut self) {
        self.narrowing.failed = true;
    }

    pub fn of<'a>(&self, project: &'a Project) -> Result<Vec<Case<'a>>> {
        self.wanted().among(project.cases()?)
    }
}

pub fn variant_name(typed: &str) -> Result<String, &'static str> {
    is_variant_name(typed).then(|| typed.to_owned()).ok_or("it takes up to 100 letters, digits and `-_.+`")
}

/// For the verbs that work on what runs on this machine.
#[derive(clap::Args)]
pub struct ThisMachine {
    /// The platform or version that runs here [default: what `variant_command` prints]
    #[arg(long, value_name = "NAME", value_parser = variant_name)]
    pub variant: Option<String>,
}

impl ThisMachine {
    pub fn cases<'a>(&self, selection: &Selection, project: &'a Project, fit: Fit) -> Result<Vec<Case<'a>>> {
        let wanted = selection.wanted();
        wanted.require_any(wanted.here(project, &self.running(), fit)?)
    }

    pub fn running(&self) -> Running {
        Running::new(self.variant.clone())
    }
}

/// For the verbs that execute.
#[derive(clap::Args)]
pub struct Executing {
    /// Also execute the cases that are tagged slow
    #[arg(long)]
    slow: bool,
    /// Keep the copy of `inputs` that each case ran in
    #[arg(long)]
    keep: bool,
    #[command(flatten)]
    scheduling: Scheduling,
}

impl Executing {
    pub fn tools<'a>(&self, tools: &Tools<'a>) -> Tools<'a> {
        Tools { keep: self.keep, queueing: self.scheduling.queueing(), ..*tools }
    }

    /// Says how many it has left out.
    pub fn without_slow<'a>(
        &self,
        selection: &Selection,
        cases: Vec<Case<'a>>,
        printer: &Printer,
    ) -> Result<Vec<Case<'a>>> {
        if self.slow {
            return Ok(cases);
        }
        let (cases, slow) = selection.wanted().without_slow(cases)?;
        if slow > 0 {
            printer.note(&format!("left out {}; --slow includes them", count(slow, "slow case")));
        }
        Ok(cases)
    }
}
