//! What a reader makes of a file: a tree of named values and arrays, whose data are read on demand.

mod array;
mod block;
mod region;

use std::collections::BTreeMap;

pub use array::{Array, ArrayData, Number, Packing};
pub(crate) use block::with_numbers;
pub use block::{Block, ElementType};
pub use region::Region;
pub(crate) use region::Tiling;

use crate::ReadError;
use crate::json::{Object, Value};

pub enum Node {
    /// Data that are held whole, such as a JSON document.
    Value(Value),
    Array(Array),
    Group(Group),
    /// A compound array, as one array per field, all with the same first dimension.
    Records(Group),
    /// Pixels of shape `[height, width, 4]`: red, green, blue and alpha, as `U8` or `U16`.
    Image(Array),
    /// A member that the reader refuses. The file is unreadable unless a rule ignores its key.
    Unreadable(ReadError),
}

#[derive(Default)]
pub struct Group {
    pub members: BTreeMap<String, Node>,
    pub attributes: Object,
    /// The lengths of the named dimensions that this group declares.
    pub dimensions: BTreeMap<String, u64>,
}

impl Node {
    pub(crate) fn kind(&self) -> &'static str {
        match self {
            Self::Value(value) => value.kind(),
            Self::Array(_) => "array",
            Self::Group(_) => "group",
            Self::Records(_) => "records",
            Self::Image(_) => "image",
            Self::Unreadable(_) => "unreadable",
        }
    }

    /// How many values the arrays within declare.
    pub(crate) fn declared_values(&self) -> u64 {
        match self {
            Self::Array(array) | Self::Image(array) => array.len(),
            Self::Group(group) | Self::Records(group) => {
                group.members.values().map(Self::declared_values).fold(0, u64::saturating_add)
            }
            Self::Value(_) | Self::Unreadable(_) => 0,
        }
    }
}
