//! Text with numbers in it.

mod lines;
pub(crate) mod number;
mod pieces;

pub(crate) use lines::{Batch, Line, Lines};
pub(crate) use pieces::{ColumnIndex, Label, Pieces, same_words};
