//! The verbs that fill a slot, or record a baseline.

pub mod accept;
pub mod baseline;
pub mod build;
pub mod mint;
mod mint_bundle;
pub mod review;
pub mod run;
