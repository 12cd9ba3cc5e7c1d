//! A bucket that daemons share as the store. The cache never answers a writer: it may hold what the bucket has lost.

use std::{path::Path, sync::Arc};

use basemint_blobs::{Condition, Source, Store, Stored};
use basemint_config::server::ServerConfig;
use basemint_ledger::{Journal, Ledger, Shelf};
use basemint_proto::{BlobInfo, BlobPage, Digest};

use super::{
    Audit, Backend, BlobReader, Extent, Finding, Finished, Local, Role, Upstream,
    cache::{Cache, WRONG_OBJECT, WrongBytes},
    membership::Membership,
    sums::BucketSums,
};
use crate::{
    fault::Result,
    index::Stamp,
    remote::{BlockingBucket, PARALLEL, in_parallel, patience},
};

pub struct Bucket {
    local: Arc<Local>,
    remote: Arc<BlockingBucket>,
    cache: Arc<Cache>,
    sums: Arc<BucketSums>,
    membership: Membership,
}

impl Bucket {
    pub(super) fn new(local: Arc<Local>, role: &Role, config: &ServerConfig) -> anyhow::Result<Self> {
        let remote = Arc::new(BlockingBucket::new(&role.origin, patience(&config.limits))?);
        remote.require_keys()?;
        let membership = Membership::join(&remote, &role.name, config)?;
        let (limit, upstream) = (config.cache_size.as_u64(), Upstream::Bucket(remote.clone()));
        let sums = Arc::new(BucketSums::new(remote.clone(), local.staging.clone(), !config.read_only));
        let cache = Cache::new(local.clone(), limit, upstream, Some(sums.clone()), WrongBytes::AreDamage);
        Ok(Self { local, remote, cache, sums, membership })
    }

    /// Takes verified files. After `Ok` the bucket has acknowledged them all.
    fn send(&self, files: &[(BlobInfo, &Path)]) -> Result<Vec<Stored>> {
        self.remote.call_each(files, |(blob, path)| async move {
            let stored = self.remote.bucket.put(&blob.digest, blob.size, &Source::File(path.into())).await?;
            Ok(if self.local.damage.unmark(&blob.digest) { Stored::New } else { stored })
        })
    }

    /// The blob's size, if it is whole.
    fn note_condition(&self, digest: &Digest, condition: Condition) -> Option<u64> {
        match condition {
            Condition::Whole { size } => {
                self.local.damage.unmark(digest);
                return Some(size);
            }
            Condition::Damaged => self.local.damage.mark(digest, WRONG_OBJECT),
            Condition::Absent => {}
        }
        None
    }

    fn scrub_objects(&self, blobs: &[BlobInfo], audit: &mut dyn Audit) -> Result<()> {
        let conditions = in_parallel(blobs, |blob| self.cache.survey(&blob.digest))?;
        for (blob, condition) in blobs.iter().zip(conditions) {
            self.note_condition(&blob.digest, condition);
            audit.note(&blob.digest, Finding::Read(blob.size))?;
            if condition == Condition::Damaged {
                audit.note(&blob.digest, Finding::Damaged)?;
            }
        }
        Ok(())
    }
}

impl Backend for Bucket {
    fn open(self: Arc<Self>, digest: &Digest, extent: Extent) -> Result<BlobReader> {
        self.cache.open(digest, extent)
    }

    fn find_all(&self, digests: &[Digest]) -> Result<Vec<Option<Stamp>>> {
        self.cache.find_all(digests)
    }

    fn list(&self, after: Option<&Digest>) -> Result<BlobPage> {
        self.remote.call(self.remote.bucket.list(after))
    }

    fn is_far(&self, digest: &Digest) -> bool {
        self.cache.lacks(digest)
    }

    fn prefetch(&self, digests: &[Digest]) {
        self.cache.prefetch(digests);
    }

    fn make_room(&self, incoming: u64) {
        self.cache.copies().trim(incoming);
    }

    /// The staged files need no sync, since it is the bucket's copy that must last.
    fn prepare(&self, _uploads: &[Finished]) -> Result<()> {
        Ok(())
    }

    fn publish(&self, mut uploads: Vec<Finished>) -> Result<Vec<Stored>> {
        let files = Vec::from_iter(uploads.iter().map(|upload| (upload.blob(), upload.hashed.path())));
        let outcomes = self.send(&files)?;
        self.sums.supply(uploads.iter_mut().map(|upload| (upload.blob(), &mut upload.sums)));
        // The answer waits for the bucket's, and not for the cache.
        for upload in uploads {
            let lock = self.local.files.try_lock(&upload.blob().digest);
            if let Some(Err(error)) = lock.map(|lock| self.cache.copies().keep(&lock, upload)) {
                tracing::warn!(%error, "cannot cache an upload");
            }
        }
        Ok(outcomes)
    }

    fn whole_sizes(&self, digests: &[Digest]) -> Result<Vec<Option<u64>>> {
        self.remote.call_each(digests, |digest| async move {
            let condition = match self.local.damage.is_marked(digest) {
                true => self.remote.bucket.verify(digest).await?,
                false => self.remote.bucket.condition(digest).await?,
            };
            Ok(self.note_condition(digest, condition))
        })
    }

    fn reconcile(&self) -> Result<()> {
        self.cache.copies().reconcile()
    }

    fn tend(&self) {
        self.cache.copies().keep_trimming();
    }

    fn scrub(&self, audit: &mut dyn Audit) -> Result<()> {
        // Each daemon of a bucket would pay to download it all, so that waits to be asked for.
        if !audit.is_requested() {
            return self.cache.copies().scrub(audit);
        }
        let mut after = None;
        loop {
            let page = self.list(after.as_ref())?;
            page.blobs.chunks(PARALLEL).try_for_each(|blobs| self.scrub_objects(blobs, audit))?;
            after = page.next;
            if after.is_none() {
                return Ok(());
            }
        }
    }

    fn mend(&self, digest: &Digest) -> Result<bool> {
        let _lease = self.cache.copies().lease(digest);
        let Some(entry) = self.cache.copies().rehash(digest)? else { return Ok(false) };
        let blob = BlobInfo { digest: *digest, size: entry.stamp.size };
        self.send(&[(blob, &self.local.files.blobs().path_of(digest))]).map(|_| true)
    }

    fn fetches(&self) -> Option<u64> {
        Some(self.cache.fetches())
    }

    fn bucket(&self) -> Option<&Arc<BlockingBucket>> {
        Some(&self.remote)
    }

    fn journal(&self) -> Arc<dyn Journal> {
        self.membership.shared().clone()
    }

    fn shelf(&self) -> &dyn Shelf {
        &**self.membership.shared()
    }

    fn keep_up(&self, ledger: &Ledger) -> Result<()> {
        self.membership.keep_up(ledger)
    }

    fn forget(&self, digest: &Digest) -> Result<()> {
        self.local.files.hot().forget(digest);
        self.local.damage.unmark(digest);
        self.cache.copies().evict(digest)
    }

    fn warnings(&self) -> Vec<String> {
        Vec::from_iter(self.membership.warning())
    }
}
