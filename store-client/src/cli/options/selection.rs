//! The options that choose cases.

use std::collections::BTreeSet;

use basemint_config::client::is_variant_name;
use basemint_config::closest;

use super::scheduling::Scheduling;
use crate::error::{Error, Result};
use crate::gate::{self, Ruling};
use crate::git::{History, Past};
use crate::project::{Case, Project, TagExpression, select};
use crate::run::{Fit, LastCheck, Running, Tools};
use crate::terminal::{Printer, count};

const SLOW: &str = "slow";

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
    /// Those of `cases` that are left, which may be none. `all` are the project's.
    fn left<'a>(&self, mut cases: Vec<Case<'a>>, all: &[Case<'a>]) -> Result<Vec<Case<'a>>> {
        if !self.exclude.is_empty() {
            // One with a slip would let in the very case that it was to keep out.
            let excluded =
                select([all, &cases].concat(), &self.exclude).map_err(|error| error.about("--exclude"))?;
            let excluded = BTreeSet::from_iter(excluded.into_iter().map(|case| case.id));
            cases.retain(|case| !excluded.contains(&case.id));
        }
        cases.retain(|case| !self.failed || LastCheck::of(case).is_some_and(|last| last.has_failed()));
        Ok(cases)
    }

    pub fn of<'a>(&self, cases: Vec<Case<'a>>, all: &[Case<'a>]) -> Result<Vec<Case<'a>>> {
        match self.left(cases, all)? {
            left if !left.is_empty() => Ok(left),
            _ if self.failed => Err(Error::new("none of these cases failed in its last check")
                .hint("`basemint list` shows each case's last verdict")),
            _ => Err(Error::new("--exclude leaves no case")),
        }
    }
}

impl Selection {
    pub fn is_all(&self) -> bool {
        self.selectors.is_empty()
            && self.tags.is_none()
            && !self.narrowing.failed
            && self.narrowing.exclude.is_empty()
    }

    pub fn is_of_failed(&self) -> bool {
        self.narrowing.failed
    }

    /// As if --failed had been given.
    pub fn keep_to_failed(&mut self) {
        self.narrowing.failed = true;
    }

    pub fn of<'a>(&self, project: &'a Project) -> Result<Vec<Case<'a>>> {
        self.among(project.cases()?)
    }

    /// Among the cases of both sides, by id, each with the gate's ruling.
    pub fn with_rulings<'p, 'a>(
        &self,
        history: &History,
        pasts: &'p [Past<'a>],
    ) -> Result<Vec<(&'p Past<'a>, Ruling)>> {
        let chosen = self.among(pasts.iter().map(|past| past.case().clone()).collect())?;
        let chosen = BTreeSet::from_iter(chosen.into_iter().map(|case| case.dir));
        let mut cases = Vec::from_iter(pasts.iter().zip(gate::rule_on(history, pasts)?));
        cases.retain(|(past, _)| chosen.contains(&past.case().dir));
        cases.sort_by(|(_, one), (_, other)| one.case.cmp(&other.case));
        Ok(cases)
    }

    fn among<'a>(&self, all: Vec<Case<'a>>) -> Result<Vec<Case<'a>>> {
        let known = if self.narrowing.exclude.is_empty() { Vec::new() } else { all.clone() };
        self.narrowing.of(self.named_among(all)?, &known)
    }

    fn named_among<'a>(&self, all: Vec<Case<'a>>) -> Result<Vec<Case<'a>>> {
        let known: BTreeSet<String> = all.iter().flat_map(|case| case.tags.clone()).collect();
        let mut cases = select(all, &self.selectors)?;
        let Some(expression) = &self.tags else { return Ok(cases) };
        // With a slip, `not slwo` would select everything. `slow` has a meaning in every project.
        if let Some(tag) = expression.tags().into_iter().find(|tag| !known.contains(*tag) && *tag != SLOW) {
            let hint = match closest(tag, known.iter().map(String::as_str).chain([SLOW])) {
                Some(meant) => format!("did you mean `{meant}`?"),
                None => "`basemint list` shows each case's tags".into(),
            };
            return Err(Error::new(format!("no case has the tag `{tag}`")).hint(hint));
        }
        cases.retain(|case| expression.holds(&case.tags));
        if cases.is_empty() {
            return Err(
                Error::new("no case has tags that fit -m").hint("`basemint list` shows each case's tags")
            );
        }
        Ok(cases)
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
        let all = project.cases()?;
        selection.narrowing.of(self.resolved(selection, project, &all, fit)?, &all)
    }

    /// The same, where none is no error.
    pub fn cases_if_any<'a>(&self, selection: &Selection, project: &'a Project) -> Result<Vec<Case<'a>>> {
        let all = project.cases()?;
        selection.narrowing.left(self.resolved(selection, project, &all, Fit::Closest)?, &all)
    }

    fn resolved<'a>(
        &self,
        selection: &Selection,
        project: &Project,
        all: &[Case<'a>],
        fit: Fit,
    ) -> Result<Vec<Case<'a>>> {
        if self.variant.is_some() && project.config.suites.iter().all(|suite| suite.variant_command.is_none())
        {
            return Err(Error::new("--variant takes a suite with a `variant_command`")
                .hint("to choose one variant, give its id: CASE@VARIANT"));
        }
        let cases = self.running().resolve(selection.named_among(all.to_vec())?, all, fit)?;
        if cases.is_empty() {
            return Err(
                Error::new("only named baselines were selected").hint("give one's whole id, CASE@NAME")
            );
        }
        Ok(cases)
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

    /// A slow case is executed only if its id, its tag, --failed or --slow asks for it.
    pub fn without_slow<'a>(
        &self,
        selection: &Selection,
        cases: Vec<Case<'a>>,
        printer: &Printer,
    ) -> Result<Vec<Case<'a>>> {
        let asked = self.slow
            || selection.is_of_failed()
            || selection.tags.as_ref().is_some_and(|expression| expression.tags().contains(&SLOW));
        let (cases, slow): (Vec<_>, Vec<_>) = cases
            .into_iter()
            .partition(|case| asked || case.named || !case.tags.iter().any(|tag| tag == SLOW));
        if cases.is_empty() {
            return Err(Error::new("every selected case is tagged slow").hint("pass --slow"));
        }
        if !slow.is_empty() {
            printer.note(&format!("left out {}; --slow includes them", count(slow.len(), "slow case")));
        }
        Ok(cases)
    }
}
