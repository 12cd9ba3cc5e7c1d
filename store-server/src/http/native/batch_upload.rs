//! `POST /v1/upload`: many blobs in one request, or one blob in many.

use std::sync::Arc;

use basemint_blobs::wire::FrameReader;
use basemint_proto::{
    Digest, Received, Rejected, Unfinished, UploadReport,
    frames::{BadFrame, Frame, MAX_PIECE, Piece},
};
use futures_util::stream;
use hyper::http::request::Parts;
use tokio::{sync::Semaphore, time::timeout};

use super::api::digest_list;
use crate::{
    backend::Finished,
    fault::{Fault, Result},
    http::{
        App,
        incoming::{RequestBody, too_many_digests},
        receive::Parked,
        reply::{Reply, ok},
    },
    now,
    vault::{Claimant, Reception, Vault},
};

/// Blobs that share their syncs. Each holds a descriptor until then.
const GROUP: usize = 96;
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

struct Batch {
    claimant: Claimant,
    /// Verified, and not yet durable.
    finished: Vec<Finished>,
    /// The last blob whose first piece was in this request.
    begun_here: Option<Digest>,
    report: UploadReport,
}

impl Batch {
    fn take_in(mut self, vault: &Vault, pieces: Vec<(Piece, Vec<u8>)>) -> Result<Self> {
        for (piece, payload) in pieces {
            let digest = piece.digest;
            if self.report.rejected.last().is_some_and(|last| last.digest == digest) {
                continue;
            }
            self.begun_here = if piece.offset == 0 { Some(digest) } else { self.begun_here };
            match vault.receive(&self.claimant, &piece, payload)? {
                Reception::Unfinished => {}
                Reception::Finished(blob) => {
                    self.finished.push(blob);
                    // A cut later in this request must not cost what earlier ones brought.
                    if self.begun_here != Some(digest) {
                        self = self.commit(vault)?;
                    }
                }
                Reception::Rejected(reason) => self.report.rejected.push(Rejected { digest, reason }),
            }
        }
        Ok(self)
    }

    fn commit(mut self, vault: &Vault) -> Result<Self> {
        let stored = vault.commit_all(std::mem::take(&mut self.finished), &self.claimant, now())?;
        if !stored.is_empty() {
            let Claimant { project, who, verb, .. } = &self.claimant;
            tracing::info!(blobs = stored.len(), %project, who, verb = verb.as_str(), "stored a batch");
        }
        self.report.stored.extend(stored.into_iter().map(|(digest, _)| digest));
        Ok(self)
    }
}

pub async fn upload(app: &App, request: &Parts, body: &mut RequestBody) -> Result<Reply> {
    let claimant = app.admit_writer(request).await?;
    let (limits, turns) = (&app.config().limits, &app.upload_turns);
    let _turn = timeout(limits.progress_timeout.0, turns.requests.acquire())
        .await
        .map_err(|_| Fault::unavailable("too many batch uploads are in flight"))?;
    let chunks =
        stream::try_unfold(body, async |body| Ok::<_, Fault>(body.next().await?.map(|chunk| (chunk, body))));
    let mut frames = FrameReader::new(Box::pin(chunks));
    let mut batch = Parked::new(Batch {
        claimant,
        finished: Vec::new(),
        begun_here: None,
        report: UploadReport::default(),
    });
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
        let take_in = move |vault: &Vault| batch.into_inner().take_in(vault, pieces).map(Parked::new);
        batch = app.in_turn(&turns.unpackers, take_in).await?;
        if batch.get().finished.len() >= if ended { 1 } else { GROUP } {
            batch = app.write(move |vault| batch.into_inner().commit(vault).map(Parked::new)).await?;
        }
    }
    frames.finish().await?;
    ok(batch.into_inner().report)
}

pub async fn unfinished(app: &App, request: &Parts, body: &mut RequestBody) -> Result<Reply> {
    let claimant = app.admit_writer(request).await?;
    let digests = digest_list(app, body, &app.json_memory.credentialed).await?;
    let uploads = app.write(move |vault| {
        let received =
            |digest| Some(Received { digest, offset: vault.unfinished().offset(&claimant, &digest)? });
        Ok(digests.into_iter().filter_map(received).collect())
    });
    ok(Unfinished { uploads: uploads.await? })
}
