//! The readers, and the choice between them: by signature, then by extension.

mod documents;
pub mod strided;

use std::io::Read;

use crate::limits::declared_values;
use crate::model::Node;
use crate::{ReadError, Source};

/// Turns one format into the model.
pub trait Reader: Sync {
    /// The format's name, for messages.
    fn name(&self) -> &'static str;

    /// In lower case, without the dot.
    fn extensions(&self) -> &'static [&'static str];

    /// Whether a file that starts with `head` (up to [`HEAD_BYTES`]) is surely of this format.
    fn has_signature(&self, _head: &[u8]) -> bool {
        false
    }

    /// Reads the structure. Arrays keep a clone of `source`, and read their data later.
    fn read(&self, source: &Source) -> Result<Node, ReadError>;
}

pub const HEAD_BYTES: u64 = 8192;

const READERS: &[&dyn Reader] = &[&documents::Json];

/// How a file is to be compared.
pub(crate) enum Content {
    Tree(Node),
    Bytes,
}

/// The tree of a file, or none if its format has no [`Reader`].
pub fn read(name: &str, source: &Source) -> Result<Option<Node>, ReadError> {
    Ok(if let Content::Tree(node) = open(name, source)? { Some(node) } else { None })
}

pub(crate) fn open(name: &str, source: &Source) -> Result<Content, ReadError> {
    let mut head = Vec::new();
    source.stream().take(HEAD_BYTES).read_to_end(&mut head)?;
    let extension = name.rsplit_once('.').map(|(_, extension)| extension.to_lowercase()).unwrap_or_default();
    let by_signature = READERS.iter().find(|reader| reader.has_signature(&head));
    match by_signature.or_else(|| READERS.iter().find(|reader| reader.extensions().contains(&&*extension))) {
        Some(reader) => tree(*reader, source).map(Content::Tree),
        None => Ok(Content::Bytes),
    }
}

fn tree(reader: &dyn Reader, source: &Source) -> Result<Node, ReadError> {
    let node = reader
        .read(source)
        .map_err(|error| error.within(format_args!("cannot be read as {}", reader.name())))?;
    let (declared, limit) = (node.declared_values(), declared_values(source.len()));
    if declared > limit {
        return Err(ReadError::new(format!(
            "declares {declared} values, and the limit for a file of its size is {limit}; check that it is not damaged"
        )));
    }
    Ok(node)
}
