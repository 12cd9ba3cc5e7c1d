//! A `[[compare]]` table, whose selectors may be lists.

use serde::{Deserialize, Deserializer, de};

use super::rule::Strings;
use super::{Compiled, Rule};

const MOST_COMBINATIONS: usize = 100_000;

/// A rule for each combination of its selectors' patterns.
#[derive(Clone, Debug)]
pub struct RuleTable(pub Vec<Rule>);

impl RuleTable {
    pub fn flatten(tables: &[Self]) -> Vec<Rule> {
        tables.iter().flat_map(|table| table.0.clone()).collect()
    }
}

/// Validates as it reads, so that the error carries the table's place in the file.
impl<'de> Deserialize<'de> for RuleTable {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let mut written = Rule::<Strings>::deserialize(deserializer)?;
        let selectors =
            [&mut written.case, &mut written.file, &mut written.key, &mut written.line].map(Option::take);
        let settings = toml::Table::try_from(written).map_err(de::Error::custom)?;
        let mut rules: Vec<Rule> = vec![settings.try_into().map_err(de::Error::custom)?];
        for (nth, (name, patterns)) in Rule::SELECTORS.into_iter().zip(selectors).enumerate() {
            let Some(patterns) = patterns.as_ref().map(Strings::all) else { continue };
            if patterns.is_empty() {
                return Err(de::Error::custom(format!(
                    "`{name}` is an empty list; leave it out to match everything"
                )));
            }
            if rules.len() * patterns.len() > MOST_COMBINATIONS {
                return Err(de::Error::custom(format!(
                    "its lists make more than the limit of {MOST_COMBINATIONS} combinations; use wildcards"
                )));
            }
            let with = |rule: &Rule, pattern: &String| {
                let mut rule = rule.clone();
                *[&mut rule.case, &mut rule.file, &mut rule.key, &mut rule.line][nth] = Some(pattern.clone());
                rule
            };
            rules =
                rules.iter().flat_map(|rule| patterns.iter().map(|pattern| with(rule, pattern))).collect();
        }
        rules.iter().try_for_each(|rule| Compiled::new(rule, 0).map(drop)).map_err(de::Error::custom)?;
        Ok(Self(rules))
    }
}
