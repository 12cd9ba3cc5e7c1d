//! A blob on its way in: written under a name of its own, and hashed as it goes.

use std::{
    fs::Permissions,
    io::{self, Write},
    os::unix::fs::PermissionsExt,
    path::Path,
};

use basemint_proto::{Digest, Hasher};
use tempfile::NamedTempFile;

/// Dropping it removes the file. Each has its own, so one writer's failure cannot harm another's blob.
pub struct Staged {
    file: NamedTempFile,
    hasher: Hasher,
}

/// A staged file that is complete.
pub struct Hashed {
    file: NamedTempFile,
    digest: Digest,
    size: u64,
}

pub(crate) fn temporary_file(dir: &Path, mode: u32) -> io::Result<NamedTempFile> {
    tempfile::Builder::new().rand_bytes(12).permissions(Permissions::from_mode(mode)).tempfile_in(dir)
}

impl Staged {
    /// `dir` must exist, on the file system where the blob will live.
    pub fn create_in(dir: &Path) -> io::Result<Self> {
        // Read-only from birth. The descriptor that creates it can still write.
        Ok(Self { file: temporary_file(dir, 0o444)?, hasher: Hasher::new() })
    }

    pub fn size(&self) -> u64 {
        self.hasher.size()
    }

    pub fn file(&self) -> &std::fs::File {
        self.file.as_file()
    }

    pub fn path(&self) -> &Path {
        self.file.path()
    }

    pub fn finish(self) -> Hashed {
        Hashed { file: self.file, size: self.hasher.size(), digest: self.hasher.finish() }
    }
}

impl Write for Staged {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let written = self.file.write(bytes)?;
        self.hasher.update(&bytes[..written]);
        Ok(written)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush()
    }
}

impl Hashed {
    pub fn digest(&self) -> Digest {
        self.digest
    }

    pub fn size(&self) -> u64 {
        self.size
    }

    /// Where the bytes can be read until this is published or dropped.
    pub fn path(&self) -> &Path {
        self.file.path()
    }

    pub fn sync(&self) -> io::Result<()> {
        self.file.as_file().sync_data()
    }

    /// Atomically replaces whatever is at `path`. Syncs nothing.
    pub fn rename_to(self, path: &Path) -> io::Result<std::fs::File> {
        self.file.persist(path).map_err(|failure| {
            let error = failure.error;
            io::Error::new(error.kind(), format!("cannot move a blob to `{}`: {error}", path.display()))
        })
    }
}
