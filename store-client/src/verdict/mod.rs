//! Compares two runs, and gives each file one outcome and each case one status.

pub mod bounds;
mod case_report;
mod check;
mod compare;
mod differences;
mod rival;
mod summary;

pub use case_report::{CaseReport, Outcome};
pub use check::{Check, Checker, Outputs};
pub use compare::{Criteria, all_stand, pair_up, score_runs};
pub use differences::{Tally, explained, worst_first};
