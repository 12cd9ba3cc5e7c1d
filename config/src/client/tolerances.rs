//! `tolerances.yaml`, which is another spelling of `[[compare]]` rules.

use std::collections::BTreeMap;

use basemint_compare::{Rule, Rules};
use serde::Deserialize;

use crate::{ConfigError, closest};

/// Gives the bytes of a file that `basemint.toml` names, or `None` if it is absent.
pub type ReadFile<'a> = &'a dyn Fn(&str) -> Result<Option<Vec<u8>>, String>;

/// What a preset adds to the file's own keys.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub(super) struct Dialect {
    /// Read where it exists.
    pub file: Option<String>,
    /// For an override that leaves one out, where `defaults` does too.
    rtol: Option<f64>,
    atol: Option<f64>,
    keys: BTreeMap<String, Meaning>,
}

/// A number in the file becomes the setting `sets` of a rule for this file and key.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct Meaning {
    file: String,
    key: Option<String>,
    sets: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Written {
    defaults: Option<BTreeMap<String, f64>>,
    overrides: Option<Vec<Override>>,
    #[serde(alias = "nodes")]
    node_rules: Option<Vec<Nodes>>,
    #[serde(flatten)]
    others: BTreeMap<String, toml::Value>,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields, default)]
struct Override {
    model: Option<String>,
    scenario: Option<String>,
    key: Option<String>,
    rtol: Option<f64>,
    atol: Option<f64>,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields, default)]
struct Nodes {
    model: Option<String>,
    scenario: Option<String>,
    aliases: Option<BTreeMap<String, String>>,
    ignored: Option<Vec<String>>,
}

pub(super) fn rules(
    file: &str,
    bytes: &[u8],
    dialect: &Dialect,
    prefix: &str,
) -> Result<Vec<Rule>, ConfigError> {
    let written: Option<Written> = serde_saphyr::from_str(crate::parse::text(file, bytes)?)
        .map_err(|error| ConfigError::new(file, error.without_snippet().to_string()))?;
    let Written { defaults, overrides, node_rules, others } = written.unwrap_or_default();
    let mut numbers = defaults.unwrap_or_default();
    let (rtol, atol) = (numbers.remove("rtol"), numbers.remove("atol"));
    for (name, value) in others {
        let number = value.as_float().or(value.as_integer().map(|integer| integer as f64));
        numbers.insert(name, number.unwrap_or(f64::NAN));
    }
    let case = |model: Option<String>, scenario: Option<String>| {
        let [model, scenario] = [model, scenario].map(|pattern| pattern.unwrap_or("*".into()));
        (model != "*" || scenario != "*").then(|| format!("{}{model}/{scenario}", globset::escape(prefix)))
    };

    let mut rules = Vec::new();
    for (number, one) in (1..).zip(overrides.unwrap_or_default()) {
        // The first match decides both tolerances, so a later override must not supply the one it leaves out.
        rules.push(Rule {
            name: Some(format!("override {number} of {file}")),
            case: case(one.model, one.scenario),
            key: one.key.filter(|key| key != "*"),
            rtol: one.rtol.or(rtol).or(dialect.rtol),
            atol: one.atol.or(atol).or(dialect.atol),
            ..Rule::default()
        });
    }
    for nodes in node_rules
        .unwrap_or_default()
        .into_iter()
        .filter(|nodes| nodes.aliases.is_some() || nodes.ignored.is_some())
    {
        let case = case(nodes.model, nodes.scenario);
        rules.push(Rule { case, aliases: nodes.aliases, ignore_rows: nodes.ignored, ..Rule::default() });
    }
    for (name, number) in numbers {
        rules.push(dialect.rule(file, &name, number)?);
    }
    if rtol.or(atol).is_some() {
        rules.push(Rule { name: Some(format!("the defaults of {file}")), rtol, atol, ..Rule::default() });
    }
    for rule in &rules {
        Rules::new([rule]).map_err(|error| ConfigError::new(file, format!("{rule}: {error}")))?;
    }
    Ok(rules)
}

impl Dialect {
    fn rule(&self, file: &str, name: &str, number: f64) -> Result<Rule, ConfigError> {
        let Some(meaning) = self.keys.get(name) else {
            let known = ["defaults", "overrides", "node_rules", "rtol", "atol"];
            let hint = match closest(name, known.into_iter().chain(self.keys.keys().map(String::as_str))) {
                Some("rtol" | "atol") => "`rtol` and `atol` go below `defaults`, or in an override".into(),
                Some(meant) => format!("did you mean `{meant}`?"),
                None => "remove it; all else is set in basemint.toml or by flags".into(),
            };
            return Err(ConfigError::new(file, format!("unknown key `{name}`")).with_hint(hint));
        };
        let setting = toml::Table::from_iter([(meaning.sets.clone(), number.into())]);
        let rule = setting.try_into().map_err(|error: toml::de::Error| {
            ConfigError::new(file, format!("`{name}`: {}", error.message()))
        })?;
        let (name, file) = (Some(format!("`{name}` of {file}")), Some(meaning.file.clone()));
        Ok(Rule { name, file, key: meaning.key.clone(), ..rule })
    }
}
