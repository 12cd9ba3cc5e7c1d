//! Brings the index into line with the files, for one digest. Files are the truth.

use std::{
    io::{BufRead, BufReader},
    path::Path,
};

use basemint_blobs::durable::{self, if_exists};
use basemint_proto::{BlobState, Digest, Hasher};
use jiff::Timestamp;

use super::{DigestLock, Vault};
use crate::{
    data_dir::{QUARANTINE, STAGING},
    failpoint::failpoint,
    fault::Result,
    index::{Entry, Stamp, Summer, Sums},
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verification {
    /// Trust a file that has the size and mtime with which it was verified.
    Stamp,
    Rehash,
}

/// A file whose bytes have the right sha256.
pub(super) struct Verified {
    pub stamp: Stamp,
    pub sums: Sums,
}

impl Vault {
    pub fn settle(&self, digest: &Digest, verification: Verification) -> Result<Option<Entry>> {
        self.settle_locked(&self.locks.lock(digest)?, verification)
    }

    /// `Some` means that the blob is whole and durable under `blobs/`, and `None` that the store lacks it.
    /// On the way, an unindexed file is indexed, a damaged one quarantined, and a trashed one restored.
    pub fn settle_locked(&self, lock: &DigestLock, verification: Verification) -> Result<Option<Entry>> {
        let digest = &lock.digest;
        let path = self.blobs.path_of(digest);
        let indexed = self.index.entry(digest)?;
        failpoint("stat the blob")?;
        let found = if_exists(fs_err::metadata(&path))?.map(|file| Stamp::from(&file));
        let unchanged = found.is_some() && found == indexed.as_ref().map(|entry| entry.stamp);
        if unchanged && verification == Verification::Stamp {
            return Ok(indexed);
        }
        if found.is_none() {
            // A volume that is not mounted must not pass for an empty store.
            fs_err::metadata(self.blobs.root())?;
            if indexed.is_some() && self.origin.is_none() {
                self.mark_damaged(digest, "its file has vanished");
            }
        } else if let Some(verified) = self.examine(digest, &path)? {
            if !unchanged {
                // Whoever put it here may have died before syncing, or may have been `rsync`.
                failpoint("sync a found blob")?;
                durable::sync_path(&path)?;
                self.shards.prepare(digest)?;
                self.shards.sync(digest)?;
            }
            return self.admit(digest, verified).map(Some);
        }
        if indexed.is_some() {
            self.hot.forget(digest);
            self.index.remove(digest)?;
        }
        self.restore(digest)
    }

    /// [`Self::peek`] for many, and into a shared bucket where that is the store.
    pub fn peek_all(&self, digests: &[Digest]) -> Result<Vec<(BlobState, Option<u64>)>> {
        let Some(shared) = self.shared() else {
            return digests.iter().map(|digest| self.peek(digest)).collect();
        };
        let found = shared.bucket.call(shared.bucket.bucket.stat_all(digests))?;
        let dates: Vec<_> =
            self.view(|view| digests.iter().map(|digest| view.trashed_at(digest)).collect())?;
        let state = |(found, trashed_at): (Option<(u64, _)>, Option<i64>)| match found {
            None => (BlobState::Missing, None),
            Some((size, _)) => (trashed_at.map_or(BlobState::Stored, |_| BlobState::Trashed), Some(size)),
        };
        Ok(found.into_iter().zip(dates).map(state).collect())
    }

    /// The size of each blob that a writer may rely on.
    pub fn whole_sizes(&self, digests: &[Digest]) -> Result<Vec<Option<u64>>> {
        match self.shared() {
            Some(shared) => self.whole_in(&shared.bucket, digests),
            None => digests
                .iter()
                .map(|digest| Ok(self.settle(digest, Verification::Stamp)?.map(|entry| entry.stamp.size)))
                .collect(),
        }
    }

    /// Where the blob's file is, and its size. Verifies nothing and changes nothing.
    pub fn peek(&self, digest: &Digest) -> Result<(BlobState, Option<u64>)> {
        // Unlocked, a file moving between the two places could be missed in both.
        let _lock = self.locks.lock(digest)?;
        if let Some(size) = self.blobs.size_of(digest)? {
            return Ok((BlobState::Stored, Some(size)));
        }
        Ok(match if_exists(fs_err::metadata(self.trash_path(digest)))? {
            Some(file) => (BlobState::Trashed, Some(file.len())),
            None => (BlobState::Missing, None),
        })
    }

    /// Indexes a blob that is already durable under its name.
    pub(super) fn admit(&self, digest: &Digest, mut verified: Verified) -> Result<Entry> {
        // The blob is safe without its entry, which the next to ask will make again.
        if let Err(error) = self.index.insert(digest, verified.stamp, &mut verified.sums) {
            tracing::warn!(%digest, %error, "cannot index a blob");
        }
        match self.origin {
            None => drop(self.unmark_damaged(digest)),
            Some(_) => self.note_cached(digest, verified.stamp.size),
        }
        Ok(Entry { stamp: verified.stamp, first_page: verified.sums.page(0)? })
    }

    fn restore(&self, digest: &Digest) -> Result<Option<Entry>> {
        let trashed = self.trash_path(digest);
        if !trashed.try_exists()? {
            return Ok(None);
        }
        let restored = self.examine(digest, &trashed).and_then(|verified| {
            let Some(verified) = verified else { return Ok(None) };
            self.shards.prepare(digest)?;
            failpoint("restore the blob")?;
            durable::sync_path(&trashed)?;
            fs_err::rename(&trashed, self.blobs.path_of(digest))?;
            self.shards.sync(digest)?;
            tracing::info!(%digest, "restored a blob from the trash");
            self.admit(digest, verified).map(Some)
        });
        self.trash_tally.lock().take();
        restored
    }

    /// Hashes the file, and quarantines it if it is not the blob. A failure to read it proves nothing, and
    /// leaves it alone.
    fn examine(&self, digest: &Digest, path: &Path) -> Result<Option<Verified>> {
        failpoint("hash the blob")?;
        let file = fs_err::File::open(path)?;
        let stamp = Stamp::from(&file.metadata()?);
        let mut file = BufReader::with_capacity(256 * 1024, file);
        let (mut hasher, mut summer) = (Hasher::new(), Summer::new(&self.dir.join(STAGING)));
        while let bytes @ [_, ..] = file.fill_buf()? {
            self.index.check_open()?;
            hasher.update(bytes);
            summer.update(bytes)?;
            let read = bytes.len();
            file.consume(read);
        }
        if hasher.size() == stamp.size && hasher.finish() == *digest {
            return Ok(Some(Verified { stamp, sums: summer.finish()? }));
        }
        if self.origin.is_some() {
            tracing::warn!(%digest, "dropped a damaged blob from the cache");
            return Ok(fs_err::remove_file(path).map(|()| None)?);
        }
        failpoint("quarantine the blob")?;
        let name = format!("{digest}.{}", Timestamp::now().as_second());
        fs_err::rename(path, self.dir.join(QUARANTINE).join(name))?;
        self.mark_damaged(digest, "its bytes have another sha256, and were moved to quarantine/");
        Ok(None)
    }

    /// Whether it had been marked.
    pub fn unmark_damaged(&self, digest: &Digest) -> bool {
        let was_marked = std::fs::remove_file(self.damage_marker(digest)).is_ok();
        if was_marked {
            tracing::info!(%digest, "a damaged blob is whole again");
        }
        was_marked
    }

    pub fn mark_damaged(&self, digest: &Digest, cause: &str) {
        tracing::error!(%digest, cause, "a blob is damaged");
        // A repair that finds the same damage again must not wake itself.
        if !self.damage_marker(digest).exists() {
            if let Err(error) = fs_err::write(self.damage_marker(digest), "") {
                tracing::warn!(%error, "cannot mark a blob as damaged");
            }
            self.damage.raise();
        }
    }
}
