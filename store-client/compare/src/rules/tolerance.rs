//! When two numbers count as the same.
//!
//! The default has no `atol`, since a fixed one hides small quantities, and no `floor`, since one large value
//! would hide changes in all the small ones. NaN equals only NaN, an infinity itself, and a fill value a fill
//! value. `-0` equals `0`. A complex number is one value, judged by its modulus.

use std::fmt::{self, Display, Formatter};

use bincode::{Decode, Encode};
use num_traits::Zero;
use serde::{Deserialize, Serialize};

use basemint_model::json::float_text;

pub(crate) const DEFAULT_RTOL: f64 = 1e-6;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, Serialize, Encode, Decode)]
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

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize, Encode, Decode)]
#[serde(rename_all = "lowercase")]
pub enum Norm {
    /// Each value is judged by itself.
    None,
    L1,
    L2,
    Max,
}

/// Of the baseline's values of one quantity.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) struct Extent {
    /// The largest magnitude, which `floor` multiplies.
    pub largest: f64,
    /// The maximum less the minimum, which `range_rtol` multiplies.
    pub range: f64,
}

/// The settings that judge one key's numbers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Encode, Decode)]
pub struct Tolerance {
    pub formula: Formula,
    pub rtol: f64,
    pub atol: f64,
    pub floor: f64,
    #[serde(skip_serializing_if = "f64::is_zero")]
    pub range_rtol: f64,
    #[serde(skip_serializing_if = "f64::is_zero")]
    pub last_digit: f64,
    #[serde(skip_serializing_if = "f64::is_zero")]
    pub period: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub norm: Option<Norm>,
    #[serde(skip_serializing_if = "f64::is_zero")]
    pub outlier_share: f64,
}

impl Tolerance {
    /// The largest difference that passes.
    #[inline]
    pub(crate) fn allowed(&self, baseline: f64, new: f64, extent: Extent) -> f64 {
        self.allowed_on_axis(baseline, new, extent, f64::INFINITY)
    }

    /// The same, where `rtol` gives no more than `most`.
    #[inline]
    pub(crate) fn allowed_on_axis(&self, baseline: f64, new: f64, extent: Extent, most: f64) -> f64 {
        // Whole turns do not make an angle any larger.
        let turn = if self.period > 0.0 { self.period } else { f64::INFINITY };
        let relative = most.min(self.rtol * self.formula.reference(baseline, new).min(turn));
        let by_formula = match self.formula {
            Formula::Baseline => self.atol + relative,
            Formula::Symmetric | Formula::Actual => relative.max(self.atol),
        };
        by_formula.max(self.share_of(extent))
    }

    /// What any value of a quantity of this extent may move by, `atol` aside.
    #[inline]
    pub(crate) fn share_of(&self, extent: Extent) -> f64 {
        (self.floor * extent.largest).max(self.range_rtol * extent.range)
    }

    /// The largest norm of the differences that passes, given the baseline's.
    pub(crate) fn allowed_norm(&self, baseline: f64) -> f64 {
        self.atol.max(self.rtol * baseline)
    }

    /// The short way round, where there is a period.
    #[inline]
    pub(crate) fn shortened(&self, distance: f64) -> f64 {
        // Beyond this, what is left of whole turns is rounding.
        const MOST_TURNS: f64 = 1e6;
        if self.period == 0.0 || distance > MOST_TURNS * self.period {
            distance
        } else {
            (distance % self.period).min(self.period - distance % self.period)
        }
    }

    pub fn is_exact(&self) -> bool {
        Self { formula: Formula::default(), norm: None, ..*self } == Self::default()
    }
}

impl Display for Tolerance {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        if self.is_exact() {
            return out.write_str("exact");
        }
        write!(out, "rtol {}", float_text(self.rtol))?;
        for (name, value) in [
            ("atol", self.atol),
            ("floor", self.floor),
            ("range_rtol", self.range_rtol),
            ("last_digit", self.last_digit),
            ("period", self.period),
            ("outlier_share", self.outlier_share),
        ] {
            if value > 0.0 {
                write!(out, ", {name} {}", float_text(value))?;
            }
        }
        if let Some(norm) = self.norm {
            write!(out, ", norm {}", format!("{norm:?}").to_lowercase())?;
        } else if self.formula != Formula::Symmetric {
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
