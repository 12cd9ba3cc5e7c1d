//! Which cases a verb works on.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use basemint_config::closest;

use super::last_check::{LastCheck, Standing};
use super::variants::{Fit, Running};
use crate::error::{Error, Result};
use crate::project::{Case, Project, TagExpression, select};

const SLOW: &str = "slow";

/// What the user asked for.
#[derive(Clone, Copy)]
pub struct Wanted<'s> {
    /// Ids or globs. None stands for every case.
    pub selectors: &'s [String],
    pub tags: Option<&'s TagExpression>,
    /// Only those that failed in their last check.
    pub failed: bool,
    pub exclude: &'s [String],
}

impl Wanted<'_> {
    pub fn is_all(self) -> bool {
        self.selectors.is_empty() && self.tags.is_none() && !self.failed && self.exclude.is_empty()
    }

    /// Each of their baselines, whatever runs here. None is an error.
    pub fn among(self, all: Vec<Case<'_>>) -> Result<Vec<Case<'_>>> {
        let known = if self.exclude.is_empty() { Vec::new() } else { all.clone() };
        self.require_any(self.narrowed(self.named_among(all)?, &known)?)
    }

    /// The baseline of each that fits what runs here. There may be none.
    pub fn here<'a>(self, project: &'a Project, running: &Running, fit: Fit) -> Result<Vec<Case<'a>>> {
        let all = project.cases()?;
        if running.is_given() && project.config.suites.iter().all(|suite| suite.variant_command.is_none()) {
            return Err(Error::new("--variant takes a suite with a `variant_command`")
                .hint("to choose one variant, give its id: CASE@VARIANT"));
        }
        let cases = running.resolve(self.named_among(all.clone())?, &all, fit)?;
        if cases.is_empty() {
            return Err(
                Error::new("only named baselines were selected").hint("give one's whole id, CASE@NAME")
            );
        }
        self.narrowed(cases, &all)
    }

    /// The baseline `name` of each.
    pub fn baselines<'a>(self, project: &'a Project, name: &str) -> Result<Vec<Case<'a>>> {
        let chosen = self.among(project.cases()?)?;
        let mut cases = chosen.iter().map(|case| case.with_variant(name)).collect::<Result<Vec<_>>>()?;
        cases.sort_by(|one, other| one.id.cmp(&other.id));
        cases.dedup_by(|one, other| one.id == other.id);
        Ok(cases)
    }

    /// Their ids, by what their last check found.
    pub fn worst_first(self, project: &Project, running: &Running) -> Result<Vec<String>> {
        let mut cases = self.here(project, running, Fit::Closest)?;
        if project.cases()?.iter().all(|case| LastCheck::of(case).is_none()) {
            return Err(Error::new("no case has been checked here yet").hint("run `basemint check` first"));
        }
        cases.sort_by_cached_key(|case| {
            Reverse(LastCheck::of(case).map(|last| (last.verdict == Standing::Error, last.change)))
        });
        Ok(cases.into_iter().map(|case| case.id).collect())
    }

    pub fn require_any(self, cases: Vec<Case<'_>>) -> Result<Vec<Case<'_>>> {
        match cases {
            left if !left.is_empty() => Ok(left),
            _ if self.failed => Err(Error::new("none of these cases failed in its last check")
                .hint("`basemint list` shows each case's last verdict")),
            _ => Err(Error::new("--exclude leaves no case")),
        }
    }

    /// A slow case stays only if its id, its tag or `failed` asks for it. It also gives how many have gone.
    pub fn without_slow(self, cases: Vec<Case<'_>>) -> Result<(Vec<Case<'_>>, usize)> {
        let asked = self.failed || self.tags.is_some_and(|expression| expression.tags().contains(&SLOW));
        let (cases, slow): (Vec<_>, Vec<_>) = cases
            .into_iter()
            .partition(|case| asked || case.named || !case.tags.iter().any(|tag| tag == SLOW));
        if cases.is_empty() {
            return Err(Error::new("every selected case is tagged slow").hint("pass --slow"));
        }
        Ok((cases, slow.len()))
    }

    fn named_among(self, all: Vec<Case<'_>>) -> Result<Vec<Case<'_>>> {
        let known: BTreeSet<String> = all.iter().flat_map(|case| case.tags.clone()).collect();
        let mut cases = select(all, self.selectors)?;
        let Some(expression) = self.tags else { return Ok(cases) };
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

    /// `all` are the project's.
    fn narrowed<'a>(self, mut cases: Vec<Case<'a>>, all: &[Case<'a>]) -> Result<Vec<Case<'a>>> {
        if !self.exclude.is_empty() {
            // One with a slip would let in the very case that it was to keep out.
            let excluded =
                select([all, &cases].concat(), self.exclude).map_err(|error| error.about("--exclude"))?;
            let excluded = BTreeSet::from_iter(excluded.into_iter().map(|case| case.id));
            cases.retain(|case| !excluded.contains(&case.id));
        }
        cases.retain(|case| !self.failed || has_failed(case));
        Ok(cases)
    }
}

fn has_failed(case: &Case) -> bool {
    LastCheck::of(case).is_some_and(|last| last.has_failed())
}

/// Whether `--failed` would select more than these.
pub fn others_have_failed(cases: &[Case]) -> Result<bool> {
    let ids = BTreeSet::from_iter(cases.iter().map(|case| &case.id));
    let all = cases.first().map(|case| case.project.cases()).transpose()?.unwrap_or_default();
    Ok(all.iter().any(|case| !ids.contains(&case.id) && has_failed(case)))
}
