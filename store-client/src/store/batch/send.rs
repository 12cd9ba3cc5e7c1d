//! Uploads, in parts. After a cut, the daemon is asked what it has, and the rest is sent.

use std::collections::{HashSet, VecDeque};
use std::path::Path;

use basemint_blobs::{Source, StoreError};
use basemint_proto::{
    BlobInfo, DigestList, MAX_DIGESTS_PER_REQUEST, Missing, Rejected, Rejection, Unfinished, UploadReport,
    routes,
};
use reqwest::header::CONTENT_TYPE;
use reqwest::{Method, StatusCode};
use serde::de::DeserializeOwned;

use super::part::Part;
use super::{Base, Batch};
use crate::store::http::encode;
use crate::store::transfer::changed;
use crate::terminal::Printer;

/// Half of what the usual proxies let through.
const LARGEST_PART: usize = 16_000_000;
const SMALLEST_PART: usize = LARGEST_PART / 64;
/// A blob starts again after a rejection: without its base, or because the daemon lost what it had.
const REJECTIONS_PER_BLOB: u8 = 5;

pub struct Upload<'a> {
    pub blob: BlobInfo,
    pub path: &'a Path,
    pub base: Option<Base>,
}

struct Pending<'a> {
    upload: Upload<'a>,
    offset: u64,
    rejections: u8,
    mismatched: bool,
}

struct Lane<'a> {
    batch: &'a Batch<'a>,
    queue: VecDeque<Pending<'a>>,
    part_size: usize,
    /// So many at the front of the queue were in a request whose effect is not known.
    in_doubt: usize,
}

impl Batch<'_> {
    /// After `Ok` the daemon durably holds, and has claimed, every one of `uploads`.
    pub fn send(&self, printer: &Printer, doing: &str, uploads: Vec<Upload>) -> Result<(), StoreError> {
        let (store, limit) = (&self.connection.base, self.info.max_blob_size);
        if let Some(size) = uploads.iter().map(|upload| upload.blob.size).find(|size| *size > limit) {
            return Err(StoreError::Failed(format!(
                "{store} takes blobs of up to {limit} bytes, not {size}"
            )));
        }
        let sent = self.in_lanes(
            printer,
            doing,
            uploads,
            |upload| Some(upload.blob.size),
            |share| {
                let pending = |upload| Pending { upload, offset: 0, rejections: 0, mismatched: false };
                let queue = share.into_iter().map(pending).collect();
                let lane = Lane { batch: self, queue, part_size: LARGEST_PART, in_doubt: 0 };
                self.remote.runtime.block_on(lane.run()).map(|()| vec![()])
            },
        );
        sent.map(drop)
    }
}

impl Lane<'_> {
    async fn run(mut self) -> Result<(), StoreError> {
        let (batch, retries) = (self.batch, &self.batch.remote.retries);
        // An earlier run may have been interrupted in the middle of a large one.
        retries
            .run(async || {
                self.find_offsets(|_, pending| pending.upload.blob.size > LARGEST_PART as u64).await
            })
            .await?;
        while !self.queue.is_empty() && !batch.has_failed() {
            retries.run(async || self.step().await).await?;
        }
        Ok(())
    }

    /// Succeeds if the upload got any further, so that only failures in a row count against it.
    async fn step(&mut self) -> Result<(), StoreError> {
        if self.in_doubt > 0 && self.catch_up().await? {
            return Ok(());
        }
        let Part { body, reached } =
            Part::of(self.queue.iter().map(|pending| (&pending.upload, pending.offset)), self.part_size)?;
        self.in_doubt = reached.len();
        let (connection, size, smaller) =
            (self.batch.connection, body.len(), (self.part_size / 4).max(SMALLEST_PART));
        let sent =
            connection.upload(Method::POST, routes::UPLOAD, size as u64, &Source::Memory(body.into())).await;
        // A proxy with a lower cap refuses in its own words, or just hangs up.
        let response = sent.inspect_err(|_| self.part_size = smaller)?;
        let is_ours = response.headers().get(CONTENT_TYPE).is_some_and(|kind| kind == "application/json");
        if response.status() == StatusCode::PAYLOAD_TOO_LARGE && !is_ours && smaller < self.part_size {
            (self.part_size, self.in_doubt) = (smaller, 0);
            return Ok(());
        }
        self.settle(&reached, connection.decode(response).await?)
    }

    fn settle(&mut self, reached: &[u64], report: UploadReport) -> Result<(), StoreError> {
        let stored: HashSet<_> = report.stored.into_iter().collect();
        let sent: Vec<_> = self.queue.drain(..reached.len()).collect();
        self.in_doubt = 0;
        for (mut pending, &reached) in sent.into_iter().zip(reached).rev() {
            let BlobInfo { digest, size } = pending.upload.blob;
            if stored.contains(&digest) {
                self.count_done(&pending);
                continue;
            }
            if let Some(Rejected { reason, .. }) =
                report.rejected.iter().find(|rejected| rejected.digest == digest)
            {
                pending.note_rejection(*reason, &self.batch.connection.base)?;
                self.in_doubt = usize::MAX;
            } else if reached < size {
                self.batch.moved.add(reached - pending.offset);
                pending.offset = reached;
            } else {
                let store = &self.batch.connection.base;
                return Err(StoreError::Failed(format!(
                    "{store} did not say that it stored the blob {digest}"
                )));
            }
            self.queue.push_front(pending);
        }
        self.in_doubt = self.in_doubt.min(reached.len());
        Ok(())
    }

    /// Learns what became of the blobs in doubt. Returns whether any had got further.
    async fn catch_up(&mut self) -> Result<bool, StoreError> {
        let position =
            |lane: &Self| (lane.queue.len(), lane.queue.iter().map(|pending| pending.offset).sum::<u64>());
        let (before, in_doubt) = (position(self), self.in_doubt.min(self.queue.len()));
        self.find_offsets(|number, _| number < in_doubt).await?;
        let digests = self.queue.iter().take(in_doubt).map(|pending| pending.upload.blob.digest).collect();
        let missing: HashSet<_> =
            self.ask::<Missing>(routes::CONFIRM, digests).await?.missing.into_iter().collect();
        for pending in Vec::from_iter(self.queue.drain(..in_doubt)).into_iter().rev() {
            match missing.contains(&pending.upload.blob.digest) {
                true => self.queue.push_front(pending),
                false => self.count_done(&pending),
            }
        }
        self.in_doubt = 0;
        let after = position(self);
        Ok(after.0 < before.0 || after.1 > before.1)
    }

    async fn find_offsets(&mut self, chosen: impl Fn(usize, &Pending) -> bool) -> Result<(), StoreError> {
        let numbers = (0..self.queue.len()).filter(|&number| chosen(number, &self.queue[number]));
        let numbers: Vec<_> = numbers.take(MAX_DIGESTS_PER_REQUEST).collect();
        if numbers.is_empty() {
            return Ok(());
        }
        let digests = numbers.iter().map(|&number| self.queue[number].upload.blob.digest).collect();
        let Unfinished { uploads } = self.ask(routes::UNFINISHED, digests).await?;
        for number in numbers {
            let pending = &mut self.queue[number];
            let BlobInfo { digest, size } = pending.upload.blob;
            let received =
                uploads.iter().find(|received| received.digest == digest && received.offset < size);
            let offset = received.map_or(0, |received| received.offset);
            self.batch.moved.add(offset.saturating_sub(pending.offset));
            pending.offset = offset;
        }
        Ok(())
    }

    async fn ask<T: DeserializeOwned>(
        &self,
        route: &str,
        digests: Vec<basemint_proto::Digest>,
    ) -> Result<T, StoreError> {
        self.batch.connection.call(Method::POST, route, Some(&encode(&DigestList { digests })?)).await
    }

    fn count_done(&self, pending: &Pending) {
        self.batch.moved.add(pending.upload.blob.size - pending.offset);
        self.batch.remote.blobs_transferred.add(1);
    }
}

impl Pending<'_> {
    fn note_rejection(&mut self, reason: Rejection, store: &str) -> Result<(), StoreError> {
        // The first mismatch may come from a damaged base, or from what an earlier run sent.
        if reason == Rejection::Mismatch && std::mem::replace(&mut self.mismatched, true) {
            return Err(changed(self.upload.path));
        }
        self.upload.base.take_if(|_| reason != Rejection::Gap);
        self.rejections += 1;
        if self.rejections > REJECTIONS_PER_BLOB {
            let digest = self.upload.blob.digest;
            return Err(StoreError::Failed(format!(
                "{store} keeps losing the parts of {digest}; daemons behind one address must share a bucket"
            )));
        }
        Ok(())
    }
}
