//! Says whether two outputs of a numerical program agree.
//!
//! A [format](formats) reads a file into the [model], the two sides are aligned, and the [`Rules`] judge each
//! pair. The verdict is a [`FileReport`]. What could not be read or compared is never a pass.
//!
//! ```
//! use basemint_compare::{Input, Rounding, Rules, Status, compare};
//!
//! let (baseline, new) = (Input::Bytes(br#"{"flux": 1.0}"#), Input::Bytes(br#"{"flux": 1.1}"#));
//! let report = compare("metrics.json", baseline, new, &Rules::default(), Rounding::None);
//! assert_eq!(report.status, Status::Different);
//! assert_eq!(report.findings[0].key, "flux");
//! ```

// Each module imports only those above it.
pub mod json;
pub mod limits;

pub mod model;

pub mod formats;

mod rules;

mod stats;

pub mod evidence;

mod outcome;

mod align;
mod judge;

mod interop;
mod walk;

mod run;

pub use formats::Decimal;
pub use model::{Input, ReadError, Source};
pub use outcome::{
    Aspect, Datum, Deviation, Difference, FileReport, Finding, KeyCounts, Sample, Severity, Status,
    Suggestion, ValueDifferences,
};
pub use rules::{
    Better, Events, Formula, Goal, Integers, Loosening, Rounding, Rule, RuleError, Rules, Scenarios,
    Tolerance, loosened, require_reachable,
};
pub use run::{
    audit, check_bounds, compare, compare_nodes, loosened_in_file, metrics, round_for_commit, summary,
    tracked, usage,
};
