//! What a format makes of a file: a tree of named arrays, frames and documents.
//!
//! An [`Array`] is read in tiles, a [`Frame`] in batches of rows, and a [`Document`] where it lies. All
//! three give their values as [`Cell`]s.

mod array;
pub mod binary;
mod block;
mod cell;
pub mod conventions;
mod decoder;
pub mod derived;
mod document;
mod error;
pub mod estimate;
mod format;
mod frame;
pub mod grid;
pub mod json;
mod key;
pub mod limits;
mod naming;
pub mod number;
pub mod prose;
pub mod records;
mod region;
mod section;
mod slots;
mod source;

use std::collections::BTreeMap;

pub use array::{Array, ArrayData, Number, Packing};

pub use block::{Block, ElementType};
pub use cell::{Cell, lossless_text, unquoted};
pub use decoder::{Counted, Decoder, SENTINEL, WIDE_FILL};
pub use document::{Document, Tree, list_text, object_text};
pub use error::ReadError;
pub use format::{Decimal, Format, ReadRules};
pub use frame::{Aside, Batch, Column, Frame, Line, Mapped, RowKind, Rows, Scan};
pub use key::{InText, Key, SLASH_IN_NAME};
pub use naming::Naming;
pub use region::{Region, Tiling};
pub use section::{Names, RowBlock, Section};
pub use slots::Slots;
pub use source::{Input, Source};

use crate::json::Object;

pub enum Node {
    Document(Document),
    Array(Array),
    Frame(Frame<'static>),
    Group(Group),
    /// A compound array, as one array per field, all with the same first dimension.
    Records(Group),
    /// Pixels of shape `[height, width, 4]`: red, green, blue and alpha, as `U8` or `U16`.
    Image(Array),
    /// A file that no format understands.
    Bytes,
    /// A member that the format refuses. The file is unreadable unless a rule ignores its key.
    Unreadable(ReadError),
}

#[derive(Default)]
pub struct Group {
    pub members: BTreeMap<String, Node>,
    pub attributes: Object,
    /// The lengths of the named dimensions that this group declares.
    pub dimensions: BTreeMap<String, u64>,
    /// It is the root of a file whose format names every axis, whether or not its writer cared to.
    pub always_names_axes: bool,
}

impl Node {
    pub fn kind(&self) -> &'static str {
        match self {
            Self::Document(document) => document.root().kind(),
            Self::Array(_) => "array",
            Self::Frame(_) => "rows",
            Self::Group(_) => "group",
            Self::Records(_) => "records",
            Self::Image(_) => "image",
            Self::Bytes => "bytes",
            Self::Unreadable(_) => "unreadable",
        }
    }

    /// How many values the arrays within declare.
    pub fn declared_values(&self) -> u64 {
        match self {
            Self::Array(array) | Self::Image(array) => array.len(),
            Self::Group(group) | Self::Records(group) => {
                group.members.values().map(Self::declared_values).fold(0, u64::saturating_add)
            }
            _ => 0,
        }
    }
}

impl Group {
    /// The real and imaginary fields of each complex number in a compound, by name.
    pub fn complex_fields(&self) -> Vec<[&str; 2]> {
        let floats = |name: &str| match self.members.get_key_value(name)? {
            (name, Node::Array(array)) if array.element.is_float() => Some((name.as_str(), &array.shape)),
            _ => None,
        };
        let parts = |name: &String| {
            let (stem, last) = name.split_at(name.rfind('.').map_or(0, |dot| dot + 1));
            let (_, other) =
                [("r", "i"), ("re", "im"), ("real", "imag")].into_iter().find(|(real, _)| *real == last)?;
            let (real, imaginary) = (floats(name)?, floats(&format!("{stem}{other}"))?);
            // Beside other fields, `r` and `i` may as well be a radius and an inclination.
            let siblings =
                self.members.range(stem.to_owned()..).take_while(|(name, _)| name.starts_with(stem));
            (siblings.take(3).count() == 2 && real.1 == imaginary.1).then_some([real.0, imaginary.0])
        };
        self.members.keys().filter_map(parts).collect()
    }
}
