//! RoboCI's `regression.json`, and its wording of a failure.

use std::collections::HashSet;

use crate::rules::{Events, Goal, Scenarios, percent_change};
use crate::stats::{Scenario, plain};
use basemint_model::json::{Object, Value, float_text, round};

fn object<const N: usize>(members: [(&str, Value); N]) -> Object {
    members.into_iter().map(|(name, value)| (name.into(), value)).collect()
}

fn strings(texts: impl IntoIterator<Item = String>) -> Value {
    Value::Array(texts.into_iter().map(Value::from).collect())
}

fn to_places(value: f64, places: usize) -> f64 {
    format!("{value:.places$}").parse().unwrap_or(value)
}

/// C's `%g`.
fn brief(value: f64) -> String {
    let value = round(value, 6);
    match format!("{value:e}").split_once('e') {
        Some((digits, exponent)) if value.abs() >= 1e6 => format!("{digits}e+{exponent:0>2}"),
        _ => float_text(value).trim_end_matches(".0").into(),
    }
}

/// Null unless both are numbers.
fn step(baseline: &Value, new: &Value) -> Value {
    match (baseline, new, baseline.as_f64().zip(new.as_f64())) {
        (Value::Int(old), Value::Int(fresh), _) => Value::Int(fresh - old),
        (.., Some((from, to))) => to_places(to - from, 6).into(),
        _ => Value::Null,
    }
}

/// What follows "regressed".
pub(crate) fn how(baseline: f64, new: f64) -> String {
    match percent_change(baseline, new) {
        _ if !new.is_finite() => format!("to {}", float_text(new)),
        Some(percent) => format!("by {:.2}%", percent.abs()),
        None => format!("from zero baseline by {}", brief(new.abs())),
    }
}

pub(crate) fn delta(baseline: &Value, new: &Value, goal: Option<Goal>, regressed: bool) -> Value {
    let percent = baseline.as_f64().zip(new.as_f64()).and_then(|(from, to)| percent_change(from, to));
    let direction = match goal {
        Some(Goal { higher_is_better: true, .. }) => "higher_is_better",
        Some(_) => "lower_is_better",
        None => "neutral",
    };
    Value::Object(object([
        ("baseline", baseline.clone()),
        ("current", new.clone()),
        ("delta", step(baseline, new)),
        ("percent", percent.map_or(Value::Null, |percent| to_places(percent, 6).into())),
        ("direction", direction.into()),
        ("regressed", regressed.into()),
    ]))
}

pub(crate) fn scenario(
    id: &str,
    sides: [Option<&Scenario>; 2],
    statuses: [&str; 2],
    layout: &Scenarios,
) -> Value {
    let name = sides.iter().rev().find_map(|side| (*side)?.name.as_deref());
    let [known, events] = sides.map(|side| side.map_or(&[][..], |scenario| &scenario.events));
    let mut row = object([
        ("scenario_id", id.into()),
        ("name", name.unwrap_or(id).into()),
        ("baseline_status", statuses[0].into()),
        ("current_status", statuses[1].into()),
        (
            "new_failures",
            strings(layout.events.iter().flat_map(|layout| new_failures(known, events, layout))),
        ),
    ]);
    if let Some(score) = layout.score.as_deref().and_then(|path| path.rsplit('.').next()) {
        let [old, fresh] =
            sides.map(|side| side.and_then(|scenario| scenario.score.clone()).unwrap_or(Value::Null));
        for (prefix, value) in [("delta", step(&old, &fresh)), ("baseline", old), ("current", fresh)] {
            row.insert(format!("{prefix}_{score}"), value);
        }
    }
    row.into()
}

fn new_failures(baseline: &[Value], new: &[Value], layout: &Events) -> Vec<String> {
    let time = |event: &Value| layout.time.iter().find_map(|name| event.get(name))?.as_f64();
    let identity = |event: &Value| {
        let members =
            [&layout.kind, &layout.actor].map(|name| event.get(name).unwrap_or(&Value::Null).to_string());
        (members, time(event).map(|time| float_text(to_places(time, 3))))
    };
    let known: HashSet<_> = baseline.iter().map(identity).collect();
    let is_failure = |event: &&Value| {
        layout
            .failures
            .iter()
            .any(|(name, words)| event.get(name).is_some_and(|value| words.contains(&plain(value))))
    };
    let describe = |event: &Value| {
        let kind = event.get(&layout.kind).map_or("failure".into(), plain);
        time(event).map_or(kind.clone(), |time| format!("{kind} at {}s", brief(time)))
    };
    new.iter().filter(is_failure).filter(|event| !known.contains(&identity(event))).map(describe).collect()
}

pub(crate) fn document(failures: Vec<String>, deltas: Object, scenario_diffs: Vec<Value>) -> Value {
    Value::Object(object([
        ("status", if failures.is_empty() { "pass" } else { "fail" }.into()),
        ("failures", strings(failures)),
        ("deltas", deltas.into()),
        ("scenario_diffs", scenario_diffs.into()),
    ]))
}
