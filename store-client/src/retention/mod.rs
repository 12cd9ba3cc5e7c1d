//! What must be kept: in the store, by what git names; in the cache, by what was used lately.

pub mod advice;
pub mod cache;
pub mod copy;
mod needs;
mod owner;
pub mod pin;
mod presence;
pub mod prune;

pub use needs::{Needs, Reach};
pub use owner::Owner;
pub use presence::Presence;
