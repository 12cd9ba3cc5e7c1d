//! Reads of another store, through a bounded cache on this disk.
//!
//! A miss is fetched whole, and its sha256 checked, before any of it is served. But a large blob streams, where a
//! bucket has its block sums.

mod copies;
mod fetch;
mod fill;
mod pipe;
mod reader;
mod residents;
mod stream;

use std::{
    collections::HashMap,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
    time::{Instant, SystemTime},
};

use basemint_proto::{BlobInfo, Digest, ErrorCode};
use parking_lot::Mutex;

use self::{
    copies::Copies,
    fill::Fills,
    reader::{Reader, Source},
    stream::Stream,
};
use super::{
    BlobReader, Extent, Local, Upstream,
    files::{DigestLock, OpenFile, Verification},
    sums::{BucketSums, FETCHED_WHOLE},
    upstream::Said,
};
use crate::{
    fault::{Fault, Result},
    index::Stamp,
    remote::{Waiting, in_parallel},
};

pub const WRONG_OBJECT: &str = "its object in the bucket has another sha256";

pub struct Cache {
    local: Arc<Local>,
    limit: u64,
    copies: Copies,
    fills: Fills,
    origin: Upstream,
    /// Where the origin has sums that can be believed.
    sums: Option<Arc<BucketSums>>,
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

impl Cache {
    pub fn new(
        local: Arc<Local>,
        limit: u64,
        origin: Upstream,
        sums: Option<Arc<BucketSums>>,
        wrong_bytes: WrongBytes,
    ) -> Arc<Self> {
        let (fills, fetches, waiting, failures) = Default::default();
        let copies = Copies::new(local.clone(), limit);
        Arc::new(Self { local, limit, copies, fills, origin, sums, wrong_bytes, fetches, waiting, failures })
    }

    pub fn copies(&self) -> &Copies {
        &self.copies
    }

    pub fn fetches(&self) -> u64 {
        self.fetches.load(Relaxed)
    }

    /// Whether it is neither here nor on its way.
    pub fn lacks(&self, digest: &Digest) -> bool {
        matches!(self.local.index.entry(digest), Ok(None)) && self.fills.get(digest).is_none()
    }

    pub fn open(self: &Arc<Self>, digest: &Digest, extent: Extent) -> Result<BlobReader> {
        let lease = self.copies.lease(digest);
        let (stamp, source) = match (self.local.files.open_indexed(digest)?, &self.sums) {
            (Some(file), _) => from_file(file),
            (None, Some(sums)) => self.open_streaming(digest, extent, sums)?,
            (None, None) => self.open_whole(&self.local.files.lock(digest)?)?,
        };
        Ok(Box::new(Reader { cache: self.clone(), digest: *digest, stamp, source, _lease: lease }))
    }

    pub fn prefetch(self: &Arc<Self>, digests: &[Digest]) {
        if self.waiting.is_quiet() {
            let is_wanted = |digest: &&Digest| self.lacks(digest) && self.fills.passed(digest).is_none();
            let wanted = Vec::from_iter(digests.iter().filter(is_wanted));
            let _ = in_parallel(&wanted, |digest| Ok(self.open(digest, Extent::Whole).is_ok()));
        }
    }

    pub fn find_all(self: &Arc<Self>, digests: &[Digest]) -> Result<Vec<Option<Stamp>>> {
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
                _ => match self.open(digest, Extent::Part) {
                    Err(fault) if fault.code == ErrorCode::BlobNotFound => None,
                    reader => Some(reader?.stamp()),
                },
            };
        }
        Ok(stamps)
    }

    fn has_indexed(&self, digest: &Digest) -> bool {
        matches!(self.local.index.entry(digest), Ok(Some(_)))
    }

    fn open_settled(&self, lock: &DigestLock, verification: Verification) -> Result<OpenFile> {
        let entry = self.copies.settle(lock, verification)?.map_or_else(|| self.fetch(lock), Ok)?;
        self.local.files.open(lock, entry)
    }

    fn open_whole(&self, lock: &DigestLock) -> Result<(Stamp, Source)> {
        self.open_settled(lock, Verification::Stamp).map(from_file)
    }

    /// A blob that is small, or is thought to be damaged, is fetched whole all the same.
    fn open_streaming(
        self: &Arc<Self>,
        digest: &Digest,
        extent: Extent,
        sums: &Arc<BucketSums>,
    ) -> Result<(Stamp, Source)> {
        let stream = |size, modified| {
            let stream = Stream::new(self.clone(), sums.clone(), BlobInfo { digest: *digest, size }, extent);
            Ok((Stamp::new(size, modified), Source::Stream(stream.into())))
        };
        if self.local.damage.is_marked(digest) {
            self.fills.get(digest).map(|fill| fill.wait_for_verdict(&self.waiting)).transpose()?;
        }
        let lock = self.local.files.lock(digest)?;
        if let Some(entry) = self.copies.settle(&lock, Verification::Stamp)? {
            return self.local.files.open(&lock, entry).map(from_file);
        } else if let Some(fill) = self.fills.get(digest) {
            return stream(fill.blob.size, SystemTime::now());
        }
        let is_suspect = self.local.damage.is_marked(digest);
        // Most blobs are small and read whole, so there the size is learnt from the download itself.
        if extent == Extent::Whole && !is_suspect && self.fills.passed(digest).is_none() {
            return self.for_a_reader(digest, || {
                let download = self.download(digest)?;
                let Some(size) = download.size().filter(|size| *size > FETCHED_WHOLE) else {
                    return self.local.files.open(&lock, self.receive(&lock, download)?).map(from_file);
                };
                if self.start_filling(&lock, size, Some(download)).is_none() {
                    self.fills.note_passed(digest, 0);
                }
                stream(size, SystemTime::now())
            });
        }
        drop(lock);
        match self.for_a_reader(digest, || self.origin.ask(&[*digest]))?[0] {
            Said::Absent => Err(Fault::not_found(digest)),
            Said::Present { size, modified } if size > FETCHED_WHOLE && !is_suspect => stream(size, modified),
            Said::Present { size, modified } if size > FETCHED_WHOLE && !self.make_room_for(size) => {
                self.sum_up(&self.local.files.lock(digest)?).and_then(|()| stream(size, modified))
            }
            _ => self.open_whole(&self.local.files.lock(digest)?),
        }
    }
}

fn from_file(file: OpenFile) -> (Stamp, Source) {
    (file.stamp, Source::File(file))
}
