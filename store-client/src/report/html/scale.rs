//! From values to places along an axis or a colour bar.

use bincode::{Decode, Encode};

use crate::terminal::numbers::{brief, figures_for};

/// Beyond this, a difference of two values could overflow.
const LARGEST: f64 = 1e300;
/// Around zero, what is this much smaller than the largest value is rounding, and gets no decades of its own.
const NOISE: f64 = 1e-12;

#[derive(Clone, Copy, Default, Encode, Decode)]
pub struct Scale {
    /// Its ends, after `warp`.
    pub low: f64,
    pub high: f64,
    warp: Warp,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Encode, Decode)]
enum Warp {
    #[default]
    Linear,
    /// Of values that all have this sign.
    Log(f64),
    /// Logarithmic on both sides of zero, and linear within this power of ten.
    BothWays(f64),
}

impl Warp {
    /// Logarithmic if `values` span three decades, and a linear scale would flatten a quarter of them.
    fn fitting(values: &[f64], is_one_signed: bool) -> Self {
        let largest = values.iter().fold(0.0, |largest, value| value.abs().max(largest));
        let least = if is_one_signed { 0.0 } else { (NOISE * largest).max(f64::MIN_POSITIVE) };
        let mut sizes = Vec::from_iter(values.iter().map(|value| value.abs()).filter(|size| *size > least));
        let (count, flat) = (sizes.len(), sizes.iter().filter(|size| **size < largest / 100.0).count());
        if 4 * flat < count || !sizes.iter().any(|size| *size <= largest / 1000.0) {
            return Self::Linear;
        }
        if is_one_signed {
            return Self::Log(values[0].signum());
        }
        // A few values are small only for lying near a crossing.
        Self::BothWays(sizes.select_nth_unstable_by(count / 20, f64::total_cmp).1.log10().floor())
    }

    fn apply(self, value: f64) -> f64 {
        match self {
            Self::Linear => value,
            Self::Log(sign) => sign * (sign * value).max(f64::from_bits(1)).log10(),
            Self::BothWays(power) => match value.abs().log10() - power {
                decades if decades > 0.0 => (1.0 + decades).copysign(value),
                _ => value / 10_f64.powf(power),
            },
        }
    }

    fn undo(self, place: f64) -> f64 {
        match self {
            Self::Linear => place,
            Self::Log(sign) => sign * 10_f64.powf(sign * place),
            Self::BothWays(power) if place.abs() > 1.0 => {
                10_f64.powf(place.abs() - 1.0 + power).copysign(place)
            }
            Self::BothWays(power) => place * 10_f64.powf(power),
        }
    }
}

fn finite(values: impl IntoIterator<Item = f64>) -> impl Iterator<Item = f64> {
    values.into_iter().filter(|value| value.is_finite()).map(|value| value.clamp(-LARGEST, LARGEST))
}

impl Scale {
    pub fn linear(low: f64, high: f64) -> Self {
        Self { low, high, warp: Warp::Linear }
    }

    /// Holds all the finite `values`. It is linear, and never empty.
    pub fn around(values: impl IntoIterator<Item = f64>) -> Self {
        Self::default().holding(values)
    }

    /// The same, but logarithmic if they span decades.
    pub fn fitting(values: impl IntoIterator<Item = f64>) -> Self {
        let values = Vec::from_iter(finite(values));
        let is_one_signed = [1.0, -1.0].iter().any(|sign| values.iter().all(|value| sign * value > 0.0));
        Self { warp: Warp::fitting(&values, is_one_signed), ..Self::default() }.holding(values)
    }

    /// One of its kind that holds `values`.
    pub fn holding(self, values: impl IntoIterator<Item = f64>) -> Self {
        let places = finite(values).map(|value| self.warp.apply(value));
        let (low, high) =
            places.fold((LARGEST, -LARGEST), |(low, high), value| (low.min(value), high.max(value)));
        match high - low {
            ..0.0 => Self { low: 0.0, high: 1.0, ..self },
            0.0 => {
                let reach = if low.is_normal() { low.abs() / 10.0 } else { 1.0 };
                Self { low: low - reach, high: high + reach, ..self }
            }
            _ => Self { low, high, ..self },
        }
    }

    pub fn is_logarithmic(self) -> bool {
        self.warp != Warp::Linear
    }

    pub fn padded(self) -> Self {
        let margin = (self.high - self.low) * 0.07;
        Self { low: self.low - margin, high: self.high + margin, ..self }
    }

    pub fn ends(self) -> [f64; 2] {
        [self.low, self.high].map(|end| self.warp.undo(end))
    }

    /// From 0 to 1.
    pub fn share(self, value: f64) -> f64 {
        ((self.warp.apply(value) - self.low) / (self.high - self.low)).clamp(0.0, 1.0)
    }

    /// About `wanted` round values, at least `least_step` apart, with their labels.
    pub fn ticks(self, wanted: f64, least_step: f64) -> Vec<(f64, String)> {
        let rough = ((self.high - self.low) / wanted).max(least_step);
        let unit = 10_f64.powf(rough.log10().floor());
        let step = match self.is_logarithmic() {
            true if rough < 5.0 => rough.round().max(1.0),
            _ => {
                unit * [1.0, 2.0, 5.0].into_iter().find(|factor| factor * unit * 1.4 >= rough).unwrap_or(10.0)
            }
        };
        let figures = figures_for(self.low.abs().max(self.high.abs()), step, 1);
        let places = (0..40).map(|nth| ((self.low / step).ceil() + f64::from(nth)) * step);
        let values = places.filter(|place| *place <= self.high).map(|place| self.warp.undo(place));
        let label = |value: f64| match value.abs() {
            size if self.is_logarithmic() && size > 0.0 && !(0.05..500.0).contains(&size) => {
                format!("{value:.0e}")
            }
            _ => brief(value, figures),
        };
        let mut ticks =
            Vec::from_iter(values.filter(|value| value.is_finite()).map(|value| (value, label(value))));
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
        assert_eq!(Scale::linear(0.0, 330.0).ticks(12.5, 0.0).last().unwrap().1, "320");
        assert_eq!(labels(&[0.0, f64::NAN, f64::INFINITY]), "-1 -0.5 0 0.5 1");
        for values in [[f64::MIN, f64::MAX], [0.0, 5e-324], [1.0, 1.0 + f64::EPSILON], [f64::NAN; 2]] {
            let scale = Scale::around(values).padded();
            assert!((0.0..=1.0).contains(&scale.share(1.0)), "{values:?}");
            assert!(scale.ticks(4.0, 0.0).iter().all(|(value, _)| value.is_finite()), "{values:?}");
        }
    }

    #[test]
    fn only_values_that_span_decades_get_a_logarithmic_scale() {
        let labels = |value: &dyn Fn(f64) -> f64| {
            let scale = Scale::fitting((0..=400).map(|nth| value(f64::from(nth) / 400.0))).padded();
            let labels = Vec::from_iter(scale.ticks(4.0, 0.0).into_iter().map(|(_, label)| label));
            scale.is_logarithmic().then(|| labels.join(" "))
        };
        let power = |exponent: f64| 10_f64.powf(exponent);
        assert_eq!(labels(&|t| power(-8.0 * t)).unwrap(), "1e-8 1e-6 1e-4 1e-2 1");
        assert_eq!(labels(&|t| -power(3.0 * t)).unwrap(), "-1e3 -100 -10 -1");
        assert_eq!(labels(&|t| if t == 0.5 { 0.0 } else { power(-3.0 * t) }).unwrap(), "0 1e-3 1e-2 0.1 1");
        assert!(labels(&|t| power(-9.0 * t) * (99.0 * t).cos()).unwrap().contains(" 0 "));
        assert!(labels(&|t| power(600.0 * t - 322.0)).is_some());
        assert_eq!(labels(&|t| 1e-9 + t), None, "a ramp");
        assert_eq!(labels(&|t| (40.0 * t).sin().abs() + 1e-16), None, "it touches zero");
        assert_eq!(labels(&|t| if t < 0.6 { 1e-16 * (99.0 * t).sin() } else { t }), None, "noise about zero");
        assert_eq!(labels(&|t| power(2.0 * t)), None, "two decades");
        assert_eq!(labels(&|_| 0.0).or(labels(&|_| f64::NAN)), None);
    }
}
