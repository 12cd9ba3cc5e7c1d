//! Finds the settings for a key: per setting, the first rule that matches and sets it wins.

use std::sync::Arc;

use regex::bytes::RegexSet;

use super::pattern::{Pattern, line_patterns};
use super::{Integers, Rule, RuleError};
use crate::key::Key;
use crate::tolerance::{DEFAULT_FLOOR, DEFAULT_FLOOR_FLOAT32, DEFAULT_RTOL, Tolerance};

#[derive(Debug)]
pub(super) struct Compiled {
    pub rule: Rule,
    case: Option<Pattern>,
    file: Option<Pattern>,
    key: Option<Pattern>,
    ignore_lines: Option<RegexSet>,
}

impl Compiled {
    pub fn new(rule: &Rule) -> Result<Self, RuleError> {
        rule.check_settings()?;
        Ok(Self {
            case: rule.case.as_deref().map(Pattern::case).transpose()?,
            file: rule.file.as_deref().map(Pattern::file).transpose()?,
            key: rule.key.as_deref().map(Pattern::key).transpose()?,
            ignore_lines: rule.ignore_lines.as_deref().map(line_patterns).transpose()?,
            rule: rule.clone(),
        })
    }
}

fn selects(pattern: Option<&Pattern>, name: &str) -> bool {
    pattern.is_none_or(|pattern| pattern.matches(name))
}

/// An ordered list of rules. Those that name a `case` apply only after [`Rules::for_case`].
#[derive(Clone, Debug, Default)]
pub struct Rules {
    rules: Vec<Arc<Compiled>>,
    case: Option<String>,
}

impl Rules {
    pub fn new<'a>(rules: impl IntoIterator<Item = &'a Rule>) -> Result<Self, RuleError> {
        let rules = rules.into_iter().map(|rule| Compiled::new(rule).map(Arc::new));
        Ok(Self { rules: rules.collect::<Result<_, _>>()?, case: None })
    }

    #[must_use]
    pub fn for_case(&self, id: &str) -> Self {
        Self { rules: self.rules.clone(), case: Some(id.into()) }
    }

    /// Whether nothing in this file counts, not even that it exists.
    pub fn ignores_file(&self, name: &str) -> bool {
        let for_file = self.for_file(name);
        // Ignoring one key decides nothing about the file; keeping one key keeps the file.
        let mut decisive = for_file.rules().filter(|rule| rule.key.is_none() || rule.ignore == Some(false));
        decisive.find_map(|rule| rule.ignore).unwrap_or(false)
    }

    pub(crate) fn for_file(&self, name: &str) -> FileRules<'_> {
        let applies = |rule: &&Compiled| {
            let in_case = match &self.case {
                Some(id) => selects(rule.case.as_ref(), id),
                None => rule.case.is_none(),
            };
            in_case && selects(rule.file.as_ref(), name)
        };
        FileRules(self.rules.iter().map(Arc::as_ref).filter(applies).collect())
    }
}

/// The rules that apply to one file.
#[derive(Clone)]
pub(crate) struct FileRules<'a>(Vec<&'a Compiled>);

impl<'a> FileRules<'a> {
    pub(super) fn rules(&self) -> impl Iterator<Item = &'a Rule> {
        self.0.iter().map(|compiled| &compiled.rule)
    }

    pub fn settings(&self, key: &Key) -> Settings<'a> {
        let matching = self.0.iter().filter(|rule| selects(rule.key.as_ref(), key.path()));
        Settings { rules: matching.copied().collect(), is_provenance: key.is_provenance() }
    }

    /// A setting of the file as a whole.
    pub fn get<T>(&self, setting: impl Fn(&'a Rule) -> Option<T>) -> Option<T> {
        self.rules().filter(|rule| rule.key.is_none()).find_map(setting)
    }

    pub fn ignored_lines(&self) -> Option<RegexSet> {
        self.0.iter().find_map(|compiled| compiled.ignore_lines.clone())
    }

    pub fn ignores(&self, key: &Key) -> bool {
        self.settings(key).is_ignored()
    }
}

/// The rules that apply to one key.
#[derive(Clone)]
pub(crate) struct Settings<'a> {
    rules: Vec<&'a Compiled>,
    is_provenance: bool,
}

impl<'a> Settings<'a> {
    fn winner<T>(&self, setting: impl Fn(&'a Rule) -> Option<T>) -> Option<(T, &'a Rule)> {
        self.rules.iter().find_map(|&Compiled { rule, .. }| Some((setting(rule)?, rule)))
    }

    pub fn get<T>(&self, setting: impl Fn(&'a Rule) -> Option<T>) -> Option<T> {
        self.winner(setting).map(|(value, _)| value)
    }

    pub fn is_ignored(&self) -> bool {
        // Only a rule that names a key brings provenance back.
        let counts = |rule: &Rule| !self.is_provenance || rule.key.is_some();
        self.get(|rule| rule.ignore.filter(|&ignore| ignore || counts(rule))).unwrap_or(self.is_provenance)
    }

    pub fn floats(&self, is_float32: bool) -> Tolerance {
        let default_floor = if is_float32 { DEFAULT_FLOOR_FLOAT32 } else { DEFAULT_FLOOR };
        Tolerance {
            formula: self.get(|rule| rule.formula).unwrap_or_default(),
            rtol: self.get(|rule| rule.rtol).unwrap_or(DEFAULT_RTOL),
            atol: self.get(|rule| rule.atol).unwrap_or(0.0),
            floor: self.get(|rule| rule.floor).unwrap_or(default_floor),
        }
    }

    pub fn integers(&self) -> Tolerance {
        let if_keyed = |setting: fn(&Rule) -> Option<f64>| match self.winner(setting) {
            Some((value, rule)) if rule.key.is_some() => value,
            _ => 0.0,
        };
        match self.get(|rule| rule.integers) {
            Some(Integers::Tolerant) => self.floats(false),
            Some(Integers::Exact) => Tolerance::default(),
            None => Tolerance {
                rtol: if_keyed(|rule| rule.rtol),
                atol: if_keyed(|rule| rule.atol),
                floor: if_keyed(|rule| rule.floor),
                ..self.floats(false)
            },
        }
    }

    /// Names the rules that won any of these settings.
    pub fn origin(&self, settings: &[fn(&Rule) -> bool]) -> String {
        let mut names = Vec::new();
        for sets in settings {
            let winner = self.winner(|rule| sets(rule).then_some(()));
            names.extend(winner.map(|((), rule)| rule.to_string()).filter(|name| !names.contains(name)));
        }
        if names.is_empty() { "the defaults".into() } else { names.join(" and ") }
    }

    pub fn tolerance_origin(&self) -> String {
        self.origin(&[
            |rule| rule.rtol.is_some(),
            |rule| rule.atol.is_some(),
            |rule| rule.floor.is_some(),
            |rule| rule.formula.is_some(),
        ])
    }
}
