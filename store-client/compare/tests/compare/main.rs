//! Every integration test of the crate, in one binary.

mod accounting;
mod arrays;
mod asynch;
mod defaults;
mod engine;
mod formats;
mod growth;
mod guesses;
mod json;
mod mutations;
mod numpy;
mod quantities;
mod rules;
mod strided;
mod summary;
mod support;
mod table;
mod text;
