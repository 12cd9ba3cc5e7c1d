//! `POST /v1/upload`: many blobs in one request, or one blob in many.

use std::sync::Arc;

use basemint_blobs::wire::FrameReader;
use basemint_proto::{
    Digest, Unfinished,
    frames::{BadFrame, Frame, MAX_PIECE},
};
use futures_util::stream;
use hyper::http::request::Parts;
use tokio::{sync::Semaphore, time::timeout};

use super::api::digest_list;
use crate::{
    fault::{Fault, Result},
    http::{
        App,
        incoming::{RequestBody, too_many_digests},
        late::in_time,
        receive::Parked,
        reply::{JSON, Reply, json_line, ok},
    },
    vault::Vault,
};

const PIECES_PER_TRIP: usize = 32;

/// Bounds the memory of all batch uploads together.
pub struct UploadTurns {
    /// Each holds up to two pieces.
    requests: Semaphore,
    /// Each holds a piece and the window of its base.
    unpackers: Arc<Semaphore>,
}

impl Default for UploadTurns {
    fn default() -> Self {
        Self { requests: Semaphore::new(32), unpackers: Arc::new(Semaphore::new(8)) }
    }
}

pub async fn upload(app: &Arc<App>, request: &Parts, body: &mut RequestBody) -> Result<Reply> {
    let claimant = app.admit_writer(request).await?;
    let (limits, turns) = (&app.config().limits, &app.upload_turns);
    let _turn = timeout(limits.progress_timeout.0, turns.requests.acquire())
        .await
        .map_err(|_| Fault::unavailable("too many batch uploads are in flight"))?;
    let chunks =
        stream::try_unfold(body, async |body| Ok::<_, Fault>(body.next().await?.map(|chunk| (chunk, body))));
    let mut frames = FrameReader::new(Box::pin(chunks));
    let mut intake = Parked::new(app.uploads.intake(claimant));
    let (mut blobs, mut previous, mut ended) = (0, None::<Digest>, false);
    while !ended {
        let (mut pieces, mut gathered) = (Vec::new(), 0);
        while !ended && pieces.len() < PIECES_PER_TRIP && gathered < MAX_PIECE {
            match frames.frame().await? {
                Frame::End => ended = true,
                Frame::Piece(piece) => {
                    app.vault.staging().check_size(piece.size)?;
                    blobs += usize::from(
                        previous.replace(piece.digest) != Some(piece.digest) || piece.offset == 0,
                    );
                    if blobs > limits.max_batch {
                        return Err(too_many_digests(limits.max_batch));
                    }
                    pieces.push((piece, frames.payload(&piece).await?));
                    app.metrics.received_bytes.inc_by(piece.payload.into());
                    gathered += piece.length;
                }
                _ => return Err(BadFrame("an upload holds only pieces").into()),
            }
        }
        let take_in = move |_: &Vault| {
            let mut intake = intake.into_inner();
            pieces.into_iter().try_for_each(|(piece, payload)| intake.take_in(&piece, payload))?;
            Ok(Parked::new(intake))
        };
        intake = app.in_turn(&turns.unpackers, take_in).await?;
        if !ended && intake.get().is_full() {
            intake = app.write(move |_| intake.into_inner().relieve().map(Parked::new)).await?;
        }
    }
    frames.finish().await?;
    let (may_take_long, shared) = (intake.get().may_take_long(), app.clone());
    let finish = async move { shared.write(move |_| intake.into_inner().finish()).await };
    if !may_take_long {
        return ok(finish.await?);
    }
    match in_time(app, finish).await {
        Ok(report) => ok(report?),
        Err(late) => Ok(late.reply(JSON, " ", |report| Ok(json_line(&report?)))),
    }
}

pub async fn unfinished(app: &App, request: &Parts, body: &mut RequestBody) -> Result<Reply> {
    let claimant = app.admit_writer(request).await?;
    let digests = digest_list(app, body, &app.json_memory.credentialed).await?;
    ok(Unfinished { uploads: app.with_uploads(move |uploads| uploads.offsets(&claimant, &digests)).await? })
}
