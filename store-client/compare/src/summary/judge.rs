//! Compares two summaries of one file.
//!
//! Each statistic may move as far as it could if every value moved by all that its rule allows.

use super::{OPAQUE, UNREADABLE};
use crate::engine::{Comparison, Paired, pair_up};
use crate::goal::Trend;
use crate::json::{Object, Value};
use crate::key::Key;
use crate::tolerance::{SENTINEL_MAGNITUDE, half_unit};
use crate::{Aspect, Difference, FileReport, Rounding, Rules, Severity, Tolerance};

const MEASURES: [&str; 5] = ["value", "min", "max", "mean", "norm"];

pub(super) fn file(name: &str, entries: [&Value; 2], rules: &Rules, figures: u32) -> FileReport {
    let unseen = entries.map(|entry| entry.get("unseen").and_then(Value::as_str));
    let mut comparison = Comparison::new(rules.for_file(name), Rounding::None);
    match unseen.map(|reason| reason == Some(UNREADABLE)) {
        [false, true] => {
            return FileReport::unreadable(name, "the new file could not be read for the summary");
        }
        [true, _] => return FileReport { compared: false, ..comparison.finish(name) },
        [false, false] => {}
    }
    let [was_empty, is_empty] =
        entries.map(|entry| if entry.get("empty").is_some() { "empty" } else { "not empty" });
    if was_empty != is_empty {
        comparison.add_change("", Aspect::Size, was_empty, is_empty);
        return comparison.finish(name);
    }
    for name in ["omitted_values", "text_checksum"] {
        exactly(&mut comparison, "", name, entries.map(|entry| entry.get(name)));
    }
    let none = Object::new();
    let [baseline, new] =
        entries.map(|entry| entry.get("variables").and_then(Value::as_object).unwrap_or(&none));
    for (path, paired) in pair_up(baseline, new) {
        let key = Key::from_path(path);
        match paired {
            _ if comparison.skips(&key) => {}
            Paired::Both(old, fresh) => variable(&mut comparison, &key, [old, fresh], figures),
            Paired::One(_, difference) => comparison.add_one_sided(&key, key.shown(), difference),
        }
    }
    let report = comparison.finish(name);
    let is_blind = unseen.contains(&Some(OPAQUE)) || (baseline.is_empty() && was_empty != "empty");
    FileReport { compared: report.compared && (!is_blind || !report.findings.is_empty()), ..report }
}

fn variable(comparison: &mut Comparison, key: &Key, sides: [&Value; 2], figures: u32) {
    comparison.compared_any = true;
    let get = |name: &str| sides.map(|side| side.get(name));
    for (name, aspect) in [("shape", Aspect::Shape), ("type", Aspect::Type), ("units", Aspect::Units)] {
        let [old, fresh] = get(name).map(|value| value.map_or("none".into(), Value::to_string));
        if old != fresh && !(aspect == Aspect::Units && comparison.skips(&key.attribute(name))) {
            comparison.add_change(key.shown(), aspect, old, fresh);
        }
    }
    let counts = |name: &str| get(name).map(|count| count.and_then(Value::as_u64).unwrap_or(0));
    // NaN may be one side's fill value, and then equals the other side's.
    let gaps = [0, 1].map(|side| counts("nan_count")[side].saturating_add(counts("fill_count")[side]));
    let differing_gaps = if gaps[0] == gaps[1] { &[][..] } else { &["nan_count", "fill_count"] };
    for name in [differing_gaps, &["infinity_count", "negative_infinity_count", "text_count"]].concat() {
        exactly(comparison, key.shown(), name, counts(name).map(Value::from).each_ref().map(Some));
    }
    for name in ["text", "text_checksum"] {
        exactly(comparison, key.shown(), name, get(name));
    }

    let settings = comparison.rules.settings(key).with_own_rtol(get("rtol")[0].and_then(Value::as_f64));
    let is_integer = |side: &Value| matches!(side.get("min").or(side.get("value")), Some(Value::Int(_)));
    let is_float32 = get("type").iter().flatten().any(|name| name.as_str() == Some("float32"));
    let tolerance =
        if sides.into_iter().all(is_integer) { settings.integers() } else { settings.floats(is_float32) };
    let noise = Noise::new(sides, tolerance, figures);
    for statistic in MEASURES {
        let pair = get(statistic);
        let finite = pair.map(|value| value.and_then(Value::as_f64).filter(|number| number.is_finite()));
        let ([Some(old), Some(fresh)], [Some(from), Some(to)]) = (pair, finite) else {
            exactly(comparison, key.shown(), statistic, pair);
            continue;
        };
        let (distance, rounding) = match (old, fresh) {
            (Value::Int(old), Value::Int(fresh)) => {
                (Value::Int(old - fresh).as_f64().unwrap_or(f64::INFINITY).abs(), 0.0)
            }
            _ => (
                (from - to).abs(),
                half_unit(from, figures) + half_unit(to, figures) + f64::EPSILON * from.abs().max(to.abs()),
            ),
        };
        let allowed = (noise.reach(statistic, from, to) + rounding).min(f64::MAX);
        // Directed values may each move any distance, so only a lone one can be judged.
        let trend = settings.goal().map(|goal| {
            if statistic == "value" { goal.trend_within(from, to, rounding) } else { Trend::Held }
        });
        comparison.moved |= distance > allowed && trend == Some(Trend::Improved);
        if distance > allowed && trend.is_none_or(|trend| trend == Trend::Regressed) {
            let (baseline, new, rule) = (old.clone(), fresh.clone(), settings.tolerance_origin());
            let reference = if statistic == "mean" { noise.largest } else { from.abs().max(to.abs()) };
            let moved = Difference::Statistic { statistic, baseline, new, allowed, tolerance, rule };
            comparison.add(key.shown(), Severity::relative(distance / reference), moved);
        }
    }
}

fn exactly(
    comparison: &mut Comparison,
    key: &str,
    statistic: &'static str,
    [baseline, new]: [Option<&Value>; 2],
) {
    if baseline != new {
        let [baseline, new] = [baseline, new].map(|value| value.cloned().unwrap_or(Value::Null));
        let (tolerance, rule) = (Tolerance::default(), String::new());
        comparison.add(
            key,
            Severity::MISMATCH,
            Difference::Statistic { statistic, baseline, new, allowed: 0.0, tolerance, rule },
        );
    }
}

/// Bounds the noise in one variable: under each formula, a value that passes has moved by no more than
/// `absolute + rtol * max(|baseline|, |new|)`.
struct Noise {
    rtol: f64,
    absolute: f64,
    /// Extremes up to this size were written as zero.
    snapped: f64,
    /// The largest magnitude on either side.
    largest: f64,
    count: f64,
    figures: u32,
}

impl Noise {
    fn new(sides: [&Value; 2], tolerance: Tolerance, figures: u32) -> Self {
        // The magnitudes that the bounds start from were themselves rounded.
        let margin = 1.0 + 10_f64.powi(1 - figures as i32) + 4.0 * f64::EPSILON;
        let size = |side: &Value, name: &str| side.get(name).and_then(Value::as_f64).map(f64::abs);
        let largest = |side: &Value| {
            ["value", "min", "max"].into_iter().filter_map(|name| size(side, name)).fold(0.0, f64::max)
        };
        let scale = |side: &Value| size(side, "floor_scale").unwrap_or(largest(side)).min(SENTINEL_MAGNITUDE);
        let [floor, new_floor] = sides.map(|side| tolerance.floor * scale(side) * margin);
        let sides_of = sides[0].get("shape").and_then(Value::as_array).unwrap_or_default();
        Self {
            rtol: tolerance.rtol * margin,
            absolute: tolerance.atol.max(floor),
            snapped: floor.max(new_floor),
            largest: largest(sides[0]).max(largest(sides[1])),
            count: sides_of.iter().filter_map(Value::as_f64).product(),
            figures,
        }
    }

    /// How far noise can move a statistic that went from `from` to `to`.
    fn reach(&self, statistic: &str, from: f64, to: f64) -> f64 {
        let Self { rtol, absolute, largest, count, .. } = *self;
        let summation = count * f64::EPSILON;
        match statistic {
            "mean" => absolute + (rtol + summation) * largest + 2.0 * half_unit(largest, self.figures),
            "norm" => {
                let spread = count.sqrt() * absolute;
                let by_baseline =
                    if rtol < 1.0 { (spread + rtol * from) / (1.0 - rtol) } else { f64::INFINITY };
                by_baseline.min(spread + rtol * from.hypot(to)) + summation * from
            }
            "value" => absolute + rtol * from.abs().max(to.abs()),
            // From an rtol of 1 up, any value may become the extreme.
            _ if rtol >= 1.0 => absolute + rtol * largest,
            _ if from == 0.0 || to == 0.0 => {
                absolute + (1.0 + rtol) * self.snapped + rtol * from.abs().max(to.abs())
            }
            _ => absolute + rtol * from.abs().max(to.abs()),
        }
    }
}
