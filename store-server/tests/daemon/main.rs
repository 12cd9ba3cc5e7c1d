//! The real `basemintd`, on real sockets and disks.

#![allow(clippy::unwrap_used, clippy::print_stderr, reason = "helpers of tests")]

mod batches;
mod crashes;
mod credentials;
mod formats;
mod harness;
mod lifecycle;
mod limits;
mod oidc;
mod reads;
mod repair;
mod reports;
mod retention;
mod shortages;
mod tls;
mod writes;
