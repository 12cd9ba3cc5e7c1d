//! Reads an archive, which is untrusted. No name in it is ever used as a path.

use std::collections::BTreeSet;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use basemint_blobs::StoreError;
use basemint_proto::{BlobInfo, Digest};
use flate2::bufread::MultiGzDecoder;
use tar::EntryType;

use super::{BLOBS, INDEX, Index, parse_index};
use crate::error::{Error, Result};
use crate::store::Cache;
use crate::system::files::shown;
use crate::terminal::{Printer, bytes, count};

const MAX_INDEX_BYTES: u64 = 64 << 20;
const MAX_ENTRIES: usize = 1_000_000;

#[derive(Debug, PartialEq)]
enum Member {
    Index,
    Blob(Digest),
    /// What archivers add of their own accord.
    Padding,
}

/// Puts the `wanted` blobs of the archive into the cache, verified. Every blob that the result names was in it.
pub fn unpack(
    path: &Path,
    most_bytes: u64,
    cache: &Cache,
    printer: &Printer,
    wanted: impl Fn(&BlobInfo) -> bool,
) -> Result<Index> {
    let file = fs_err::File::open(path)?;
    let bar = printer.bytes_bar("unpacking", Some(file.metadata()?.len()));
    let mut file = BufReader::with_capacity(1 << 18, bar.wrap_read(file));
    let index = match file.fill_buf()? {
        [0x1f, 0x8b, ..] => read_tar(MultiGzDecoder::new(file), most_bytes, cache, wanted),
        [b'P', b'K', 3, 4, ..] => {
            Err(Error::new("this is a zip file").hint("unzip it, and name the bundle that is inside"))
        }
        _ => read_tar(file, most_bytes, cache, wanted),
    };
    index.map_err(|error| {
        let hint = error
            .hint
            .clone()
            .unwrap_or("fetch it again, or pack it again with `basemint bundle create`".into());
        error.about(shown(path)).hint(hint)
    })
}

fn read_tar(
    from: impl Read,
    most_bytes: u64,
    cache: &Cache,
    wanted: impl Fn(&BlobInfo) -> bool,
) -> Result<Index> {
    // The library's message would quote the bytes that it stumbled on.
    let broken = |_: io::Error| Error::new("it is not a tar archive, or it is cut short or damaged");
    let (mut index, mut seen, mut total) = (None, BTreeSet::new(), 0_u64);
    // Raw, since the library reads an extended header of any size into memory.
    for (number, entry) in tar::Archive::new(from).entries().map_err(broken)?.raw(true).enumerate() {
        let mut entry = entry.map_err(broken)?;
        let size = entry.size();
        total = total.saturating_add(size);
        if total > most_bytes {
            return Err(Error::new(format!("it unpacks to more than {}", bytes(most_bytes)))
                .hint("if that is expected, raise --max-bundle-size"));
        }
        if number == MAX_ENTRIES {
            return Err(
                Error::new(format!("it has more than {MAX_ENTRIES} entries")).hint("pack fewer cases")
            );
        }
        match member(entry.header().entry_type(), &String::from_utf8_lossy(&entry.path_bytes()))? {
            Member::Index if index.is_some() || size > MAX_INDEX_BYTES => {
                return Err(Error::new(format!(
                    "it must hold one {INDEX}, of at most {}",
                    bytes(MAX_INDEX_BYTES)
                )));
            }
            Member::Index => {
                let mut text = Vec::new();
                entry.read_to_end(&mut text).map_err(broken)?;
                index = Some(parse_index(&text).map_err(|error| error.about(INDEX))?);
            }
            Member::Blob(digest) => {
                let blob = BlobInfo { digest, size };
                if seen.insert(blob) && wanted(&blob) {
                    cache.insert(&blob, entry).map_err(|error| match error {
                        StoreError::Mismatch(_) => {
                            Error::new(format!("the blob {digest} is cut short or damaged"))
                        }
                        error => Error::caused_by(&error),
                    })?;
                }
            }
            Member::Padding => {}
        }
    }
    let index = index.ok_or_else(|| Error::new(format!("it holds no {INDEX}, so it is not a bundle")))?;
    let lacking: BTreeSet<_> = index.blobs().into_iter().filter(|blob| !seen.contains(blob)).collect();
    match lacking.first() {
        Some(first) => Err(Error::new(format!(
            "it lacks {} that its {INDEX} names, such as {}",
            count(lacking.len(), "blob"),
            first.digest
        ))),
        None => Ok(index),
    }
}

fn member(kind: EntryType, name: &str) -> Result<Member> {
    let name = name.trim_start_matches("./");
    let last = name.rsplit('/').next().unwrap_or_default();
    let blob = last
        .parse::<Digest>()
        .ok()
        .filter(|digest| Path::new(BLOBS).join(digest.relative_path()) == Path::new(name));
    match (kind, blob) {
        (EntryType::Directory | EntryType::XHeader | EntryType::XGlobalHeader, _) => Ok(Member::Padding),
        (EntryType::Regular, Some(digest)) => Ok(Member::Blob(digest)),
        (EntryType::Regular, _) if name == INDEX => Ok(Member::Index),
        (EntryType::Regular, _) if last.starts_with("._") || last == ".DS_Store" => Ok(Member::Padding),
        (EntryType::Regular, _) => {
            Err(Error::new(format!("it holds {name:?}, which is no part of a bundle")))
        }
        _ => Err(Error::new(format!("it holds {name:?}, which is not a regular file"))),
    }
}
