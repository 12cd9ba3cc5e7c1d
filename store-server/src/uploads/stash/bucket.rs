//! A stash that all daemons of a bucket see.

use std::{
    future::ready,
    io::{self, Read},
    ops::Range,
    path::Path,
    pin::pin,
    sync::Arc,
    time::{Duration, SystemTime},
};

use basemint_blobs::bucket::{Listed, RECORDS};
use basemint_ledger::bucket::Service;
use bytes::Bytes;
use futures_util::{StreamExt, TryStreamExt, stream};

use super::{
    MAX_SLICE, Stash,
    buffers::{Buffer, Buffers},
    open_range,
};
use crate::{fault::Result, remote::BlockingBucket};

/// For one upload.
const SLICES_IN_FLIGHT: usize = 4;

pub struct BucketStash {
    remote: Arc<BlockingBucket>,
    buffers: Buffers,
}

fn key(name: &str) -> String {
    format!("{RECORDS}uploads/{name}")
}

async fn fetch(remote: &BlockingBucket, key: &str, mut buffer: Buffer) -> Result<Option<Buffer>> {
    let Some(mut object) = remote.bucket.fetch_key(key, None).await? else { return Ok(None) };
    while let Some(bytes) = object.bytes.try_next().await? {
        if (buffer.bytes.len() + bytes.len()) as u64 > MAX_SLICE {
            // No daemon wrote that, so the slice is gone.
            return Ok(None);
        }
        buffer.bytes.extend_from_slice(&bytes);
    }
    Ok(Some(buffer))
}

impl BucketStash {
    pub fn new(remote: Arc<BlockingBucket>) -> Self {
        Self { remote, buffers: Buffers::default() }
    }
}

impl Stash for BucketStash {
    fn put(&self, file: &Path, ranges: &[(String, Range<u64>)]) -> Result<()> {
        let sent =
            stream::iter(ranges).map(Ok).try_for_each_concurrent(SLICES_IN_FLIGHT, async |(name, range)| {
                let mut buffer = self.buffers.take().await;
                let mut slice = open_range(file, range.clone())?;
                slice.read_to_end(&mut buffer.bytes)?;
                Ok(self.remote.bucket.write(&key(name), Bytes::from_owner(buffer)).await?)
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
            .then(async |(name, skip)| (key(name), *skip, self.buffers.take().await))
            .map(|(key, skip, buffer)| {
                let remote = self.remote.clone();
                tokio::spawn(async move { (fetch(&remote, &key, buffer).await, skip) })
            });
        self.remote.wait(async {
            let mut fetches = pin!(fetches.buffered(SLICES_IN_FLIGHT));
            while let Some(fetched) = fetches.next().await {
                let (buffer, skip) = fetched.map_err(io::Error::other)?;
                let Some(buffer) = buffer? else { return Ok(false) };
                write(buffer.bytes.get(skip as usize..).unwrap_or_default())?;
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
