//! What each judge passes, and what it must not.

mod defaults;
mod places;
mod quantities;
mod scales;
mod sigma;
mod summary;
