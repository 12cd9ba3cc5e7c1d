//! `[[compare]]` rules: as written, compiled, and set against an earlier version of themselves.

mod loosened;
mod pattern;
mod resolve;
mod rule;

pub use loosened::loosened;
pub use resolve::Rules;
pub(crate) use resolve::{FileRules, Settings};
pub use rule::{Decimal, Format, Integers, Rule, RuleError};
