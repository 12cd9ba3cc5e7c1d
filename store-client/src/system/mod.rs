//! The machine that we run on: its files, threads and signals, and the CI job, if there is one.

pub mod browser;
pub mod ci;
pub mod files;
pub mod folders;
pub mod interrupt;
pub mod os;
pub mod owned;
pub mod parallel;
pub mod process_tree;
pub mod turns;
