//! `GET` and `HEAD /<sha256>`.

use std::{
    ops::Range,
    sync::Arc,
    time::{Duration, SystemTime},
};

use basemint_proto::{Digest, ErrorCode, frames::MAX_PIECE};
use bytes::Bytes;
use futures_util::{FutureExt, StreamExt, TryStreamExt, future::BoxFuture, stream};
use http_body_util::{BodyExt, StreamBody};
use hyper::{
    HeaderMap, Method, StatusCode,
    body::Frame,
    header::{self, HeaderName},
    http::request::Parts,
};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::{
    App,
    conditions::{Answer, answer},
    reply::{Body, Reply, refusal, reply, set, set_formatted, whole},
};
use crate::{
    backend::{BlobReader, Extent},
    fault::{Fault, Result},
    index::{BLOCK_SIZE, Stamp},
};

const BLOCKS_PER_LARGE_CHUNK: u64 = MAX_PIECE as u64 / BLOCK_SIZE;
const LARGE_CHUNKS: usize = 32;
/// The only headers that change an answer.
const CONDITIONS: [HeaderName; 6] = [
    header::RANGE,
    header::IF_RANGE,
    header::IF_MATCH,
    header::IF_NONE_MATCH,
    header::IF_MODIFIED_SINCE,
    header::IF_UNMODIFIED_SINCE,
];

/// Bounds the blob bytes that wait for clients. A few downloads get large chunks, which are faster. A crowd
/// gets one block at a time.
pub struct ReadMemory {
    large: Arc<Semaphore>,
    small: Arc<Semaphore>,
}

/// Leave to read this many blocks. It lasts until the bytes are sent.
pub struct Allowance {
    pub blocks: u64,
    _permit: OwnedSemaphorePermit,
}

impl ReadMemory {
    pub fn new(max_connections: usize) -> Self {
        // A stalled connection holds two small chunks at most.
        let small = 2 * max_connections + 256;
        Self { large: Arc::new(Semaphore::new(LARGE_CHUNKS)), small: Arc::new(Semaphore::new(small)) }
    }

    fn try_allow_large(&self) -> Option<Allowance> {
        Some(Allowance {
            blocks: BLOCKS_PER_LARGE_CHUNK,
            _permit: self.large.clone().try_acquire_owned().ok()?,
        })
    }

    fn try_allow(&self) -> Option<Allowance> {
        let small = || Some(Allowance { blocks: 1, _permit: self.small.clone().try_acquire_owned().ok()? });
        self.try_allow_large().or_else(small)
    }

    pub async fn allow(&self) -> Result<Allowance> {
        if let Some(allowance) = self.try_allow() {
            return Ok(allowance);
        }
        Ok(Allowance {
            blocks: 1,
            _permit: self.small.clone().acquire_owned().await.map_err(|_| Fault::stopping())?,
        })
    }
}

/// What is left to send of a blob.
struct Transfer {
    reader: BlobReader,
    rest: Range<u64>,
}

impl Transfer {
    /// With what is left after it, if anything is.
    fn next_chunk(mut self, allowance: Allowance) -> Result<(Bytes, Option<Self>)> {
        let bytes = self.reader.read(self.rest.clone(), allowance.blocks)?;
        self.rest.start += bytes.len() as u64;
        Ok((crate::holding(bytes, allowance), (!self.rest.is_empty()).then_some(self)))
    }

    /// While large chunks are to be had, the next is read as the last is sent. Otherwise it waits to be polled.
    fn read_ahead(self, app: &Arc<App>) -> BoxFuture<'static, Result<(Bytes, Option<Self>)>> {
        let read = |app: &App, allowance| app.read(|_| self.next_chunk(allowance));
        if let Some(allowance) = app.read_memory.try_allow_large() {
            return read(app, allowance).boxed();
        }
        let app = app.clone();
        async move { read(&app, app.read_memory.allow().await?).await }.boxed()
    }
}

pub async fn get(app: &Arc<App>, request: &Parts, digest: Digest) -> Result<Reply> {
    app.admit_reader(request).await?;
    serve(app, request, digest).await
}

/// To a reader who has been admitted.
pub async fn serve(app: &Arc<App>, request: &Parts, digest: Digest) -> Result<Reply> {
    let mut conditions = HeaderMap::new();
    conditions.extend(
        request
            .headers
            .iter()
            .filter(|(name, _)| CONDITIONS.contains(name))
            .map(|(name, value)| (name.clone(), value.clone())),
    );
    if request.method == Method::HEAD {
        // Ranges are defined for GET alone.
        conditions.remove(header::RANGE);
        let stamp = app.read(move |vault| vault.backend().find_all(&[digest])).await?[0];
        let stamp = stamp.ok_or_else(|| Fault::not_found(&digest))?;
        return respond(app, &digest, stamp, decide(&conditions, &digest, stamp), whole(""));
    }

    if conditions.is_empty()
        && let Some((stamp, bytes)) = app.vault.hot().get(&digest)
    {
        app.metrics.sent_bytes.inc_by(stamp.size);
        return respond(app, &digest, stamp, Answer::Whole, whole(bytes));
    }
    let allowance =
        app.read_memory.try_allow().ok_or_else(|| Fault::unavailable("too many downloads are in flight"))?;
    // One trip to a blocking thread serves a small blob. And since the first chunk is verified before the
    // status is chosen, damage there is an honest 404.
    let opened = app.read(move |vault| {
        let extent = if conditions.is_empty() { Extent::Whole } else { Extent::Part };
        let reader = vault.open_blob(&digest, extent)?;
        let stamp = reader.stamp();
        let answer = decide(&conditions, &digest, stamp);
        let rest = match &answer {
            Answer::Whole => 0..stamp.size,
            Answer::Part(range) => range.clone(),
            _ => return Ok((stamp, answer, (Bytes::new(), None))),
        };
        let (first, rest) = Transfer { reader, rest }.next_chunk(allowance)?;
        vault.hot().offer(&digest, stamp, &first);
        Ok((stamp, answer, (first, rest)))
    });
    let (stamp, answer, (first, rest)) = opened.await?;
    app.metrics.sent_bytes.inc_by(first.len() as u64);
    let body = if rest.is_some() { streamed(app.clone(), first, rest) } else { whole(first) };
    respond(app, &digest, stamp, answer, body)
}

/// A fault from here on cuts the response short of its length, which every client notices.
fn streamed(app: Arc<App>, first: Bytes, rest: Option<Transfer>) -> Body {
    let next = rest.map(|rest| rest.read_ahead(&app));
    let chunks = stream::try_unfold((app, next), |(app, next)| async move {
        let Some(next) = next else { return Ok(None) };
        let (bytes, rest) = next.await?;
        app.metrics.sent_bytes.inc_by(bytes.len() as u64);
        let next = rest.map(|rest| rest.read_ahead(&app));
        Ok(Some((bytes, (app, next))))
    });
    let chunks = chunks.inspect_err(|error: &Fault| tracing::error!(%error, "cut a download short"));
    StreamBody::new(stream::iter([Ok(first)]).chain(chunks).map_ok(Frame::data)).boxed_unsync()
}

fn etag(digest: &Digest) -> String {
    format!("\"{digest}\"")
}

fn last_modified(stamp: Stamp) -> SystemTime {
    // An HTTP date lies between 1970 and 9999, whatever the file says.
    SystemTime::UNIX_EPOCH
        + Duration::from_secs(stamp.modified_seconds.clamp(0, 253_402_300_799).unsigned_abs())
}

fn decide(conditions: &HeaderMap, digest: &Digest, stamp: Stamp) -> Answer {
    if conditions.is_empty() {
        Answer::Whole
    } else {
        answer(conditions, &etag(digest), last_modified(stamp), stamp.size)
    }
}

fn respond(app: &App, digest: &Digest, stamp: Stamp, answer: Answer, body: Body) -> Result<Reply> {
    let size = stamp.size;
    let mut reply = reply(StatusCode::OK, "application/octet-stream", body);
    match answer {
        Answer::Whole => drop(reply.headers_mut().insert(header::CONTENT_LENGTH, size.into())),
        Answer::Part(Range { start, end }) => {
            *reply.status_mut() = StatusCode::PARTIAL_CONTENT;
            reply.headers_mut().insert(header::CONTENT_LENGTH, (end - start).into());
            set_formatted(&mut reply, header::CONTENT_RANGE, format!("bytes {start}-{}/{size}", end - 1));
        }
        Answer::NotModified => *reply.status_mut() = StatusCode::NOT_MODIFIED,
        Answer::PreconditionFailed => {
            return Err(Fault::new(
                ErrorCode::PreconditionFailed,
                "the blob does not meet the request's condition",
            )
            .with_hint("a blob's ETag is its sha256, in double quotes"));
        }
        Answer::Unsatisfiable => {
            let message = format!("the range lies outside the blob's {size} bytes");
            let mut reply = refusal(Fault::new(ErrorCode::RangeNotSatisfiable, message));
            set_formatted(&mut reply, header::CONTENT_RANGE, format!("bytes */{size}"));
            return Ok(reply);
        }
    }
    let caching = match app.config().has_private_reads() {
        true => "private, max-age=31536000, immutable",
        false => "public, max-age=31536000, immutable",
    };
    set(&mut reply, header::CACHE_CONTROL, caching);
    set(&mut reply, header::ACCEPT_RANGES, "bytes");
    set_formatted(&mut reply, header::ETAG, etag(digest));
    set_formatted(&mut reply, header::LAST_MODIFIED, httpdate::fmt_http_date(last_modified(stamp)));
    Ok(reply)
}
