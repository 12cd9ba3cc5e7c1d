//! The gate: what a pull request must prove about each case.

mod decide;
mod decks;
mod facts;
mod touched;
mod twin;
mod verify;
mod warnings;

pub use decide::Action;
pub use facts::{Ruling, displaced, rule_on};
pub use touched::unused_patterns;
pub use verify::{Here, verify};
pub use warnings::Warning;
