//! From values to places along an axis or a colour bar.

use crate::report::numbers::{brief, figures_for};

/// Beyond this, a difference of two values could overflow.
const LARGEST: f64 = 1e300;

#[derive(Clone, Copy)]
pub struct Scale {
    pub low: f64,
    pub high: f64,
}

impl Scale {
    /// Holds all the finite `values`. It is never empty.
    pub fn around(values: impl IntoIterator<Item = f64>) -> Self {
        let finite =
            values.into_iter().filter(|value| value.is_finite()).map(|value| value.clamp(-LARGEST, LARGEST));
        let (low, high) =
            finite.fold((LARGEST, -LARGEST), |(low, high), value| (low.min(value), high.max(value)));
        match high - low {
            ..0.0 => Self { low: 0.0, high: 1.0 },
            0.0 => {
                let reach = if low.is_normal() { low.abs() / 10.0 } else { 1.0 };
                Self { low: low - reach, high: high + reach }
            }
            _ => Self { low, high },
        }
    }

    pub fn padded(self) -> Self {
        let margin = (self.high - self.low) * 0.07;
        Self { low: self.low - margin, high: self.high + margin }
    }

    /// From 0 to 1.
    pub fn share(self, value: f64) -> f64 {
        ((value - self.low) / (self.high - self.low)).clamp(0.0, 1.0)
    }

    /// About `wanted` round values, at least `least_step` apart, with their labels.
    pub fn ticks(self, wanted: f64, least_step: f64) -> Vec<(f64, String)> {
        let rough = ((self.high - self.low) / wanted).max(least_step);
        let unit = 10_f64.powf(rough.log10().floor());
        let step =
            unit * [1.0, 2.0, 5.0].into_iter().find(|factor| factor * unit * 1.4 >= rough).unwrap_or(10.0);
        let figures = figures_for(self.low.abs().max(self.high.abs()), step, 1);
        let values = (0..12).map(|nth| ((self.low / step).ceil() + f64::from(nth)) * step);
        let mut ticks = Vec::from_iter(
            values.filter(|value| *value <= self.high).map(|value| (value, brief(value, figures))),
        );
        ticks.dedup_by(|one, other| one.1 == other.1);
        ticks
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_values_get_a_scale() {
        let labels = |values: &[f64]| {
            let ticks = Scale::around(values.iter().copied()).ticks(4.0, 0.0);
            Vec::from_iter(ticks.into_iter().map(|(_, label)| label)).join(" ")
        };
        assert_eq!(labels(&[0.05, 0.41]), "0.1 0.2 0.3 0.4");
        assert_eq!(labels(&[290.000_05, 290.000_41]), "290.0001 290.0002 290.0003 290.0004");
        assert_eq!(labels(&[0.0, f64::NAN, f64::INFINITY]), "-1 -0.5 0 0.5 1");
        for values in [[f64::MIN, f64::MAX], [0.0, 5e-324], [1.0, 1.0 + f64::EPSILON], [f64::NAN; 2]] {
            let scale = Scale::around(values).padded();
            assert!((0.0..=1.0).contains(&scale.share(1.0)), "{values:?}");
            assert!(scale.ticks(4.0, 0.0).iter().all(|(value, _)| value.is_finite()), "{values:?}");
        }
    }
}
