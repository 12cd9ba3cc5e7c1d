//! Which of a case's baselines, `<case>@<variant>`, a verb works on.

use std::collections::BTreeMap;
use std::sync::{Mutex, PoisonError};

use basemint_config::client::is_variant_name;

use super::closest::closest_variant;
use super::command;
use crate::error::{Error, Result};
use crate::project::{Case, MANIFEST, Manifest};

#[derive(Clone, Copy, PartialEq)]
pub enum Fit {
    /// To compare with: the closest baseline, or with none, the running variant's own place.
    Closest,
    /// To record: the running variant's own.
    Exact,
}

/// The variant that runs here. Each suite's `variant_command` is asked once.
pub struct Running {
    given: Option<String>,
    answers: Mutex<BTreeMap<String, String>>,
}

impl Running {
    /// `given` stands in for the commands' answers.
    pub fn new(given: Option<String>) -> Self {
        Self { given, answers: Mutex::default() }
    }

    pub fn is_given(&self) -> bool {
        self.given.is_some()
    }

    /// `None` if the suite has one baseline for every machine.
    pub fn variant(&self, case: &Case) -> Result<Option<String>> {
        let Some(script) = &case.suite.variant_command else { return Ok(None) };
        let mut answers = self.answers.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(known) = self.given.as_ref().or(answers.get(script)) {
            return Ok(Some(known.clone()));
        }
        let answer =
            Vec::from_iter(command::ask(case, "variant_command", script)?.split_whitespace()).join("-");
        if !is_variant_name(&answer) {
            return Err(Error::new(format!(
                "`variant_command` printed {:?}",
                String::from_iter(answer.chars().take(120))
            ))
            .hint("make it print up to 100 letters, digits and `-_.+`, such as gcc-13.2"));
        }
        answers.insert(script.clone(), answer.clone());
        Ok(Some(answer))
    }

    /// The baseline of `case`'s family that fits what runs here. `all` holds the family.
    pub fn choose<'a>(&self, case: &Case<'a>, all: &[Case<'a>], fit: Fit) -> Result<Case<'a>> {
        let Some(running) = self.variant(case)? else { return Ok(case.clone()) };
        let recorded: Vec<_> =
            all.iter().filter(|other| other.stem == case.stem && other.dir.join(MANIFEST).exists()).collect();
        let versioned = recorded
            .iter()
            .filter(|other| !is_named_baseline(other))
            .filter_map(|other| other.variant.as_deref());
        let closest = closest_variant(&running, versioned);
        match recorded.iter().find(|other| other.variant.as_deref() == closest) {
            Some(&chosen) if fit == Fit::Closest && closest != Some(&running) => {
                Ok(Case { named: case.named, stands_in_for: Some(running), ..chosen.clone() })
            }
            _ => case.with_variant(&running),
        }
    }

    /// For a verb that executes or records: each selected family once. An exact id is taken at its word.
    pub fn resolve<'a>(&self, selected: Vec<Case<'a>>, all: &[Case<'a>], fit: Fit) -> Result<Vec<Case<'a>>> {
        let mut resolved = BTreeMap::new();
        for case in selected {
            let chosen = match case.variant {
                Some(_) if case.exact => case,
                Some(_) if is_named_baseline(&case) => continue,
                _ => self.choose(&case, all, fit)?,
            };
            resolved.insert(chosen.id.clone(), chosen);
        }
        Ok(resolved.into_values().collect())
    }
}

/// Whether `baseline create` made it. Such a one is a record of the past, which today's code need not match.
fn is_named_baseline(case: &Case) -> bool {
    case.variant.is_some()
        && Manifest::load(case)
            .is_ok_and(|manifest| manifest.is_some_and(|manifest| manifest.naming.is_some()))
}
