//! Where blobs are kept: on this disk, in a bucket that daemons share, or in another store that is mirrored.
//!
//! A backend keeps the records of claims, and knows nothing of their meaning. All its calls block. `tests/conformance.rs` holds each to this contract.

mod bucket;
mod cache;
mod damage;
mod disk;
mod files;
mod local;
mod membership;
mod mirror;
mod role;
mod space;
mod staging;
mod sums;
mod upstream;

use std::{ops::Range, sync::Arc};

use basemint_blobs::Stored;
use basemint_config::server::ServerConfig;
use basemint_ledger::{Journal, Ledger, Shelf};
use basemint_proto::{BlobPage, Digest, Tally};
use bytes::Bytes;

use self::{bucket::Bucket, disk::Disk, mirror::Mirror};
pub use self::{
    files::Hot,
    local::Local,
    role::Role,
    staging::{Finished, Staging, Upload},
    upstream::Upstream,
};
use crate::{
    fault::{Fault, Result},
    index::Stamp,
    remote::BlockingBucket,
};

/// Answers to questions about several digests keep their order.
pub trait Backend: Send + Sync {
    /// Fails with a 404 only if the store lacks the blob, or has it damaged.
    fn open(self: Arc<Self>, digest: &Digest, extent: Extent) -> Result<BlobReader>;

    /// A reader's "do you have these?". It fetches nothing, where sizes can be had without.
    fn find_all(&self, digests: &[Digest]) -> Result<Vec<Option<Stamp>>>;

    /// One page of the store's blobs. A backup must not depend on what an index or a cache has.
    fn list(&self, after: Option<&Digest>) -> Result<BlobPage>;

    /// Whether opening it would wait for another machine.
    fn is_far(&self, _digest: &Digest) -> bool {
        false
    }

    /// A hint that these are about to be read one by one. The reader will meet any fault itself.
    fn prefetch(&self, _digests: &[Digest]) {}

    /// Gives up what it can spare of the disk, if `incoming` bytes would not fit otherwise.
    fn make_room(&self, _incoming: u64) {}

    /// The step of a write before its claim.
    fn prepare(&self, uploads: &[Finished]) -> Result<()>;

    /// The step after it. `uploads` are prepared, distinct and ascending. After `Ok` all survive a power cut.
    fn publish(&self, uploads: Vec<Finished>) -> Result<Vec<Stored>>;

    /// A writer's "do you have these?": the size of each blob that is whole and durable.
    fn whole_sizes(&self, digests: &[Digest]) -> Result<Vec<Option<u64>>>;

    /// Brings the index into line with this machine's files. Requests do not wait for it.
    fn reconcile(&self) -> Result<()>;

    /// Whatever else it does in the background. It may last until the index is closed.
    fn tend(&self) {}

    /// Rereads the blobs.
    fn scrub(&self, audit: &mut dyn Audit) -> Result<()>;

    /// Whether this machine has a whole copy. The store then has it again too.
    fn mend(&self, digest: &Digest) -> Result<bool>;

    /// What was collected and still lies on this disk.
    fn trash_tally(&self) -> Result<Tally> {
        Ok(Tally::default())
    }

    /// How many blobs were fetched into the cache. `None` where the disk is no cache.
    fn fetches(&self) -> Option<u64> {
        None
    }

    /// Where daemons that are one store keep what they must all see.
    fn bucket(&self) -> Option<&Arc<BlockingBucket>> {
        None
    }

    /// Where the claims on its blobs are recorded.
    fn journal(&self) -> Arc<dyn Journal>;

    /// Its blobs, as pins and the collector see them.
    fn shelf(&self) -> &dyn Shelf;

    /// About once a second: feeds the view, so that few requests have to.
    fn keep_up(&self, ledger: &Ledger) -> Result<()> {
        ledger.catch_up()
    }

    /// Drops all that this machine knows of a blob that some daemon has deleted.
    fn forget(&self, _digest: &Digest) -> Result<()> {
        Ok(())
    }

    /// What an operator should know of it.
    fn warnings(&self) -> Vec<String> {
        Vec::new()
    }
}

/// How much of a blob its reader expects to read. It changes only what is fetched ahead.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Extent {
    Whole,
    Part,
}

/// An open blob. No byte leaves it before its block has matched its checksum.
pub trait OpenBlob: Send {
    fn stamp(&self) -> Stamp;

    /// The start of `range`, which must lie within the blob: as much as is in its first `blocks` blocks.
    fn read(&mut self, range: Range<u64>, blocks: u64) -> Result<Bytes>;
}

pub type BlobReader = Box<dyn OpenBlob>;

/// One pass of the scrub, as a backend sees it. A call fails if the pass is to stop.
pub trait Audit {
    /// Whether someone waits for it.
    fn is_requested(&self) -> bool;

    /// The first byte of the digests that are next, so that a pass can go on after a restart.
    fn shard(&self) -> Option<u8>;

    fn end_shard(&mut self) -> Result<()>;

    /// Waits as long as reading so many bytes should take.
    fn throttle(&mut self, bytes: u64) -> Result<()>;

    fn note(&mut self, digest: &Digest, finding: Finding) -> Result<()>;
}

pub enum Finding {
    /// So many bytes were hashed, right or wrong.
    Read(u64),
    Damaged,
    Unreadable(Fault),
}

/// With no role, the directory is the store itself.
pub fn open(
    local: Arc<Local>,
    role: Option<&Role>,
    config: &ServerConfig,
) -> anyhow::Result<Arc<dyn Backend>> {
    Ok(match role {
        None => Arc::new(Disk::new(local)?),
        Some(role) if role.shared => Arc::new(Bucket::new(local, role, config)?),
        Some(role) => Arc::new(Mirror::new(local, &role.origin, config)?),
    })
}

fn unverifiable(digest: &Digest) -> Fault {
    Fault::unavailable(format!("blob {digest} cannot be verified"))
}
