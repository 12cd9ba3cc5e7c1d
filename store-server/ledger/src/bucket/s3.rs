//! A real bucket as a [`Service`].

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use basemint_blobs::{
    Store, StoreError,
    bucket::{Bucket, RECORDS, sums_key},
};
use basemint_proto::{BlobPage, Digest, ErrorCode};
use bytes::Bytes;
use futures_util::{StreamExt, TryStreamExt, stream};
use jiff::Timestamp;
use tokio::runtime::Handle;

use super::{Service, Target, Window};
use crate::{
    Listed, Object, Objects,
    fault::{Fault, Result},
};

const PARALLEL: usize = 16;
/// It is written only to learn the date that the bucket gives it.
const CLOCK: &str = "clock";

pub struct S3 {
    bucket: Arc<Bucket>,
    runtime: Handle,
    started: Instant,
}

fn record(key: &str) -> String {
    format!("{RECORDS}{key}")
}

fn second(time: std::time::SystemTime) -> i64 {
    Timestamp::try_from(time).map_or(0, Timestamp::as_second)
}

impl S3 {
    /// `runtime` must have threads of its own to drive the sockets, and none of those may call this.
    pub fn new(bucket: Arc<Bucket>, runtime: Handle) -> Self {
        Self { bucket, runtime, started: Instant::now() }
    }

    fn call<T>(&self, work: impl Future<Output = Result<T, StoreError>>) -> Result<T> {
        self.runtime.block_on(work).map_err(|error| match error {
            StoreError::Unsupported(_) => {
                Fault::new(ErrorCode::Unsafe, "the bucket refused a request").because(error)
            }
            _ => error.into(),
        })
    }

    async fn fetch(&self, key: &str) -> Result<Option<Object>, StoreError> {
        Ok(self.bucket.read_tagged(&record(key)).await?.map(|(bytes, version)| Object { bytes, version }))
    }
}

impl Objects for S3 {
    fn read(&self, key: &str) -> Result<Option<Object>> {
        self.call(self.fetch(key))
    }

    fn read_all(&self, keys: &[String]) -> Result<Vec<Option<Object>>> {
        self.call(stream::iter(keys).map(|key| self.fetch(key)).buffered(PARALLEL).try_collect())
    }

    fn write(&self, key: &str, bytes: Bytes) -> Result<()> {
        self.call(self.bucket.write(&record(key), bytes))
    }

    fn create(&self, key: &str, bytes: Bytes) -> Result<bool> {
        self.call(self.bucket.write_over(&record(key), None, bytes))
    }

    fn delete(&self, key: &str) -> Result<()> {
        self.call(self.bucket.delete(&record(key)))
    }

    fn list(&self, folder: &str, after: &str) -> Result<Vec<Listed>> {
        let listed = self.bucket.objects(&record(&format!("{folder}/")), after).map_ok(|object| Listed {
            modified: second(object.modified),
            name: object.name,
            size: object.size,
            version: object.tag,
        });
        let mut listed: Vec<_> = self.call(listed.try_collect())?;
        // Some servers list a folder's files before its folders.
        listed.sort_by(|a, b| a.name.cmp(&b.name));
        Ok(listed)
    }

    fn uptime(&self) -> Duration {
        self.started.elapsed()
    }
}

impl Service for S3 {
    fn replace(&self, key: &str, version: &str, bytes: Bytes) -> Result<bool> {
        self.call(self.bucket.write_over(&record(key), Some(version), bytes))
    }

    fn now(&self) -> Result<i64> {
        // Not the `Date` of an answer, which a proxy may have written.
        self.write(CLOCK, Bytes::new())?;
        let date = self.call(self.bucket.date_of(&record(CLOCK)))?;
        date.map(second)
            .ok_or_else(|| Fault::unavailable("the bucket does not show what it has just acknowledged"))
    }

    fn pause(&self, time: Duration) {
        std::thread::sleep(time);
    }

    fn blobs_after(&self, after: Option<&Digest>) -> Result<BlobPage> {
        self.call(self.bucket.list(after))
    }

    fn sizes(&self, digests: &[Digest]) -> Result<Vec<Option<u64>>> {
        Ok(self.call(self.bucket.stat_all(digests))?.into_iter().map(|found| Some(found?.0)).collect())
    }

    fn delete_within(&self, targets: &[Target], Window { opens, lasts }: Window) -> Result<()> {
        let opens = Timestamp::from_second(opens).unwrap_or_default();
        let delete = async |target: &Target<'_>| match target {
            Target::Blob(digest) => self.bucket.delete_within(&digest.to_string(), opens, lasts).await,
            Target::Record(key) => self.bucket.delete_within(&record(key), opens, lasts).await,
        };
        self.call(stream::iter(targets).map(delete).buffer_unordered(PARALLEL).try_collect::<()>())?;
        // Sums are derived, so they need no window, and one that stays or goes amiss does no harm.
        let delete_sums = async |target: &Target<'_>| {
            if let Target::Blob(digest) = target {
                let _ = self.bucket.delete(&sums_key(digest)).await;
            }
        };
        self.runtime.block_on(stream::iter(targets).for_each_concurrent(PARALLEL, delete_sums));
        Ok(())
    }
}
