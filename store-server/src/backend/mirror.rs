//! A read-only cache of a daemon, a static host, a bucket or a directory.

use std::sync::Arc;

use anyhow::{anyhow, bail};
use basemint_blobs::Stored;
use basemint_config::{
    is_confidential,
    server::{Origin, SecondStore, ServerConfig},
};
use basemint_ledger::{Found, Journal, Place, Shelf, StillUnwanted};
use basemint_proto::{BlobInfo, BlobPage, Digest, ErrorCode};

use super::{
    Audit, Backend, BlobReader, Extent, Finished, Local, Upstream,
    cache::{Cache, WrongBytes},
    disk::FileJournal,
    sums::BucketSums,
};
use crate::{
    data_dir::DataDir,
    fault::{Fault, Result},
    index::Stamp,
    remote::{BlockingBucket, patience},
};

pub struct Mirror {
    local: Arc<Local>,
    cache: Arc<Cache>,
    /// It stays empty.
    journal: Arc<FileJournal>,
}

impl Mirror {
    pub(super) fn new(local: Arc<Local>, origin: &Origin, config: &ServerConfig) -> anyhow::Result<Self> {
        let (limit, upstream) = (config.cache_size.as_u64(), connect(&local.dir, origin, config)?);
        let journal = Arc::new(FileJournal::open(&local.dir)?);
        // Sums are only as good as whoever can write them. A bucket to which we hold keys is taken to be our own,
        // and any other origin may be a stranger's.
        let sums = match &upstream {
            Upstream::Bucket(remote) if remote.require_keys().is_ok() => {
                Some(Arc::new(BucketSums::new(remote.clone(), local.staging.clone(), false)))
            }
            _ => None,
        };
        Ok(Self {
            journal,
            cache: Cache::new(local.clone(), limit, upstream, sums, WrongBytes::AreAFault),
            local,
        })
    }
}

fn connect(dir: &DataDir, origin: &Origin, config: &ServerConfig) -> anyhow::Result<Upstream> {
    let patience = patience(&config.limits);
    if origin.is_bucket() {
        return Ok(Upstream::Bucket(Arc::new(BlockingBucket::new(origin, patience)?)));
    }
    let store =
        SecondStore::try_from(origin.url.clone()).map_err(|why| anyhow!("the mirrored store: {why}"))?;
    match &store {
        SecondStore::Directory(path)
            if fs_err::canonicalize(path)?.starts_with(fs_err::canonicalize(dir.root())?) =>
        {
            bail!("the mirrored store lies within the data directory\nhint: give --data-dir another")
        }
        SecondStore::Http(url)
            if origin.credentials_file.is_some() && !is_confidential(url) && !origin.allow_http =>
        {
            bail!(
                "no token is sent over plain HTTP to {url}\nhint: use https://, or set `allow_http` on a network that you trust"
            )
        }
        _ => Upstream::new(&store, origin.credentials_file.as_deref(), patience),
    }
}

fn refuse_writes<T>() -> Result<T> {
    Err(Fault::new(ErrorCode::ReadOnly, "a mirror is read-only")
        .with_hint("write to the store that it mirrors"))
}

impl Backend for Mirror {
    fn open(self: Arc<Self>, digest: &Digest, extent: Extent) -> Result<BlobReader> {
        self.cache.open(digest, extent)
    }

    fn find_all(&self, digests: &[Digest]) -> Result<Vec<Option<Stamp>>> {
        self.cache.find_all(digests)
    }

    fn list(&self, _after: Option<&Digest>) -> Result<BlobPage> {
        Err(Fault::new(ErrorCode::Forbidden, "a mirror cannot list the store that it mirrors")
            .with_hint("ask that store itself"))
    }

    fn is_far(&self, digest: &Digest) -> bool {
        self.cache.lacks(digest)
    }

    fn prefetch(&self, digests: &[Digest]) {
        self.cache.prefetch(digests);
    }

    fn prepare(&self, _uploads: &[Finished]) -> Result<()> {
        refuse_writes()
    }

    fn publish(&self, _uploads: Vec<Finished>) -> Result<Vec<Stored>> {
        refuse_writes()
    }

    fn whole_sizes(&self, _digests: &[Digest]) -> Result<Vec<Option<u64>>> {
        refuse_writes()
    }

    fn reconcile(&self) -> Result<()> {
        self.cache.copies().reconcile()
    }

    fn tend(&self) {
        self.cache.copies().keep_trimming();
    }

    fn scrub(&self, audit: &mut dyn Audit) -> Result<()> {
        self.cache.copies().scrub(audit)
    }

    fn mend(&self, digest: &Digest) -> Result<bool> {
        Ok(self.cache.copies().rehash(digest)?.is_some())
    }

    fn fetches(&self) -> Option<u64> {
        Some(self.cache.fetches())
    }

    fn journal(&self) -> Arc<dyn Journal> {
        self.journal.clone()
    }

    fn shelf(&self) -> &dyn Shelf {
        self
    }
}

/// It shows the cache alone, and has nothing to collect.
impl Shelf for Mirror {
    fn peek(&self, digests: &[Digest]) -> Result<Vec<Option<Found>>> {
        let found = |digest: &Digest| {
            let size = self.local.files.blobs().size_of(digest)?;
            Ok(size.map(|size| Found { blob: BlobInfo { digest: *digest, size }, place: Place::Stored }))
        };
        digests.iter().map(found).collect()
    }

    fn bring_back(&self, _: &[Digest]) -> Result<Vec<Option<u64>>> {
        refuse_writes()
    }

    fn walk(&self, _: &mut dyn FnMut(&[Found]) -> Result<()>) -> Result<()> {
        Ok(())
    }

    fn trash(&self, _: &[Digest], _: StillUnwanted) -> Result<Vec<Digest>> {
        refuse_writes()
    }

    fn delete(&self, _: &[Digest], _: StillUnwanted) -> Result<Vec<Digest>> {
        refuse_writes()
    }

    fn has_unseen_writers(&self) -> bool {
        true
    }
}
