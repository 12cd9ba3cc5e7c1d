//! Typed, validated `basemint.toml` and `basemintd.toml`.

mod parse;

pub use parse::{ConfigError, closest, parse};
