//! The formats, and the choice between them: by rule, then by signature, then by extension.

mod documents;
mod fortran;
mod keyvalue;
mod lines;
mod netcdf;
mod numpy;
mod outline;
mod png;
mod table;
mod text;
mod unpack;
mod yaml;

use std::io::Read;

pub use unpack::gunzip;

use basemint_model::limits::declared_values;
use basemint_model::{Format, Node, ReadError, ReadRules, Source};

const FORMATS: &[&dyn Format] = &[
    &text::Bytes,
    &text::Text,
    &fortran::ListDirected,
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
    &basemint_hdf5::Hdf5,
];

/// As a rule's `format`, it leaves the choice to the file.
const AUTO: &str = "auto";
const HEAD_BYTES: u64 = 8192;

/// What a rule's `format` may be.
pub fn ids() -> impl Iterator<Item = &'static str> {
    [AUTO].into_iter().chain(FORMATS.iter().map(|format| format.id()))
}

/// Reads a file as it would be with no rules.
pub fn read(name: &str, source: &Source) -> Result<Node, ReadError> {
    open(name, source, &ReadRules::default())
}

/// `source` is already out of its gzip wrapping, if it had one.
pub fn open(name: &str, source: &Source, rules: &ReadRules) -> Result<Node, ReadError> {
    let named = FORMATS.iter().copied().find(|format| rules.format.as_deref() == Some(format.id()));
    let format = named.map_or_else(|| detect(name, source, rules), Ok)?;
    let mut node = format.read(source, rules).map_err(|error| match format.name() {
        Some(name) => error.within(format_args!("cannot be read as {name}")),
        None => error,
    })?;
    let unsuited = |setting: &str, what: &str| {
        let id = format.id();
        ReadError::new(format!(
            "`{setting}` applies to {what}, and this file is read as `{id}`; give its rule a narrower `file`"
        ))
    };
    match &mut node {
        Node::Frame(frame) => frame.ends_in_block = lines::Lines::new(source, rules).ends_in_block()?,
        _ if rules.between.is_none() => {}
        _ if format.id() == keyvalue::KeyValue.id() => {
            _ = lines::Lines::new(source, rules).ends_in_block()?;
        }
        _ => return Err(unsuited("between", "lines of text")),
    }
    if rules.widths.is_some() && format.id() != table::Csv.id() {
        return Err(unsuited("widths", "tables"));
    }
    let (declared, limit) = (node.declared_values(), declared_values(source.len()));
    if declared > limit {
        return Err(ReadError::new(format!(
            "declares {declared} values, and the limit for a file of its size is {limit}; check that it is not damaged"
        )));
    }
    Ok(node)
}

/// For a table whose other version is none.
pub fn as_text(source: &Source, rules: &ReadRules) -> Result<Node, ReadError> {
    open("", source, &ReadRules { format: Some(text::Text.id().into()), ..rules.clone() })
}

/// As far as its name and its rules tell.
pub fn may_be_text(name: &str, rules: &ReadRules) -> bool {
    let extension = extension(name);
    match rules.format.as_deref().filter(|id| *id != AUTO) {
        Some(id) => [text::Text.id(), fortran::ListDirected.id()].contains(&id),
        None => !FORMATS.iter().any(|format| format.extensions().contains(&extension.as_str())),
    }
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
pub fn extension(name: &str) -> String {
    let name = name.to_lowercase();
    let name = name.strip_suffix(".gz").unwrap_or(&name);
    name.rsplit_once('.').map(|(_, extension)| extension.into()).unwrap_or_default()
}

/// Whether the file starts as UTF-8 text does, or as UTF-16 with a byte order mark.
pub fn is_unicode(source: &Source) -> bool {
    // The head may end within a character.
    let is_valid = |head: &[u8]| str::from_utf8(head).err().is_none_or(|error| error.error_len().is_none());
    head(source.text()).is_ok_and(|head| is_valid(&head) && !head.contains(&0))
}
