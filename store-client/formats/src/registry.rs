//! The choice of a format: by rule, then by signature, then by extension. Any other file is text, unless its
//! first bytes look binary; then it is compared byte by byte. Compression is taken off first.

use std::io::Write;

use basemint_codecs::Wrapping;

use super::archive::repack::{self, Replace, cannot_rewrite};
use super::documents::{self, yaml};
use super::text::{self, fortran, keyvalue, lines};
use super::unpack::{self, head, unwrapped};
use super::{
    archive, columnar, dtype, fits, matlab, mesh, netcdf, numpy, png, raw, table, tiff, xlsx, xml, zarr,
};
use basemint_model::limits::declared_values;
use basemint_model::{Container, Format, Group, Node, Probe, ReadError, ReadRules, Reference, Source};

/// Where several have a file's signature, the first wins.
pub(super) const FORMATS: &[&dyn Format] = &[
    &text::Bytes,
    &zarr::Zarr,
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
    &mesh::Legacy,
    &mesh::VtkXml,
    &mesh::Xdmf,
    &xml::Xml,
    &fits::Fits,
    &columnar::Parquet,
    &columnar::Ipc,
    &tiff::Tiff,
    &matlab::Matlab,
    &xlsx::Xlsx,
    &archive::Zip,
    &archive::Tar,
    &raw::Plain,
    &raw::Unformatted,
];

type Convention = (&'static str, fn(&Group) -> bool, fn(Group) -> Result<Group, ReadError>);

/// The formats that are NetCDF or HDF5 inside: each one's name, how it is told, and how it is read from that.
const CONVENTIONS: [Convention; 2] = [
    ("Exodus", mesh::exodus::is_exodus, mesh::exodus::read),
    ("CGNS", mesh::cgns::is_cgns, mesh::cgns::read),
];

/// As a rule's `format`, it leaves the choice to the file.
const AUTO: &str = "auto";

/// What a rule's `format` may be.
pub fn ids() -> impl Iterator<Item = &'static str> {
    [AUTO].into_iter().chain(FORMATS.iter().map(|format| format.id()))
}

/// Reads a file as it would be with no rules.
pub fn read(name: &str, source: &Source) -> Result<Node, ReadError> {
    open(name, source, &ReadRules::default())
}

/// Whether NumPy's spelling of a type can be read.
pub fn check_dtype(spelled: &str) -> Result<(), ReadError> {
    dtype::Dtype::spelled(spelled).map(drop)
}

fn in_format(format: &dyn Format, error: ReadError) -> ReadError {
    format.name().map_or(error.clone(), |name| error.within(format_args!("cannot be read as {name}")))
}

/// The files within an archive. None for any other file, which is then not unpacked.
pub fn members(name: &str, source: &Source, rules: &ReadRules) -> Result<Option<Container>, ReadError> {
    let Some(format) = told(name, &start_within(source)?, rules)?.filter(|format| format.is_archive()) else {
        return Ok(None);
    };
    let source = unwrapped(source)?.unwrap_or_else(|| source.clone());
    format.members(&source).map(Some).map_err(|error| in_format(format, error))
}

/// Whether a file that starts with `head`, out of any wrapping, holds other files.
pub fn is_archive(name: &str, head: &[u8]) -> bool {
    told(name, &head.to_vec().into(), &ReadRules::default())
        .is_ok_and(|format| format.is_some_and(Format::is_archive))
}

/// What a zip or tar archive says beside its members' contents: names, owners, links and comments.
pub fn labels(name: &str, source: &Source) -> Result<Vec<Vec<u8>>, ReadError> {
    match told(name, source, &ReadRules::default())?.map(Format::id) {
        Some(id) if id == archive::Zip.id() => archive::labels::zip(source),
        Some(id) if id == archive::Tar.id() => archive::labels::tar(source),
        _ => Ok(Vec::new()),
    }
}

/// Writes the archive `source`, whose [`members`] are `files`, with the contents that `replace` gives some of them.
pub fn repack(
    name: &str,
    source: &Source,
    files: &Container,
    output: &mut dyn Write,
    replace: Replace,
) -> Result<(), ReadError> {
    let replace = &mut |member: &str| if files.has(member) { replace(member) } else { Ok(None) };
    match told(name, source, &ReadRules::default())?.map(Format::id) {
        Some(id) if id == archive::Zip.id() => repack::zip(source, output, replace),
        Some(id) if id == archive::Tar.id() => repack::tar(source, output, replace),
        _ => {
            files
                .names("")
                .try_for_each(|member| replace(member)?.map_or(Ok(()), |_| Err(cannot_rewrite(member))))?;
            Ok(std::io::copy(&mut source.stream(), output).map(drop)?)
        }
    }
}

/// `source` is already out of its wrapping, if it had one.
pub fn open(name: &str, source: &Source, rules: &ReadRules) -> Result<Node, ReadError> {
    let plain: &dyn Format = if rules.declares_table { &table::Csv } else { &text::Text };
    let format = match told(name, source, rules)?.unwrap_or(plain) {
        guess if guess.accepts_any_bytes() && named(source, rules).is_none() && text::is_binary(source)? => {
            &text::Bytes
        }
        format => format,
    };
    let mut node = format.read(source, rules).map_err(|error| in_format(format, error))?;
    if let Node::Group(root) = &mut node
        && named(source, rules).is_none()
        && let Some((name, _, read)) = CONVENTIONS.iter().find(|(_, is_it, _)| is_it(root))
    {
        let raw = format.id();
        *root = read(std::mem::take(root)).map_err(|error| {
            ReadError::new(format!("cannot be read as {name}: {error}; or set `format = \"{raw}\"`"))
        })?;
    }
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
    let (declared, limit) = (node.declared_values(), declared_values(source.weight()));
    if declared > limit {
        return Err(ReadError::new(format!(
            "declares {declared} values, and the limit for a file of its size is {limit}; check that it is not damaged"
        )));
    }
    Ok(node)
}

/// For a file that was taken for another format than its other version.
pub fn open_as(format: &str, source: &Source, rules: &ReadRules) -> Result<Node, ReadError> {
    open("", source, &ReadRules { format: Some(format.into()), ..rules.clone() })
}

/// Whether a rule's `dtype` has it read as Fortran's records.
pub fn has_records(source: &Source, rules: &ReadRules) -> bool {
    told("", source, rules)
        .is_ok_and(|format| format.is_some_and(|format| format.id() == raw::Unformatted.id()))
}

/// As far as its name and its rules tell.
pub fn may_be_text(name: &str, rules: &ReadRules) -> bool {
    let extension = extension(name);
    match rules.format.as_deref().filter(|id| *id != AUTO) {
        Some(id) => [text::Text.id(), fortran::ListDirected.id()].contains(&id),
        None => {
            extension == "xml"
                || !FORMATS.iter().any(|format| format.extensions().contains(&extension.as_str()))
        }
    }
}

/// The format that a rule, or the file's container, names.
fn named(source: &Source, rules: &ReadRules) -> Option<&'static dyn Format> {
    let by_id = |id: Option<&str>| FORMATS.iter().copied().find(|format| id == Some(format.id()));
    let container = source.place().map(|(container, _)| container);
    // The rule for an archive selects its members too.
    let is_member = container.is_some_and(|container| container.depth > 0);
    by_id(rules.format.as_deref())
        .filter(|format| !(is_member && format.is_archive()))
        .or_else(|| by_id(container?.format))
}

/// None where nothing says what the file is.
fn told(name: &str, source: &Source, rules: &ReadRules) -> Result<Option<&'static dyn Format>, ReadError> {
    if let Some(format) = named(source, rules) {
        return Ok(Some(format));
    }
    let (head, extension) = (head(source.stream())?, extension(name));
    let probe = Probe { head: &head, extension: &extension, source };
    let by_signature = FORMATS.iter().copied().find(|format| format.has_signature(&probe));
    if rules.dtype.is_some() && !by_signature.is_some_and(|format| format.is_archive()) {
        return Ok(Some(if raw::has_records(source) { &raw::Unformatted } else { &raw::Plain }));
    }
    if head.get(4..).is_some_and(|rest| rest.starts_with(b"ADF Database")) {
        return Err(ReadError::new(
            "CGNS in the ADF format cannot be read; convert it with `cgnsconvert -h`, or set `format = \"bytes\"`",
        ));
    }
    let by_extension =
        || FORMATS.iter().copied().find(|format| format.extensions().contains(&extension.as_str()));
    // These settings are for lines, which a document does not have.
    let is_by_lines = rules.ignore_lines.is_some()
        || !rules.ignore_text.is_empty()
        || rules.between.is_some()
        || rules.selected_lines.is_some();
    // A committed file stands alone, so one that only lists others is compared as that list.
    let is_list = |format: &dyn Format| {
        xml::root_name(&head).is_some()
            && source.place().is_none()
            && format.may_refer(&head)
            && format.references(source).is_ok_and(|others| !others.is_empty())
    };
    let format =
        by_signature.or_else(by_extension).map(|format| if is_list(format) { &xml::Xml } else { format });
    Ok(format.filter(|format| !(is_by_lines && format.id() == xml::Xml.id())))
}

/// The other files that reading this one opens. One that cannot be read says so when it is compared.
pub(super) fn references(name: &str, source: &Source, rules: &ReadRules) -> Vec<Reference> {
    let found = || {
        let start = start_within(source)?;
        let head = head(start.stream())?;
        match told(name, &start, rules)?.filter(|format| format.may_refer(&head)) {
            Some(format) => format.references(&unwrapped(source)?.unwrap_or_else(|| source.clone())),
            None => Ok(Vec::new()),
        }
    };
    found().unwrap_or_default()
}

/// Enough of a file to tell its format, out of any wrapping.
fn start_within(source: &Source) -> Result<Source, ReadError> {
    let wrapped = unpack::wrapping(source).map(|wrapping| wrapping.reader(source.buffered())).transpose()?;
    Ok(wrapped
        .map_or(source.clone(), |reader| Source::from(head(reader).unwrap_or_default()).in_place_of(source)))
}

/// As far as its name tells.
pub fn may_be_archive(name: &str) -> bool {
    ["tar", "tbz2", "tgz", "txz", "tzst", "xlsm", "xlsx", "zip"].contains(&extension(name).as_str())
}

/// In lower case, and from before that of a wrapping.
pub fn extension(name: &str) -> String {
    let name = name.to_lowercase();
    Wrapping::stem(&name).rsplit_once('.').map(|(_, extension)| extension.into()).unwrap_or_default()
}

/// Whether the file starts as UTF-8 text does, or as UTF-16 with a byte order mark.
pub fn is_unicode(source: &Source) -> bool {
    // The head may end within a character.
    let is_valid = |head: &[u8]| str::from_utf8(head).err().is_none_or(|error| error.error_len().is_none());
    head(source.text()).is_ok_and(|head| is_valid(&head) && !head.contains(&0))
}
