//! Every integration test of the crate, in one binary.

mod accounting;
mod arrays;
mod engine;
mod growth;
mod judges;
mod mutations;
mod pairing;
mod peers;
mod readers;
mod rules;
mod settings;
mod support;
mod volatile;
