//! What git holds of an ensemble: a mean and a spread for each quantity that varies, and the others' values.

use std::collections::BTreeMap;

use super::rounding;
use crate::outcome::to_place_of;
use crate::stats::chance::Law;
use crate::stats::{Members, Sample};
use basemint_model::ReadError;
use basemint_model::json::{self, Object, Value, float_text, round};

/// It depends on no rule. `digest` is that of the members' file, which it so binds to the version.
pub fn overview(members: &Members, digest: &str) -> Value {
    let mut files = BTreeMap::<&str, BTreeMap<&str, Object>>::new();
    for (file, variable, statistic, values) in members.quantities() {
        let sample = Sample::of(values);
        let figure = match sample.range > rounding(members, file, variable, statistic, &sample) {
            true => Value::Object(Object::from([
                ("mean".into(), to_place_of(sample.mean, sample.spread).into()),
                ("spread".into(), round(sample.spread, 3).into()),
            ])),
            false if statistic.is_count() => continue,
            false => round(sample.mean, 7).into(),
        };
        files.entry(file).or_default().entry(variable).or_default().insert(statistic.to_string(), figure);
    }
    let of_file = |variables: BTreeMap<&str, Object>| {
        Value::Object(variables.into_iter().map(|(name, figures)| (name.into(), figures.into())).collect())
    };
    let files =
        Object::from_iter(files.into_iter().map(|(name, variables)| (name.into(), of_file(variables))));
    let fields = [("members", members.count().into()), ("sha256", digest.into()), ("files", files.into())];
    Value::Object(fields.into_iter().map(|(name, value)| (name.into(), value)).collect())
}

/// One that was committed.
pub struct Overview {
    pub members: usize,
    pub digest: String,
    /// By file, variable and statistic. That of a quantity that does not vary is zero.
    spreads: BTreeMap<[String; 3], f64>,
}

fn members(value: Option<&Value>) -> impl Iterator<Item = (&String, &Value)> {
    value.and_then(Value::as_object).into_iter().flatten()
}

impl Overview {
    pub fn parse(bytes: &[u8]) -> Result<Self, ReadError> {
        let value = json::parse(bytes).map_err(|error| ReadError::new(error.to_string()))?;
        let mut spreads = BTreeMap::new();
        for (file, variables) in members(value.get("files")) {
            for (variable, figures) in members(Some(variables)) {
                spreads.extend(members(Some(figures)).map(|(statistic, figure)| {
                    let spread = figure.get("spread").and_then(Value::as_f64).unwrap_or(0.0);
                    ([file, variable, statistic].map(String::clone), spread)
                }));
            }
        }
        match (value.get("members").and_then(Value::as_u64), value.get("sha256").and_then(Value::as_str)) {
            (Some(members @ 1..=1_000_000), Some(digest)) => {
                Ok(Self { members: members as usize, digest: digest.into(), spreads })
            }
            _ => Err(ReadError::new("it needs `members` and `sha256`")),
        }
    }

    /// A sentence for each spread that has grown by more than one in a hundred new ensembles would show.
    pub fn wider_than(&self, base: &Self) -> Vec<String> {
        let varying = self.spreads.values().filter(|spread| **spread > 0.0).count();
        let law = Law::Fisher(self.members as f64 - 1.0, base.members as f64 - 1.0);
        let most = law.limit(0.01 / varying.max(1) as f64).sqrt().min(2.0);
        let widened = self.spreads.iter().filter_map(|(name @ [file, variable, statistic], to)| {
            let from = base.spreads.get(name).filter(|from| *to > most * **from)?;
            let [from, to] = [*from, *to].map(float_text);
            Some(format!(
                "the spread of {variable} ({statistic}) in {file} is wider: it rose from {from} to {to}"
            ))
        });
        widened.collect()
    }
}
