//! TIFF and GeoTIFF: each page's samples as numbers, and its tags as attributes.
//!
//! The `tiff` crate only names the tags. It drops one that is repeated, holds a strip of any size, inverts some
//! pixels, and refuses palettes and volumes.
//!
//! - Counts: samples and tags, GeoTIFF's among them.
//! - Does not count: strips, tiles and compression. `DateTime`, `HostComputer`, `Software` and OME's UUIDs
//!   count only if a rule asks.
//! - Refused: other codecs than deflate, LZW, zstd, lzma and PackBits.

mod page;
mod tags;

use std::collections::HashSet;

use tiff::tags::Tag;

use basemint_model::binary::{damaged, unsupported};
use basemint_model::{Format, Group, Node, Probe, ReadError, ReadRules, Source};
use tags::Directories;

/// The tags that lead to more tags.
const INNER: [(u16, &str); 2] = [(34665, "Exif"), (34853, "GPS")];

pub(super) struct Tiff;

impl Format for Tiff {
    fn id(&self) -> &'static str {
        "tiff"
    }

    fn name(&self) -> Option<&'static str> {
        Some("TIFF")
    }

    fn has_signature(&self, probe: &Probe) -> bool {
        matches!(probe.head, [b'I', b'I', 42 | 43, 0, ..] | [b'M', b'M', 0, 42 | 43, ..])
    }

    fn read(&self, source: &Source, _: &ReadRules) -> Result<Node, ReadError> {
        let ((directories, mut next), mut pages) = (Directories::of(source)?, Group::default());
        let mut seen = HashSet::new();
        while next != 0 || pages.members.is_empty() {
            if next == 0 || !seen.insert(next) {
                return Err(damaged("it has no page, or its pages lead in a circle"));
            }
            let mut tags;
            (tags, next) = directories.at(next)?;
            for (code, name) in INNER {
                if let Some(&[offset]) = tags.take(Tag::from_u16_exhaustive(code)).as_deref() {
                    tags.0.insert(name.into(), directories.at(offset)?.0.0.into());
                }
            }
            let name = format!("page {}", seen.len());
            if tags.take(Tag::SubIfd).is_some() {
                pages.add(format!("below {name}"), Node::Unreadable(unsupported("a sub-image")))?;
            }
            pages
                .add(name, page::read(source, tags, directories.big_endian, seen.len() == 1 && next == 0))?;
        }
        Ok(pages.into())
    }
}
