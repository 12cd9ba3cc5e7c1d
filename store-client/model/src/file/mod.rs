//! A file's bytes, and the files beside it.

pub mod container;
pub mod scratch;
mod source;

pub use container::{Container, Stored};
pub use source::{Input, Source};
