//! The range of each quantity in one file, for verdicts that need no second file.

use crate::json::{Object, Value};
use crate::key::Key;
use crate::metrics::Sheet;
use crate::summary::{Scope, entry};
use crate::tolerance::SENTINEL_MAGNITUDE;
use crate::{Input, ReadError, Rules, Source, limits};

/// A variable, a column, or all the values of one key in a document.
pub(crate) struct Quantity {
    pub key: Key,
    /// As a summary describes it.
    pub figures: Value,
}

/// Those that `wants` picks, whether or not the rules ignore them.
pub(crate) fn survey(
    name: &str,
    input: Input,
    rules: &Rules,
    wants: &dyn Fn(&Key) -> bool,
) -> Result<Vec<Quantity>, ReadError> {
    let source = Source::open(input)?;
    if rules.holds_metrics(name) {
        let mut metrics = Quantity::all_in(&Sheet::read(name, &source, rules)?.to_entry().into());
        metrics.retain(|metric| wants(&metric.key));
        return Ok(metrics);
    }
    let scope = Scope { figures: 17, most: limits::SURVEY_VARIABLES, wants, is_survey: true };
    let entry = entry(name, source, &rules.for_file(name), &scope)?;
    if entry.contains_key("omitted_values") {
        return Err(ReadError::new(format!(
            "it has more than the limit of {} keys to look into",
            scope.most
        )));
    }
    Ok(Quantity::all_in(&entry.into()))
}

impl Quantity {
    /// From a file's entry in a summary.
    pub fn all_in(entry: &Value) -> Vec<Self> {
        let members = |name| entry.get(name).and_then(Value::as_object).into_iter().flatten();
        let variables = members("variables")
            .map(|(path, figures)| Self { key: Key::from_path(path), figures: figures.clone() });
        variables.chain(members("metrics").map(|(name, value)| Self::metric(name, value))).collect()
    }

    pub fn metric(name: &str, value: &Value) -> Self {
        let (figure, value) = match value.as_f64() {
            Some(number) if number.is_nan() => ("nan_count", 1.into()),
            Some(_) => ("value", value.clone()),
            None => ("text_count", 1.into()),
        };
        Self { key: Key::default().member(name), figures: Object::from([(figure.into(), value)]).into() }
    }

    pub fn get(&self, figure: &str) -> Option<f64> {
        self.figures.get(figure)?.as_f64()
    }

    pub fn counts(&self, figure: &str) -> bool {
        self.get(figure).is_some_and(|count| count > 0.0)
    }

    pub fn has_type(&self, name: &str) -> bool {
        self.figures.get("type").and_then(Value::as_str) == Some(name)
    }

    /// `min` or `max`, among its finite numbers.
    pub fn extreme(&self, which: &str) -> Option<&Value> {
        self.figures.get(which).or(self.figures.get("value"))
    }

    /// The largest magnitude, but for undeclared fill values.
    pub fn scale(&self) -> Option<f64> {
        let size = |which| self.extreme(which)?.as_f64().map(f64::abs);
        let largest = size("min")?.max(size("max")?);
        Some(
            self.get("floor_scale")
                .filter(|scale| *scale > 0.0 && largest >= SENTINEL_MAGNITUDE)
                .unwrap_or(largest),
        )
    }
}
