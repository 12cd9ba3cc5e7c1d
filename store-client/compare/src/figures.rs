//! The few numbers that stand for each quantity of a file, to follow it across versions.

use crate::json::Value;
use crate::rules::KeyPattern;
use crate::survey::{Quantity, survey};
use crate::{Input, ReadError, RuleError, Rules};

#[derive(Clone, Debug, PartialEq)]
pub struct Figure {
    pub file: String,
    pub key: String,
    /// `value` for a lone number, and else `mean`, `min` or `max`.
    pub statistic: &'static str,
    pub value: f64,
}

/// Picks quantities as a rule's `key` does.
pub struct Picker(Option<KeyPattern>);

impl Picker {
    /// With no `key`, all that the rules do not ignore.
    pub fn new(key: Option<&str>) -> Result<Self, RuleError> {
        key.map(KeyPattern::new).transpose().map(Self)
    }

    pub fn of_file(&self, name: &str, input: Input, rules: &Rules) -> Result<Vec<Figure>, ReadError> {
        Ok(self.figures(name, survey(name, input, rules, &|_| true)?, rules))
    }

    /// Of the files that a summary describes.
    pub fn of_summary(&self, summary: &Value, rules: &Rules) -> Vec<Figure> {
        let files = summary.get("files").and_then(Value::as_object).into_iter().flatten();
        files.flat_map(|(name, entry)| self.figures(name, Quantity::all_in(entry), rules)).collect()
    }

    fn figures(&self, file: &str, mut quantities: Vec<Quantity>, rules: &Rules) -> Vec<Figure> {
        let for_file = rules.for_file(file);
        quantities.retain(|quantity| match &self.0 {
            Some(pattern) => pattern.matches(&quantity.key),
            None if rules.holds_metrics(file) => for_file.settings(&quantity.key).goal().is_some(),
            None => !for_file.ignores(&quantity.key),
        });
        let figure = |quantity: &Quantity, statistic| {
            let is_lone_nan =
                statistic == "value" && quantity.counts("nan_count") && quantity.scale().is_none();
            let value = quantity.get(statistic).or(is_lone_nan.then_some(f64::NAN))?;
            Some(Figure { file: file.into(), key: quantity.key.shown().into(), statistic, value })
        };
        let all = quantities
            .iter()
            .flat_map(|quantity| ["value", "mean", "min", "max"].map(|name| figure(quantity, name)));
        all.flatten().collect()
    }
}
