//! What differs in one variable, column or key.

use std::cmp::Ordering;

use serde::{Serialize, Serializer};

use super::{Shift, Suggestion, Uncertain};
use crate::rules::{Goal, Tolerance};
use basemint_model::json::Value;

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
    /// The file within an archive that it is about.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub member: String,
    /// Empty for the file as a whole.
    pub key: String,
    pub severity: Severity,
    #[serde(flatten)]
    pub difference: Difference,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub suggestion: Option<Suggestion>,
    /// What did not change in its file, where that is all the rest.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub remark: Option<&'static str>,
}

impl Finding {
    /// Whether a finite value has become NaN or infinite.
    pub fn has_new_non_finite(&self) -> bool {
        match &self.difference {
            Difference::Values(values) => values.has_new_non_finite,
            Difference::Uncertain(worst) => worst.baseline.is_finite() && !worst.new.is_finite(),
            _ => false,
        }
    }

    /// Its key, after any member.
    pub fn label(&self) -> String {
        labelled(&self.member, &self.key)
    }

    /// All but its label.
    pub fn sentence(&self) -> String {
        let remark = self.remark.map(|remark| format!("; {remark}")).unwrap_or_default();
        match &self.difference {
            Difference::MissingRows { first, edit: Some(_), .. }
            | Difference::ExtraRows { first, edit: Some(_), .. } => {
                format!("{}{remark} ({first})", self.difference)
            }
            difference => format!("{difference}{remark}"),
        }
    }

    pub(crate) fn new(key: &str, severity: Severity, difference: Difference) -> Self {
        Self { member: String::new(), key: key.into(), severity, difference, suggestion: None, remark: None }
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

pub(crate) fn labelled(member: &str, key: &str) -> String {
    format!("{member}{}{key}", if member.is_empty() || key.is_empty() { "" } else { ": " })
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Difference {
    Values(Box<ValueDifferences>),
    Uncertain(Box<Uncertain>),
    Ensemble(Box<Shift>),
    /// A quantity of an ensemble is NaN.
    NotANumber,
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
        #[serde(flatten)]
        edit: Option<Edit>,
    },
    ExtraRows {
        count: u64,
        first: String,
        #[serde(flatten)]
        edit: Option<Edit>,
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
    /// How many values are NaN or infinite. There is no count where the key is absent.
    NotFinite {
        count: Option<u64>,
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
    /// Of the cells that meet in a point of a mesh.
    Connections,
    /// Of the coordinate along which series are interpolated.
    Range,
    /// Whether the last block that `between` selects is complete.
    Ending,
}

/// Where lines of text were inserted or removed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Edit {
    /// The first of them.
    pub line: u64,
    pub places: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct NormExcess {
    #[serde(serialize_with = "strict_float")]
    pub difference: f64,
    #[serde(serialize_with = "strict_float")]
    pub allowed: f64,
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
    /// Over all pairs of finite numbers, also those that pass.
    pub rms_difference: Option<f64>,
    /// The leading digits that agree in the pair of numbers that is relatively furthest apart.
    pub agreeing_digits: Option<u32>,
    /// Where the runs first part. Empty where the key says it all.
    pub first_at: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub norm: Option<NormExcess>,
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
