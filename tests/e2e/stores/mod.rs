//! The client with each kind of store, and the daemon with other clients.

mod buckets;
mod cache;
mod conformance;
mod first_bucket;
mod lfs_door;
mod mirrors;
pub mod oidc;
mod retention;
mod s3_door;
mod shared_bucket;
mod shared_uploads;
mod streaming;
mod transfers;
mod wire;
