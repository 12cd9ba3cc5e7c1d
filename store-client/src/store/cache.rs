//! The local cache. It is never synced to disk: a blob is verified when it is used.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use basemint_blobs::{BlobDir, Condition, Durability, StoreError};
use basemint_proto::{BlobInfo, Digest};
use rayon::prelude::*;

use super::Base;
use crate::error::Result;
use crate::system::{files, folders};

/// A blob's mtime is its last use, to within this, so that most uses write nothing.
const USE_PRECISION: Duration = Duration::from_secs(3600);

/// A smaller blob gains little from a delta, and a larger one is not worth a second copy unasked.
const KEPT_AS_BASES: std::ops::RangeInclusive<u64> = 16 << 10..=256 << 20;

#[derive(Clone, Copy, PartialEq)]
pub enum Trust {
    Size,
    Hash,
}

pub struct Cache(BlobDir);

impl Cache {
    pub fn open() -> Result<Self> {
        Ok(Self(BlobDir::new(folders::cache()?, Durability::Unsynced)))
    }

    pub fn root(&self) -> &Path {
        self.0.root()
    }

    pub fn path_of(&self, digest: &Digest) -> PathBuf {
        self.0.path_of(digest)
    }

    /// A path to put partial files beside. Unlike the system's temporary folder, it is not in memory.
    pub fn scratch(&self) -> Result<PathBuf> {
        fs_err::create_dir_all(self.root())?;
        Ok(self.root().join("blob"))
    }

    /// Refuses bytes that are not `blob`.
    pub fn insert(&self, blob: &BlobInfo, bytes: impl std::io::Read) -> Result<(), StoreError> {
        self.0.insert(&blob.digest, blob.size, bytes).map(drop)
    }

    /// Unverified, since what a delta gives is.
    pub fn base(&self, digest: &Digest) -> Option<Base> {
        let path = self.path_of(digest);
        path.is_file().then_some(Base { digest: *digest, path })
    }

    /// Keeps a copy of `file`, so that its next version can travel as a delta. Failing loses only that.
    pub fn keep_as_base(&self, blob: &BlobInfo, file: &Path) {
        if KEPT_AS_BASES.contains(&blob.size) && !self.holds(blob, Trust::Size).unwrap_or(false) {
            let _ = fs_err::File::open(file).map(|file| self.insert(blob, file));
        }
    }

    /// Those of `blobs` that are absent or wrong, each once.
    pub fn lacking(&self, blobs: impl IntoIterator<Item = BlobInfo>, trust: Trust) -> Result<Vec<BlobInfo>> {
        let distinct = Vec::from_iter(BTreeSet::from_iter(blobs));
        let lacks =
            |blob: &BlobInfo| self.holds(blob, trust).map(|held| (!held).then_some(*blob)).transpose();
        distinct.par_iter().filter_map(lacks).collect()
    }

    fn holds(&self, blob: &BlobInfo, trust: Trust) -> Result<bool> {
        let path = self.path_of(&blob.digest);
        let Some(metadata) = files::if_exists(fs_err::metadata(&path))? else { return Ok(false) };
        if metadata.len() != blob.size {
            return Ok(false);
        }
        if metadata.modified()?.elapsed().is_ok_and(|age| age > USE_PRECISION) {
            // In a cache that is another user's, the blob merely looks older than it is.
            let _ = std::fs::File::open(&path).and_then(|file| file.set_modified(SystemTime::now()));
        }
        Ok(trust == Trust::Size || matches!(self.0.verify(&blob.digest)?, Condition::Whole { .. }))
    }
}
