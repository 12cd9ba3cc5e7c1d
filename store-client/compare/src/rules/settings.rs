//! The settings of one key: for each, the first rule that matches and sets it wins.

use super::{Integers, Rule};
use crate::tolerance::{DEFAULT_FLOOR, DEFAULT_FLOOR_FLOAT32, DEFAULT_RTOL, Tolerance};
use crate::{Better, Goal};

/// The rules that apply to one key.
#[derive(Clone)]
pub(crate) struct Settings<'a> {
    pub(super) rules: Vec<&'a Rule>,
    pub(super) is_provenance: bool,
    /// What the baseline file itself gives the key, which outranks the rules.
    pub(super) own_rtol: Option<f64>,
}

impl<'a> Settings<'a> {
    #[must_use]
    pub fn with_own_rtol(self, own_rtol: Option<f64>) -> Self {
        Self { own_rtol, ..self }
    }

    pub fn has_own_rtol(&self) -> bool {
        self.own_rtol.is_some()
    }

    pub fn includes(&self, rule: &Rule) -> bool {
        self.rules.iter().any(|known| std::ptr::eq(*known, rule))
    }

    pub fn winner<T>(&self, setting: impl Fn(&'a Rule) -> Option<T>) -> Option<(T, &'a Rule)> {
        self.rules.iter().find_map(|&rule| Some((setting(rule)?, rule)))
    }

    pub fn get<T>(&self, setting: impl Fn(&'a Rule) -> Option<T>) -> Option<T> {
        self.winner(setting).map(|(value, _)| value)
    }

    pub fn is_ignored(&self) -> bool {
        // Only a rule that names a key brings provenance back.
        let counts = |rule: &Rule| !self.is_provenance || rule.key.is_some();
        self.get(|rule| rule.ignore.filter(|&ignore| ignore || counts(rule))).unwrap_or(self.is_provenance)
    }

    /// A metric or a scenario is left out only by a rule that names it.
    pub fn is_ignored_by_name(&self) -> bool {
        self.get(|rule| rule.key.as_ref().and(rule.ignore)).unwrap_or(false)
    }

    pub fn is_optional(&self) -> bool {
        self.get(|rule| rule.optional).unwrap_or(false)
    }

    pub fn must_match(&self) -> bool {
        self.get(|rule| rule.must_match).unwrap_or(false)
    }

    pub fn goal(&self) -> Option<Goal> {
        let better =
            self.get(|rule| rule.better).filter(|better| *better != Better::Neither && !self.must_match())?;
        Some(Goal {
            higher_is_better: better == Better::Higher,
            percent: self.get(|rule| rule.percent).unwrap_or(0.0),
            ratio: self.get(|rule| rule.ratio).unwrap_or(1.0),
            zero_step: self.get(|rule| rule.zero_step).unwrap_or(0.0),
            judge_from: self.get(|rule| rule.judge_from).unwrap_or(0.0),
        })
    }

    pub fn floats(&self, is_float32: bool) -> Tolerance {
        if self.must_match() {
            return Tolerance::default();
        }
        let default_floor = if is_float32 { DEFAULT_FLOOR_FLOAT32 } else { DEFAULT_FLOOR };
        Tolerance {
            formula: self.get(|rule| rule.formula).unwrap_or_default(),
            rtol: self.own_rtol.or(self.get(|rule| rule.rtol)).unwrap_or(DEFAULT_RTOL),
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
            _ if self.must_match() => Tolerance::default(),
            Some(Integers::Tolerant) => self.floats(false),
            Some(Integers::Exact) => Tolerance::default(),
            None => Tolerance {
                rtol: self.own_rtol.unwrap_or(if_keyed(|rule| rule.rtol)),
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

    pub fn goal_origin(&self) -> String {
        self.origin(&[
            |rule| rule.better.is_some(),
            |rule| rule.percent.is_some(),
            |rule| rule.ratio.is_some(),
        ])
    }

    pub fn tolerance_origin(&self) -> String {
        if self.has_own_rtol() {
            return "the baseline's own line".into();
        }
        self.origin(&[
            |rule| rule.rtol.is_some(),
            |rule| rule.atol.is_some(),
            |rule| rule.floor.is_some(),
            |rule| rule.formula.is_some(),
        ])
    }
}
