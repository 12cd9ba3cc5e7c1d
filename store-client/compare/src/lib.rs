//! Says whether two outputs of a numerical program agree.
//!
//! A [reader](readers) turns a file into the [model], one engine applies the [`Rules`], and the
//! verdict is a [`FileReport`]. What could not be read or compared is never a pass.
//!
//! ```
//! use basemint_compare::{Input, Rounding, Rules, Status, compare};
//!
//! let (baseline, new) = (Input::Bytes(br#"{"flux": 1.0}"#), Input::Bytes(br#"{"flux": 1.1}"#));
//! let report = compare("metrics.json", baseline, new, &Rules::default(), Rounding::None);
//! assert_eq!(report.status, Status::Different);
//! assert_eq!(report.findings[0].key, "flux");
//! ```

pub mod audit;
mod bounds;
mod engine;
mod error;
pub mod figures;
mod file;
mod finding;
mod goal;
pub mod json;
mod key;
pub mod limits;
pub mod metrics;
pub mod model;
pub mod plot;
pub mod readers;
mod report;
mod rules;
mod source;
pub mod summary;
mod survey;
mod tolerance;

pub use bounds::check_bounds;
pub use engine::loosened_in_file;
pub use error::ReadError;
pub use file::{compare, compare_nodes};
pub use finding::{Aspect, Datum, Deviation, Difference, Finding, Sample, Severity, ValueDifferences};
pub use goal::{Better, Goal};
pub use report::{FileReport, Status};
pub use rules::{Decimal, Events, Format, Integers, Rule, RuleError, Rules, Scenarios, loosened};
pub use source::{Input, Source};
pub use tolerance::{Formula, Rounding, Tolerance};
