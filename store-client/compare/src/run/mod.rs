//! What the client asks of a run's files. All opening of files happens here.

pub mod audit;
mod bounds;
pub mod ensemble;
mod file;
pub mod metrics;
mod opening;
mod outputs;
mod rounding;
pub mod summary;
mod survey;
pub mod tracked;
pub mod usage;
pub mod volatile;

pub use bounds::check_bounds;
pub use file::{compare, compare_nodes, loosened_in_file};
pub use outputs::{Leaf, Output, leaves, outputs, reach};
pub use rounding::round_for_commit;
