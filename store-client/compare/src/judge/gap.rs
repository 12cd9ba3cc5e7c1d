//! How far apart two values are.

use num_traits::ToPrimitive;

use crate::rules::{KeyRules, Rounding, half_unit};
use basemint_model::Number;
use basemint_model::json::{Value, round};

/// Two finite numbers, or the moduli of two complex ones, and the distance between them.
#[derive(Clone, Copy, Default)]
pub(super) struct Gap {
    pub baseline: f64,
    pub new: f64,
    pub distance: f64,
    pub are_integers: bool,
    pub are_complex: bool,
    /// Allowed on top of the tolerance.
    pub slack: f64,
}

impl Gap {
    /// Allows for what was done to a committed file, unless the rules ask for more.
    pub fn rounded(baseline: Number, new: Number, rounding: Rounding, rules: &KeyRules) -> Option<Self> {
        let (from, to) = (baseline.to_f64(), new.to_f64());
        let rounded = |number, figures| match number {
            Number::Float(float) => round(float, figures),
            integer => integer.to_f64(),
        };
        match (rounding, baseline) {
            (Rounding::Both(figures) | Rounding::Baseline(figures), _)
                if rules.outdoes_rounding(from, figures) =>
            {
                Self::between(from, to)
            }
            (Rounding::Both(figures), _) => Self::between(rounded(baseline, figures), rounded(new, figures)),
            // It was left whole.
            (Rounding::Baseline(figures), _) if round(from, figures) != from => Self::between(from, to),
            (Rounding::Baseline(figures), Number::Float(_)) if round(to, figures) == from => {
                Self::between(from, from)
            }
            (Rounding::Baseline(figures), Number::Float(_)) => {
                Self::between(from, to).map(|gap| Self { slack: half_unit(from, figures), ..gap })
            }
            _ => Self::between(from, to),
        }
    }

    pub fn between(baseline: f64, new: f64) -> Option<Self> {
        let gap = Self { baseline, new, distance: (baseline - new).abs(), ..Self::default() };
        (baseline.is_finite() && new.is_finite()).then_some(gap)
    }

    pub fn of_integers(baseline: f64, new: f64, distance: f64) -> Option<Self> {
        Self::between(baseline, new).map(|gap| Self { distance, are_integers: true, ..gap })
    }

    /// For the numbers that no cell holds, such as integers beyond 128 bits.
    pub fn of_values(baseline: &Value, new: &Value) -> Option<Self> {
        let (from, to) = baseline.as_f64().zip(new.as_f64())?;
        match (baseline, new) {
            (Value::Int(old), Value::Int(fresh)) => {
                Self::of_integers(from, to, (old - fresh).to_f64()?.abs())
            }
            _ => Self::between(from, to),
        }
    }
}
