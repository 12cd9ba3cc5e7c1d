//! Zarr 2 and 3: a folder that is one output, whatever its chunks.
//!
//! `zarrs` takes a C++ compiler for Blosc, and holds each chunk whole.
//!
//! - Counts: arrays and attributes, as in NetCDF.
//! - Does not count: chunks, shards, codecs, and the consolidated copy of the metadata.
//! - Refused: a codec that is not known here, and a file that looks like a chunk but is none of its array.

mod array;
mod chain;

use basemint_model::binary::damaged;
use basemint_model::json::{self, Object, Value};
use basemint_model::limits::{DOCUMENT_BYTES, NESTING};
use basemint_model::{Container, Format, Group, Node, Probe, ReadError, ReadRules, Reference, Source};

const V3: &str = "zarr.json";
const ARRAY: &str = ".zarray";
const GROUP: &str = ".zgroup";
pub(super) const LEADS: [&str; 3] = [V3, ARRAY, GROUP];
const ATTRIBUTES: &str = ".zattrs";
/// A copy of all the other metadata.
const CONSOLIDATED: &str = ".zmetadata";

pub(super) struct Zarr;

/// The folder, with its slash, that the file `name` makes a Zarr of.
pub fn folder_of(name: &str) -> Option<&str> {
    let last = name.rsplit('/').next().filter(|last| LEADS.contains(last))?;
    name.strip_suffix(last)
}

impl Format for Zarr {
    fn id(&self) -> &'static str {
        "zarr"
    }

    fn name(&self) -> Option<&'static str> {
        Some("Zarr")
    }

    fn has_signature(&self, probe: &Probe) -> bool {
        probe.source.place().is_some_and(|(_, name)| self.may_lead(name))
    }

    fn may_lead(&self, name: &str) -> bool {
        folder_of(name).is_some()
    }

    fn read(&self, source: &Source, _: &ReadRules) -> Result<Node, ReadError> {
        Folder::of(source)?.node(source, 0)
    }

    fn may_refer(&self, _: &[u8]) -> bool {
        true
    }

    fn references(&self, source: &Source) -> Result<Vec<Reference>, ReadError> {
        let (root, mut names) = (Folder::of(source)?, Vec::new());
        root.list(&mut names, 0);
        Ok(names
            .iter()
            .map(|name| Reference { path: name[root.path.len()..].into(), is_part: true })
            .collect())
    }
}

/// A group or an array.
#[derive(Clone)]
struct Folder {
    files: Container,
    /// It ends in a slash, unless it is empty.
    path: String,
    is_v3: bool,
}

impl Folder {
    fn of(source: &Source) -> Result<Self, ReadError> {
        let found = source.place().and_then(|(files, name)| {
            Some(Self { files: files.clone(), path: folder_of(name)?.into(), is_v3: name.ends_with(V3) })
        });
        found.ok_or_else(|| ReadError::new("it is no folder with a `zarr.json`, a `.zarray` or a `.zgroup`"))
    }

    fn has(&self, name: &str) -> bool {
        self.files.has(&format!("{}{name}", self.path))
    }

    /// All that lies below it, from there.
    fn below(&self) -> impl Iterator<Item = &str> {
        self.files.names(&self.path).map(|name| &name[self.path.len()..])
    }

    fn children(&self) -> impl Iterator<Item = (&str, Self)> {
        let mut names = Vec::from_iter(self.below().filter_map(|name| {
            let (child, file) = name.split_once('/')?;
            (if self.is_v3 { file == V3 } else { file == ARRAY || file == GROUP }).then_some(child)
        }));
        names.dedup();
        names.into_iter().map(|name| (name, Self { path: format!("{}{name}/", self.path), ..self.clone() }))
    }

    /// What is named as chunks are, and belongs to no child.
    fn chunks(&self) -> impl Iterator<Item = &str> {
        let children = std::collections::BTreeSet::from_iter(self.children().map(|(name, _)| name));
        let is_chunk = |name: &str| {
            name.strip_prefix('c')
                .unwrap_or(name)
                .bytes()
                .all(|byte| matches!(byte, b'0'..=b'9' | b'.' | b'/'))
        };
        self.below().filter(move |name| {
            is_chunk(name) && name.split_once('/').is_none_or(|(first, _)| !children.contains(first))
        })
    }

    /// Its own files. Any other in the folder is an output like the rest.
    fn list(&self, names: &mut Vec<String>, depth: usize) {
        let metadata: &[&str] = if self.is_v3 { &[V3] } else { &[ARRAY, GROUP, ATTRIBUTES, CONSOLIDATED] };
        let own = metadata.iter().copied().filter(|name| self.has(name)).chain(self.chunks());
        names.extend(own.map(|name| format!("{}{name}", self.path)));
        self.children().filter(|_| depth < NESTING).for_each(|(_, child)| child.list(names, depth + 1));
    }

    /// It was listed as a part, so nothing else compares it.
    fn stray(&self, name: &str) -> ReadError {
        ReadError::new(format!(
            "{}{name} is no chunk of any array; check that the program finished, and wrote into an empty folder",
            self.path
        ))
    }

    fn document(&self, name: &str) -> Result<Object, ReadError> {
        if !self.has(name) {
            return Ok(Object::new());
        }
        match json::parse(&self.files.open(&format!("{}{name}", self.path))?.read_whole(DOCUMENT_BYTES)?) {
            Ok(Value::Object(members)) => Ok(members),
            Ok(_) => Err(damaged(format_args!("{name} is no object"))),
            Err(error) => Err(damaged(format_args!("{name}: {error}"))),
        }
    }

    fn node(&self, root: &Source, depth: usize) -> Result<Node, ReadError> {
        let mut metadata = self.document(if self.is_v3 {
            V3
        } else if self.has(ARRAY) {
            ARRAY
        } else {
            GROUP
        })?;
        if metadata.get("zarr_format").and_then(Value::as_u64) != Some(if self.is_v3 { 3 } else { 2 })
            || depth >= NESTING
        {
            return Err(ReadError::new("its `zarr_format` is not 2 or 3, or its groups are nested too deep"));
        }
        let attributes = match metadata.remove("attributes") {
            Some(Value::Object(attributes)) => attributes,
            _ if self.is_v3 => Object::new(),
            _ => self.document(ATTRIBUTES)?,
        };
        let is_array = metadata.contains_key("shape");
        let stray =
            if is_array { self.children().next().map(|(name, _)| name) } else { self.chunks().next() };
        if let Some(name) = stray {
            return Err(self.stray(name));
        }
        if is_array {
            return array::read(self, root, &metadata.into(), attributes);
        }
        let members = self.children().map(|(name, child)| (name, child.node(root, depth + 1).into()));
        Ok(Group { attributes, ..Group::of(members) }.into())
    }
}
