//! zip and tar.
//!
//! - Counts: each member, as the file `ARCHIVE/MEMBER` would, and a link's target.
//! - Does not count: times, owners, modes, order and empty folders.
//! - Refused: two members of one name, data before or after the archive, devices, and archives nested too
//!   deeply.

pub(super) mod labels;
pub(super) mod repack;

use std::collections::BTreeMap;
use std::io::BufReader;

use zip::{CompressionMethod, ZipArchive};

use super::unpack::Spool;
use basemint_model::binary::unsupported;
use basemint_model::budget::Budget;
use basemint_model::container::joined;
use basemint_model::limits::ARCHIVE_NESTING;
use basemint_model::{Container, Format, Node, Probe, ReadError, ReadRules, Source, Stored, lossless_text};

/// Without a leading `./`.
fn member_name(spelled: &str) -> String {
    joined("", spelled).unwrap_or_else(|| spelled.into())
}

/// The members of one archive, as they are found.
pub(super) struct Members {
    files: BTreeMap<String, Stored>,
    pub spool: Spool,
    names: Budget,
    depth: usize,
}

impl Members {
    pub fn of(archive: &Source) -> Result<Self, ReadError> {
        let depth = archive.place().map_or(0, |(container, _)| container.depth) + 1;
        if depth > ARCHIVE_NESTING {
            return Err(ReadError::new(format!(
                "archives are nested more than {ARCHIVE_NESTING} deep; unpack some"
            )));
        }
        Ok(Self {
            files: BTreeMap::new(),
            spool: Spool::new(archive)?,
            names: Budget::for_metadata(archive.len()),
            depth,
        })
    }

    pub fn add(&mut self, name: &str, contents: Source) -> Result<(), ReadError> {
        self.names.spend(256 + name.len() as u64)?;
        match self.files.insert(member_name(name), Stored::Open(contents)) {
            Some(_) => Err(ReadError::new(format!("two of its members are named {name}"))),
            None => Ok(()),
        }
    }

    pub fn finish(self) -> Container {
        let mut container = Container::new(self.files);
        (container.depth, container.room) = (self.depth, Some(self.spool.room));
        container
    }
}

pub(super) struct Zip;

impl Format for Zip {
    fn id(&self) -> &'static str {
        "zip"
    }

    fn name(&self) -> Option<&'static str> {
        Some("zip")
    }

    fn has_signature(&self, probe: &Probe) -> bool {
        matches!(probe.head, [b'P', b'K', 3, 4, ..] | [b'P', b'K', 5, 6, ..]) && probe.extension != "npz"
    }

    fn read(&self, _: &Source, _: &ReadRules) -> Result<Node, ReadError> {
        Ok(Node::Bytes)
    }

    fn is_archive(&self) -> bool {
        true
    }

    fn members(&self, source: &Source) -> Result<Container, ReadError> {
        zip(source)
    }
}

pub(super) fn zip(source: &Source) -> Result<Container, ReadError> {
    let mut archive = ZipArchive::new(BufReader::new(source.stream())).map_err(ReadError::new)?;
    if archive.has_duplicate_names() {
        return Err(ReadError::new("two of its members have the same name"));
    }
    if archive.offset() > 0 {
        return Err(ReadError::new("data precede it; put all members into one archive"));
    }
    let (mut members, mut in_place_bytes) = (Members::of(source)?, 0_u64);
    for index in 0..archive.len() {
        let mut member = archive.by_index(index).map_err(ReadError::new)?;
        let name = member.name().map_err(ReadError::new)?.into_owned();
        let in_place = member.data_start().filter(|_| member.compression() == CompressionMethod::Stored);
        // Members that overlap could stand for any amount of data.
        in_place_bytes = in_place_bytes.saturating_add(in_place.map_or(0, |_| member.size()));
        source.require(0, in_place_bytes)?;
        let contents = match in_place {
            _ if member.is_dir() && member.size() == 0 => continue,
            Some(offset) => source.slice(offset, member.size())?,
            None => members.spool.append(&mut member).map_err(|error| error.within(&name))?,
        };
        members.add(&name, contents)?;
    }
    Ok(members.finish())
}

pub(super) struct Tar;

impl Format for Tar {
    fn id(&self) -> &'static str {
        "tar"
    }

    fn name(&self) -> Option<&'static str> {
        Some("tar")
    }

    fn has_signature(&self, probe: &Probe) -> bool {
        matches!(probe.head.get(257..263), Some(b"ustar\0" | b"ustar "))
            || (probe.extension == "tar" && probe.head.contains(&0))
    }

    fn read(&self, _: &Source, _: &ReadRules) -> Result<Node, ReadError> {
        Ok(Node::Bytes)
    }

    fn is_archive(&self) -> bool {
        true
    }

    fn members(&self, source: &Source) -> Result<Container, ReadError> {
        tar(source)
    }
}

fn tar(source: &Source) -> Result<Container, ReadError> {
    use std::io::{Read, Seek};
    use tar::EntryType;
    let (mut archive, mut members) = (tar::Archive::new(source.stream()), Members::of(source)?);
    for entry in archive.entries_with_seek()? {
        let mut entry = entry?;
        let (name, target) =
            (lossless_text(&entry.path_bytes()), lossless_text(&entry.link_name_bytes().unwrap_or_default()));
        let contents = match entry.header().entry_type() {
            EntryType::Directory | EntryType::XGlobalHeader => continue,
            EntryType::Regular | EntryType::Continuous => {
                source.slice(entry.raw_file_position(), entry.size())?
            }
            EntryType::GNUSparse => members.spool.append(&mut entry)?,
            EntryType::Link
                if let Some(Stored::Open(same)) =
                    joined("", &target).and_then(|name| members.files.get(&name)) =>
            {
                same.clone()
            }
            // The zero byte keeps it from being read as text with numbers.
            EntryType::Link | EntryType::Symlink => format!("\0link to {target}").into_bytes().into(),
            other => return Err(unsupported(format_args!("the member {name}, of type {other:?},"))),
        };
        members.add(&name, contents)?;
    }
    // The listing stops after a block of zeros, or silently where the file ends.
    let mut rest = archive.into_inner();
    let end = rest.stream_position()?;
    if end < 512 || source.read_vec(end - 512, 512)? != [0; 512] || end == source.len() {
        return Err(ReadError::truncated());
    }
    match BufReader::new(rest).bytes().find(|byte| !matches!(byte, Ok(0))) {
        Some(_) => Err(ReadError::new("data follow its end; join archives with `tar --concatenate`")),
        None => Ok(members.finish()),
    }
}
