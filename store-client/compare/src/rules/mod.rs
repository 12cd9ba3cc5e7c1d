//! `[[compare]]` rules: as written, compiled, and set against an earlier version of themselves.

mod loosened;
mod naming;
mod pattern;
mod resolve;
mod rule;
mod scenarios;
mod settings;

pub use loosened::loosened;
pub(crate) use pattern::KeyPattern;
pub(crate) use resolve::FileRules;
pub use resolve::Rules;
pub use rule::{Decimal, Format, Integers, Rule, RuleError};
pub(crate) use scenarios::split_address;
pub use scenarios::{Events, Scenarios};
pub(crate) use settings::Settings;
