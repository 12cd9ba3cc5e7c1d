//! What must be kept: in the store, by what git names; in the cache, by what was used lately.

mod needs;
pub mod prune;

pub use needs::{Needs, Reach};
