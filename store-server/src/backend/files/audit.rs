//! Walks over all files, to find those that the index is wrong about.

use std::{
    collections::BTreeSet,
    io::{self, Read},
};

use basemint_blobs::durable::if_exists;
use basemint_proto::{Digest, Hasher};

use super::{DigestLock, Files};
use crate::{
    backend::{Audit, Finding},
    fault::Result,
};

const CHUNK_SIZE: u64 = 256 * 1024;
/// What opening a file counts as, so that the rate also holds back a store of tiny blobs.
const COST_OF_A_FILE: u64 = 4096;

impl Files {
    /// Calls `settle` for the files that have no entry, and the entries that have no file.
    pub(in crate::backend) fn reconcile<T>(&self, settle: impl Fn(&DigestLock) -> Result<T>) -> Result<()> {
        for shard in 0..=u8::MAX {
            let files = BTreeSet::from_iter(self.blobs.shard(shard)?);
            let entries = BTreeSet::from_iter(self.index.shard(shard)?);
            for digest in files.symmetric_difference(&entries) {
                if let Err(error) = self.lock(digest).and_then(|lock| settle(&lock)) {
                    self.index.check_open()?;
                    tracing::warn!(%digest, %error, "cannot index a blob");
                }
            }
        }
        Ok(())
    }

    /// Rehashes every file. Of one that is wrong or gone, `is_lost` says whether the store has lost a blob.
    pub(in crate::backend) fn scrub(
        &self,
        audit: &mut dyn Audit,
        is_lost: impl Fn(&DigestLock) -> Result<bool>,
    ) -> Result<()> {
        while let Some(shard) = audit.shard() {
            let mut digests = BTreeSet::from_iter(self.blobs.shard(shard)?);
            digests.extend(self.index.shard(shard)?);
            for digest in &digests {
                match self.check(digest, audit, &is_lost) {
                    Ok(false) => {}
                    Ok(true) => audit.note(digest, Finding::Damaged)?,
                    Err(fault) => audit.note(digest, Finding::Unreadable(fault))?,
                }
            }
            audit.end_shard()?;
        }
        Ok(())
    }

    fn check(
        &self,
        digest: &Digest,
        audit: &mut dyn Audit,
        is_lost: impl Fn(&DigestLock) -> Result<bool>,
    ) -> Result<bool> {
        // Without the lock, which a throttled read of a large blob would keep from writers for hours.
        let Some(hasher) = self.hash(digest, audit)? else {
            // With no entry either, it was collected or evicted since the listing.
            let lock = self.lock(digest)?;
            return Ok(self.index.entry(digest)?.is_some() && is_lost(&lock)?);
        };
        audit.note(digest, Finding::Read(hasher.size()))?;
        Ok(hasher.finish() != *digest && is_lost(&self.lock(digest)?)?)
    }

    fn hash(&self, digest: &Digest, audit: &mut dyn Audit) -> Result<Option<Hasher>> {
        audit.throttle(COST_OF_A_FILE)?;
        let Some(mut file) = if_exists(fs_err::File::open(self.blobs.path_of(digest)))? else {
            return Ok(None);
        };
        // The copy that matters is the one on the disk, not the one in the page cache.
        rustix::fs::fadvise(file.file(), 0, None, rustix::fs::Advice::DontNeed).map_err(io::Error::from)?;
        let (mut hasher, mut chunk) = (Hasher::new(), Vec::with_capacity(CHUNK_SIZE as usize));
        while (&mut file).take(CHUNK_SIZE).read_to_end(&mut chunk)? > 0 {
            hasher.update(&chunk);
            audit.throttle(chunk.len() as u64)?;
            chunk.clear();
        }
        Ok(Some(hasher))
    }
}
