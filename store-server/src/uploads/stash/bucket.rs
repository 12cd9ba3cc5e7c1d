//! A stash that all daemons of a bucket see.

use std::{
    future::ready,
    io,
    ops::Range,
    path::Path,
    pin::pin,
    sync::Arc,
    time::{Duration, SystemTime},
};

use basemint_blobs::bucket::{Listed, RECORDS};
use basemint_ledger::bucket::Service;
use fs_err::os::unix::fs::FileExt;
use futures_util::{StreamExt, TryStreamExt, stream};
use tokio::sync::Semaphore;

use super::Stash;
use crate::{fault::Result, remote::BlockingBucket};

/// For all uploads together.
const SLICES_IN_MEMORY: usize = 6;
/// For one of them.
const SLICES_IN_FLIGHT: usize = 4;

pub struct BucketStash {
    remote: Arc<BlockingBucket>,
    memory: Arc<Semaphore>,
}

fn key(name: &str) -> String {
    format!("{RECORDS}uploads/{name}")
}

impl BucketStash {
    pub fn new(remote: Arc<BlockingBucket>) -> Self {
        Self { remote, memory: Arc::new(Semaphore::new(SLICES_IN_MEMORY)) }
    }
}

impl Stash for BucketStash {
    fn put(&self, file: &Path, ranges: &[(String, Range<u64>)]) -> Result<()> {
        let file = &fs_err::File::open(file)?;
        let sent =
            stream::iter(ranges).map(Ok).try_for_each_concurrent(SLICES_IN_FLIGHT, async |(name, range)| {
                let _memory = self.memory.acquire().await;
                let mut bytes = vec![0; (range.end - range.start) as usize];
                file.read_exact_at(&mut bytes, range.start)?;
                Ok(self.remote.bucket.write(&key(name), bytes.into()).await?)
            });
        self.remote.wait(sent)
    }

    fn mark(&self, name: &str) -> Result<()> {
        self.remote.call(self.remote.bucket.write(&key(name), Default::default()))
    }

    fn list(&self, folder: &str, after: &str, each: &mut dyn FnMut(Listed)) -> Result<()> {
        let objects = self.remote.bucket.objects(&key(&format!("{folder}/")), after);
        self.remote.call(objects.map_ok(each).try_for_each(|()| ready(Ok(()))))
    }

    fn read(&self, names: &[(String, u64)], write: &mut dyn FnMut(&[u8]) -> Result<()>) -> Result<bool> {
        // Memory is taken in order, so that later slices cannot starve the one that is awaited. And each is a
        // task, so that it arrives while this thread hashes the last.
        let fetches = stream::iter(names)
            .then(async |(name, skip)| (key(name), *skip, self.memory.clone().acquire_owned().await))
            .map(|(key, skip, memory)| {
                let remote = self.remote.clone();
                tokio::spawn(async move { (remote.bucket.read(&key).await, skip, memory) })
            });
        self.remote.wait(async {
            let mut fetches = pin!(fetches.buffered(SLICES_IN_FLIGHT));
            while let Some(fetched) = fetches.next().await {
                let (bytes, skip, _memory) = fetched.map_err(io::Error::other)?;
                let Some(bytes) = bytes? else { return Ok(false) };
                write(bytes.get(skip as usize..).unwrap_or_default())?;
            }
            Ok(true)
        })
    }

    fn delete(&self, names: &[String]) -> Result<()> {
        self.remote.call_each(names, async |name| self.remote.bucket.delete(&key(name)).await).map(drop)
    }

    fn now(&self) -> Result<SystemTime> {
        Ok(SystemTime::UNIX_EPOCH + Duration::from_secs(self.remote.service().now()?.unsigned_abs()))
    }
}
