//! The formats, and the choice between them: by rule, then by signature, then by extension.

mod budget;
mod characters;
mod documents;
mod hdf5;
mod keyvalue;
mod lines;
mod netcdf;
mod numpy;
mod png;
mod rules;
mod scratch;
pub mod strided;
mod table;
mod text;
mod unpack;
mod yaml;

use std::io::Read;

pub use rules::Decimal;
pub(crate) use rules::ReadRules;
pub(crate) use unpack::gunzip;

use crate::limits::declared_values;
use crate::model::{Node, ReadError, Source};

const FORMATS: &[&dyn Format] = &[
    &text::Bytes,
    &text::Text,
    &table::Csv,
    &documents::Json,
    &documents::JsonLines,
    &yaml::Yaml,
    &documents::Toml,
    &keyvalue::KeyValue,
    &netcdf::Classic,
    &png::Png,
    &numpy::Npy,
    &numpy::Npz,
    &hdf5::Hdf5,
];

/// As a rule's `format`, it leaves the choice to the file.
pub(crate) const AUTO: &str = "auto";
const HEAD_BYTES: u64 = 8192;

/// Turns one kind of file into the model.
trait Format: Sync {
    /// What a rule's `format` calls it.
    fn id(&self) -> &'static str;

    /// What a message calls it, if its own errors do not say what the file was read as.
    fn name(&self) -> Option<&'static str> {
        None
    }

    /// In lower case, without the dot.
    fn extensions(&self) -> &'static [&'static str] {
        &[]
    }

    /// Whether a file that starts with `head` is surely of this format.
    fn has_signature(&self, _head: &[u8]) -> bool {
        false
    }

    /// Whether it would take binary data for its own, and so must not be given any by a guess.
    fn accepts_any_bytes(&self) -> bool {
        false
    }

    /// Reads the structure. Arrays and frames keep a clone of `source`, and read their data later.
    fn read(&self, source: &Source, rules: &ReadRules) -> Result<Node, ReadError>;
}

/// What a rule's `format` may be.
pub(crate) fn ids() -> impl Iterator<Item = &'static str> {
    [AUTO].into_iter().chain(FORMATS.iter().map(|format| format.id()))
}

/// Reads a file as it would be with no rules.
pub fn read(name: &str, source: &Source) -> Result<Node, ReadError> {
    open(name, source, &ReadRules::default())
}

/// `source` is already out of its gzip wrapping, if it had one.
pub(crate) fn open(name: &str, source: &Source, rules: &ReadRules) -> Result<Node, ReadError> {
    let named = FORMATS.iter().copied().find(|format| rules.format.as_deref() == Some(format.id()));
    let format = named.map_or_else(|| detect(name, source, rules), Ok)?;
    let node = format.read(source, rules).map_err(|error| match format.name() {
        Some(name) => error.within(format_args!("cannot be read as {name}")),
        None => error,
    })?;
    let (declared, limit) = (node.declared_values(), declared_values(source.len()));
    if declared > limit {
        return Err(ReadError::new(format!(
            "declares {declared} values, and the limit for a file of its size is {limit}; check that it is not damaged"
        )));
    }
    Ok(node)
}

/// For a table whose other version is none.
pub(crate) fn as_text(source: &Source, rules: &ReadRules) -> Result<Node, ReadError> {
    text::Text.read(source, rules)
}

fn detect(name: &str, source: &Source, rules: &ReadRules) -> Result<&'static dyn Format, ReadError> {
    let (head, extension) = (head(source.stream())?, extension(name));
    let by_signature = FORMATS.iter().find(|format| format.has_signature(&head));
    let by_extension = || FORMATS.iter().find(|format| format.extensions().contains(&extension.as_str()));
    let plain: &dyn Format = if rules.declares_table { &table::Csv } else { &text::Text };
    let format = by_signature.or_else(by_extension).copied().unwrap_or(plain);
    Ok(if format.accepts_any_bytes() && text::is_binary(source)? { &text::Bytes } else { format })
}

fn head(file: impl Read) -> Result<Vec<u8>, ReadError> {
    let mut head = Vec::new();
    file.take(HEAD_BYTES).read_to_end(&mut head)?;
    Ok(head)
}

/// In lower case, and from before a final `.gz`.
pub(crate) fn extension(name: &str) -> String {
    let name = name.to_lowercase();
    let name = name.strip_suffix(".gz").unwrap_or(&name);
    name.rsplit_once('.').map(|(_, extension)| extension.into()).unwrap_or_default()
}
