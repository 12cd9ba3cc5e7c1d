//! What a format makes of a file: a tree of named arrays, frames and documents.
//!
//! An [`Array`] is read in tiles, a [`Frame`] in batches of rows, and a [`Document`] where it lies. All
//! three give their values as [`Cell`]s.
//!
//! The modules build on each other in this order: `json` and `key`, `value`, `text` and `file`, `array`, `frame`,
//! `mesh`, `node`, and last `binary` and `format`.

mod array;
pub mod binary;
pub mod budget;
pub mod conventions;
mod error;
mod file;
mod format;
mod frame;
pub mod json;
mod key;
pub mod limits;
pub mod mesh;
mod node;
mod text;
mod value;

pub use array::{
    Array, ArrayData, Block, Counted, Decoder, ElementType, Locate, Numeric, Packing, Region, SENTINEL,
    Tiling, WIDE_FILL, derived, indices, rearranged, site_text,
};
pub use error::ReadError;
pub use file::{Container, Input, Source, Stored, container, scratch};
pub use format::{Decimal, Format, Probe, ReadRules, Reference};
pub use frame::{Aside, Batch, Column, Frame, Line, Mapped, Naming, RowKind, Rows, Scan, records};
pub use key::{InText, Key, SLASH_IN_NAME};
pub use node::{Group, Node};
pub use text::{Names, RowBlock, Section, Slots, grid, prose, uncertainty};
pub use value::{
    Cell, Document, Number, Tree, estimate, list_text, lossless_text, number, object_text, unquoted,
};
