//! Digests, routes and wire messages shared by basemint and basemintd.
//!
//! Nothing here does I/O. Answers may gain fields, so their readers ignore those that they do not know.
//! Requests refuse unknown fields: an option that a daemon silently dropped could cost data.

mod account;
mod digest;
mod error;
pub mod frames;
pub mod headers;
mod messages;
mod repository;
pub mod routes;

pub use account::{AccountName, BadAccountName};
pub use digest::{BadDigest, Digest, Hasher};
pub use error::{ErrorBody, ErrorCode};
pub use messages::*;
pub use repository::{BadRepositoryId, RepositoryId};
