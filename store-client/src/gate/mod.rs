//! The gate: what a pull request must prove about each case.

mod decide;
mod decks;
mod facts;
mod ruling;
mod touched;
mod twin;
mod verify;
mod warnings;

pub use decide::Action;
pub use facts::{displaced, rule_on_wanted};
pub use ruling::{Ruling, strictly};
pub use touched::unused_patterns;
pub use verify::{Here, verify};
pub use warnings::Warning;
