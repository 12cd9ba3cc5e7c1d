//! Keeps `blobs/` within `cache_size`.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use basemint_blobs::durable::if_exists;
use basemint_proto::Digest;
use parking_lot::Mutex;

use super::{Origin, residents::Residents};
use crate::{fault::Result, vault::Vault};

/// While it lasts, the blob is not evicted.
pub struct Lease(Arc<Mutex<Residents>>, Digest);

impl Drop for Lease {
    fn drop(&mut self) {
        self.0.lock().end_reading(&self.1, Instant::now());
    }
}

impl Vault {
    pub fn lease(&self, digest: &Digest) -> Option<Lease> {
        let residents = self.origin.as_ref()?.residents.clone();
        residents.lock().begin_reading(*digest);
        Some(Lease(residents, *digest))
    }

    pub fn note_cached(&self, digest: &Digest, size: u64) {
        if let Some(origin) = &self.origin {
            origin.residents.lock().add(*digest, size, Instant::now());
            self.trim_cache(0);
        }
    }

    /// Counts what an earlier run left. The time of a blob's last use is not kept, so its arrival stands in.
    pub(super) fn count_cached(&self, origin: &Origin) -> Result<()> {
        for shard in 0..=u8::MAX {
            for digest in self.blobs.shard(shard)? {
                let Some(file) = if_exists(fs_err::metadata(self.blobs.path_of(&digest)))? else { continue };
                let age = file.modified()?.elapsed().unwrap_or(Duration::ZERO);
                let mut residents = origin.residents.lock();
                if !residents.contains(&digest) {
                    residents.add(
                        digest,
                        file.len(),
                        Instant::now().checked_sub(age).unwrap_or_else(Instant::now),
                    );
                }
            }
        }
        Ok(())
    }

    /// Also makes room on the disk for `incoming` bytes. It waits for no digest's lock, so its caller may hold some.
    pub fn trim_cache(&self, incoming: u64) {
        let Some(origin) = &self.origin else { return };
        let needed = self.config.limits.disk_reserve.as_u64().saturating_add(incoming);
        let shortage = needed.saturating_sub(self.space.free().unwrap_or(u64::MAX));
        let _trimming = origin.trimming.lock();
        let victims = origin.residents.lock().victims(shortage, Instant::now());
        for digest in victims {
            if let Err(error) = self.evict(origin, &digest) {
                return tracing::warn!(%digest, %error, "cannot evict a blob from the cache");
            }
        }
    }

    /// Drops all that this machine knows of a blob that was deleted from the bucket.
    pub fn forget(&self, digest: &Digest) -> Result<()> {
        self.hot.forget(digest);
        self.unmark_damaged(digest);
        self.origin.iter().try_for_each(|origin| self.evict(origin, digest))
    }

    fn evict(&self, origin: &Origin, digest: &Digest) -> Result<()> {
        let Some(_lock) = self.locks.try_lock(digest) else { return Ok(()) };
        if !origin.residents.lock().is_being_read(digest) {
            self.index.remove(digest)?;
            self.blobs.remove(digest)?;
            origin.residents.lock().remove(digest);
        }
        Ok(())
    }
}
