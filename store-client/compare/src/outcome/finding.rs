//! What differs in one variable, column or key.

use bincode::{Decode, Encode};
use serde::{Serialize, Serializer};

use super::change::with_severity;
use super::{Change, Doubt, Shift, Suggestion, Uncertain};
use crate::rules::{Goal, Tolerance};
use basemint_model::json::{Value, float_text, round};

#[derive(Clone, Debug, PartialEq, Serialize, Encode, Decode)]
pub struct Finding {
    /// The file within an archive that it is about.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub member: String,
    /// Empty for the file as a whole.
    pub key: String,
    #[serde(flatten, serialize_with = "with_severity")]
    pub change: Change,
    #[serde(flatten)]
    pub difference: Difference,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub suggestion: Option<Suggestion>,
    /// What did not change in its file, where that is all the rest.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub remark: Option<String>,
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

    /// Whether its size covers every value that it stands for.
    pub fn is_measured(&self) -> bool {
        matches!(self.change, Change::Moved(_)) && self.doubt().is_none()
    }

    pub fn doubt(&self) -> Option<Doubt> {
        let Difference::Values(values) = &self.difference else { return None };
        values.doubt
    }

    /// Its key, after any member.
    pub fn label(&self) -> String {
        labelled(&self.member, &self.key)
    }

    /// All but its label.
    pub fn sentence(&self) -> String {
        let remark = self.remark.as_ref().map(|remark| format!("; {remark}")).unwrap_or_default();
        match &self.difference {
            Difference::MissingRows { first, edit: Some(_), .. }
            | Difference::ExtraRows { first, edit: Some(_), .. } => {
                format!("{}{remark} ({first})", self.difference)
            }
            difference => format!("{difference}{remark}"),
        }
    }

    pub(crate) fn new(key: &str, change: Change, difference: Difference) -> Self {
        Self { member: String::new(), key: key.into(), change, difference, suggestion: None, remark: None }
    }

    pub(crate) fn structural(key: &str, difference: Difference) -> Self {
        let change = if difference == Difference::Extra { Change::NewFields } else { Change::Structure };
        Self::new(key, change, difference)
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

#[derive(Clone, Debug, PartialEq, Serialize, Encode, Decode)]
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
        statistic: String,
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
        bound: String,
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

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Encode, Decode)]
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
    /// The way that a mesh's cell turns.
    Orientation,
    /// Of the coordinate along which series are interpolated.
    Range,
    /// Whether the last block that `between` selects is complete.
    Ending,
}

/// Where lines of text were inserted or removed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Encode, Decode)]
pub struct Edit {
    /// The first of them.
    pub line: u64,
    pub places: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Encode, Decode)]
pub struct NormExcess {
    #[serde(serialize_with = "strict_float")]
    pub difference: f64,
    #[serde(serialize_with = "strict_float")]
    pub allowed: f64,
}

/// The values of one key that are out of tolerance.
#[derive(Clone, Debug, PartialEq, Serialize, Encode, Decode)]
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
    /// Why its size may say too little.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub doubt: Option<Doubt>,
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

impl ValueDifferences {
    /// The pair that shows best why its finding has this `change`.
    pub fn telling(&self, change: Change) -> Option<&Sample> {
        let accounts_for_it = |worst: &&Deviation| match (&worst.sample.baseline, change) {
            (Datum::Value(baseline), Change::Moved(size)) => {
                worst.difference >= 0.5 * size * baseline.as_f64().unwrap_or(0.0).abs()
            }
            _ => true,
        };
        let worst = self.largest_absolute.as_ref().filter(accounts_for_it).or(self.largest_relative.as_ref());
        self.first_mismatch.as_ref().or(worst.map(|worst| &worst.sample))
    }

    /// What they were held to, and by which rule.
    pub fn limit(&self) -> String {
        let limit = self.goal.map_or_else(|| self.tolerance.to_string(), |goal| goal.to_string());
        let axis = self
            .axis_limit
            .map(|most| format!("; an axis may move by {} at most", float_text(round(most, 3))));
        format!("{limit}, from {}{}", self.rule, axis.unwrap_or_default())
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Encode, Decode)]
pub struct Deviation {
    #[serde(serialize_with = "strict_float")]
    pub difference: f64,
    #[serde(flatten)]
    pub sample: Sample,
}

/// Both values at one place.
#[derive(Clone, Debug, PartialEq, Serialize, Encode, Decode)]
pub struct Sample {
    /// Empty where the key says it all.
    pub at: String,
    /// The same place as in `lat=42.5, t=3600 s`, where the file has coordinates.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub coordinates: String,
    pub baseline: Datum,
    pub new: Datum,
}

impl Sample {
    /// As a reader knows it best.
    pub fn place(&self) -> String {
        match (&*self.coordinates, &*self.at) {
            ("", at) => at.into(),
            (coordinates, indices) if indices.starts_with('[') => coordinates.into(),
            (coordinates, row) => format!("{coordinates}, {row}"),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Encode, Decode)]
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
