//! Reads that the cache cannot answer.

use std::{
    sync::atomic::Ordering::Relaxed,
    time::{Duration, Instant},
};

use basemint_blobs::Store;
use basemint_proto::{BlobPage, Digest, ErrorCode};

use super::{Origin, in_parallel, upstream::Said};
use crate::{
    fault::{Fault, Result},
    index::{Entry, Stamp},
    vault::{DigestLock, Vault, Verification},
};

/// Readers that waited for a fetch share its failure, instead of each trying in turn.
const FAILURE_STANDS: Duration = Duration::from_millis(500);

impl Vault {
    /// Brings a blob into the cache. Under its lock, concurrent misses make one fetch.
    pub fn fill(&self, lock: &DigestLock) -> Result<Option<Entry>> {
        let Some(origin) = &self.origin else { return Ok(None) };
        let stands = |at: &Instant| at.elapsed() < FAILURE_STANDS;
        if let Some((_, fault)) = origin.failures.lock().get(&lock.digest).filter(|(at, _)| stands(at)) {
            return Err(fault.clone());
        }
        let _turn = origin.waiting.enter()?;
        self.fetch(origin, lock).map_err(|fault| {
            // What would be a writer's mistake is none of the reader's.
            let fault = match fault.code {
                ErrorCode::Unavailable => fault,
                _ => Fault::unavailable("the daemon could not cache the blob").because(fault),
            };
            let mut failures = origin.failures.lock();
            failures.retain(|_, (at, _)| stands(at));
            failures.insert(lock.digest, (Instant::now(), fault.clone()));
            fault
        })
    }

    fn fetch(&self, origin: &Origin, lock: &DigestLock) -> Result<Option<Entry>> {
        let Some(upload) = origin.upstream.download(self, &lock.digest)? else { return Ok(None) };
        origin.fetches.fetch_add(1, Relaxed);
        match upload.finish(&lock.digest) {
            // A mirror cannot tell damage from a proxy's error page, and has no writer to repair it.
            Err(fault) if fault.code == ErrorCode::DigestMismatch && origin.shared.is_some() => {
                self.mark_damaged(&lock.digest, "its object in the bucket has another sha256");
                Ok(None)
            }
            finished => {
                let entry = self.keep(lock, finished?)?;
                self.unmark_damaged(&lock.digest);
                Ok(Some(entry))
            }
        }
    }

    /// Whether reading it would go to the origin.
    pub fn is_uncached(&self, digest: &Digest) -> bool {
        self.origin.is_some() && matches!(self.index.entry(digest), Ok(None))
    }

    /// Fetches several blobs at once, which a batch is about to read one by one. It will meet any fault itself.
    pub fn prefetch(&self, digests: impl Iterator<Item = Digest>) {
        if self.origin.as_ref().is_some_and(|origin| origin.waiting.is_quiet()) {
            let lacking: Vec<_> = digests.filter(|digest| self.is_uncached(digest)).collect();
            let _ = in_parallel(&lacking, |digest| Ok(self.open_blob(digest).is_ok()));
        }
    }

    /// A reader's "do you have these?". It fetches nothing, where the origin can tell sizes.
    pub fn find_all(&self, digests: &[Digest]) -> Result<Vec<Option<Stamp>>> {
        let here = digests.iter().map(|digest| Ok(self.find(digest)?.map(|entry| entry.stamp)));
        let mut stamps = here.collect::<Result<Vec<_>>>()?;
        let (places, lacking): (Vec<_>, Vec<Digest>) =
            stamps.iter_mut().zip(digests).filter(|(stamp, _)| stamp.is_none()).unzip();
        let Some(origin) = self.origin.as_ref().filter(|_| !lacking.is_empty()) else { return Ok(stamps) };
        let answers = origin.waiting.enter().and_then(|_turn| origin.upstream.ask(&lacking))?;
        for ((place, digest), said) in places.into_iter().zip(&lacking).zip(answers) {
            *place = match said {
                Said::Absent => None,
                Said::Present { size, modified } if !self.damage_marker(digest).exists() => {
                    Some(Stamp::new(size, modified))
                }
                _ => {
                    let lock = self.locks.lock(digest)?;
                    self.settle_or_fill(&lock, Verification::Stamp)?.map(|entry| entry.stamp)
                }
            };
        }
        Ok(stamps)
    }

    /// One page of the store's blobs. A backup must not depend on what an index or a cache has.
    pub fn list(&self, after: Option<&Digest>) -> Result<BlobPage> {
        match (self.shared(), &self.origin) {
            (Some(shared), _) => shared.bucket.call(shared.bucket.bucket.list(after)),
            (None, Some(_)) => {
                Err(Fault::new(ErrorCode::Forbidden, "a mirror cannot list the store that it mirrors")
                    .with_hint("ask that store itself"))
            }
            (None, None) => Ok(self.blobs.list(after)?),
        }
    }

    pub fn settle_or_fill(&self, lock: &DigestLock, verification: Verification) -> Result<Option<Entry>> {
        self.settle_locked(lock, verification)?.map_or_else(|| self.fill(lock), |entry| Ok(Some(entry)))
    }
}
