//! Runs the real programs, on real git repositories and loopback sockets.
//!
//! `cargo test --workspace` builds both programs first. Testing this package alone uses them as last built.

#![allow(clippy::unwrap_used, clippy::print_stderr, reason = "helpers of tests are tests too")]

mod support;

mod baselines;
mod cases;
mod directories;
mod ensembles;
mod examples;
mod failures;
mod formats;
mod gate;
mod manual;
mod presets;
mod queues;
mod report;
mod runners;
mod runs;
mod safety;
mod schema;
mod soak;
mod stores;
mod verdicts;
mod workflows;
