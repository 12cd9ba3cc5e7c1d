//! Runs the real programs, on real git repositories and loopback sockets.
//!
//! `cargo test --workspace` builds both programs first. Testing this package alone uses them as last built.

#![allow(clippy::unwrap_used, clippy::print_stderr, reason = "helpers of tests are tests too")]

mod support;

mod accounting;
mod any_change;
mod bad_input;
mod buckets;
mod bumping;
mod bundles;
mod cache;
mod calculix;
mod climate_ref;
mod commands;
mod conformance;
mod cost;
mod credentials;
mod ctest;
mod decks;
mod diff;
mod directories;
mod ensembles;
mod failures;
mod first_bucket;
mod first_release;
mod formats;
mod gate_changes;
mod gate_model;
mod gate_rules;
mod gate_table;
mod gate_warnings;
mod heat;
mod lfs_door;
mod lifecycle;
mod logs;
mod manual;
mod minting;
mod mirrors;
mod natives;
mod oidc;
mod outputs;
mod own_files;
mod own_files_model;
mod presets;
mod publishing;
mod pytest;
mod queues;
mod report;
mod retention;
mod running;
mod s3_door;
mod shards;
mod shared_bucket;
mod shared_uploads;
mod slots;
mod soak;
mod stored_inputs;
mod streaming;
mod ties;
mod tolerances;
mod transfers;
mod variants;
mod wire;
mod workflows;
