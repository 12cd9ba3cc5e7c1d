//! What the user reads: on the terminal, as JSON, as JUnit, and in CI annotations.

mod annotation;
mod case_report;
mod differences;
pub mod junit;
mod printer;
mod words;

pub use annotation::Level;
pub use case_report::{CaseReport, Outcome};
pub use differences::{Tally, worst_first};
pub use printer::{BAD, NOTABLE, PLAIN, Printer};
pub use words::{abridged, blobs, bytes, count};
