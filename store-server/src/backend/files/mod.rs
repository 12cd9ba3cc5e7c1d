//! The verified files under `blobs/`, and their index. They are the store on a disk, and otherwise its cache.
//!
//! Files are the truth. Locks are taken in one order: digests' (ascending), then the ledger's, then the index's.

mod audit;
mod hot;
mod locks;
mod read;
mod shards;

use std::{
    fs::File,
    io::{self, BufRead, BufReader},
    path::{Path, PathBuf},
    sync::Arc,
};

use basemint_blobs::{
    BlobDir, Durability,
    durable::{self, if_exists},
};
use basemint_proto::{Digest, Hasher};

pub use self::{
    hot::Hot,
    locks::DigestLock,
    read::{OpenFile, read_span},
};
use self::{locks::DigestLocks, shards::Shards};
use super::Finished;
use crate::{
    data_dir::{BLOBS, DataDir, STAGING},
    failpoint::failpoint,
    fault::Result,
    index::{Entry, Index, Stamp, Summer, Sums},
};

pub struct Files {
    blobs: BlobDir,
    index: Arc<Index>,
    locks: DigestLocks,
    shards: Shards,
    hot: Hot,
    staging: PathBuf,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verification {
    /// Trust a file that has the size and mtime with which it was verified.
    Stamp,
    Rehash,
}

/// A file whose bytes have the right sha256.
pub struct Verified {
    pub stamp: Stamp,
    pub sums: Sums,
}

/// What is under a blob's name.
pub enum Found {
    Indexed(Entry),
    /// It is durable too, and is to be admitted.
    Verified(Verified),
    Damaged,
    /// The index has it, and there is no file.
    Vanished,
    Nothing,
}

impl Files {
    pub(super) fn new(dir: &DataDir, index: Arc<Index>) -> Self {
        let blobs = BlobDir::new(dir.join(BLOBS), Durability::Synced);
        let (locks, hot) = Default::default();
        Self { shards: Shards::new(blobs.clone()), blobs, index, locks, hot, staging: dir.join(STAGING) }
    }

    pub fn blobs(&self) -> &BlobDir {
        &self.blobs
    }

    pub fn hot(&self) -> &Hot {
        &self.hot
    }

    pub fn lock(&self, digest: &Digest) -> Result<DigestLock<'_>> {
        self.locks.lock(digest)
    }

    pub(super) fn try_lock(&self, digest: &Digest) -> Option<DigestLock<'_>> {
        self.locks.try_lock(digest)
    }

    /// Takes no lock. The index can say yes, but only [`Self::inspect`] can say no.
    pub(super) fn open_indexed(&self, digest: &Digest) -> Result<Option<OpenFile>> {
        let Some(entry) = self.index.entry(digest)? else { return Ok(None) };
        Ok(if_exists(self.open_file(digest))?.map(|file| OpenFile::new(digest, file, entry)))
    }

    pub(super) fn open(&self, lock: &DigestLock, entry: Entry) -> Result<OpenFile> {
        Ok(OpenFile::new(&lock.digest, self.open_file(&lock.digest)?, entry))
    }

    fn open_file(&self, digest: &Digest) -> io::Result<File> {
        failpoint("open the blob")?;
        Ok(fs_err::File::open(self.blobs.path_of(digest))?.into_parts().0)
    }

    pub(super) fn inspect(&self, lock: &DigestLock, verification: Verification) -> Result<Found> {
        let (digest, path) = (&lock.digest, self.blobs.path_of(&lock.digest));
        let indexed = self.index.entry(digest)?;
        failpoint("stat the blob")?;
        let Some(file) = if_exists(fs_err::metadata(&path))? else {
            // A volume that is not mounted must not pass for an empty store.
            fs_err::metadata(self.blobs.root())?;
            return Ok(indexed.map_or(Found::Nothing, |_| Found::Vanished));
        };
        let mut unchanged = indexed.filter(|entry| entry.stamp == Stamp::from(&file));
        if let Some(entry) = unchanged.take_if(|_| verification == Verification::Stamp) {
            return Ok(Found::Indexed(entry));
        }
        let Some(verified) = self.examine(digest, &path)? else { return Ok(Found::Damaged) };
        if unchanged.is_none() {
            // Whoever put it here may have died before syncing, or may have been `rsync`.
            failpoint("sync a found blob")?;
            durable::sync_path(&path)?;
            self.shards.prepare(digest)?;
            self.shards.sync(digest)?;
        }
        Ok(Found::Verified(verified))
    }

    /// Hashes a file. `None` if it is not the blob. A failure to read it proves nothing.
    pub(super) fn examine(&self, digest: &Digest, path: &Path) -> Result<Option<Verified>> {
        failpoint("hash the blob")?;
        let file = fs_err::File::open(path)?;
        let stamp = Stamp::from(&file.metadata()?);
        let mut file = BufReader::with_capacity(256 * 1024, file);
        let (mut hasher, mut summer) = (Hasher::new(), Summer::new(&self.staging));
        while let bytes @ [_, ..] = file.fill_buf()? {
            self.index.check_open()?;
            hasher.update(bytes);
            summer.update(bytes)?;
            let read = bytes.len();
            file.consume(read);
        }
        if hasher.size() != stamp.size || hasher.finish() != *digest {
            return Ok(None);
        }
        Ok(Some(Verified { stamp, sums: summer.finish()? }))
    }

    /// Gives an upload its name, which is not durable before [`Self::sync_name`].
    pub(super) fn place(&self, lock: &DigestLock, Finished { hashed, sums }: Finished) -> Result<Verified> {
        self.shards.prepare(&lock.digest)?;
        failpoint("rename the upload")?;
        let file = hashed.rename_to(&self.blobs.path_of(&lock.digest))?;
        Ok(Verified { stamp: Stamp::from(&file.metadata()?), sums })
    }

    /// Moves a verified file in, durably.
    pub(super) fn take_back(&self, lock: &DigestLock, path: &Path) -> io::Result<()> {
        self.shards.prepare(&lock.digest)?;
        failpoint("restore the blob")?;
        durable::sync_path(path)?;
        fs_err::rename(path, self.blobs.path_of(&lock.digest))?;
        self.sync_name(&lock.digest)
    }

    /// And with it those of all digests that have the same first byte.
    pub(super) fn sync_name(&self, digest: &Digest) -> io::Result<()> {
        self.shards.sync(digest)
    }

    /// Indexes a blob that is under its name.
    pub(super) fn admit(&self, lock: &DigestLock, mut verified: Verified) -> Result<Entry> {
        // The blob is safe without its entry, which the next to ask will make again.
        if let Err(error) = self.index.insert(&lock.digest, verified.stamp, &mut verified.sums) {
            tracing::warn!(digest = %lock.digest, %error, "cannot index a blob");
        }
        Ok(Entry { stamp: verified.stamp, first_page: verified.sums.page(0)? })
    }

    /// Drops all that was derived from the file, and leaves the file.
    pub(super) fn forget(&self, lock: &DigestLock) -> Result<()> {
        self.hot.forget(&lock.digest);
        self.index.remove(&lock.digest)
    }
}
