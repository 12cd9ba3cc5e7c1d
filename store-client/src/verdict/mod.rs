//! Compares two runs, and gives each file one outcome and each case one status.

mod adoption;
pub mod bounds;
mod case_report;
mod check;
mod columns;
mod committed;
mod compare;
mod criteria;
pub mod diff;
mod differences;
pub mod ensemble;
mod holdings;
mod losses;
mod natives;
mod pairing;
mod rival;
mod side;
mod summary;
mod sweep;
mod twin;
mod xfail;

pub use adoption::Adoption;
pub use case_report::{CaseReport, Outcome};
pub use check::{Check, Checker, Outputs};
pub use compare::compare_runs;
pub use criteria::{Criteria, Layers, RunReport};
pub use differences::{Tally, explained, suggested, suggestions, worst_first, worst_values};
pub use losses::losses;
pub use side::Side;
pub use sweep::{FalseAlarms, overall, worst_cost};
pub use twin::Twins;
