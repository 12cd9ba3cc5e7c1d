//! Reads of another store, through a bounded cache on this disk.

mod copies;
mod residents;

use std::{
    collections::HashMap,
    ops::Range,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
    time::{Duration, Instant},
};

use basemint_proto::{Digest, ErrorCode};
use bytes::Bytes;
use parking_lot::Mutex;

use self::copies::{Copies, Lease};
use super::{
    BlobReader, Local, OpenBlob, Upstream,
    files::{DigestLock, OpenFile, Verification},
    upstream::Said,
};
use crate::{
    fault::{Fault, Result},
    index::{Entry, Stamp},
    remote::{Waiting, in_parallel},
};

/// Readers that waited for a fetch share its failure, instead of each trying in turn.
const FAILURE_STANDS: Duration = Duration::from_millis(500);
pub const WRONG_OBJECT: &str = "its object in the bucket has another sha256";

pub struct Cache {
    local: Arc<Local>,
    copies: Copies,
    origin: Upstream,
    wrong_bytes: WrongBytes,
    fetches: AtomicU64,
    waiting: Waiting,
    failures: Mutex<HashMap<Digest, (Instant, Fault)>>,
}

/// What it means if the origin sends bytes that are not the blob.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum WrongBytes {
    /// The blob counts as missing, so that a writer repairs it.
    AreDamage,
    /// They may be a proxy's error page, and there is no writer.
    AreAFault,
}

struct Reader {
    cache: Arc<Cache>,
    file: OpenFile,
    _lease: Lease,
}

impl Cache {
    pub fn new(local: Arc<Local>, limit: u64, origin: Upstream, wrong_bytes: WrongBytes) -> Arc<Self> {
        let (fetches, waiting, failures) = Default::default();
        let copies = Copies::new(local.clone(), limit);
        Arc::new(Self { local, copies, origin, wrong_bytes, fetches, waiting, failures })
    }

    pub fn copies(&self) -> &Copies {
        &self.copies
    }

    pub fn fetches(&self) -> u64 {
        self.fetches.load(Relaxed)
    }

    pub fn lacks(&self, digest: &Digest) -> bool {
        matches!(self.local.index.entry(digest), Ok(None))
    }

    pub fn open(self: &Arc<Self>, digest: &Digest) -> Result<BlobReader> {
        let lease = self.copies.lease(digest);
        let indexed = self.local.files.open_indexed(digest)?;
        let file = indexed.map_or_else(|| self.open_settled(digest, Verification::Stamp), Ok)?;
        Ok(Box::new(Reader { cache: self.clone(), file, _lease: lease }))
    }

    pub fn prefetch(self: &Arc<Self>, digests: &[Digest]) {
        if self.waiting.is_quiet() {
            let lacking = Vec::from_iter(digests.iter().filter(|digest| self.lacks(digest)));
            let _ = in_parallel(&lacking, |digest| Ok(self.open(digest).is_ok()));
        }
    }

    pub fn find_all(&self, digests: &[Digest]) -> Result<Vec<Option<Stamp>>> {
        let here = |digest| match self.local.index.entry(digest)? {
            None => self.copies.settle(&self.local.files.lock(digest)?, Verification::Stamp),
            indexed => Ok(indexed),
        };
        let stamps = digests.iter().map(|digest| Ok(here(digest)?.map(|entry| entry.stamp)));
        let mut stamps = stamps.collect::<Result<Vec<_>>>()?;
        let (places, lacking): (Vec<_>, Vec<Digest>) =
            stamps.iter_mut().zip(digests).filter(|(stamp, _)| stamp.is_none()).unzip();
        if lacking.is_empty() {
            return Ok(stamps);
        }
        let answers = self.waiting.enter().and_then(|_turn| self.origin.ask(&lacking))?;
        for ((place, digest), said) in places.into_iter().zip(&lacking).zip(answers) {
            *place = match said {
                Said::Absent => None,
                Said::Present { size, modified } if !self.local.damage.is_marked(digest) => {
                    Some(Stamp::new(size, modified))
                }
                _ => {
                    let lock = self.local.files.lock(digest)?;
                    self.settle_or_fill(&lock, Verification::Stamp)?.map(|entry| entry.stamp)
                }
            };
        }
        Ok(stamps)
    }

    fn open_settled(&self, digest: &Digest, verification: Verification) -> Result<OpenFile> {
        let lock = self.local.files.lock(digest)?;
        let entry = self.settle_or_fill(&lock, verification)?.ok_or_else(|| Fault::not_found(digest))?;
        self.local.files.open(&lock, entry)
    }

    fn settle_or_fill(&self, lock: &DigestLock, verification: Verification) -> Result<Option<Entry>> {
        self.copies.settle(lock, verification)?.map_or_else(|| self.fill(lock), |entry| Ok(Some(entry)))
    }

    /// Brings a blob into the cache. Under its lock, concurrent misses make one fetch.
    fn fill(&self, lock: &DigestLock) -> Result<Option<Entry>> {
        let stands = |at: &Instant| at.elapsed() < FAILURE_STANDS;
        if let Some((_, fault)) = self.failures.lock().get(&lock.digest).filter(|(at, _)| stands(at)) {
            return Err(fault.clone());
        }
        let _turn = self.waiting.enter()?;
        self.fetch(lock).map_err(|fault| {
            // What would be a writer's mistake is none of the reader's.
            let fault = match fault.code {
                ErrorCode::Unavailable => fault,
                _ => Fault::unavailable("the daemon could not cache the blob").because(fault),
            };
            let mut failures = self.failures.lock();
            failures.retain(|_, (at, _)| stands(at));
            failures.insert(lock.digest, (Instant::now(), fault.clone()));
            fault
        })
    }

    fn fetch(&self, lock: &DigestLock) -> Result<Option<Entry>> {
        let Some(download) = self.origin.download(&lock.digest)? else { return Ok(None) };
        let upload = download.stage(&self.local, |size| self.copies.trim(size))?;
        self.fetches.fetch_add(1, Relaxed);
        match upload.finish(&lock.digest) {
            Err(fault)
                if fault.code == ErrorCode::DigestMismatch && self.wrong_bytes == WrongBytes::AreDamage =>
            {
                self.local.damage.mark(&lock.digest, WRONG_OBJECT);
                Ok(None)
            }
            finished => {
                let entry = self.copies.keep(lock, finished?)?;
                self.local.damage.unmark(&lock.digest);
                Ok(Some(entry))
            }
        }
    }
}

impl OpenBlob for Reader {
    fn stamp(&self) -> Stamp {
        self.file.stamp
    }

    fn read(&mut self, range: Range<u64>, blocks: u64) -> Result<Bytes> {
        let (index, digest) = (&self.cache.local.index, self.file.digest);
        if let Some(bytes) = self.file.read(index, &range, blocks)? {
            return Ok(bytes);
        }
        self.file = self.cache.open_settled(&digest, Verification::Rehash)?;
        self.file.read(index, &range, blocks)?.ok_or_else(|| super::unverifiable(&digest))
    }
}
