//! `min`, `max` and `finite`: limits that a run must keep, whatever its baseline.

use crate::outcome::{Change, Difference, Finding, Outcome};
use crate::rules::KeyRules;
use crate::stats::Figures;
use basemint_model::Key;
use basemint_model::json::Value;

/// None if the key has no bound.
pub(crate) fn judge(key: &Key, figures: &Figures, rules: &KeyRules) -> Option<Outcome> {
    let mut outcome = rules.bounds.finite.origin().filter(|_| rules.must_be_finite()).map(|origin| {
        let count = figures.nan_count.unwrap_or(0)
            + figures.infinity_count
            + figures.negative_infinity_count
            + figures.non_finite_complex;
        let difference = Difference::NotFinite { count: Some(count), rule: origin.name.clone() };
        if count == 0 {
            Outcome::SAME
        } else {
            Finding::new(key.shown(), Change::Mismatch, difference).into()
        }
    });
    for (side, (bound, setting)) in
        [("min", &rules.bounds.min), ("max", &rules.bounds.max)].into_iter().enumerate()
    {
        let Some((limit, origin)) = setting.get().zip(setting.origin()) else { continue };
        let findings = breach(figures, side, limit).map(|value| {
            let difference =
                Difference::OutOfBounds { value, bound: bound.into(), limit, rule: origin.name.clone() };
            Finding::new(key.shown(), Change::Mismatch, difference)
        });
        outcome = Some(outcome.unwrap_or(Outcome::SAME).with(Vec::from_iter(findings)));
    }
    outcome
}

/// The value that breaks the lower or the upper bound, which is none where the quantity holds no number.
fn breach(figures: &Figures, side: usize, limit: f64) -> Option<Option<Value>> {
    let (infinities, outward) =
        [(figures.negative_infinity_count, -1.0), (figures.infinity_count, 1.0)][side];
    match figures.extremes()[side] {
        _ if figures.nan_count > Some(0) => Some(Some(f64::NAN.into())),
        _ if infinities > 0 => Some(Some((outward * f64::INFINITY).into())),
        Some(value) if value.as_f64().is_some_and(|value| value * outward > limit * outward) => {
            Some(Some(value.clone()))
        }
        Some(_) if figures.text_count == 0 && figures.gaps == 0 => None,
        _ => Some(None),
    }
}
