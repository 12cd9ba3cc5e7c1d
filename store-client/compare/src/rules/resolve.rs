//! Finds the rules that apply to a case, a file and a key.

use std::sync::Arc;

use regex::bytes::{Regex, RegexSet};

use super::naming::Naming;
use super::pattern::{KeyPattern, Pattern, invalid_regex, line_patterns};
use super::{Format, Integers, Rule, RuleError, Scenarios, Settings, split_address};
use crate::key::Key;
use crate::limits::FINDINGS;

#[derive(Debug)]
pub(super) struct Compiled {
    pub rule: Rule,
    case: Option<Pattern>,
    file: Option<Pattern>,
    key: Option<KeyPattern>,
    ignore_lines: Option<RegexSet>,
    heading: Option<Regex>,
    prefix: Option<regex::Regex>,
}

impl Compiled {
    pub fn new(rule: &Rule) -> Result<Self, RuleError> {
        rule.check_settings()?;
        let heading =
            |pattern: &str| Regex::new(pattern).map_err(|error| invalid_regex("heading", pattern, &error));
        let prefix = |pattern: &str| {
            let anchored =
                regex::Regex::new(pattern).and_then(|_| regex::Regex::new(&format!("^(?:{pattern})")));
            anchored.map_err(|error| invalid_regex("strip_prefix", pattern, &error))
        };
        Ok(Self {
            case: rule.case.as_deref().map(Pattern::case).transpose()?,
            file: rule.file.as_deref().map(Pattern::file).transpose()?,
            key: rule.key.as_deref().map(KeyPattern::new).transpose()?,
            ignore_lines: rule.ignore_lines.as_deref().map(line_patterns).transpose()?,
            heading: rule.heading.as_deref().map(heading).transpose()?,
            prefix: rule.strip_prefix.as_deref().map(prefix).transpose()?,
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
    keeps_all_findings: bool,
}

impl Rules {
    pub fn new<'a>(rules: impl IntoIterator<Item = &'a Rule>) -> Result<Self, RuleError> {
        let rules = rules.into_iter().map(|rule| Compiled::new(rule).map(Arc::new));
        Ok(Self { rules: rules.collect::<Result<_, _>>()?, ..Self::default() })
    }

    #[must_use]
    pub fn for_case(&self, id: &str) -> Self {
        Self { case: Some(id.into()), ..self.clone() }
    }

    /// With no tolerance, and no limit on findings, so that reports show all the noise there is.
    pub fn measuring(&self) -> Result<Self, RuleError> {
        let zero = Some(0.0);
        let exact = Rule {
            rtol: zero,
            atol: zero,
            floor: zero,
            integers: Some(Integers::Exact),
            pixel_threshold: zero,
            pixel_share: zero,
            ..Rule::default()
        };
        let rules = [Arc::new(Compiled::new(&exact)?)].into_iter().chain(self.rules.clone()).collect();
        Ok(Self { rules, case: self.case.clone(), keeps_all_findings: true })
    }

    fn of_case(&self) -> impl Iterator<Item = &Compiled> {
        self.rules.iter().map(Arc::as_ref).filter(|rule| match &self.case {
            Some(id) => selects(rule.case.as_ref(), id),
            None => rule.case.is_none(),
        })
    }

    pub(crate) fn metrics(&self) -> &[String] {
        self.of_case().find_map(|compiled| compiled.rule.metrics.as_deref()).unwrap_or_default()
    }

    pub(crate) fn scenarios(&self) -> Option<&Scenarios> {
        self.of_case().find_map(|compiled| compiled.rule.scenarios.as_ref())
    }

    /// The files that `metrics` and `scenarios` name, in order. [`crate::metrics::score`] judges them together.
    pub fn metric_files(&self) -> Vec<&str> {
        let mut files = Vec::new();
        for (file, _) in self
            .metrics()
            .iter()
            .chain(self.scenarios().map(|layout| &layout.at))
            .map(|address| split_address(address))
        {
            files.extend(Some(file).filter(|file| !files.contains(file)));
        }
        files
    }

    pub fn holds_metrics(&self, name: &str) -> bool {
        self.metric_files().contains(&name)
    }

    /// Whether this file's own lines may carry tolerances.
    pub fn reads_tolerances_in(&self, name: &str) -> bool {
        self.for_file(name).get(|rule| rule.format) == Some(Format::Keyvalue)
    }

    /// The rules that set `min` or `max`.
    pub fn bounds(&self) -> Vec<&Rule> {
        self.of_case().map(|compiled| &compiled.rule).filter(|rule| rule.min.or(rule.max).is_some()).collect()
    }

    /// An ignored file is read only for a bound that selects it by `file`.
    pub(crate) fn bounds_reach(&self, name: &str) -> bool {
        let for_file = self.for_file(name);
        let mut bounds = for_file.rules().filter(|rule| rule.min.or(rule.max).is_some());
        bounds.any(|rule| rule.file.is_some() || !self.ignores_file(name))
    }

    /// Whether nothing in this file counts, not even that it exists.
    pub fn ignores_file(&self, name: &str) -> bool {
        let for_file = self.for_file(name);
        // Ignoring one key decides nothing about the file; keeping one key keeps the file.
        let mut decisive = for_file.rules().filter(|rule| rule.key.is_none() || rule.ignore == Some(false));
        decisive.find_map(|rule| rule.ignore).unwrap_or(false) && !self.holds_metrics(name)
    }

    pub(crate) fn for_file(&self, name: &str) -> FileRules<'_> {
        let rules = self.of_case().filter(|rule| selects(rule.file.as_ref(), name)).collect();
        FileRules { rules, most_findings: if self.keeps_all_findings { usize::MAX } else { FINDINGS } }
    }
}

/// The rules that apply to one file.
#[derive(Clone)]
pub(crate) struct FileRules<'a> {
    rules: Vec<&'a Compiled>,
    pub most_findings: usize,
}

impl<'a> FileRules<'a> {
    pub(super) fn rules(&self) -> impl Iterator<Item = &'a Rule> {
        self.rules.iter().map(|compiled| &compiled.rule)
    }

    pub fn settings(&self, key: &Key) -> Settings<'a> {
        let matching =
            self.rules.iter().filter(|rule| rule.key.as_ref().is_none_or(|pattern| pattern.matches(key)));
        Settings {
            rules: matching.map(|compiled| &compiled.rule).collect(),
            is_provenance: key.is_provenance(),
            own_rtol: None,
        }
    }

    /// A setting of the file as a whole.
    pub fn get<T>(&self, setting: impl Fn(&'a Rule) -> Option<T>) -> Option<T> {
        self.rules().filter(|rule| rule.key.is_none()).find_map(setting)
    }

    pub fn ignored_lines(&self) -> Option<RegexSet> {
        self.rules.iter().find_map(|compiled| compiled.ignore_lines.clone())
    }

    pub fn heading(&self) -> Option<&'a Regex> {
        self.rules.iter().find_map(|compiled| compiled.heading.as_ref())
    }

    /// Aliases and ignored rows add up over the rules. Of two aliases for one name, the first wins.
    pub fn naming(&self) -> Naming<'a> {
        let aliases = self.rules.iter().rev().flat_map(|compiled| compiled.rule.aliases.iter().flatten());
        Naming {
            prefix: self
                .rules
                .iter()
                .find_map(|compiled| compiled.prefix.as_ref())
                .filter(|prefix| prefix.as_str() != "^(?:)"),
            aliases: aliases.map(|(from, to)| (from.as_str(), to.as_str())).collect(),
            ignored: self
                .rules()
                .flat_map(|rule| rule.ignore_rows.iter().flatten())
                .map(String::as_str)
                .collect(),
        }
    }

    pub fn ignores(&self, key: &Key) -> bool {
        self.settings(key).is_ignored()
    }
}
