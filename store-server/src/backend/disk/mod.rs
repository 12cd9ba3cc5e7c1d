//! The data directory as the store itself.

mod journal;
mod pin_files;
mod settle;
mod shelf;
mod trash;

use std::{ops::Range, sync::Arc};

use basemint_blobs::Stored;
use basemint_ledger::{Journal, Shelf};
use basemint_proto::{BlobPage, Digest, Tally};
use bytes::Bytes;

pub use self::journal::FileJournal;
use self::trash::Trash;
use super::{
    Audit, Backend, BlobReader, Extent, Finished, Local, OpenBlob,
    files::{DigestLock, OpenFile, Verification},
};
use crate::{
    data_dir::TRASH,
    fault::{Fault, Result},
    index::Stamp,
};

pub struct Disk {
    local: Arc<Local>,
    trash: Trash,
    journal: Arc<FileJournal>,
}

struct Reader {
    disk: Arc<Disk>,
    file: OpenFile,
}

impl Disk {
    pub(super) fn new(local: Arc<Local>) -> anyhow::Result<Self> {
        let journal = Arc::new(FileJournal::open(&local.dir)?);
        Ok(Self { trash: Trash::new(local.dir.join(TRASH)), journal, local })
    }

    fn settled_stamp(&self, digest: &Digest, verification: Verification) -> Result<Option<Stamp>> {
        Ok(self.settle(&self.local.files.lock(digest)?, verification)?.map(|entry| entry.stamp))
    }

    fn open_settled(&self, digest: &Digest, verification: Verification) -> Result<OpenFile> {
        let lock = self.local.files.lock(digest)?;
        let entry = self.settle(&lock, verification)?.ok_or_else(|| Fault::not_found(digest))?;
        self.local.files.open(&lock, entry)
    }

    /// Right bytes are at hand, so this is the moment to catch damage that left the mtime alone.
    fn has_whole_copy(&self, lock: &DigestLock) -> Result<bool> {
        self.settle(lock, Verification::Rehash).map(|entry| entry.is_some()).or_else(|error| {
            let digest = lock.digest;
            tracing::warn!(%digest, %error, "cannot check for a stored copy, so the upload replaces any");
            self.local.files.forget(lock).map(|()| false)
        })
    }
}

impl Backend for Disk {
    fn open(self: Arc<Self>, digest: &Digest, _: Extent) -> Result<BlobReader> {
        let indexed = self.local.files.open_indexed(digest)?;
        let file = indexed.map_or_else(|| self.open_settled(digest, Verification::Stamp), Ok)?;
        Ok(Box::new(Reader { disk: self, file }))
    }

    fn find_all(&self, digests: &[Digest]) -> Result<Vec<Option<Stamp>>> {
        let find = |digest| match self.local.index.entry(digest)? {
            Some(entry) => Ok(Some(entry.stamp)),
            None => self.settled_stamp(digest, Verification::Stamp),
        };
        digests.iter().map(find).collect()
    }

    fn list(&self, after: Option<&Digest>) -> Result<BlobPage> {
        Ok(self.local.files.blobs().list(after)?)
    }

    fn prepare(&self, uploads: &[Finished]) -> Result<()> {
        uploads.iter().try_for_each(Finished::sync)
    }

    fn publish(&self, uploads: Vec<Finished>) -> Result<Vec<Stored>> {
        let (files, mut outcomes, mut renamed) = (&self.local.files, Vec::new(), Vec::new());
        for upload in uploads {
            let lock = files.lock(&upload.blob().digest)?;
            if self.has_whole_copy(&lock)? {
                outcomes.push(Stored::AlreadyThere);
                continue;
            }
            let verified = files.place(&lock, upload)?;
            outcomes.push(Stored::New);
            renamed.push((lock, verified));
        }
        // The name lives in the directory. Unsynced, an acknowledged upload could vanish.
        for in_one_shard in
            renamed.chunk_by(|(a, _), (b, _)| a.digest.as_bytes()[0] == b.digest.as_bytes()[0])
        {
            files.sync_name(&in_one_shard[0].0.digest)?;
        }
        for (lock, verified) in renamed {
            self.admit(&lock, verified)?;
            // If a copy in the trash could not be restored, it is now a spare.
            let _ = self.trash.delete(&lock.digest);
        }
        Ok(outcomes)
    }

    fn whole_sizes(&self, digests: &[Digest]) -> Result<Vec<Option<u64>>> {
        let size = |digest| Ok(self.settled_stamp(digest, Verification::Stamp)?.map(|stamp| stamp.size));
        digests.iter().map(size).collect()
    }

    fn reconcile(&self) -> Result<()> {
        self.local.files.reconcile(|lock| self.settle(lock, Verification::Stamp))
    }

    fn scrub(&self, audit: &mut dyn Audit) -> Result<()> {
        self.local.files.scrub(audit, |lock| Ok(self.settle(lock, Verification::Rehash)?.is_none()))
    }

    fn mend(&self, digest: &Digest) -> Result<bool> {
        Ok(self.settled_stamp(digest, Verification::Rehash)?.is_some())
    }

    fn trash_tally(&self) -> Result<Tally> {
        Ok(self.trash.tally()?)
    }

    fn journal(&self) -> Arc<dyn Journal> {
        self.journal.clone()
    }

    fn shelf(&self) -> &dyn Shelf {
        self
    }
}

impl OpenBlob for Reader {
    fn stamp(&self) -> Stamp {
        self.file.stamp
    }

    fn read(&mut self, range: Range<u64>, blocks: u64) -> Result<Bytes> {
        let (index, digest) = (&self.disk.local.index, self.file.digest);
        if let Some(bytes) = self.file.read(index, &range, blocks)? {
            return Ok(bytes);
        }
        self.file = self.disk.open_settled(&digest, Verification::Rehash)?;
        self.file.read(index, &range, blocks)?.ok_or_else(|| super::unverifiable(&digest))
    }
}
