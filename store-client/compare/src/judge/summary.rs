//! Judges two summaries of one variable.
//!
//! Each statistic may move as far as it could if every value moved by all that its rule allows.

use super::Quantity;
use crate::outcome::{Aspect, Change, Difference, Finding, Outcome};
use crate::rules::{FileRules, Goal, KeyRules, Norm, Tolerance, Trend, half_unit};
use crate::stats::Figures;
use basemint_model::conventions::same_units;
use basemint_model::json::Value;
use basemint_model::{Key, ReadError, SENTINEL};

#[derive(Clone, Copy, PartialEq)]
enum Measure {
    Value,
    Extreme,
    Mean,
    Norm,
}

/// `figures` is how many the summaries keep.
pub(crate) fn judge(key: &Key, sides: [&Figures; 2], file: &FileRules, figures: u32) -> Outcome {
    let mut findings = described(key, sides, file);
    let rules = file.of(key).with_own_rtol(sides[0].rtol);
    let figures = sides.map(|side| side.figures.unwrap_or(figures)).into_iter().min().unwrap_or(figures);
    let (noise, mut has_improved) = (Noise::new(sides, &rules, figures), false);
    let floats = |get: fn(&Figures) -> Option<f64>| sides.map(|side| get(side).map(Value::from));
    let as_text = [
        ("modulus", floats(|side| side.modulus)),
        ("real mean", floats(|side| side.of_member.map(|own| own.parts[0]))),
        ("imaginary mean", floats(|side| side.of_member.map(|own| own.parts[1]))),
    ];
    // Only an ensemble's runs have the means.
    let as_text = as_text
        .into_iter()
        .filter(|(_, pair)| has_complex_text(sides) && pair.iter().all(Option::is_some))
        .map(|(name, pair)| (name, Measure::Extreme, pair));
    let statistics = [
        ("value", Measure::Value, sides.map(|side| side.value.clone())),
        ("min", Measure::Extreme, sides.map(|side| side.min.clone())),
        ("max", Measure::Extreme, sides.map(|side| side.max.clone())),
        ("mean", Measure::Mean, floats(|side| side.mean)),
        ("norm", Measure::Norm, floats(|side| side.norm)),
    ];
    for (statistic, measure, pair) in statistics.into_iter().chain(as_text) {
        let finite =
            pair.each_ref().map(|value| value.as_ref()?.as_f64().filter(|number| number.is_finite()));
        let ([Some(old), Some(fresh)], [Some(from), Some(to)]) = (&pair, finite) else {
            findings.extend(exactly(key.shown(), statistic, pair));
            continue;
        };
        let (distance, rounding) = match (old, fresh) {
            (Value::Int(old), Value::Int(fresh)) => {
                (Value::Int(old - fresh).as_f64().unwrap_or(f64::INFINITY).abs(), 0.0)
            }
            _ => {
                let halves = half_unit(from, figures) + half_unit(to, figures);
                ((from - to).abs(), halves + f64::EPSILON * from.abs().max(to.abs()))
            }
        };
        let allowed = (noise.reach(measure, from, to) + rounding).min(f64::MAX);
        let trend = match rules.goal {
            _ if distance <= allowed => Trend::Held,
            Some(goal) if measure == Measure::Value => goal.trend_within(from, to, rounding),
            Some(goal) => directed(goal, measure, sides[0], [from, to], allowed),
            None => Trend::Regressed,
        };
        has_improved |= trend == Trend::Improved;
        if trend == Trend::Regressed {
            let (baseline, new, tolerance) = (old.clone(), fresh.clone(), noise.tolerance);
            let rule = rules.goal.map_or_else(
                || rules.judge.tolerance_origin(),
                |goal| format!("{}; {goal}", rules.judge.goal_origin()),
            );
            let scale =
                sides[0].largest().filter(|_| measure != Measure::Norm).unwrap_or(0.0).max(from.abs());
            let size = if scale > 0.0 { (distance / scale).min(f64::MAX) } else { 1.0 };
            let moved = Difference::Statistic {
                statistic: statistic.into(),
                baseline,
                new,
                allowed,
                tolerance,
                rule,
            };
            findings.push(Finding::new(key.shown(), Change::Summary(size), moved));
        }
    }
    let all = findings.len();
    // Values and errors are paired in the files alone.
    let is_by_chance = |finding: &Finding| {
        matches!(&finding.difference, Difference::Statistic { statistic, .. } if !statistic.ends_with("count"))
            && (file.may_hold_errors(key)
                || [Some(key.clone()), key.label()]
                    .iter()
                    .flatten()
                    .any(|key| file.of(key).sigma().is_some()))
    };
    findings.retain(|finding| !may_be_excused(finding, &rules) && !is_by_chance(finding));
    match (findings.len(), has_improved) {
        (0, _) if all > 0 => Outcome::NotCompared(ReadError::new(BEYOND_SUMMARY).in_key(key)),
        (_, true) => Outcome::Improved.with(findings),
        (_, false) => Outcome::SAME.with(findings),
    }
}

pub(crate) const BEYOND_SUMMARY: &str =
    "its summary differs, but only the files can tell whether its rules allow that";

/// Some settings let a statistic move by any amount, or by one that a summary does not know.
fn may_be_excused(finding: &Finding, rules: &KeyRules) -> bool {
    let Tolerance { period, outlier_share, last_digit, .. } = rules.floats;
    let is_resampled = rules.coordinate().is_some();
    match &finding.difference {
        Difference::Statistic { statistic, .. } => match statistic.as_str() {
            "norm" => is_resampled || period + outlier_share + last_digit > 0.0,
            "value" | "min" | "max" | "mean" | "modulus" | "real mean" | "imaginary mean" => {
                is_resampled || period + outlier_share + last_digit > 0.0 || rules.free_sign().is_some()
            }
            _ => is_resampled,
        },
        Difference::Structure { aspect: Aspect::Shape, .. } => is_resampled || rules.takes_any_order(),
        _ => false,
    }
}

/// Each value may get better without limit, but worse only so far. So may their extremes and their mean.
fn directed(goal: Goal, measure: Measure, baseline: &Figures, [from, to]: [f64; 2], noise: f64) -> Trend {
    let Some([low, high]) = baseline.range().filter(|_| measure != Measure::Norm) else { return Trend::Held };
    if (to > from) == goal.higher_is_better {
        return Trend::Improved;
    }
    let (least, share) = (low.max(-high).max(0.0), (goal.ratio - 1.0).max(goal.percent / 100.0));
    let size = if measure == Measure::Extreme && share < 1.0 { from.abs() } else { high.max(-low) };
    let reach = share * (size + noise) + if least == 0.0 { goal.zero_step } else { 0.0 };
    if least - noise < goal.judge_from && goal.judge_from > 0.0 || (to - from).abs() <= reach + noise {
        Trend::Held
    } else {
        Trend::Regressed
    }
}

/// A table's complex cells are counted as strings, but only their modulus and means bear noise.
fn has_complex_text(sides: [&Figures; 2]) -> bool {
    sides.iter().all(|side| side.text_count > 0 && side.modulus.is_some())
}

/// What no tolerance applies to.
fn described(key: &Key, sides: [&Figures; 2], file: &FileRules) -> Vec<Finding> {
    let [old, fresh] = sides;
    let change = |aspect, spell: fn(&Figures) -> Option<String>| {
        let [from, to] = sides.map(|side| spell(side).unwrap_or("none".into()));
        (from != to).then(|| Finding::change(key.shown(), aspect, from, to))
    };
    let has_other_units =
        !same_units(old.units.as_deref(), fresh.units.as_deref()) && !file.ignores(&key.attribute("units"));
    let count =
        |name, get: fn(&Figures) -> u64| exactly(key.shown(), name, sides.map(|side| Some(get(side).into())));
    // NaN may be one side's fill value, and then equals the other side's.
    let [gaps, new_gaps] = sides.map(|side| side.nan_count.unwrap_or(0).saturating_add(side.fill_count));
    let text = |name, pair| exactly(key.shown(), name, pair).filter(|_| !has_complex_text(sides));
    let takes_either = file.of(key).takes_any_type() && sides.iter().all(|side| side.range().is_some());
    let findings = [
        change(Aspect::Shape, |side| Some(format!("{:?}", side.shape.as_ref()?))),
        change(Aspect::Type, |side| Some(format!("{:?}", side.element.as_ref()?))).filter(|_| !takes_either),
        change(Aspect::Units, |side| Some(format!("{:?}", side.units.as_ref()?))).filter(|_| has_other_units),
        count("nan_count", |side| side.nan_count.unwrap_or(0)).filter(|_| gaps != new_gaps),
        count("fill_count", |side| side.fill_count).filter(|_| gaps != new_gaps),
        old.depth.and(fresh.depth).and(count("depth of nesting", |side| side.depth.unwrap_or(0))),
        count("infinity_count", |side| side.infinity_count),
        count("negative_infinity_count", |side| side.negative_infinity_count),
        count("text_count", |side| side.text_count),
        text("text", sides.map(|side| side.text.clone())),
        text("text_checksum", sides.map(|side| side.text_checksum.clone().map(Value::from))),
    ];
    findings.into_iter().flatten().collect()
}

pub(crate) fn exactly(key: &str, statistic: &'static str, pair: [Option<Value>; 2]) -> Option<Finding> {
    (pair[0] != pair[1]).then(|| {
        let ([baseline, new], tolerance) =
            (pair.map(|value| value.unwrap_or(Value::Null)), Tolerance::default());
        let moved = Difference::Statistic {
            statistic: statistic.into(),
            baseline,
            new,
            allowed: 0.0,
            tolerance,
            rule: String::new(),
        };
        Finding::new(key, Change::Mismatch, moved)
    })
}

/// A variable's norm is no larger.
pub(crate) fn norm_bound(figures: &Figures, norm: Norm) -> f64 {
    let count: f64 = figures.shape.iter().flatten().map(|side| *side as f64).product();
    let largest = figures.scale().unwrap_or(0.0).max(figures.modulus.unwrap_or(0.0));
    let l2 = figures
        .norm
        .filter(|_| figures.modulus.is_none())
        .unwrap_or(f64::INFINITY)
        .min(largest * count.sqrt());
    match norm {
        Norm::L1 => l2 * count.sqrt(),
        Norm::L2 => l2,
        Norm::Max | Norm::None => largest,
    }
}

/// Bounds the noise in one variable: under each formula, a value that passes has moved by no more than
/// `absolute + rtol * max(|baseline|, |new|)`.
struct Noise {
    tolerance: Tolerance,
    rtol: f64,
    absolute: f64,
    /// Extremes up to this size may have been written as zero.
    snapped: f64,
    /// The largest magnitude on either side.
    largest: f64,
    count: f64,
    figures: u32,
}

impl Noise {
    fn new(sides: [&Figures; 2], rules: &KeyRules, figures: u32) -> Self {
        let are_integers = sides.iter().all(|side| side.is_integer());
        let tolerance = if are_integers { rules.integers } else { rules.floats };
        let quantity =
            Quantity { is_float32: sides.iter().any(|side| side.has_type("float32")), ..Quantity::default() };
        // The magnitudes that the bounds start from were themselves rounded.
        let margin = 1.0 + 10_f64.powi(1 - figures as i32) + 4.0 * f64::EPSILON;
        let scale =
            |side: &Figures| side.floor_scale.or(side.largest()).unwrap_or(0.0).min(SENTINEL) * margin;
        let modulus = sides.iter().filter_map(|side| side.modulus).fold(0.0, f64::max) * margin;
        let range =
            sides[0].range().filter(|_| !are_integers && sides[0].shape.is_some()).unwrap_or_default();
        let [crossing, zero] =
            quantity.widest_allowances(rules, range.map(|end| end.clamp(-SENTINEL, SENTINEL) * margin));
        let allowance = if range[0] <= 0.0 && range[1] >= 0.0 { crossing.max(zero) } else { 0.0 };
        // The first release wrote an extreme as zero up to this share of the largest magnitude.
        let snapping = if quantity.is_float32 { 2e-7 } else { 1e-12 };
        let snapping = rules.judge.floor.get().unwrap_or(if are_integers { 0.0 } else { snapping });
        let by_modulus = tolerance.rtol.max(tolerance.floor) * margin * modulus;
        let spread = sides[0].range().map_or(0.0, |[low, high]| {
            high.min(SENTINEL) - low.max(-SENTINEL) + (margin - 1.0) * 2.0 * scale(sides[0])
        });
        let by_extent = tolerance.range_rtol * spread.max(2.0 * modulus).max(0.0);
        let by_norm =
            tolerance.norm.map_or(0.0, |norm| tolerance.allowed_norm(norm_bound(sides[0], norm) * margin));
        Self {
            tolerance,
            rtol: tolerance.rtol * margin,
            absolute: tolerance
                .atol
                .max(tolerance.floor * scale(sides[0]))
                .max(allowance)
                .max(by_extent)
                .max(by_norm)
                + by_modulus,
            snapped: snapping * scale(sides[0]).max(scale(sides[1])),
            largest: sides.iter().filter_map(|side| side.largest()).fold(0.0, f64::max),
            count: sides[0].shape.iter().flatten().map(|side| *side as f64).product(),
            figures,
        }
    }

    /// How far noise can move a statistic that went from `from` to `to`.
    fn reach(&self, measure: Measure, from: f64, to: f64) -> f64 {
        let Self { rtol, absolute, largest, count, .. } = *self;
        let (summation, own) = (count * f64::EPSILON, absolute + rtol * from.abs().max(to.abs()));
        match measure {
            Measure::Mean => absolute + (rtol + summation) * largest + 2.0 * half_unit(largest, self.figures),
            Measure::Norm => {
                let spread = count.sqrt() * absolute;
                let by_baseline =
                    if rtol < 1.0 { (spread + rtol * from) / (1.0 - rtol) } else { f64::INFINITY };
                by_baseline.min(spread + rtol * from.hypot(to)) + summation * from
            }
            // From an rtol of 1 up, any value may become the extreme.
            Measure::Extreme if rtol >= 1.0 => own.max(absolute + rtol * largest),
            Measure::Extreme if from == 0.0 || to == 0.0 => own + (1.0 + rtol) * self.snapped,
            Measure::Extreme | Measure::Value => own,
        }
    }
}
