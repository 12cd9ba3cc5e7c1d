//! Typed, validated `basemint.toml` and `basemintd.toml`.

mod parse;
pub mod server;

pub use parse::{ConfigError, closest, parse};
