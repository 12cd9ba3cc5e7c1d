//! Every integration test of the crate, in one binary.

mod json;
mod strided;
mod support;
