//! Typed, validated `basemint.toml` and `basemintd.toml`.

#[cfg(feature = "client")]
pub mod client;
mod parse;
pub mod server;

pub use parse::{ConfigError, closest, parse};
