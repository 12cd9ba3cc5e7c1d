//! The figures of one variable.

use super::checksum::Checksum;
use crate::json::{Object, Value, round};
use crate::model::Number;
use crate::tolerance::{SENTINEL_MAGNITUDE, half_unit, magnitude};

/// Small, ordinary and huge values are summed apart, each times its factor, so that no square
/// overflows or vanishes.
const FACTORS: [f64; 3] = [1e200, 1.0, 1e-200];
const SMALL: f64 = 1e-140;
const HUGE: f64 = 1e140;

#[derive(Clone)]
pub(super) struct Statistics {
    finite: u64,
    nans: u64,
    /// Negative, then positive.
    infinities: [u64; 2],
    pub fills: u64,
    /// Strings, booleans and nulls.
    others: u64,
    /// The first of those, if it is short.
    first_other: Option<Value>,
    checksum: Checksum,
    min: f64,
    max: f64,
    /// The exact extremes of the integers, and how many there are.
    integers: (i128, i128, u64),
    /// The magnitude that the floor multiplies.
    pub scale: f64,
    sums: [f64; 3],
    squares: [f64; 3],
}

impl Default for Statistics {
    fn default() -> Self {
        Self {
            finite: 0,
            nans: 0,
            infinities: [0; 2],
            fills: 0,
            others: 0,
            first_other: None,
            checksum: Checksum::default(),
            min: f64::INFINITY,
            max: f64::NEG_INFINITY,
            integers: (i128::MAX, i128::MIN, 0),
            scale: 0.0,
            sums: [0.0; 3],
            squares: [0.0; 3],
        }
    }
}

impl Statistics {
    #[inline]
    pub fn add_float(&mut self, value: f64) {
        if !value.is_finite() {
            let count =
                if value.is_nan() { &mut self.nans } else { &mut self.infinities[usize::from(value > 0.0)] };
            *count += 1;
            return;
        }
        self.finite += 1;
        self.min = self.min.min(value);
        self.max = self.max.max(value);
        self.scale = self.scale.max(magnitude(value));
        let class = usize::from(value.abs() >= SMALL) + usize::from(value.abs() > HUGE);
        let scaled = value * FACTORS[class];
        self.sums[class] += scaled;
        self.squares[class] += scaled * scaled;
    }

    #[inline]
    pub fn add(&mut self, number: Number) {
        if let Number::Int(integer) = number {
            let (min, max, count) = self.integers;
            self.integers = (min.min(integer), max.max(integer), count + 1);
        }
        self.add_float(number.to_f64());
    }

    /// Adds a value that is no list or object.
    pub fn add_value(&mut self, value: &Value) {
        const SHORT: usize = 80;
        if let Some(number) = Number::of(value) {
            return self.add(number);
        }
        if self.others == 0 && value.as_str().is_none_or(|text| text.len() <= SHORT) {
            self.first_other = Some(value.clone());
        }
        self.others += 1;
        self.checksum.add(value.to_string().as_bytes());
    }

    pub fn merge(&mut self, other: Self) {
        self.finite += other.finite;
        self.nans += other.nans;
        self.fills += other.fills;
        self.others += other.others;
        self.first_other = self.first_other.take().or(other.first_other);
        self.checksum.merge(other.checksum);
        self.infinities = [0, 1].map(|sign| self.infinities[sign] + other.infinities[sign]);
        (self.min, self.max, self.scale) =
            (self.min.min(other.min), self.max.max(other.max), self.scale.max(other.scale));
        let ((min, max, count), (other_min, other_max, other_count)) = (self.integers, other.integers);
        self.integers = (min.min(other_min), max.max(other_max), count + other_count);
        self.sums = [0, 1, 2].map(|class| self.sums[class] + other.sums[class]);
        self.squares = [0, 1, 2].map(|class| self.squares[class] + other.squares[class]);
    }

    pub fn count(&self) -> u64 {
        self.finite + self.nans + self.infinities[0] + self.infinities[1] + self.fills + self.others
    }

    /// Noise would churn a mean or an extreme near zero. So the mean keeps only the digits that the
    /// largest magnitude has, and an extreme below the floor is written as zero.
    pub fn to_json(&self, figures: u32, floor: f64) -> Object {
        let mut entry = Object::new();
        let mut put = |name: &str, value: Value| entry.insert(name.into(), value);
        let counts = [
            ("nan_count", self.nans),
            ("negative_infinity_count", self.infinities[0]),
            ("infinity_count", self.infinities[1]),
            ("fill_count", self.fills),
            ("text_count", self.others),
        ];
        let is_numeric_array = self.count() > self.others.max(1);
        for (name, count) in counts {
            if count > 0 || (name == "nan_count" && is_numeric_array) {
                put(name, count.into());
            }
        }
        let extreme = |float: f64, integer: i128| match float {
            _ if self.integers.2 == self.finite => Value::from(integer),
            _ if float.abs() <= floor * self.scale && self.finite > 1 => Value::Float(0.0),
            _ => Value::Float(round(float, figures) + 0.0),
        };
        match (&self.first_other, self.checksum.to_json()) {
            (Some(only), _) if self.count() == 1 => drop(put("text", only.clone())),
            (_, Some(checksum)) => drop(put("text_checksum", checksum)),
            _ => {}
        }
        match self.finite {
            0 => {}
            1 => drop(put("value", extreme(self.min, self.integers.0))),
            _ => {
                let largest = self.min.abs().max(self.max.abs());
                put("min", extreme(self.min, self.integers.0));
                put("max", extreme(self.max, self.integers.1));
                put("mean", quantise(self.mean(), largest, figures).into());
                put("norm", round(self.norm(), figures).into());
                if largest >= SENTINEL_MAGNITUDE {
                    put("floor_scale", round(self.scale, figures).into());
                }
            }
        }
        entry
    }

    fn mean(&self) -> f64 {
        (0..3)
            .map(|class| self.sums[class] / self.finite as f64 / FACTORS[class])
            .sum::<f64>()
            .clamp(self.min, self.max)
    }

    fn norm(&self) -> f64 {
        (0..3).map(|class| self.squares[class].sqrt() / FACTORS[class]).fold(0.0, f64::hypot).min(f64::MAX)
    }
}

/// Rounds to the place of the last of `figures` digits of `largest`.
fn quantise(value: f64, largest: f64, figures: u32) -> f64 {
    let unit = 2.0 * half_unit(largest, figures);
    let quantised = (value / unit).round() * unit;
    round(if quantised.is_finite() { quantised } else { value }, figures) + 0.0
}
