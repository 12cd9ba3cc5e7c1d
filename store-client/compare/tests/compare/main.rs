//! Every integration test of the crate, in one binary.

mod arrays;
mod asynch;
mod engine;
mod formats;
mod json;
mod numpy;
mod rules;
mod strided;
mod summary;
mod support;
mod table;
mod text;
