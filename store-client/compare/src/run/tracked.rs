//! The few numbers that stand for each quantity of a file, to follow it across versions.

use super::summary::entries;
use super::survey::survey;
use crate::rules::{KeyPattern, RuleError, Rules};
use crate::stats::Figures;
use basemint_model::json::Value;
use basemint_model::{Input, Key, ReadError};

#[derive(Clone, Debug, PartialEq)]
pub struct Statistic {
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

    pub fn of_file(&self, name: &str, input: Input, rules: &Rules) -> Result<Vec<Statistic>, ReadError> {
        Ok(self.pick(name, survey(name, input, rules, &|_| true)?, rules))
    }

    /// Of the files that a summary describes.
    pub fn of_summary(&self, summary: &Value, rules: &Rules) -> Vec<Statistic> {
        entries(summary).flat_map(|(name, entry)| self.pick(name, entry.quantities(), rules)).collect()
    }

    fn pick(&self, file: &str, mut quantities: Vec<(Key, Figures)>, rules: &Rules) -> Vec<Statistic> {
        let for_file = rules.for_file(file);
        quantities.retain(|(key, _)| match &self.0 {
            Some(pattern) => pattern.matches(key),
            None if rules.holds_metrics(file) => for_file.of(key).goal.is_some(),
            None => !for_file.ignores(key),
        });
        let statistics = |(key, figures): (Key, Figures)| {
            let [value, min, max] =
                [&figures.value, &figures.min, &figures.max].map(|value| value.as_ref()?.as_f64());
            let lone_nan = (figures.nan_count > Some(0) && figures.range().is_none()).then_some(f64::NAN);
            let all = [("value", value.or(lone_nan)), ("mean", figures.mean), ("min", min), ("max", max)];
            all.map(|(statistic, value)| {
                Some(Statistic { file: file.into(), key: key.shown().into(), statistic, value: value? })
            })
        };
        quantities.into_iter().flat_map(statistics).flatten().collect()
    }
}
