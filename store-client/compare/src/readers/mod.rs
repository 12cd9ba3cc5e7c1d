//! The readers, and the choice between them: by signature, then by extension.

mod budget;
mod characters;
mod documents;
mod hdf5;
mod netcdf;
mod numpy;
pub(crate) mod pairs;
mod png;
mod scratch;
pub mod strided;
pub(crate) mod table;
pub(crate) mod text;
mod unpack;
mod yaml;

use std::io::Read;

pub(crate) use documents::json_line;
use table::Table;
pub(crate) use unpack::gunzip;

use crate::json::Value;
use crate::limits::declared_values;
use crate::model::Node;
use crate::rules::FileRules;
use crate::{Format, ReadError, Rules, Source};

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

const READERS: &[&dyn Reader] = &[
    &netcdf::Classic,
    &png::Png,
    &documents::Json,
    &yaml::Yaml,
    &documents::Toml,
    &numpy::Npy,
    &numpy::Npz,
    &hdf5::Hdf5,
];

/// How a file is to be compared.
pub(crate) enum Content {
    Tree(Node),
    Table(Table),
    JsonLines,
    Text,
    Bytes,
}

/// The tree of a file, or none if its format has no [`Reader`].
pub fn read(name: &str, source: &Source) -> Result<Option<Node>, ReadError> {
    let content = open(name, source, &Rules::default().for_file(name))?;
    Ok(if let Content::Tree(node) = content { Some(node) } else { None })
}

/// `source` is already out of its gzip wrapping, if it had one.
pub(crate) fn open(name: &str, source: &Source, rules: &FileRules) -> Result<Content, ReadError> {
    let as_tree = |reader: &dyn Reader| tree(reader, source).map(Content::Tree);
    let format = match rules.get(|rule| rule.format) {
        Some(format) if format != Format::Auto => format,
        _ => {
            let (head, extension) = (head(source.stream())?, extension(name));
            let by_signature = READERS.iter().find(|reader| reader.has_signature(&head));
            let by_extension =
                || READERS.iter().find(|reader| reader.extensions().contains(&extension.as_str()));
            if let Some(reader) = by_signature.or_else(by_extension) {
                return as_tree(*reader);
            }
            line_format(&extension, source, rules)?
        }
    };
    match format {
        Format::Bytes => Ok(Content::Bytes),
        Format::Text | Format::Auto => Ok(Content::Text),
        Format::Keyvalue => {
            let values = pairs::read(source, rules)?.into_iter().map(|(key, entry)| (key, entry.value));
            Ok(Content::Tree(Node::Value(Value::Object(values.collect()))))
        }
        Format::Csv => Ok(Table::open(source, rules)?.map_or(Content::Text, Content::Table)),
        Format::Jsonl => Ok(Content::JsonLines),
        Format::Json => as_tree(&documents::Json),
        Format::Yaml => as_tree(&yaml::Yaml),
        Format::Toml => as_tree(&documents::Toml),
    }
}

/// The format of a file that no [`Reader`] claims.
fn line_format(extension: &str, source: &Source, rules: &FileRules) -> Result<Format, ReadError> {
    Ok(match extension {
        "jsonl" | "ndjson" => Format::Jsonl,
        _ if text::is_binary(source)? => Format::Bytes,
        "csv" | "tsv" | "tab" => Format::Csv,
        _ if table::is_declared(rules) => Format::Csv,
        _ => Format::Text,
    })
}

fn head(file: impl Read) -> Result<Vec<u8>, ReadError> {
    let mut head = Vec::new();
    file.take(HEAD_BYTES).read_to_end(&mut head)?;
    Ok(head)
}

/// In lower case, and from before a final `.gz`.
pub(crate) fn extension(name: &str) -> String {
    let name = name.to_lowercase();
    name.strip_suffix(".gz")
        .unwrap_or(&name)
        .rsplit_once('.')
        .map(|(_, extension)| extension.into())
        .unwrap_or_default()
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
