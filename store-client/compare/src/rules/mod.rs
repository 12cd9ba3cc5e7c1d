//! `[[compare]]` rules: as written, compiled into typed groups, and set against an earlier version.

mod compiled;
mod ensemble;
mod goal;
mod groups;
mod loosened;
mod looser;
mod pattern;
mod resolve;
mod rule;
mod scenarios;
mod shadowed;
mod table;
mod tolerance;

pub(crate) use compiled::Compiled;
pub use ensemble::Ensemble;
pub use goal::{Better, Goal};
pub(crate) use goal::{Trend, percent_change};
pub(crate) use groups::{KeyRules, Sigma};
pub use loosened::{Loosening, loosened};
pub(crate) use pattern::KeyPattern;
pub use resolve::Converter;
pub use resolve::Rules;
pub(crate) use resolve::{FileRules, LeftOut};
pub use rule::{FreeSign, Integers, Likeness, Rule, RuleError};
pub(crate) use scenarios::split_address;
pub use scenarios::{Events, Scenarios};
pub use shadowed::require_reachable;
pub use table::RuleTable;
pub(crate) use tolerance::{DEFAULT_RTOL, Extent, half_unit};
pub use tolerance::{Formula, Norm, Rounding, Tolerance};
