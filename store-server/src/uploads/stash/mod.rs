//! Where the bytes of unfinished uploads wait. Nothing there is acknowledged, so nothing is synced or trusted.

mod bucket;
mod buffers;
mod disk;

use std::{
    io::{self, Read, Seek, SeekFrom},
    ops::Range,
    path::Path,
    time::SystemTime,
};

use basemint_blobs::bucket::Listed;

use self::{bucket::BucketStash, disk::DiskStash};
use crate::{fault::Result, vault::Vault};

/// The most bytes under one name. A stash may hold a few of these in memory.
pub const MAX_SLICE: u64 = 8 << 20;

/// Names have folders, with `/` between them. All calls block.
pub trait Stash: Send + Sync {
    /// Keeps each range of `file` under its name. The file may then grow or be deleted, but not be changed.
    fn put(&self, file: &Path, ranges: &[(String, Range<u64>)]) -> Result<()>;

    /// Keeps a name with no bytes.
    fn mark(&self, name: &str) -> Result<()>;

    /// All that lies below `folder`, at any depth, whose name there comes after `after`.
    fn list(&self, folder: &str, after: &str, each: &mut dyn FnMut(Listed)) -> Result<()>;

    /// Passes on the bytes of each name in turn, less so many at its start. `false` if one is gone.
    fn read(&self, names: &[(String, u64)], write: &mut dyn FnMut(&[u8]) -> Result<()>) -> Result<bool>;

    fn delete(&self, names: &[String]) -> Result<()>;

    /// By the clock that dates the listings.
    fn now(&self) -> Result<SystemTime>;
}

pub fn of(vault: &Vault) -> Box<dyn Stash> {
    match vault.backend().bucket() {
        Some(bucket) => Box::new(BucketStash::new(bucket.clone())),
        None => Box::new(DiskStash::new(vault.staging().path())),
    }
}

fn open_range(file: &Path, range: Range<u64>) -> io::Result<impl Read + use<>> {
    let mut file = fs_err::File::open(file)?;
    file.seek(SeekFrom::Start(range.start))?;
    Ok(file.take(range.end - range.start))
}
