//! Single values, and documents of them.

mod cell;
mod document;
pub mod estimate;
pub mod number;

pub use cell::{Cell, lossless_text, unquoted};
pub use document::{Document, Tree, list_text, object_text};
pub use number::Number;
