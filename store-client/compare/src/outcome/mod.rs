//! What became of each key, and the report that a file's keys add up to.

mod chance;
mod change;
mod finding;
mod ledger;
mod members;
mod report;
mod suggestion;
mod wording;

pub(crate) use chance::to_place_of;
pub use chance::{Excess, Sensitivity, Shift, Test, Uncertain};
pub use change::{Change, Doubt};
pub(crate) use finding::labelled;
pub(crate) use finding::strict_float;
pub use finding::{
    Aspect, Datum, Deviation, Difference, Edit, Finding, NormExcess, Sample, ValueDifferences,
};
pub(crate) use ledger::{Ledger, Outcome};
pub use report::{FileReport, KeyCounts, ONLY_NEW, Status};
pub use suggestion::Suggestion;
