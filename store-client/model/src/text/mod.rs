//! Lines of text with numbers in them, and the keys that those numbers get.

pub mod grid;
pub mod prose;
mod section;
mod slots;
pub mod uncertainty;

pub use section::{Names, RowBlock, Section};
pub use slots::Slots;
