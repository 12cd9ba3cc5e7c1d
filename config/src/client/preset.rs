//! Presets: bundles of settings, kept as TOML.

use std::str::FromStr;

use basemint_compare::Rule;
use serde::Deserialize;

use super::suite;

const PRESETS: &[(&str, &str)] = &[("climate-ref", include_str!("../../presets/climate-ref.toml"))];

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(try_from = "String")]
pub struct Preset {
    pub(super) suite: Box<suite::Written>,
    pub rules: Vec<Rule>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Written {
    #[serde(default)]
    suite: Box<suite::Written>,
    #[serde(default)]
    compare: Vec<Rule>,
}

impl FromStr for Preset {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let Some((_, text)) = PRESETS.iter().find(|(known, _)| *known == name) else {
            let known: Vec<_> = PRESETS.iter().map(|(known, _)| format!("`{known}`")).collect();
            return Err(format!("unknown preset `{name}`, expected {}", known.join(", ")));
        };
        let written: Written = crate::parse(name, text).map_err(|error| error.to_string())?;
        Ok(Self { suite: written.suite, rules: written.compare })
    }
}

impl TryFrom<String> for Preset {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        name.parse()
    }
}
