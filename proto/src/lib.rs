//! Digests, routes and wire messages shared by basemint and basemintd.
//!
//! Nothing here does I/O. Answers may gain fields, so their readers ignore those that they do not know.
//! Requests refuse unknown fields: an option that a daemon silently dropped could cost data.

mod digest;
mod error;
pub mod frames;
pub mod headers;
mod messages;
mod project;
mod repository;
pub mod routes;

pub use digest::{BadDigest, Digest, Hasher};
pub use error::{ErrorBody, ErrorCode};
pub use messages::*;
pub use project::{BadProjectName, ProjectName};
pub use repository::{BadRepositoryId, RepositoryId};
