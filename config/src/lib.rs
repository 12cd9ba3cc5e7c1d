//! Typed, validated `basemint.toml` and `basemintd.toml`.

mod address;
#[cfg(feature = "client")]
pub mod client;
mod parse;
pub mod server;

pub use address::{is_confidential, is_loopback};
pub use parse::{ConfigError, closest, parse};
