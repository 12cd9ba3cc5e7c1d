//! Which rules matched nothing in a whole sweep. A mistyped selector leaves its values to a looser rule.

use std::fmt::{self, Display, Formatter};

use parking_lot::Mutex;

use super::outputs::{inputs, leaves};
use super::survey::{open, sheet};
use crate::rules::{Compiled, Rule, RuleError, Rules};
use crate::stats::each_key;
use basemint_model::{Input, Key, ReadError};

/// Several threads may show it cases at once.
pub struct Usage {
    rules: Rules,
    progress: Mutex<Vec<Progress>>,
}

/// How far a rule has got: the first of its selectors that nothing has matched yet.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
enum Stage {
    #[default]
    Case,
    File,
    Key,
    Matched,
}

#[derive(Clone, Default)]
struct Progress {
    stage: Stage,
    /// The nearest miss at that stage, and its distance.
    nearest: Option<(usize, String)>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Unmatched {
    /// As reports call it.
    pub rule: String,
    /// `case`, `file`, `key` or `line`.
    pub selector: &'static str,
    pub nearest: Option<String>,
}

impl Usage {
    /// `rules` are those to ask about: the user's own, and not a preset's.
    pub fn new(rules: &[Rule]) -> Result<Self, RuleError> {
        Ok(Self { rules: Rules::new(rules)?, progress: Mutex::new(vec![Progress::default(); rules.len()]) })
    }

    /// Shows it one case's files, which `rules` say how to read. It opens only those that a rule with an
    /// unmatched `key` selects.
    pub fn see(&self, case: &str, files: &[(&str, Input)], rules: &Rules) {
        let own = self.rules.for_case(case);
        let open = Vec::from_iter(own.of_case().filter(|rule| self.reach(rule, Stage::File)));
        self.rules.all().iter().for_each(|rule| self.miss(rule, Stage::Case, case));
        let leaves = if open.is_empty() { Vec::new() } else { leaves(files.iter().copied(), rules) };
        for (name, input) in inputs(&leaves) {
            let (mut seeking, others): (Vec<_>, Vec<_>) =
                open.iter().copied().partition(|rule| rule.selects_file(name));
            others.iter().for_each(|rule| self.miss(rule, Stage::File, name));
            seeking.retain(|rule| {
                self.reach(rule, if rule.rule.names_key() { Stage::Key } else { Stage::Matched })
            });
            if seeking.is_empty() {
                continue;
            }
            // What cannot be read may hold any key.
            let Ok(keys) = keys(name, input, rules) else {
                seeking.iter().for_each(|rule| _ = self.reach(rule, Stage::Matched));
                continue;
            };
            let for_file = own.for_file(name);
            keys.iter()
                .flat_map(|key| for_file.naming(key))
                .for_each(|rule| _ = self.reach(rule, Stage::Matched));
            for rule in seeking.into_iter().filter(|rule| rule.key.is_some() && self.reach(rule, Stage::Key))
            {
                keys.iter().for_each(|key| self.miss(rule, Stage::Key, key.shown()));
            }
        }
    }

    /// Says whether the rule is still unmatched.
    fn reach(&self, rule: &Compiled, stage: Stage) -> bool {
        let progress = &mut self.progress.lock()[rule.rank];
        if stage > progress.stage {
            *progress = Progress { stage, nearest: None };
        }
        progress.stage < Stage::Matched
    }

    fn miss(&self, compiled: &Compiled, stage: Stage, name: &str) {
        let progress = &mut self.progress.lock()[compiled.rank];
        if let Some((_, pattern)) = selector(&compiled.rule, stage).filter(|_| progress.stage == stage) {
            // A pattern may name only the end of a path.
            let (pattern, last) =
                (pattern.trim_start_matches('/'), name.rsplit(['/', '.', '@']).next().unwrap_or(name));
            let distance = strsim::osa_distance(pattern, name).min(strsim::osa_distance(pattern, last));
            if !name.is_empty()
                && progress.nearest.as_ref().is_none_or(|(least, known)| (distance, name) < (*least, known))
            {
                progress.nearest = Some((distance, name.into()));
            }
        }
    }

    /// In their order. A rule that sets `optional` expects its key to be absent at times, and is left out.
    pub fn unmatched(self) -> Vec<Unmatched> {
        let progress = Vec::from_iter(self.rules.all().iter().zip(self.progress.into_inner()));
        // Of lists of files and of keys, not every file need have every key.
        let is_met_elsewhere = |rule: &Rule, stage| {
            let mut matched = progress.iter().filter(|(_, progress)| progress.stage == Stage::Matched);
            matched.any(|(other, _)| {
                selector(&other.rule, stage) == selector(rule, stage)
                    && other.rule.settings() == rule.settings()
            })
        };
        let describe = |(Compiled { rule, .. }, Progress { stage, nearest }): (&Compiled, Progress)| {
            let (selector, _) = selector(rule, stage)
                .filter(|_| rule.optional != Some(true) && !is_met_elsewhere(rule, stage))?;
            Some(Unmatched { rule: rule.to_string(), selector, nearest: nearest.map(|(_, name)| name) })
        };
        progress.iter().cloned().filter_map(describe).collect()
    }
}

fn selector(rule: &Rule, stage: Stage) -> Option<(&'static str, &str)> {
    match stage {
        Stage::Case => Some(("case", rule.case.as_deref()?)),
        Stage::File => Some(("file", rule.file.as_deref()?)),
        Stage::Key => {
            rule.key.as_deref().map(|key| ("key", key)).or(rule.line.as_deref().map(|line| ("line", line)))
        }
        Stage::Matched => None,
    }
}

fn keys(name: &str, input: Input, rules: &Rules) -> Result<Vec<Key>, ReadError> {
    if rules.holds_metrics(name) {
        let sheet = sheet(name, input, rules)?;
        let names = sheet.metrics.iter().map(|(name, _)| name).chain(sheet.scenarios.keys());
        return Ok(names.map(|name| Key::default().member(name)).collect());
    }
    let (for_file, mut keys) = (rules.for_file(name), Vec::new());
    if let Some(node) = open(input, &for_file)? {
        each_key(&Key::default(), &node, &for_file, &mut |key| keys.push(key))?;
    }
    Ok(keys)
}

impl Display for Unmatched {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        write!(out, "{} matched no {}", self.rule, self.selector)?;
        self.nearest
            .iter()
            .try_for_each(|nearest| write!(out, "; the nearest is `{}`", nearest.escape_debug()))
    }
}
