//! Fetches of whole blobs, which the sha256 judges.

use std::{
    panic::{AssertUnwindSafe, catch_unwind},
    sync::{Arc, atomic::Ordering::Relaxed},
    thread,
    time::{Duration, Instant},
};

use basemint_blobs::Condition;
use basemint_proto::{BlobInfo, Digest, ErrorCode, Hasher};

use super::{
    Cache, WRONG_OBJECT, WrongBytes,
    fill::{Fill, State},
};
use crate::{
    backend::{Finished, Upload, files::DigestLock, upstream::Download},
    fault::{Fault, Result},
    index::{Entry, Summer},
};

/// Readers that waited for a fetch share its failure, instead of each trying in turn.
const FAILURE_STANDS: Duration = Duration::from_millis(500);

impl Cache {
    /// Hashes the origin's copy, and keeps nothing of it but its sums.
    pub fn survey(&self, digest: &Digest) -> Result<Condition> {
        let Some(download) = self.origin.download(digest)? else { return Ok(Condition::Absent) };
        let (mut hasher, mut summer) = (Hasher::new(), Summer::new(self.local.staging.path()));
        download.drain(&self.local, |chunk| {
            hasher.update(chunk);
            Ok(summer.update(chunk)?)
        })?;
        let (blob, mut sums) = (BlobInfo { size: hasher.size(), digest: hasher.finish() }, summer.finish()?);
        if blob.digest != *digest {
            return Ok(Condition::Damaged);
        }
        self.sums.iter().for_each(|shelf| shelf.supply([(blob, &mut sums)]));
        Ok(Condition::Whole { size: blob.size })
    }

    /// [`Self::survey`] for a reader.
    pub(super) fn sum_up(&self, lock: &DigestLock) -> Result<()> {
        self.for_a_reader(&lock.digest, || match self.survey(&lock.digest)? {
            Condition::Whole { .. } => {
                self.local.damage.unmark(&lock.digest);
                Ok(())
            }
            Condition::Absent => Err(Fault::not_found(&lock.digest)),
            Condition::Damaged => Err(self.refute(&lock.digest)),
        })
    }

    /// Under the blob's lock, concurrent misses make one fetch.
    pub(super) fn fetch(&self, lock: &DigestLock) -> Result<Entry> {
        self.for_a_reader(&lock.digest, || self.receive(lock, self.download(&lock.digest)?))
    }

    pub(super) fn download(&self, digest: &Digest) -> Result<Download> {
        self.origin.download(digest)?.ok_or_else(|| Fault::not_found(digest))
    }

    pub(super) fn receive(&self, lock: &DigestLock, download: Download) -> Result<Entry> {
        let upload = download.stage(&self.local, |size| self.copies.trim(size))?;
        self.keep(lock, self.judge(&lock.digest, upload)??)
    }

    /// Runs `work`, which waits for the origin on behalf of a stranger.
    pub(super) fn for_a_reader<T>(&self, digest: &Digest, work: impl FnOnce() -> Result<T>) -> Result<T> {
        let stands = |at: &Instant| at.elapsed() < FAILURE_STANDS;
        if let Some((_, fault)) = self.failures.lock().get(digest).filter(|(at, _)| stands(at)) {
            return Err(fault.clone());
        }
        let _turn = self.waiting.enter()?;
        work().map_err(|fault| {
            let fault = match fault.code {
                ErrorCode::BlobNotFound => return fault,
                ErrorCode::Unavailable => fault,
                // What would be a writer's mistake is none of the reader's.
                _ => Fault::unavailable("the daemon could not cache the blob").because(fault),
            };
            let mut failures = self.failures.lock();
            failures.retain(|_, (at, _)| stands(at));
            failures.insert(*digest, (Instant::now(), fault.clone()));
            fault
        })
    }

    /// The blob's fill, if one is running or the cache has room for one.
    pub(super) fn start_filling(
        self: &Arc<Self>,
        lock: &DigestLock,
        size: u64,
        download: Option<Download>,
    ) -> Option<Arc<Fill>> {
        if let Some(fill) = self.fills.get(&lock.digest) {
            return Some(fill);
        }
        self.fills.size_with(size).filter(|all| *all <= self.limit && self.make_room_for(*all))?;
        let upload = self.local.staging.begin().ok()?;
        let fill = self.fills.begin(BlobInfo { digest: lock.digest, size }, upload.share_file().ok()?);
        let (cache, running) = (self.clone(), fill.clone());
        let spawned = thread::Builder::new().name("fill".into()).spawn(move || {
            // Whatever happens, its readers must hear of the end.
            let outcome = catch_unwind(AssertUnwindSafe(|| cache.fill(&running, upload, download)));
            let state = outcome.unwrap_or(Ok(State::Failed)).unwrap_or_else(|error| {
                tracing::warn!(digest = %running.blob.digest, %error, "cannot cache a blob");
                State::Failed
            });
            cache.fills.end(&running, state);
        });
        if spawned.is_err() {
            self.fills.end(&fill, State::Failed);
        }
        Some(fill)
    }

    /// Whether the disk can take so many bytes afterwards.
    pub(super) fn make_room_for(&self, size: u64) -> bool {
        self.copies.trim(size);
        self.local.staging.check_room_for(size).is_ok()
    }

    /// A block differs from its sum. The next reader or writer has the whole blob hashed.
    pub(super) fn suspect(&self, digest: &Digest) {
        if self.wrong_bytes == WrongBytes::AreDamage {
            self.local.damage.mark(digest, "a block of its object in the bucket differs from its sum");
        }
    }

    fn fill(&self, fill: &Fill, mut upload: Upload, download: Option<Download>) -> Result<State> {
        let digest = &fill.blob.digest;
        download
            .map_or_else(|| self.download(digest), Ok)?
            .drain(&self.local, |chunk| upload.write(chunk).map(|()| fill.note_written(upload.size())))?;
        match self.judge(digest, upload)? {
            Ok(finished) => self.keep(&self.local.files.lock(digest)?, finished).map(|_| State::Kept),
            Err(fault) => Ok(State::Refuted(fault)),
        }
    }

    /// The inner result is the verdict.
    fn judge(&self, digest: &Digest, upload: Upload) -> Result<Result<Finished>> {
        self.fetches.fetch_add(1, Relaxed);
        match upload.finish(digest) {
            Err(fault) if fault.code == ErrorCode::DigestMismatch => Ok(Err(self.refute(digest))),
            finished => finished.map(Ok),
        }
    }

    /// What a reader hears of a blob whose bytes at the origin have another sha256.
    fn refute(&self, digest: &Digest) -> Fault {
        if self.wrong_bytes == WrongBytes::AreAFault {
            return Fault::unavailable(format!("the store behind the daemon sent other bytes than {digest}"));
        }
        self.local.damage.mark(digest, WRONG_OBJECT);
        Fault::not_found(digest)
    }

    fn keep(&self, lock: &DigestLock, mut finished: Finished) -> Result<Entry> {
        self.sums.iter().for_each(|shelf| shelf.supply([(finished.blob(), &mut finished.sums)]));
        let entry = self.copies.keep(lock, finished)?;
        self.local.damage.unmark(&lock.digest);
        Ok(entry)
    }
}
