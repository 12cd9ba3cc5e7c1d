//! From all that a key's judge has seen to its outcome.

use super::Judge;
use super::failures::Failures;
use crate::outcome::{Difference, Finding, NormExcess, Outcome, Severity, Suggestion, ValueDifferences};
use basemint_model::Key;
use basemint_model::json::round;

/// Of a sum, whose last digits depend on how threads shared the work.
const FIGURES: u32 = 4;

impl Judge {
    /// The positions that its finding would name.
    pub fn named_positions(&self) -> impl Iterator<Item = u64> {
        let samples = self
            .failures
            .iter()
            .flat_map(|failures| [&failures.absolute, &failures.relative, &failures.mismatch]);
        let first = self.failures.iter().flat_map(|failures| &failures.first);
        samples.flatten().map(|sample| sample.position).chain(first.map(|first| first.0))
    }

    /// `place` words a position, for samples that have no place yet.
    pub fn finish(mut self, file: &str, key: &Key, place: &dyn Fn(u64) -> String) -> Outcome {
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
        findings.extend((!self.excuses(&failures)).then(|| self.finding(*failures, file, key, place)));
        if findings.is_empty() { passed } else { Outcome::Differs(findings, omitted) }
    }

    fn finding(&self, failures: Failures, file: &str, key: &Key, place: &dyn Fn(u64) -> String) -> Finding {
        let Failures { count, absolute, relative, mismatch, first, is_real, has_new_non_finite, .. } =
            failures;
        let severity = match (&mismatch, &relative) {
            (None, Some(relative)) => Severity::relative(relative.difference),
            _ => Severity::MISMATCH,
        };
        let are_integers = relative.as_ref().is_some_and(|worst| worst.are_integers);
        let (tolerance, goal) = (*self.tolerance(are_integers), self.rules.goal);
        let rule = match goal {
            Some(_) => self.rules.judge.goal_origin(),
            None if are_integers && tolerance.is_exact() => "the rule for integers".into(),
            None => self.rules.judge.tolerance_origin(),
        };
        let is_by_axis = relative.as_ref().is_some_and(|worst| worst.difference <= tolerance.rtol);
        let faint = absolute.as_ref().filter(|_| !is_real && !is_by_axis && !self.rules.must_match());
        let suggestion = faint.map(|worst| Suggestion::of_rounding(file, key, worst.difference));
        let digits = |relative: f64| (-relative.log10()).floor().clamp(0.0, 99.0) as u32;
        let agreeing_digits = relative.as_ref().map(|worst| digits(worst.difference));
        let rms = self.moves.norm() / (self.moves.count as f64).sqrt();
        let norm =
            self.norm().filter(|[difference, allowed]| difference > allowed).map(|[difference, allowed]| {
                NormExcess { difference: round(difference, FIGURES), allowed: round(allowed, FIGURES) }
            });
        let [largest_absolute, largest_relative, mismatch] = [absolute, relative, mismatch]
            .map(|worst| Some(worst?.deviation(self.quantity.is_float32, place)));
        let values = ValueDifferences {
            differing: count,
            total: self.total,
            largest_absolute,
            largest_relative,
            first_mismatch: mismatch.map(|first| first.sample),
            rms_difference: agreeing_digits.is_some().then(|| round(rms.min(f64::MAX), FIGURES)),
            agreeing_digits,
            first_at: first.map_or_else(
                String::new,
                |(position, name)| if name.is_empty() { place(position) } else { name },
            ),
            norm,
            has_new_non_finite,
            tolerance,
            axis_limit: Some(self.limits.axis).filter(|most| most.is_finite() && is_by_axis),
            goal,
            rule,
        };
        Finding { suggestion, ..Finding::new(key.shown(), severity, Difference::Values(Box::new(values))) }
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
