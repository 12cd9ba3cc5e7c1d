//! How much has changed, in one order for findings, files and cases.

use std::cmp::Ordering;
use std::fmt::{self, Display, Formatter};

use basemint_model::json::round;
use bincode::{Decode, Encode};
use serde::{Deserialize, Serialize};

/// Greater is worse. In JSON it is `change`, and for those with a number `size`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, Encode, Decode)]
#[serde(tag = "change", content = "size", rename_all = "snake_case")]
pub enum Change {
    #[default]
    None,
    /// Only the new side has it.
    NewFields,
    /// Words differ, and the numbers among them do not.
    Wording,
    /// Values as small as rounding leaves, with nothing beside them that says whether it did.
    NearZero(f64),
    /// Numbers moved by this share of their quantity's scale.
    Moved(f64),
    /// A figure of a summary did, which says little of the values behind it.
    Summary(f64),
    /// This share of an image's pixels differ.
    Pixels(f64),
    /// A value with a standard error moved by this share of itself.
    Uncertain(f64),
    /// So many times as far from an ensemble as chance allows.
    Unlikely(f64),
    /// Values with no distance between them, such as two words, or a number and a NaN.
    Mismatch,
    Structure,
    NotCompared,
}

/// What a share of a quantity's scale does not show.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Encode, Decode)]
#[serde(rename_all = "snake_case")]
pub enum Doubt {
    /// Some values are of the kind [`Change::NearZero`].
    NearZero,
    /// A value far below the scale, and far above rounding, moved by a tenth of itself.
    SmallValue,
    /// The values lie close together far from zero, and moved by over a hundredth of their range.
    Offset,
    /// Integers that must be exact are counts, ids or flags, for which no step is small.
    Integers,
}

impl Change {
    pub fn size(self) -> Option<f64> {
        match self {
            Self::NearZero(size)
            | Self::Moved(size)
            | Self::Summary(size)
            | Self::Pixels(size)
            | Self::Uncertain(size)
            | Self::Unlikely(size) => Some(size),
            _ => None,
        }
    }

    /// One number for the order: 0 where no value is known to have moved, up to 1 by size, and then 2, 3 and 4.
    pub fn severity(self) -> f64 {
        match (self, self.size()) {
            (Self::NotCompared, _) => 4.0,
            (Self::Structure, _) => 3.0,
            (Self::Mismatch, _) => 2.0,
            (Self::NearZero(_), _) | (_, None) => 0.0,
            (_, Some(size)) => size / (1.0 + size),
        }
    }

    fn rank(self) -> [f64; 3] {
        let among_mild = match self {
            Self::None => 0.0,
            Self::NewFields => 1.0,
            Self::Wording => 2.0,
            _ => 3.0,
        };
        [self.severity(), among_mild, self.size().unwrap_or(0.0)]
    }
}

impl Eq for Change {}

impl Ord for Change {
    fn cmp(&self, other: &Self) -> Ordering {
        self.rank().partial_cmp(&other.rank()).unwrap_or(Ordering::Equal)
    }
}

impl PartialOrd for Change {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

/// In percent, unless that takes many digits.
fn share(size: f64) -> String {
    match round(size, 2) {
        size if size >= 1e4 => format!("{size:e}x"),
        size if size >= 10.0 => format!("{size}x"),
        size if size >= 1e-4 => format!("{}%", round(size * 100.0, 2)),
        size => format!("{size:e}"),
    }
}

impl Display for Change {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        out.pad(&match *self {
            Self::None => "none".into(),
            Self::NewFields => "new fields only".into(),
            Self::Wording => "wording only".into(),
            Self::NearZero(_) => "near zero".into(),
            Self::Moved(size) | Self::Summary(size) | Self::Uncertain(size) => share(size),
            Self::Pixels(size) => format!("{} of pixels", share(size)),
            Self::Unlikely(_) => "unlikely".into(),
            Self::Mismatch => "mismatch".into(),
            Self::Structure => "structure".into(),
            Self::NotCompared => "not compared".into(),
        })
    }
}

/// Adds `severity`, for programs that only sort.
pub(super) fn with_severity<S: serde::Serializer>(change: &Change, to: S) -> Result<S::Ok, S::Error> {
    #[derive(Serialize)]
    struct Both {
        severity: f64,
        #[serde(flatten)]
        change: Change,
    }
    Both { severity: change.severity(), change: *change }.serialize(to)
}

#[cfg(test)]
mod tests {
    use super::Change::*;

    #[test]
    fn what_moved_no_number_ranks_below_all_that_did() {
        let ascending = [
            (None, "none"),
            (NewFields, "new fields only"),
            (Wording, "wording only"),
            (NearZero(8.0), "near zero"),
            (Moved(1.04e-9), "1e-9"),
            (Moved(9.999e-5), "0.01%"),
            (Pixels(0.02), "2% of pixels"),
            (Moved(0.0909), "9.1%"),
            (Moved(499.0), "500x"),
            (Moved(1e20), "1e20x"),
            (Moved(1e30), "1e30x"),
            (Mismatch, "mismatch"),
            (Structure, "structure"),
            (NotCompared, "not compared"),
        ];
        assert!(ascending.is_sorted_by(|one, next| one.0 < next.0));
        for (change, text) in ascending {
            assert_eq!(change.to_string(), text);
        }
    }
}
