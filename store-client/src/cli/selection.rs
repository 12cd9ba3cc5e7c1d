//! The options that choose cases.

use std::collections::BTreeSet;

use basemint_config::client::is_variant_name;
use basemint_config::closest;

use crate::error::{Error, Result};
use crate::gate::{self, Ruling};
use crate::git::{History, Past};
use crate::project::{Case, Project, TagExpression, select};
use crate::run::{Fit, Running};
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
}

impl Selection {
    pub fn is_all(&self) -> bool {
        self.selectors.is_empty() && self.tags.is_none()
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
        let known: BTreeSet<String> = all.iter().flat_map(|case| case.tags.clone()).collect();
        let mut cases = select(all, &self.selectors)?;
        let Some(expression) = &self.tags else { return Ok(cases) };
        // A tag that no case has is harmless, unless it is a slip for one that some have.
        for tag in
            expression.tags().into_iter().filter(|tag| !known.contains(*tag) && !["fast", SLOW].contains(tag))
        {
            if let Some(meant) = closest(tag, known.iter().map(String::as_str)) {
                return Err(Error::new(format!("no case has the tag `{tag}`"))
                    .hint(format!("did you mean `{meant}`?")));
            }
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
        if self.variant.is_some() && project.config.suites.iter().all(|suite| suite.variant_command.is_none())
        {
            return Err(Error::new("--variant takes a suite with a `variant_command`")
                .hint("to choose one variant, give its id: CASE@VARIANT"));
        }
        let all = project.cases()?;
        let cases = self.running().resolve(selection.among(all.clone())?, &all, fit)?;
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
    pub keep: bool,
}

impl Executing {
    /// A slow case is executed only if its id, its tag or --slow asks for it.
    pub fn without_slow<'a>(
        &self,
        selection: &Selection,
        cases: Vec<Case<'a>>,
        printer: &Printer,
    ) -> Result<Vec<Case<'a>>> {
        let asked =
            self.slow || selection.tags.as_ref().is_some_and(|expression| expression.tags().contains(&SLOW));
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
