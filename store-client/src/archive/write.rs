//! Packs an archive. The same files always give the same bytes.

use std::collections::BTreeMap;
use std::io::{self, BufWriter, Read, Write};
use std::path::{Path, PathBuf};

use basemint_proto::{BlobInfo, Hasher};
use flate2::Compression;
use flate2::write::GzEncoder;
use indicatif::ProgressBar;

use super::{BLOBS, INDEX, Index, index_to_bytes};
use crate::error::{Error, Result};
use crate::system::files::{Partial, shown};
use crate::system::owned::Owned;

/// Writes `path` whole or not at all, through gzip if its name says so. `sources` hold the blobs of `index`.
pub fn pack(
    path: &Path,
    index: &Index,
    sources: &BTreeMap<BlobInfo, PathBuf>,
    bar: &ProgressBar,
) -> Result<()> {
    let partial = Partial::beside(path, 0o666)?;
    let mut file = BufWriter::with_capacity(1 << 18, partial.file());
    if path.extension().is_some_and(|extension| extension == "gz" || extension == "tgz") {
        write_tar(GzEncoder::new(&mut file, Compression::fast()), index, sources, bar)?.finish()?;
    } else {
        write_tar(&mut file, index, sources, bar)?;
    }
    file.into_inner().map_err(io::IntoInnerError::into_error)?.sync_all()?;
    Ok(Owned::by_request(path).replace_with(partial)?)
}

fn write_tar<W: Write>(
    to: W,
    index: &Index,
    sources: &BTreeMap<BlobInfo, PathBuf>,
    bar: &ProgressBar,
) -> Result<W> {
    let mut archive = tar::Builder::new(to);
    let index = index_to_bytes(index);
    archive.append_data(&mut header(index.len() as u64), INDEX, &index[..])?;
    for (blob, source) in sources {
        let mut hashed = Hashing(bar.wrap_read(fs_err::File::open(source)?.take(blob.size)), Hasher::new());
        archive.append_data(
            &mut header(blob.size),
            Path::new(BLOBS).join(blob.digest.relative_path()),
            &mut hashed,
        )?;
        if hashed.1.finish() != blob.digest {
            return Err(Error::new(format!("{} has changed since it was recorded", shown(source)))
                .hint("run the case again, and accept it"));
        }
    }
    Ok(archive.into_inner()?)
}

fn header(size: u64) -> tar::Header {
    let mut header = tar::Header::new_gnu();
    header.set_entry_type(tar::EntryType::Regular);
    header.set_size(size);
    header.set_mode(0o644);
    header.set_uid(0);
    header.set_gid(0);
    header
}

struct Hashing<R>(R, Hasher);

impl<R: Read> Read for Hashing<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.0.read(buffer)?;
        self.1.write_all(&buffer[..length]).map(|()| length)
    }
}
