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
mod logs;
mod mutations;
mod numpy;
mod pairing;
mod peers;
mod places;
mod quantities;
mod rules;
mod scales;
mod settings;
mod sigma;
mod strided;
mod summary;
mod support;
mod table;
mod text;
mod volatile;
