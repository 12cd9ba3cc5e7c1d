//! From all that a key's judge has seen to its outcome.

use super::failures::Failures;
use super::moves::{OFFSET, Scale, Size, hides_in_offset};
use super::{AxisKind, Beside, Judge};
use crate::outcome::{
    Change, Datum, Difference, Doubt, Finding, NormExcess, Outcome, Suggestion, ValueDifferences,
};
use crate::stats::{Course, Profile};
use basemint_model::Key;
use basemint_model::json::round;

/// Of a sum, whose last digits depend on how threads shared the work.
const FIGURES: u32 = 4;

/// What a finding takes from the file around its key.
pub(crate) struct Setting<'s> {
    pub file: &'s str,
    /// They word a position, for samples that have no place yet.
    pub place: &'s dyn Fn(u64) -> String,
    pub coordinates: &'s dyn Fn(u64) -> String,
    pub beside: Beside,
}

impl<'s> Setting<'s> {
    pub fn plain(file: &'s str) -> Self {
        Self { file, place: &|_| String::new(), coordinates: &|_| String::new(), beside: Beside::default() }
    }
}

impl Judge {
    /// The largest magnitude of the baseline's values.
    pub fn largest(&self) -> f64 {
        self.course.largest()
    }

    /// Whether its values run one way, and all held.
    pub fn is_steady_axis(&self) -> bool {
        self.failures.is_none()
            && self.course.steps().is_some_and(|(steps, ..)| steps + 1 == self.course.count)
    }

    /// The scale of its failures, unless that takes a profile.
    fn plain_scale(&self) -> Option<Scale<'static>> {
        let (Self { quantity, course, limits, .. }, failures) = (self, self.failures.as_ref()?);
        let worst = failures.relative.as_ref();
        let range = course.high - course.low;
        let is_axis = quantity.is_axis
            || matches!(quantity.axis, AxisKind::Time | AxisKind::Coordinate | AxisKind::Origin);
        let is_by_axis =
            limits.axis.is_finite() && worst.is_some_and(|worst| worst.difference <= self.rules.floats.rtol);
        let is_far_from_origin =
            range < OFFSET * course.largest() && (range > 0.0 || limits.axis.is_finite() || quantity.is_axis);
        let has_one_scale = !quantity.is_lone
            && !quantity.is_labelled
            && !worst.is_some_and(|worst| worst.are_integers && quantity.is_free_text);
        match () {
            // Its size is that of its origin, which someone chose.
            () if is_by_axis || is_axis && is_far_from_origin => {
                Some(Scale::Step(if range > 0.0 { range / (self.total.max(2) - 1) as f64 } else { 1.0 }))
            }
            () if is_axis || !has_one_scale || !failures.moves.depends_on_scale(course.largest()) => {
                Some(Scale::Own)
            }
            () => None,
        }
    }

    /// Whether the size of its failures depends on how the baseline's values are spread.
    pub fn wants_profile(&self) -> bool {
        self.failures.is_some() && self.plain_scale().is_none()
    }

    /// Sets its failures against the whole of their quantity.
    pub fn measure(&mut self, profile: Option<&Profile>) {
        let scale = self.plain_scale().unwrap_or(match profile {
            // Columns may be quantities of their own, and only the faintest is known.
            Some(Profile { faintest_column: Some(faintest), .. }) if *faintest > 1e-12 * self.largest() => {
                Scale::Known(*faintest)
            }
            Some(profile) if profile.is_labelled && !self.quantity.is_free_text => Scale::Own,
            Some(profile)
                if profile.is_labelled || self.quantity.shares_label || profile.faintest_column.is_some() =>
            {
                Scale::Clusters(profile)
            }
            Some(profile) => Scale::Bulk(profile),
            None => Scale::Own,
        });
        let range = [self.course.low, self.course.high];
        self.failures.iter_mut().for_each(|failures| failures.moves.measure(scale, range));
    }

    /// Takes a size that was found in another way, if that is smaller.
    pub fn limit_size(&mut self, size: f64, doubt: Option<Doubt>) {
        if let Some(failures) = &mut self.failures {
            failures.moves.limit(size);
            doubt.into_iter().for_each(|doubt| failures.moves.doubt(doubt));
        }
    }

    /// For an array, whose own range always takes in zero.
    pub fn doubt_offset(&mut self, Course { low, high, .. }: Course) {
        let moves = self.failures.iter_mut().map(|failures| &mut failures.moves);
        moves
            .filter(|moves| hides_in_offset(moves.widest_open(), [low, high]))
            .for_each(|moves| moves.doubt(Doubt::Offset));
    }

    /// Its values are the points of a mesh that lies far from its origin.
    pub fn measure_in_steps(&mut self, step: f64) {
        let range = [self.course.low, self.course.high];
        self.failures.iter_mut().for_each(|failures| failures.moves.measure(Scale::Step(step), range));
    }

    /// Its values are a time's or a coordinate's, and have this range. An array's own always takes in zero.
    pub fn run_along(&mut self, Course { low, high, .. }: Course) {
        (self.quantity.is_axis, self.course.low, self.course.high) = (true, low, high);
    }

    /// The positions that its finding would name.
    pub fn named_positions(&self) -> impl Iterator<Item = u64> {
        let samples = self
            .failures
            .iter()
            .flat_map(|failures| [&failures.absolute, &failures.relative, &failures.mismatch]);
        let first = self.failures.iter().flat_map(|failures| &failures.first);
        samples.flatten().map(|sample| sample.position).chain(first.map(|first| first.0))
    }

    pub fn finish(mut self, key: &Key, setting: &Setting) -> Outcome {
        self.measure(None);
        let passed = match self.has_improved {
            _ if self.is_ignored || (self.left_out_any && self.total == 0) => Outcome::Ignored,
            _ if self.is_added => Outcome::Added,
            true => Outcome::Improved,
            false => Outcome::Within(self.by_allowance),
        };
        let Some(mut failures) = self.failures.take() else { return passed };
        if let Some(cause) = failures.refusal.take() {
            return Outcome::NotCompared(cause);
        }
        let (mut findings, omitted) = std::mem::take(&mut failures.structure);
        findings.extend((!self.excuses(&failures)).then(|| self.finding(*failures, key, setting)));
        if findings.is_empty() { passed } else { Outcome::Differs(findings, omitted) }
    }

    fn finding(&self, failures: Failures, key: &Key, setting: &Setting) -> Finding {
        let Failures {
            count, absolute, relative, mismatch, first, is_real, has_new_non_finite, moves, ..
        } = failures;
        let Size { moved, near_zero, doubt } = moves.size(self.total, setting.beside);
        let are_integers = relative.as_ref().is_some_and(|worst| worst.are_integers);
        let (tolerance, goal) = (*self.tolerance(are_integers), self.rules.goal);
        let rule = match goal {
            Some(_) => self.rules.judge.goal_origin(),
            None if are_integers && tolerance.is_exact() => "the rule for integers".into(),
            None => self.rules.judge.tolerance_origin(),
        };
        let is_by_axis = relative.as_ref().is_some_and(|worst| worst.difference <= tolerance.rtol);
        let faint = absolute.as_ref().filter(|_| !is_real && !is_by_axis && !self.rules.must_match());
        let suggestion = faint.map(|worst| Suggestion::of_rounding(setting.file, key, worst.difference));
        let digits = |relative: f64| (-relative.log10()).floor().clamp(0.0, 99.0) as u32;
        let agreeing_digits = relative.as_ref().map(|worst| digits(worst.difference));
        let rms = self.moves.norm() / (self.moves.count as f64).sqrt();
        let norm =
            self.norm().filter(|[difference, allowed]| difference > allowed).map(|[difference, allowed]| {
                NormExcess { difference: round(difference, FIGURES), allowed: round(allowed, FIGURES) }
            });
        let [largest_absolute, largest_relative, mismatch] = [absolute, relative, mismatch]
            .map(|worst| Some(worst?.deviation(self.quantity.is_float32, setting)));
        let is_text = |datum: &Datum| matches!(datum, Datum::Value(value) if value.as_str().is_some());
        let change = match mismatch.as_ref().map(|first| &first.sample) {
            // What a file says of itself, such as its title.
            Some(sample)
                if key.is_attribute()
                    && count == 1
                    && is_text(&sample.baseline)
                    && is_text(&sample.new)
                    && is_description(key) =>
            {
                Change::Wording
            }
            Some(_) => Change::Mismatch,
            None if moved == 0.0 && near_zero > 0.0 => Change::NearZero(near_zero),
            None => Change::Moved(moved),
        };
        let values = ValueDifferences {
            differing: count,
            total: self.total,
            largest_absolute,
            largest_relative,
            first_mismatch: mismatch.map(|first| first.sample),
            rms_difference: agreeing_digits.is_some().then(|| round(rms.min(f64::MAX), FIGURES)),
            agreeing_digits,
            first_at: first.map_or_else(String::new, |(position, name)| {
                if name.is_empty() { (setting.place)(position) } else { name }
            }),
            norm,
            has_new_non_finite,
            doubt,
            tolerance,
            axis_limit: Some(self.limits.axis).filter(|most| most.is_finite() && is_by_axis),
            goal,
            rule,
        };
        Finding { suggestion, ..Finding::new(key.shown(), change, Difference::Values(Box::new(values))) }
    }

    /// The norm of the differences, and what it may be.
    fn norm(&self) -> Option<[f64; 2]> {
        let (norm, [baseline, differences]) = (self.rules.floats.norm?, **self.norms.as_ref()?);
        Some([differences.norm(norm), self.rules.floats.allowed_norm(baseline.norm(norm))])
    }

    /// Whether the key passes as a whole, though some of its numbers differ.
    fn excuses(&self, failures: &Failures) -> bool {
        // So that 0.29 of 100 is 29.
        let outliers = self.rules.floats.outlier_share * self.moves.count as f64 * (1.0 + 4.0 * f64::EPSILON);
        failures.mismatch.is_none()
            && match self.norm() {
                Some([difference, allowed]) => !failures.is_beyond_norm && difference <= allowed,
                None => failures.count as f64 <= outliers,
            }
    }
}

fn is_description(attribute: &Key) -> bool {
    ["title", "long_name", "comment", "description", "summary", "source", "institution", "references"]
        .contains(&attribute.name())
}
