//! What must be kept: in the store, by what git names; in the cache, by what was used lately.

pub mod cache;
mod needs;
mod owner;
pub mod prune;

pub use needs::{Needs, Reach};
pub use owner::Owner;
