//! Writes an archive again, with other contents for some of its members. The others keep their bytes.

use std::collections::BTreeSet;
use std::io::{self, BufReader, Read, Seek, Write};

use tar::EntryType;
use zip::{CompressionMethod, ZipArchive, ZipWriter};

use super::member_name;
use basemint_model::{ReadError, Source, lossless_text};

/// From a member's name to its new contents, if it has any.
pub type Replace<'r> = &'r mut dyn FnMut(&str) -> Result<Option<Source>, ReadError>;

const BLOCK: u64 = 512;

pub(crate) fn cannot_rewrite(member: &str) -> ReadError {
    ReadError::new(format!(
        "its member {member} cannot be rewritten in place; write that as a file of its own"
    ))
}

pub(crate) fn zip(source: &Source, output: &mut dyn Write, replace: Replace) -> Result<(), ReadError> {
    let mut archive = ZipArchive::new(BufReader::new(source.stream())).map_err(ReadError::new)?;
    let mut writer = ZipWriter::new(tempfile::tempfile()?);
    for index in 0..archive.len() {
        let member = archive.by_index_raw(index).map_err(ReadError::new)?;
        let name = member.name().map_err(ReadError::new)?.into_owned();
        let Some(contents) = replace(&member_name(&name))? else {
            writer.raw_copy_file(member).map_err(ReadError::new)?;
            continue;
        };
        // Not every method that is read can be written.
        let options = member.options().compression_method(CompressionMethod::Deflated);
        writer.start_file(name, options.large_file(contents.len() >> 31 > 0)).map_err(ReadError::new)?;
        io::copy(&mut contents.stream(), &mut writer)?;
    }
    let mut written = writer.finish().map_err(ReadError::new)?;
    written.rewind()?;
    Ok(io::copy(&mut written, output).map(drop)?)
}

pub(crate) fn tar(source: &Source, output: &mut dyn Write, replace: Replace) -> Result<(), ReadError> {
    let (mut archive, mut copied, mut replaced) = (tar::Archive::new(source.stream()), 0, BTreeSet::new());
    for entry in archive.entries_with_seek()? {
        let mut entry = entry?;
        let name = member_name(&lossless_text(&entry.path_bytes()));
        let target = member_name(&lossless_text(&entry.link_name_bytes().unwrap_or_default()));
        let Some(contents) = replace(&name)? else { continue };
        let has_own_size =
            entry.pax_extensions()?.into_iter().flatten().flatten().any(|field| field.key_bytes() == b"size");
        match entry.header().entry_type() {
            EntryType::Regular | EntryType::Continuous if !has_own_size => {}
            EntryType::Link if replaced.contains(&target) => continue,
            _ => return Err(cannot_rewrite(&name)),
        }
        let (mut header, start) = (entry.header().clone(), entry.raw_file_position());
        header.set_size(contents.len());
        header.set_cksum();
        io::copy(&mut source.slice(copied, start - BLOCK - copied)?.stream(), output)?;
        let padding = io::repeat(0).take(contents.len().next_multiple_of(BLOCK) - contents.len());
        io::copy(&mut header.as_bytes().chain(contents.stream()).chain(padding), output)?;
        copied = start + entry.size().next_multiple_of(BLOCK);
        replaced.insert(name);
    }
    Ok(io::copy(&mut source.slice(copied, source.len().saturating_sub(copied))?.stream(), output)
        .map(drop)?)
}
