//! Regression baselines for numerical software: mint them, replay them, and gate changes on them.
//!
//! The command line is the stable interface. This library is how it is built and tested.

#![cfg_attr(not(test), warn(clippy::disallowed_methods))]

mod archive;
mod baseline;
pub mod cli;
pub mod error;
mod gate;
mod git;
mod interop;
pub mod project;
mod report;
mod retention;
mod review;
mod run;
mod setup;
mod shard;
pub mod store;
mod system;
mod terminal;
mod verdict;
