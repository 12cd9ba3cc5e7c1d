//! What became of each key, and the report that a file's keys add up to.

mod finding;
mod ledger;
mod report;
mod suggestion;

pub(crate) use finding::strict_float;
pub use finding::{Aspect, Datum, Deviation, Difference, Finding, Sample, Severity, ValueDifferences};
pub(crate) use ledger::{Ledger, Outcome};
pub use report::{FileReport, KeyCounts, Status};
pub use suggestion::Suggestion;
