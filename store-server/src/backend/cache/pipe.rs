//! Part of a bucket's object, read past the cache. Nothing here is verified.

use std::ops::Range;

use basemint_blobs::{ByteStream, StoreError};
use basemint_proto::BlobInfo;
use bytes::Bytes;
use futures_util::TryStreamExt;
use tokio::sync::{Semaphore, SemaphorePermit};

use crate::{
    fault::{Fault, Result},
    remote::BlockingBucket,
};

/// An open request holds buffers for as long as its reader stalls. Further readers make one for each chunk.
static KEPT_OPEN: Semaphore = Semaphore::const_new(64);

#[derive(Default)]
pub struct Pipe(Option<Request>);

struct Request {
    bytes: ByteStream,
    unread: Bytes,
    rest: Range<u64>,
    _kept_open: Option<SemaphorePermit<'static>>,
}

impl Pipe {
    /// All of `span`. The next calls are likely to go on from there to `until`.
    pub fn read(
        &mut self,
        remote: &BlockingBucket,
        blob: BlobInfo,
        span: &Range<u64>,
        until: u64,
    ) -> Result<Vec<u8>> {
        let open = self.0.take().filter(|open| open.rest.start == span.start && open.rest.end >= span.end);
        // The bucket may have hung up on a slow reader, so a failure here costs only a new request.
        let (bytes, request) = match open.map(|open| remote.wait(open.take(span))) {
            Some(Ok(taken)) => taken,
            _ => remote.call(Request::send(remote, blob, span, until)?.take(span))?,
        };
        self.0 = Some(request).filter(|request| !request.rest.is_empty());
        Ok(bytes)
    }
}

impl Request {
    fn send(remote: &BlockingBucket, blob: BlobInfo, span: &Range<u64>, until: u64) -> Result<Self> {
        let kept_open = KEPT_OPEN.try_acquire().ok();
        let rest = span.start..if kept_open.is_some() { until } else { span.end };
        let object = remote.call(remote.bucket.fetch_key(&blob.digest.to_string(), Some(rest.clone())))?;
        let bytes = object.ok_or_else(|| Fault::not_found(&blob.digest))?.bytes;
        Ok(Self { bytes, unread: Bytes::new(), rest, _kept_open: kept_open })
    }

    async fn take(mut self, span: &Range<u64>) -> Result<(Vec<u8>, Self), StoreError> {
        let length = (span.end - span.start) as usize;
        let mut taken = Vec::with_capacity(length);
        while taken.len() < length {
            if self.unread.is_empty() {
                let short = || StoreError::Transient("the bucket sent part of a range".into());
                self.unread = self.bytes.try_next().await?.ok_or_else(short)?;
            }
            taken.extend_from_slice(&self.unread.split_to(self.unread.len().min(length - taken.len())));
        }
        self.rest.start = span.end;
        if self.rest.is_empty() {
            // Read to its end, the connection can be used again.
            let _ = self.bytes.try_next().await;
        }
        Ok((taken, self))
    }
}
