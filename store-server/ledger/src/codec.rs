//! The values of a table or an index, as bytes. All are derived, so the layout may change.

use bincode::config::{self, Config};
use serde::{Serialize, de::DeserializeOwned};

/// The limit keeps a damaged length from becoming an allocation.
fn layout() -> impl Config {
    config::standard().with_limit::<{ 1 << 20 }>()
}

pub fn encode(value: &impl Serialize) -> Vec<u8> {
    bincode::serde::encode_to_vec(value, layout()).expect("index values are plain structs")
}

/// The value, and the bytes that follow it.
pub fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Option<(T, &[u8])> {
    let (value, used) = bincode::serde::decode_from_slice(bytes, layout()).ok()?;
    Some((value, &bytes[used..]))
}
