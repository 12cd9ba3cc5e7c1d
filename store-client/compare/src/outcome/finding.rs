//! What differs in one variable, column or key.

use std::cmp::Ordering;
use std::fmt::{self, Display, Formatter, Write};

use serde::{Serialize, Serializer};

use super::Suggestion;
use crate::rules::{Goal, Tolerance};
use basemint_model::json::{Value, float_text, round};

/// Greater is worse, within a file and across files.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Severity(f64);

impl Severity {
    pub const NONE: Self = Self(0.0);
    /// Values with no distance between them, such as two words, or a number and a NaN.
    pub const MISMATCH: Self = Self(2.0);
    pub const STRUCTURE: Self = Self(3.0);
    pub const UNREADABLE: Self = Self(4.0);

    /// Maps a relative difference into 0 to 1, keeping its order.
    pub(crate) fn relative(difference: f64) -> Self {
        Self((difference / (1.0 + difference)).min(1.0))
    }
}

impl Eq for Severity {}

impl Ord for Severity {
    fn cmp(&self, other: &Self) -> Ordering {
        self.0.total_cmp(&other.0)
    }
}

impl PartialOrd for Severity {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Finding {
    /// Empty for the file as a whole.
    pub key: String,
    pub severity: Severity,
    #[serde(flatten)]
    pub difference: Difference,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub suggestion: Option<Suggestion>,
}

impl Finding {
    /// Whether a finite value has become NaN or infinite.
    pub fn has_new_non_finite(&self) -> bool {
        matches!(&self.difference, Difference::Values(values) if values.has_new_non_finite)
    }

    pub(crate) fn new(key: &str, severity: Severity, difference: Difference) -> Self {
        Self { key: key.into(), severity, difference, suggestion: None }
    }

    pub(crate) fn structural(key: &str, difference: Difference) -> Self {
        Self::new(key, Severity::STRUCTURE, difference)
    }

    pub(crate) fn change(key: &str, aspect: Aspect, baseline: impl ToString, new: impl ToString) -> Self {
        Self::structural(
            key,
            Difference::Structure { aspect, baseline: baseline.to_string(), new: new.to_string() },
        )
    }
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Difference {
    Values(Box<ValueDifferences>),
    /// Only the baseline has the key.
    Missing,
    /// Only the new file has it.
    Extra,
    Structure {
        aspect: Aspect,
        baseline: String,
        new: String,
    },
    MissingRows {
        count: u64,
        first: String,
    },
    ExtraRows {
        count: u64,
        first: String,
    },
    Pixels {
        differing: u64,
        total: u64,
        largest: f64,
        at: String,
        threshold: f64,
        share: f64,
        rule: String,
    },
    /// A figure of a summary that moved further than noise within the tolerance could move it.
    Statistic {
        statistic: &'static str,
        baseline: Value,
        new: Value,
        allowed: f64,
        tolerance: Tolerance,
        rule: String,
    },
    /// A metric that moved the wrong way, or a scenario that lost its success.
    Regressed {
        how: String,
        baseline: Value,
        new: Value,
        rule: Option<String>,
    },
    /// A value beyond `min` or `max`. There is none where the key is absent, or is no number.
    OutOfBounds {
        value: Option<Value>,
        bound: &'static str,
        limit: f64,
        rule: String,
    },
    /// Files that no reader understands, and the offset where they part.
    Bytes {
        offset: u64,
        baseline_size: u64,
        new_size: u64,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Aspect {
    Shape,
    Type,
    Units,
    Dimensions,
    Size,
    Tolerance,
    /// Which of a line's cells are empty.
    Columns,
}

/// The values of one key that are out of tolerance.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct ValueDifferences {
    pub differing: u64,
    pub total: u64,
    pub largest_absolute: Option<Deviation>,
    /// Relative to the magnitude that the formula multiplies by `rtol`.
    pub largest_relative: Option<Deviation>,
    /// The first pair that is not two finite numbers.
    pub first_mismatch: Option<Sample>,
    /// A finite value has become NaN or infinite.
    #[serde(skip)]
    pub has_new_non_finite: bool,
    pub tolerance: Tolerance,
    /// The values are an axis, which `rtol` may move no further than this.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub axis_limit: Option<f64>,
    /// Only changes for the worse were counted.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub goal: Option<Goal>,
    /// The rules that the tolerance came from.
    pub rule: String,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Deviation {
    #[serde(serialize_with = "strict_float")]
    pub difference: f64,
    #[serde(flatten)]
    pub sample: Sample,
}

/// Both values at one place.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Sample {
    /// Empty where the key says it all.
    pub at: String,
    pub baseline: Datum,
    pub new: Datum,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Datum {
    Value(Value),
    Fill,
}

impl Serialize for Datum {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Value(value) => value.serialize(serializer),
            Self::Fill => serializer.collect_str(self),
        }
    }
}

pub(crate) fn strict_float<S: Serializer>(float: &f64, serializer: S) -> Result<S::Ok, S::Error> {
    Value::Float(*float).serialize(serializer)
}

/// One line of plain text: control characters, and others that cannot be told by eye, are escaped.
impl Display for Finding {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        let separator = match self.difference {
            _ if self.key.is_empty() => "",
            Difference::Regressed { .. } => " ",
            _ => ": ",
        };
        for character in format!("{}{separator}{}", self.key, self.difference).chars() {
            if character.is_control() || !character.is_ascii() {
                write!(out, "{}", character.escape_debug())?;
            } else {
                out.write_char(character)?;
            }
        }
        Ok(())
    }
}

impl Display for Difference {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        match self {
            Self::Values(values) => values.fmt(out),
            Self::Missing => out.write_str("missing from the new file"),
            Self::Extra => out.write_str("extra: not in the baseline"),
            Self::Structure { aspect: Aspect::Columns, baseline, new } => {
                write!(out, "its cells moved from {baseline} to {new}")
            }
            Self::Structure { aspect, baseline, new } => {
                write!(out, "{} changed from {baseline} to {new}", format!("{aspect:?}").to_lowercase())
            }
            Self::MissingRows { count: 1, first } => write!(out, "1 missing row: {first}"),
            Self::MissingRows { count, first } => write!(out, "{count} missing rows, the first: {first}"),
            Self::ExtraRows { count: 1, first } => write!(out, "1 extra row: {first}"),
            Self::ExtraRows { count, first } => write!(out, "{count} extra rows, the first: {first}"),
            Self::Pixels { differing, total, largest, at, threshold, share, rule } => write!(
                out,
                "{differing} of {total} pixels differ, by up to {} levels of 255 at {at} \
                 (pixel_threshold {threshold}, pixel_share {share}, from {rule})",
                round(*largest, 3)
            ),
            Self::Statistic { statistic, baseline, new, allowed, tolerance, rule } => {
                write!(out, "{statistic} changed from {baseline} to {new}")?;
                if *allowed == 0.0 {
                    return Ok(());
                }
                write!(out, ", by more than {} ({tolerance}, from {rule})", float_text(round(*allowed, 3)))
            }
            Self::Regressed { how, rule: None, .. } => write!(out, "regressed {how}"),
            Self::Regressed { how, baseline, new, rule: Some(rule) } => {
                write!(out, "regressed {how}: baseline {baseline}, new {new} ({rule})")
            }
            Self::OutOfBounds { value, bound, limit, rule } => {
                let value = value
                    .as_ref()
                    .map_or("it is missing, or no number".into(), |value| format!("it reaches {value}"));
                write!(out, "{value}, but `{bound}` is {} (from {rule})", float_text(*limit))
            }
            Self::Bytes { offset, baseline_size, new_size } => {
                write!(
                    out,
                    "bytes differ from offset {offset} (baseline {baseline_size} bytes, new {new_size}); \
                     binary data have no tolerance"
                )
            }
        }
    }
}

impl Display for ValueDifferences {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        let brief = |deviation: &Deviation| float_text(round(deviation.difference, 3));
        let mut parts = Vec::new();
        if self.total > 1 {
            parts.push(format!("{} of {} values differ", self.differing, self.total));
        }
        parts.extend(self.first_mismatch.as_ref().map(Sample::to_string));
        let (Some(absolute), Some(relative)) = (&self.largest_absolute, &self.largest_relative) else {
            return out.write_str(&parts.join("; "));
        };
        if absolute.sample == relative.sample {
            let worst = if self.differing > 1 { "worst " } else { "" };
            let sample = &absolute.sample;
            parts.push(format!("{worst}{sample}, off by {}, relative {}", brief(absolute), brief(relative)));
        } else {
            parts.push(format!("largest absolute {} {}", brief(absolute), absolute.sample));
            parts.push(format!("largest relative {} {}", brief(relative), relative.sample));
        }
        let limit = self.goal.map_or_else(|| self.tolerance.to_string(), |goal| goal.to_string());
        let axis = self
            .axis_limit
            .map(|most| format!("; an axis may move by {} at most", float_text(round(most, 3))));
        write!(out, "{} ({limit}, from {}{})", parts.join("; "), self.rule, axis.unwrap_or_default())
    }
}

impl Display for Sample {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        if !self.at.is_empty() {
            write!(out, "at {}: ", self.at)?;
        }
        write!(out, "baseline {}, new {}", self.baseline, self.new)
    }
}

impl Display for Datum {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        match self {
            Self::Value(value) => value.fmt(out),
            Self::Fill => out.write_str("fill value"),
        }
    }
}
