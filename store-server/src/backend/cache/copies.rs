//! The cache's files, kept within `cache_size`.

use std::{
    sync::Arc,
    thread,
    time::{Duration, Instant},
};

use basemint_blobs::durable::if_exists;
use basemint_proto::Digest;
use parking_lot::Mutex;

use super::residents::Residents;
use crate::{
    backend::{
        Audit, Finished, Local,
        files::{DigestLock, Found, Verification, Verified},
    },
    fault::Result,
    index::Entry,
};

pub struct Copies {
    local: Arc<Local>,
    residents: Arc<Mutex<Residents>>,
    trimming: Mutex<()>,
}

/// While it lasts, the blob is not evicted.
pub struct Lease(Arc<Mutex<Residents>>, Digest);

impl Drop for Lease {
    fn drop(&mut self) {
        self.0.lock().end_reading(&self.1, Instant::now());
    }
}

impl Copies {
    pub(super) fn new(local: Arc<Local>, limit: u64) -> Self {
        Self { local, residents: Arc::new(Mutex::new(Residents::new(limit))), trimming: Mutex::default() }
    }

    pub fn lease(&self, digest: &Digest) -> Lease {
        self.residents.lock().begin_reading(*digest);
        Lease(self.residents.clone(), *digest)
    }

    /// `Some` if there is a whole copy. An unindexed file is indexed on the way, and a damaged one dropped.
    pub fn settle(&self, lock: &DigestLock, verification: Verification) -> Result<Option<Entry>> {
        match self.local.files.inspect(lock, verification)? {
            Found::Indexed(entry) => return Ok(Some(entry)),
            Found::Verified(verified) => return self.admit(lock, verified).map(Some),
            Found::Nothing => return Ok(None),
            Found::Damaged => tracing::warn!(digest = %lock.digest, "dropped a damaged blob from the cache"),
            Found::Vanished => {}
        }
        self.remove(lock).map(|()| None)
    }

    /// Nothing is synced: the origin has it, and every read is verified.
    pub fn keep(&self, lock: &DigestLock, upload: Finished) -> Result<Entry> {
        self.admit(lock, self.local.files.place(lock, upload)?)
    }

    /// The entry of a copy that was hashed just now.
    pub fn rehash(&self, digest: &Digest) -> Result<Option<Entry>> {
        self.settle(&self.local.files.lock(digest)?, Verification::Rehash)
    }

    pub fn reconcile(&self) -> Result<()> {
        self.local.files.reconcile(|lock| self.settle(lock, Verification::Stamp))
    }

    /// A damaged copy is dropped, and that is all.
    pub fn scrub(&self, audit: &mut dyn Audit) -> Result<()> {
        self.local.files.scrub(audit, |lock| self.settle(lock, Verification::Rehash).map(|_| false))
    }

    /// For the blobs that had readers when the cache was last trimmed. It lasts until the index is closed.
    pub fn keep_trimming(&self) {
        if let Err(error) = self.count() {
            tracing::warn!(%error, "cannot count the cache, so it may outgrow `cache_size`");
        }
        while self.local.index.check_open().is_ok() {
            self.trim(0);
            thread::sleep(Duration::from_secs(1));
        }
    }

    /// Also makes room on the disk for `incoming` bytes. It waits for no digest's lock, so its caller may hold some.
    pub fn trim(&self, incoming: u64) {
        let shortage = self.local.space.shortage_for(incoming);
        let _trimming = self.trimming.lock();
        let victims = self.residents.lock().victims(shortage, Instant::now());
        for digest in victims {
            if let Err(error) = self.evict(&digest) {
                return tracing::warn!(%digest, %error, "cannot evict a blob from the cache");
            }
        }
    }

    /// Unless it is in use.
    pub fn evict(&self, digest: &Digest) -> Result<()> {
        let Some(lock) = self.local.files.try_lock(digest) else { return Ok(()) };
        let is_being_read = self.residents.lock().is_being_read(digest);
        if is_being_read { Ok(()) } else { self.remove(&lock) }
    }

    fn remove(&self, lock: &DigestLock) -> Result<()> {
        self.local.files.forget(lock)?;
        self.local.files.blobs().remove(&lock.digest)?;
        self.residents.lock().remove(&lock.digest);
        Ok(())
    }

    fn admit(&self, lock: &DigestLock, verified: Verified) -> Result<Entry> {
        self.residents.lock().add(lock.digest, verified.stamp.size, Instant::now());
        let entry = self.local.files.admit(lock, verified);
        self.trim(0);
        entry
    }

    /// Counts what an earlier run left. The time of a blob's last use is not kept, so its arrival stands in.
    fn count(&self) -> Result<()> {
        let blobs = self.local.files.blobs();
        for shard in 0..=u8::MAX {
            for digest in blobs.shard(shard)? {
                let Some(file) = if_exists(fs_err::metadata(blobs.path_of(&digest)))? else { continue };
                let age = file.modified()?.elapsed().unwrap_or(Duration::ZERO);
                let mut residents = self.residents.lock();
                if !residents.contains(&digest) {
                    let used = Instant::now().checked_sub(age).unwrap_or_else(Instant::now);
                    residents.add(digest, file.len(), used);
                }
            }
        }
        Ok(())
    }
}
