//! The local cache. It is never synced to disk: a blob is verified when it is used.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use basemint_blobs::{BlobDir, Condition, Durability};
use basemint_proto::{BlobInfo, Digest};
use rayon::prelude::*;

use crate::error::Result;
use crate::{files, folders};

/// A blob's mtime is its last use, to within this, so that most uses write nothing.
const USE_PRECISION: Duration = Duration::from_secs(3600);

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
