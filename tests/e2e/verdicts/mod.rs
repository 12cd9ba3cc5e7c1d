//! What passes, what fails, and what counts as not compared.

mod accounting;
mod any_change;
mod diff;
mod natives;
mod tolerances;
