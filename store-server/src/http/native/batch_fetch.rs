//! `POST /v1/fetch`: many blobs in one response, compressed or as deltas where that pays.

use std::sync::Arc;

use basemint_blobs::wire::{looks_compressible, pack};
use basemint_proto::{
    ErrorCode, FetchRequest, Wanted,
    frames::{self, Frame, Piece, Window},
};
use bytes::Bytes;
use futures_util::{TryStreamExt, stream};
use http_body_util::{BodyExt, StreamBody};
use hyper::{StatusCode, http::request::Parts};
use tokio::sync::OwnedSemaphorePermit;

use crate::{
    backend::{BlobReader, Extent},
    fault::{Fault, Result},
    http::{
        App,
        incoming::{RequestBody, too_many_digests},
        reply::{Reply, reply},
    },
    index::BLOCK_SIZE,
    remote::PARALLEL,
    vault::Vault,
};

const FRAMES_PER_TRIP: usize = 64;

/// What is left to send.
struct Fetch {
    wanted: std::vec::IntoIter<Wanted>,
    /// A blob that has been sent up to its `offset`.
    begun: Option<(Wanted, BlobReader)>,
    compress: bool,
    /// The origin has failed once. Each further try would take as long to.
    is_cut_off: bool,
    _memory_for_the_list: OwnedSemaphorePermit,
}

/// A frame with its raw bytes, and how they may be coded.
struct Outgoing {
    frame: Frame,
    bytes: Bytes,
    window: Option<Window>,
    compress: bool,
}

impl Outgoing {
    fn bare(frame: Frame) -> Self {
        Self { frame, bytes: Bytes::new(), window: None, compress: false }
    }

    fn takes_coding(&self) -> bool {
        self.compress || self.window.is_some()
    }

    fn code(self, vault: &Vault) -> Self {
        let (Frame::Piece(raw), true) = (self.frame, self.takes_coding()) else { return self };
        // Trouble with the base costs only the saving.
        let base = self.window.and_then(|window| Some((window, vault.read_window(&window).ok()??)));
        if base.is_none() && !self.compress {
            return self;
        }
        let (piece, bytes) =
            pack(raw, self.bytes, base.as_ref().map(|(window, bytes)| (*window, &bytes[..])));
        Self { bytes, ..Self::bare(Frame::Piece(piece)) }
    }
}

fn extent_of(wanted: &Wanted) -> Extent {
    if wanted.offset > Some(0) { Extent::Part } else { Extent::Whole }
}

impl Fetch {
    /// The next frames, with about `blocks` blocks in all.
    fn read(&mut self, vault: &Vault, mut blocks: u64) -> Vec<Outgoing> {
        let mut outgoing = Vec::new();
        while blocks > 0 && outgoing.len() < FRAMES_PER_TRIP {
            let begun = self.begun.take().map(|(wanted, reader)| (wanted, Some(reader)));
            let Some((wanted, reader)) = begun.or_else(|| Some((self.wanted.next()?, None))) else {
                outgoing.push(Outgoing::bare(Frame::End));
                break;
            };
            let next = self.read_piece(vault, wanted, reader, blocks).unwrap_or_else(|error| {
                if error.code == ErrorCode::BlobNotFound {
                    return Outgoing::bare(Frame::Absent(wanted.digest));
                }
                tracing::error!(digest = %wanted.digest, %error, "cannot send a blob of a batch");
                Outgoing::bare(Frame::Failed(wanted.digest))
            });
            blocks = blocks.saturating_sub((next.bytes.len() as u64).div_ceil(BLOCK_SIZE));
            outgoing.push(next);
        }
        outgoing
    }

    fn open(&mut self, vault: &Vault, wanted: &Wanted) -> Result<BlobReader> {
        let digest = &wanted.digest;
        if !vault.backend().is_far(digest) {
            return vault.open_blob(digest, extent_of(wanted));
        }
        if self.is_cut_off {
            return Err(Fault::unavailable("the store behind the daemon has failed"));
        }
        let next = [wanted].into_iter().chain(self.wanted.as_slice()).take(PARALLEL);
        let whole = next.filter(|next| extent_of(next) == Extent::Whole).map(|next| next.digest);
        vault.backend().prefetch(&Vec::from_iter(whole));
        vault
            .open_blob(digest, extent_of(wanted))
            .inspect_err(|fault| self.is_cut_off = fault.code != ErrorCode::BlobNotFound)
    }

    fn read_piece(
        &mut self,
        vault: &Vault,
        wanted: Wanted,
        reader: Option<BlobReader>,
        blocks: u64,
    ) -> Result<Outgoing> {
        let mut reader = reader.map_or_else(|| self.open(vault, &wanted), Ok)?;
        let size = reader.stamp().size;
        let offset = wanted.offset.filter(|offset| *offset < size).unwrap_or(0);
        let bytes = reader.read(offset..size, blocks)?;
        let piece = Piece::raw(wanted.digest, size, offset, bytes.len() as u32);
        if piece.end() < size {
            self.begun = Some((Wanted { offset: Some(piece.end()), ..wanted }, reader));
        }
        // The index alone, so that naming a base does not bring it back from the trash.
        let window = wanted.base.and_then(|base| {
            Window::facing(&piece, base, vault.local().index.entry(&base).ok()??.stamp.size)
        });
        let compress = self.compress && looks_compressible(&bytes);
        Ok(Outgoing { frame: Frame::Piece(piece), bytes, window, compress })
    }
}

pub async fn fetch(app: &Arc<App>, request: &Parts, body: &mut RequestBody) -> Result<Reply> {
    app.admit_reader(request).await?;
    let (limit, memory) = (app.config().limits.max_batch, &app.json_memory.anonymous);
    // An entry has room for two digests and an offset.
    let FetchRequest { blobs, compress } = body.json(3 * limit, memory).await?;
    if blobs.len() > limit {
        return Err(too_many_digests(limit));
    }
    let share = memory.clone().try_acquire_many_owned((blobs.capacity() * size_of::<Wanted>()) as u32);
    let share = share.map_err(|_| Fault::unavailable("too many large requests are in flight"))?;
    let fetch = Fetch {
        wanted: blobs.into_iter(),
        begun: None,
        compress,
        is_cut_off: false,
        _memory_for_the_list: share,
    };
    let trips = stream::try_unfold((app.clone(), Some(fetch)), async |(app, fetch)| {
        let Some(fetch) = fetch else { return Ok::<_, Fault>(None) };
        let (chunks, rest) = next_chunks(&app, fetch).await?;
        let frames = chunks.into_iter().map(|chunk| Ok(hyper::body::Frame::data(chunk)));
        Ok(Some((stream::iter(frames), (app, rest))))
    });
    Ok(reply(StatusCode::OK, frames::CONTENT_TYPE, StreamBody::new(trips.try_flatten()).boxed_unsync()))
}

async fn next_chunks(app: &App, mut fetch: Fetch) -> Result<(Vec<Bytes>, Option<Fetch>)> {
    let allowance = app.read_memory.allow().await?;
    let blocks = allowance.blocks;
    let (mut outgoing, fetch) = app.read(move |vault| Ok((fetch.read(vault, blocks), fetch))).await?;
    if outgoing.iter().any(Outgoing::takes_coding) {
        let code = |vault: &Vault| Ok(outgoing.into_iter().map(|next| next.code(vault)).collect());
        outgoing = app.in_turn(&app.coders, code).await?;
    }
    let ended = outgoing.last().is_some_and(|last| last.frame == Frame::End);
    app.metrics.sent_bytes.inc_by(outgoing.iter().map(|next| next.bytes.len() as u64).sum());
    let chunks = outgoing.into_iter().flat_map(|next| [next.frame.encode().into(), next.bytes]);
    let mut chunks: Vec<Bytes> = chunks.filter(|chunk| !chunk.is_empty()).collect();
    // Chunks leave in order, so the last one holds the allowance for all.
    let last = chunks.pop().map(|last| crate::holding(last, allowance));
    chunks.extend(last);
    Ok((chunks, (!ended).then_some(fetch)))
}
