//! Judges the values of one key, pair by pair. Every verdict on a number is made here.
//!
//! The floor depends on the baseline's largest magnitude, which is known only at the end. So values
//! are judged against the largest so far, which can only be too strict, and are judged again only if
//! the final magnitude would have excused one of them.

use num_traits::ToPrimitive;

use crate::goal::Trend;
use crate::json::{Value, round};
use crate::model::Number;
use crate::rules::Settings;
use crate::tolerance::{half_unit, magnitude};
use crate::{Datum, Deviation, Goal, Rounding, Sample, Severity, Tolerance, ValueDifferences};

/// Where a pair is: its rank in the file, and its name if the rank does not give that.
pub(crate) type Place = (u64, String);

#[derive(Clone)]
pub(crate) struct Column {
    pub floats: Tolerance,
    pub integers: Tolerance,
    pub rounding: Rounding,
    /// The baseline's largest magnitude so far.
    pub scale: f64,
    pub has_improved: bool,
    goal: Option<Goal>,
    has_own_rtol: bool,
    is_float32: bool,
    total: u64,
    failures: Option<Box<Failures>>,
}

#[derive(Clone)]
struct Failures {
    count: u64,
    absolute: Option<Ranked>,
    relative: Option<Ranked>,
    mismatch: Option<Ranked>,
    /// The least scale at which the floor would have excused one of them.
    excusing_scale: f64,
}

#[derive(Clone)]
struct Ranked {
    difference: f64,
    position: u64,
    are_integers: bool,
    sample: Sample,
}

/// Two finite numbers and the distance between them.
#[derive(Clone, Copy)]
struct Gap {
    baseline: f64,
    new: f64,
    distance: f64,
    are_integers: bool,
    /// Allowed on top of the tolerance.
    slack: f64,
}

impl Column {
    pub fn new(settings: &Settings, is_float32: bool) -> Self {
        Self {
            floats: settings.floats(is_float32),
            integers: settings.integers(),
            rounding: Rounding::None,
            scale: 0.0,
            has_improved: false,
            goal: settings.goal(),
            has_own_rtol: settings.has_own_rtol(),
            is_float32,
            total: 0,
            failures: None,
        }
    }

    pub fn unless_ignored(settings: &Settings) -> Option<Self> {
        (!settings.is_ignored()).then(|| Self::new(settings, false))
    }

    pub fn total(&self) -> u64 {
        self.total
    }

    pub fn differing(&self) -> u64 {
        self.failures.as_ref().map_or(0, |failures| failures.count)
    }

    pub fn has_failed(&self) -> bool {
        self.failures.is_some()
    }

    /// Counts pairs that are known to pass.
    pub fn pass(&mut self, count: u64) {
        self.total += count;
    }

    #[inline]
    pub fn widen_scale(&mut self, baseline: f64) {
        self.scale = self.scale.max(magnitude(baseline));
    }

    /// Whether any two floats within a relative `error` of these pass, and leave the scale as it is.
    #[inline(always)]
    pub fn surely_passes(&self, baseline: f64, new: f64, error: f64) -> bool {
        let Tolerance { rtol, atol, floor, .. } = self.floats;
        let distance = ((baseline - new).abs() + error * (baseline.abs() + new.abs())) * (1.0 + error);
        // Within `rtol` of both magnitudes is within it under each formula.
        let is_near = (distance <= rtol * baseline.abs()) & (distance <= rtol * new.abs());
        (is_near | (distance <= atol) | (distance <= floor * self.scale))
            & (baseline.abs() * (1.0 + error) <= self.scale)
    }

    #[inline]
    pub fn numbers(&mut self, baseline: Number, new: Number, place: impl FnOnce() -> Place) {
        let (Number::Int(old), Number::Int(fresh)) = (baseline, new) else {
            return self.float_pair(baseline.to_f64(), new.to_f64(), 0.0, || (place(), baseline, new));
        };
        if old == fresh {
            return self.pass(1);
        }
        let distance = old.abs_diff(fresh) as f64;
        let gap = Gap { baseline: old as f64, new: fresh as f64, distance, are_integers: true, slack: 0.0 };
        self.gap(gap, || (place(), baseline, new));
    }

    /// Compares two values that are not lists or objects.
    pub fn scalars(&mut self, baseline: &Value, new: &Value, place: impl FnOnce() -> Place) {
        match (baseline, new, baseline.as_f64().zip(new.as_f64())) {
            _ if baseline == new => self.pass(1),
            (Value::Int(old), Value::Int(fresh), Some((from, to))) if from.is_finite() && to.is_finite() => {
                let distance = (old - fresh).to_f64().map_or(f64::INFINITY, f64::abs);
                let gap = Gap { baseline: from, new: to, distance, are_integers: true, slack: 0.0 };
                self.gap(gap, || (place(), baseline.clone(), new.clone()));
            }
            (_, _, Some((from, to))) if !overflows(baseline) && !overflows(new) => {
                let (from, to, slack) = match (self.rounding, baseline) {
                    (Rounding::Both(figures), _) => (rounded(baseline, figures), rounded(new, figures), 0.0),
                    (Rounding::Baseline(figures), Value::Float(_)) if round(to, figures) == from => {
                        (from, from, 0.0)
                    }
                    (Rounding::Baseline(figures), Value::Float(_)) => (from, to, half_unit(from, figures)),
                    _ => (from, to, 0.0),
                };
                self.float_pair(from, to, slack, || (place(), baseline.clone(), new.clone()));
            }
            _ => self.mismatch(place(), || excerpts(baseline, new)),
        }
    }

    #[inline]
    fn float_pair<V: Into<Value>>(
        &mut self,
        baseline: f64,
        new: f64,
        slack: f64,
        sample: impl FnOnce() -> (Place, V, V),
    ) {
        if baseline.is_finite() && new.is_finite() {
            let distance = (baseline - new).abs();
            self.gap(Gap { baseline, new, distance, are_integers: false, slack }, sample);
        } else if baseline == new || (baseline.is_nan() && new.is_nan()) {
            self.pass(1);
        } else {
            let (place, baseline, new) = sample();
            self.mismatch(place, || (Datum::Value(baseline.into()), Datum::Value(new.into())));
        }
    }

    #[inline]
    fn gap<V: Into<Value>>(&mut self, gap: Gap, sample: impl FnOnce() -> (Place, V, V)) {
        let tolerance = if gap.are_integers { self.integers } else { self.floats };
        self.total += 1;
        if gap.distance <= tolerance.allowed(gap.baseline, gap.new, self.scale) + gap.slack {
            return;
        }
        if let Some(trend) = self.goal.map(|goal| goal.trend(gap.baseline, gap.new))
            && trend != Trend::Regressed
        {
            self.has_improved |= trend == Trend::Improved;
            return;
        }
        let relative = gap.distance / tolerance.formula.reference(gap.baseline, gap.new);
        let failures = self.failures();
        failures.count += 1;
        failures.excusing_scale = failures.excusing_scale.min((gap.distance - gap.slack) / tolerance.floor);
        let in_reach = |best: &Option<Ranked>, size| best.as_ref().is_none_or(|best| size >= best.difference);
        if in_reach(&failures.absolute, gap.distance) || in_reach(&failures.relative, relative) {
            let ((position, at), baseline, new) = sample();
            let sample =
                Sample { at, baseline: Datum::Value(baseline.into()), new: Datum::Value(new.into()) };
            let ranked =
                Ranked { difference: gap.distance, position, are_integers: gap.are_integers, sample };
            keep_worse(&mut failures.relative, Some(Ranked { difference: relative, ..ranked.clone() }));
            keep_worse(&mut failures.absolute, Some(ranked));
        }
    }

    /// Records a pair that differs and has no distance.
    pub fn mismatch(&mut self, (position, at): Place, data: impl FnOnce() -> (Datum, Datum)) {
        self.total += 1;
        let failures = self.failures();
        failures.count += 1;
        if failures.mismatch.as_ref().is_none_or(|first| position < first.position) {
            let (baseline, new) = data();
            let sample = Sample { at, baseline, new };
            failures.mismatch = Some(Ranked { difference: 0.0, position, are_integers: false, sample });
        }
    }

    fn failures(&mut self) -> &mut Failures {
        self.failures.get_or_insert_with(|| {
            let excusing_scale = f64::INFINITY;
            Box::new(Failures { count: 0, absolute: None, relative: None, mismatch: None, excusing_scale })
        })
    }

    /// Adds what another thread found in other values of the same key.
    pub fn merge(&mut self, other: Self) {
        self.total += other.total;
        self.has_improved |= other.has_improved;
        self.scale = self.scale.max(other.scale);
        if let Some(theirs) = other.failures {
            let ours = self.failures();
            ours.count += theirs.count;
            ours.excusing_scale = ours.excusing_scale.min(theirs.excusing_scale);
            keep_worse(&mut ours.absolute, theirs.absolute);
            keep_worse(&mut ours.relative, theirs.relative);
            keep_worse(&mut ours.mismatch, theirs.mismatch);
        }
    }

    /// Whether the final scale may excuse a value that failed.
    pub fn needs_second_pass(&self) -> bool {
        // The margin covers the rounding of the division; a needless second pass changes nothing.
        self.failures.as_ref().is_some_and(|failures| failures.excusing_scale <= self.scale * 1.000_001)
    }

    /// The same tolerance and scale, with nothing counted.
    pub fn restarted(&self) -> Self {
        Self { total: 0, failures: None, ..*self }
    }

    /// The positions that its finding would name.
    pub fn named_positions(&self) -> impl Iterator<Item = u64> {
        let samples = self
            .failures
            .iter()
            .flat_map(|failures| [&failures.absolute, &failures.relative, &failures.mismatch]);
        samples.flatten().map(|sample| sample.position)
    }

    pub fn conclude<'a>(
        self,
        settings: impl FnOnce() -> Settings<'a>,
        place: impl Fn(u64) -> String,
    ) -> Option<(Severity, ValueDifferences)> {
        let failures = self.failures?;
        let severity = match (&failures.mismatch, &failures.relative) {
            (None, Some(relative)) => Severity::relative(relative.difference),
            _ => Severity::MISMATCH,
        };
        let are_integers = failures.relative.as_ref().is_some_and(|worst| worst.are_integers);
        let tolerance = if are_integers { self.integers } else { self.floats };
        let deviation = |Ranked { difference, position, mut sample, .. }| {
            if sample.at.is_empty() {
                sample.at = place(position);
            }
            if self.is_float32 {
                [&mut sample.baseline, &mut sample.new].into_iter().for_each(shorten_float32);
            }
            Deviation { difference, sample }
        };
        let rule = match self.goal {
            Some(_) => settings().goal_origin(),
            None if are_integers && tolerance.is_exact() => "the rule for integers".into(),
            None => settings().with_own_rtol(self.has_own_rtol.then_some(tolerance.rtol)).tolerance_origin(),
        };
        let values = ValueDifferences {
            differing: failures.count,
            total: self.total,
            largest_absolute: failures.absolute.map(deviation),
            largest_relative: failures.relative.map(deviation),
            first_mismatch: failures.mismatch.map(|first| deviation(first).sample),
            tolerance,
            goal: self.goal,
            rule,
        };
        Some((severity, values))
    }
}

/// Of two equal differences the earlier stays, so that threads cannot change a report.
fn keep_worse(best: &mut Option<Ranked>, candidate: Option<Ranked>) {
    let Some(candidate) = candidate else { return };
    let beats = |best: &Ranked| (candidate.difference, best.position) > (best.difference, candidate.position);
    if best.as_ref().is_none_or(beats) {
        *best = Some(candidate);
    }
}

/// Spells a float32 as `0.1`, and not as the `0.10000000149011612` that it widens to.
fn shorten_float32(datum: &mut Datum) {
    if let Datum::Value(Value::Float(float)) = datum
        && f64::from(*float as f32) == *float
    {
        *float = (*float as f32).to_string().parse().unwrap_or(*float);
    }
}

/// An integer beyond the range of floats, which must not pass for an infinity.
fn overflows(value: &Value) -> bool {
    matches!(value, Value::Int(_)) && value.as_f64().is_none_or(f64::is_infinite)
}

fn rounded(number: &Value, figures: u32) -> f64 {
    match number {
        Value::Float(float) => round(*float, figures),
        _ => number.as_f64().unwrap_or(f64::NAN),
    }
}

/// Both values for a report, with long strings cut to the part where they first differ.
pub(crate) fn excerpts(baseline: &Value, new: &Value) -> (Datum, Datum) {
    const LENGTH: usize = 120;
    const LEAD: usize = 40;
    let shared = baseline.as_str().zip(new.as_str()).map_or(0, |(old, fresh)| {
        old.chars().zip(fresh.chars()).take_while(|(old, fresh)| old == fresh).count()
    });
    let excerpt = |value: &Value| match value {
        Value::String(text) if text.chars().nth(LENGTH).is_some() => {
            let skipped = shared.saturating_sub(LEAD);
            let mut rest = text.chars().skip(skipped);
            let kept: String = rest.by_ref().take(LENGTH).collect();
            let dots = |cut: bool| if cut { "..." } else { "" };
            Datum::Value(format!("{}{kept}{}", dots(skipped > 0), dots(rest.next().is_some())).into())
        }
        _ => Datum::Value(value.clone()),
    };
    (excerpt(baseline), excerpt(new))
}
