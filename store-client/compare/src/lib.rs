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

mod align;
pub mod evidence;
mod interop;
mod judge;
mod outcome;
mod rules;
mod run;
mod select;
mod stats;
mod walk;

pub use basemint_formats as formats;
pub use basemint_model::{self as model, json, limits};
pub use model::{Container, Decimal, Input, ReadError, Source, Stored};
pub use outcome::{
    Aspect, Change, Datum, Deviation, Difference, Doubt, Edit, Excess, FileReport, Finding, KeyCounts,
    NormExcess, ONLY_NEW, Sample, Sensitivity, Shift, Status, Suggestion, Test, Uncertain, ValueDifferences,
};
pub use rules::{
    Better, Converter, Ensemble, Events, Formula, FreeSign, Goal, Integers, Likeness, Loosening, Norm,
    Rounding, Rule, RuleError, RuleTable, Rules, Scenarios, Tolerance, loosened, require_reachable,
};
pub use run::{
    Leaf, Output, audit, check_bounds, compare, compare_nodes, ensemble, leaves, loosened_in_file, metrics,
    outputs, reach, round_for_commit, summary, tracked, usage, volatile,
};
