//! The store trait, and durable, verified storage behind it.

pub mod bucket;
mod dir;
mod dir_store;
pub mod durable;
mod error;
mod staged;
mod store;
pub mod trust;
pub mod wire;

pub use dir::{BlobDir, Condition, DAEMONS_MARKER, Durability, STAGING, hash_file};
pub use dir_store::DirStore;
pub use error::StoreError;
pub use staged::{Hashed, Staged};
pub use store::{ByteStream, Download, Source, Store, Stored, blocking};
