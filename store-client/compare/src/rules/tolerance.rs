//! When two numbers count as the same.

use std::fmt::{self, Display, Formatter};

use serde::{Deserialize, Serialize};

use basemint_model::json::float_text;

pub(crate) const DEFAULT_RTOL: f64 = 1e-6;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Formula {
    /// `|a - b| <= max(rtol * max(|a|, |b|), atol)`
    #[default]
    Symmetric,
    /// `|new - baseline| <= atol + rtol * |baseline|`
    Baseline,
    /// `|new - baseline| <= max(rtol * |new|, atol)`
    Actual,
}

impl Formula {
    /// The magnitude that `rtol` multiplies.
    #[inline]
    pub fn reference(self, baseline: f64, new: f64) -> f64 {
        match self {
            Self::Symmetric => baseline.abs().max(new.abs()),
            Self::Baseline => baseline.abs(),
            Self::Actual => new.abs(),
        }
    }
}

impl Display for Formula {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        out.write_str(match self {
            Self::Symmetric => "symmetric",
            Self::Baseline => "baseline",
            Self::Actual => "actual",
        })
    }
}

/// The settings that judge one key's numbers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Tolerance {
    pub formula: Formula,
    pub rtol: f64,
    pub atol: f64,
    pub floor: f64,
}

impl Tolerance {
    /// The largest difference that passes. `scale` is the largest magnitude in the baseline's column.
    #[inline]
    pub fn allowed(&self, baseline: f64, new: f64, scale: f64) -> f64 {
        self.allowed_on_axis(baseline, new, scale, f64::INFINITY)
    }

    /// The same, where `rtol` gives no more than `most`.
    #[inline]
    pub(crate) fn allowed_on_axis(&self, baseline: f64, new: f64, scale: f64, most: f64) -> f64 {
        let relative = most.min(self.rtol * self.formula.reference(baseline, new));
        let by_formula = match self.formula {
            Formula::Baseline => self.atol + relative,
            Formula::Symmetric | Formula::Actual => relative.max(self.atol),
        };
        by_formula.max(self.floor * scale)
    }

    pub fn is_exact(&self) -> bool {
        self.rtol == 0.0 && self.atol == 0.0 && self.floor == 0.0
    }
}

impl Display for Tolerance {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        if self.is_exact() {
            return out.write_str("exact");
        }
        write!(out, "rtol {}", float_text(self.rtol))?;
        for (name, value) in [("atol", self.atol), ("floor", self.floor)] {
            if value > 0.0 {
                write!(out, ", {name} {}", float_text(value))?;
            }
        }
        if self.formula != Formula::Symmetric {
            write!(out, ", formula {}", self.formula)?;
        }
        Ok(())
    }
}

/// What was done to the floats of a committed JSON file. Other formats are never rounded.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Rounding {
    #[default]
    None,
    /// The baseline was rounded to this many figures: allow half a unit of its last digit more, unless
    /// a rule asks for more than those figures show.
    Baseline(u32),
    /// Round both sides to this many figures, then compare.
    Both(u32),
}

impl Rounding {
    pub(crate) fn of_file(self, name: &str) -> Self {
        if basemint_formats::extension(name) == "json" { self } else { Self::None }
    }
}

/// Half a unit in the last of `figures` significant digits of `value`.
pub(crate) fn half_unit(value: f64, figures: u32) -> f64 {
    // `log10` can be off by one next to a power of ten; the decimal spelling cannot.
    let exponent = format!("{value:e}").split_once('e').and_then(|(_, digits)| digits.parse::<i32>().ok());
    match exponent {
        Some(exponent) if value != 0.0 => 5.0 * 10_f64.powf(f64::from(exponent) - f64::from(figures)),
        _ => 0.0,
    }
}
