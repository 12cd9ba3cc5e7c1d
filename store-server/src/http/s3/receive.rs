//! Reads a body through its [`Payload`], off the async workers.

use hyper::header::{self, HeaderName};

use super::{
    error::Result,
    payload::{Checksums, Payload},
};
use crate::{
    http::{
        App,
        incoming::RequestBody,
        reply::{Reply, reply, set_formatted, whole},
        upload::Parked,
    },
    vault::Vault,
};

const CHUNK_SIZE: usize = 256 * 1024;

/// Where content goes. Each step runs on a blocking thread.
pub trait Sink: Send + Sized + 'static {
    type Done: Send + 'static;

    fn write(&mut self, vault: &Vault, bytes: &[u8]) -> Result<()>;

    /// Must keep nothing unless [`Payload::finish`] succeeds.
    fn finish(self, vault: &Vault, payload: Payload) -> Result<Self::Done>;
}

pub async fn receive<S: Sink>(
    app: &App,
    body: &mut RequestBody,
    payload: Payload,
    sink: S,
) -> Result<S::Done> {
    let feed = |vault: &Vault, parked: Parked<(Payload, S)>, chunk: &[u8]| -> Result<_> {
        let (mut payload, mut sink) = parked.into_inner();
        payload.feed(chunk, |content| sink.write(vault, content))?;
        Ok((payload, sink))
    };
    let gathering = app.gatherers.try_acquire();
    let (mut parked, mut chunk) = (Parked::new((payload, sink)), Vec::new());
    while let Some(bytes) = body.next().await? {
        app.metrics.received_bytes.inc_by(bytes.len() as u64);
        chunk.extend_from_slice(&bytes);
        if gathering.is_err() || chunk.len() >= CHUNK_SIZE {
            let chunk = std::mem::take(&mut chunk);
            parked = app.write(move |vault| Ok(feed(vault, parked, &chunk).map(Parked::new))).await??;
        }
    }
    let finish = move |vault: &Vault| {
        let (payload, sink) = feed(vault, parked, &chunk)?;
        sink.finish(vault, payload)
    };
    app.write(move |vault| Ok(finish(vault))).await?
}

pub fn received(etag: String, checksums: Checksums) -> Reply {
    let mut reply = reply(hyper::StatusCode::OK, "text/plain", whole(""));
    set_formatted(&mut reply, header::ETAG, etag);
    for (name, value) in checksums.into_iter().filter(|(name, _)| name.starts_with("x-amz-")) {
        if let Ok(name) = HeaderName::try_from(name) {
            set_formatted(&mut reply, name, value);
        }
    }
    reply
}
