//! The options that choose cases.

use basemint_config::client::is_variant_name;

use super::scheduling::Scheduling;
use crate::cli::help;
use crate::error::Result;
use crate::project::{Case, Project, TagExpression};
use crate::run::{Fit, Running, Tools, Wanted};
use crate::terminal::{Printer, count};

#[derive(clap::Args)]
pub struct Selection {
    /// Case ids, folders or globs [default: all]
    ///
    /// A case brings its variants along, and the path of a deck selects its case. A selector that matches nothing is
    /// an error.
    ///
    /// A case that is not ready, such as one with no baseline, is skipped with a warning. If you named it, or if
    /// every case is skipped, the exit status is 2.
    #[arg(value_name = "CASE", help_heading = help::SELECTION)]
    selectors: Vec<String>,
    /// Choose by tags, as in "fast and not slow"
    ///
    /// An expression may use `and`, `or`, `not` and parentheses. A tag that no case has is an error, except for
    /// `slow`.
    #[arg(short = 'm', long = "tags", value_name = "EXPRESSION", help_heading = help::SELECTION)]
    tags: Option<TagExpression>,
    #[command(flatten)]
    narrowing: Narrowing,
}

#[derive(clap::Args)]
pub struct Narrowing {
    /// Choose the cases whose last check failed
    ///
    /// A case counts as failed until it passes, or until `mint` or `accept` settles it.
    #[arg(long, help_heading = help::SELECTION)]
    failed: bool,
    /// Leave these cases out
    ///
    /// A glob that matches no case is an error.
    #[arg(long, value_name = "GLOB", help_heading = help::SELECTION)]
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
    /// Say which platform this is, in place of `variant_command`
    #[arg(long, value_name = "NAME", value_parser = variant_name, help_heading = help::EXECUTION)]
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
    /// Include the cases tagged `slow`
    ///
    /// They are also included by their id, by --failed, and by a --tags that mentions `slow`.
    #[arg(long, help_heading = help::EXECUTION)]
    slow: bool,
    /// Keep the temporary copy of `inputs` that each case ran in
    #[arg(long, help_heading = help::EXECUTION)]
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
