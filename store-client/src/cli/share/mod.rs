//! The verbs that carry blobs to and from a store.

pub mod bundle;
pub mod cache;
pub mod check_store;
pub mod get;
pub mod login;
pub mod put;
pub mod sync;
