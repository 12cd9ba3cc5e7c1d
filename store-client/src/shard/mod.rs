//! Splits a sweep among machines, and joins their results again.

mod join;
mod plan;
mod results;
mod split;

pub use join::join;
pub use plan::{Heading, Plan, Task};
pub use results::Results;
pub use split::Shard;
