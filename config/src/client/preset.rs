//! Presets: settings that stand in for another harness, kept as TOML.

use std::str::FromStr;

use basemint_compare::{Rule, RuleTable};
use serde::Deserialize;

use super::tolerances::{self, Dialect, ReadFile};
use super::written::WrittenSuite;
use crate::ConfigError;

pub(super) const PRESETS: &[(&str, &str)] = &[
    ("asynch", include_str!("../../presets/asynch.toml")),
    ("bloc", include_str!("../../presets/bloc.toml")),
    ("casa", include_str!("../../presets/casa.toml")),
    ("climate-ref", include_str!("../../presets/climate-ref.toml")),
    ("roboci", include_str!("../../presets/roboci.toml")),
];

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(try_from = "String")]
pub struct Preset {
    pub(super) suite: Box<WrittenSuite>,
    tolerances: Dialect,
    rules: Vec<Rule>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Written {
    #[serde(default)]
    suite: Box<WrittenSuite>,
    #[serde(default)]
    compare: Vec<RuleTable>,
    #[serde(default)]
    tolerances: Dialect,
}

impl Preset {
    /// The rules of the tolerances file that is `named`, or else of this preset's, where that exists.
    /// `prefix` is what the ids of their cases start with.
    pub fn tolerances(
        &self,
        named: Option<&str>,
        prefix: &str,
        read: ReadFile,
    ) -> Result<Vec<Rule>, ConfigError> {
        let Some(file) = named.or(self.tolerances.file.as_deref()) else { return Ok(Vec::new()) };
        match read(file).map_err(|cause| ConfigError::new(file, cause))? {
            Some(bytes) => tolerances::rules(file, &bytes, &self.tolerances, prefix),
            None if named.is_some() => Err(ConfigError::new(file, "this file of tolerances does not exist")),
            None => Ok(Vec::new()),
        }
    }

    /// `own` rules, and then this preset's. But a tolerance that it gives one key is in that key's units, so
    /// only a rule with a `key` outranks it.
    pub fn behind(&self, own: &[Rule]) -> Vec<Rule> {
        let (narrow, wide) = own.split_at(own.iter().rposition(Rule::names_key).map_or(0, |last| last + 1));
        let (of_keys, others): (Vec<_>, Vec<_>) =
            self.rules.iter().cloned().partition(|rule| rule.key.is_some() && rule.atol.is_some());
        [narrow, &of_keys, wide, &others].concat()
    }
}

impl FromStr for Preset {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let Some((_, text)) = PRESETS.iter().find(|(known, _)| *known == name) else {
            let known: Vec<_> = PRESETS.iter().map(|(known, _)| format!("`{known}`")).collect();
            return Err(format!("unknown preset `{name}`, expected {}", known.join(", ")));
        };
        let written: Written = crate::parse(name, text).map_err(|error| error.to_string())?;
        Ok(Self {
            suite: written.suite,
            tolerances: written.tolerances,
            rules: RuleTable::flatten(&written.compare),
        })
    }
}

impl TryFrom<String> for Preset {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        name.parse()
    }
}
