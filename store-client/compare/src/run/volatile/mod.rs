//! Finds what in a log tells when, where or how fast it was written, and the rules that leave just that out.
//!
//! A simulation has dates and times of its own, so a look is seldom enough. A part counts as volatile if its
//! wording leaves no doubt, if it is today's date or this machine's name, or if it moved between two runs
//! whose results did not. But a number that repeats itself as no clock would is a result, however it is worded.

mod cues;
mod machine;
mod patterns;
mod proposal;
mod survey;

pub use machine::Machine;
pub use proposal::Proposal;
pub use survey::Survey;
