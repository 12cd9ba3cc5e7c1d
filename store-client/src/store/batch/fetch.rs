//! Downloads. After a cut, the next request asks for what is left, from the very byte.

use std::collections::VecDeque;
use std::io::Write;
use std::path::Path;

use basemint_blobs::wire::{FrameReader, unpack};
use basemint_blobs::{ByteStream, StoreError};
use basemint_proto::frames::{self, BadFrame, Coding, Frame, Piece};
use basemint_proto::{Digest, FetchRequest, Hasher, MAX_DIGESTS_PER_REQUEST, Wanted, routes};
use reqwest::Method;
use reqwest::header::CONTENT_TYPE;

use super::{Base, Batch};
use crate::store::http::encode;
use crate::store::transfer::{cannot_write, check_size};
use crate::system::files::Partial;
use crate::terminal::Printer;

#[derive(Clone)]
pub struct Download<'a> {
    pub digest: Digest,
    pub size: Option<u64>,
    /// The partial file goes beside it.
    pub path: &'a Path,
    pub base: Option<Base>,
}

/// Takes a file that is whole and verified.
pub type Deliver<'a> = &'a (dyn Fn(&Download, Partial) -> Result<(), StoreError> + Sync);

struct Lane<'a> {
    batch: &'a Batch<'a>,
    deliver: Deliver<'a>,
    queue: VecDeque<Download<'a>>,
    /// What has come of the first in the queue.
    begun: Option<(Partial, Hasher)>,
    /// Whether the first in the queue has come wrong once.
    suspect: bool,
    /// Whether the last request got anywhere.
    advanced: bool,
    lacking: Vec<StoreError>,
}

impl Batch<'_> {
    /// Goes on past blobs that are absent or damaged, and returns their errors.
    /// [`StoreError::Unsupported`] means that plain requests should be tried.
    pub fn fetch(
        &self,
        printer: &Printer,
        doing: &str,
        downloads: Vec<Download>,
        deliver: Deliver,
    ) -> Result<Vec<StoreError>, StoreError> {
        self.in_lanes(
            printer,
            doing,
            downloads,
            |download| download.size,
            |share| {
                let queue = share.into();
                let lane = Lane {
                    batch: self,
                    deliver,
                    queue,
                    begun: None,
                    suspect: false,
                    advanced: false,
                    lacking: Vec::new(),
                };
                self.remote.runtime.block_on(lane.run())
            },
        )
    }
}

impl Lane<'_> {
    async fn run(mut self) -> Result<Vec<StoreError>, StoreError> {
        let batch = self.batch;
        while !self.queue.is_empty() && !batch.has_failed() {
            // Only failures in a row count, so a link that breaks often still gets to the end.
            let attempt = async || {
                self.advanced = false;
                self.request()
                    .await
                    .or_else(|error| if error.is_transient() && self.advanced { Ok(()) } else { Err(error) })
            };
            batch.remote.retries.run(attempt).await?;
        }
        Ok(self.lacking)
    }

    async fn request(&mut self) -> Result<(), StoreError> {
        let mut offset = self.begun.as_ref().map(|(_, hasher)| hasher.size());
        let wanted = |download: &Download| Wanted {
            digest: download.digest,
            offset: offset.take(),
            base: download.base.as_ref().map(|base| base.digest),
        };
        let blobs = self.queue.iter().take(MAX_DIGESTS_PER_REQUEST).map(wanted).collect();
        let (connection, request) = (self.batch.connection, FetchRequest { blobs, compress: true });
        let response = connection.read(Method::POST, routes::FETCH, Some(&encode(&request)?)).await?;
        if response.headers().get(CONTENT_TYPE).is_none_or(|kind| kind != frames::CONTENT_TYPE) {
            // A redirect turns a POST into a GET, and a cache in front of the daemon may pass only those.
            let transient = connection.accepted(response, None).await.err().filter(StoreError::is_transient);
            return Err(transient.unwrap_or_else(|| StoreError::Unsupported("no frames came".into())));
        }
        let mut frames = FrameReader::new(connection.body(response));
        let left_afterwards = self.queue.len() - request.blobs.len();
        while !self.batch.has_failed() {
            let expected = self.queue.front().map(|download| download.digest);
            match frames.frame().await? {
                Frame::End if self.queue.len() == left_afterwards => return frames.finish().await,
                Frame::Piece(piece) if Some(piece.digest) == expected => {
                    self.receive(&piece, &mut frames).await?
                }
                Frame::Absent(digest) if Some(digest) == expected => {
                    self.move_on(Some(StoreError::Absent(digest)))
                }
                Frame::Failed(digest) => {
                    let store = &connection.base;
                    return Err(StoreError::Transient(format!(
                        "{store} cannot read the blob {digest}; its log says why"
                    )));
                }
                _ => return Err(BadFrame("a frame came out of turn").into()),
            }
        }
        Ok(())
    }

    async fn receive(
        &mut self,
        piece: &Piece,
        frames: &mut FrameReader<ByteStream>,
    ) -> Result<(), StoreError> {
        if piece.offset != self.begun.as_ref().map_or(0, |(_, hasher)| hasher.size()) {
            return self.distrust();
        }
        match check_size(&piece.digest, self.queue[0].size, piece.size) {
            Err(StoreError::Damaged(_)) => return self.distrust(),
            other => other?,
        }
        if piece.coding == Coding::Raw {
            let mut left = piece.length as usize;
            while left > 0 {
                let bytes = frames.some_bytes(left).await?;
                self.write(&bytes)?;
                left -= bytes.len();
            }
        } else {
            let payload = frames.payload(piece).await?;
            let window = match &piece.coding {
                Coding::Delta(window) => self.queue[0].base.as_ref().and_then(|base| base.read(window)),
                _ => Some(Vec::new()),
            };
            let Some(bytes) = window.and_then(|window| unpack(piece, payload, &window).ok()) else {
                return self.distrust();
            };
            self.write(&bytes)?;
        }
        if piece.end() < piece.size {
            return Ok(());
        }
        let (partial, hasher) = self.file()?;
        if hasher.finish() != piece.digest {
            return self.distrust();
        }
        (self.deliver)(&self.queue[0], partial)?;
        self.batch.remote.blobs_transferred.add(1);
        self.move_on(None);
        Ok(())
    }

    fn file(&mut self) -> Result<(Partial, Hasher), StoreError> {
        self.begun.take().map_or_else(|| Ok((Partial::beside(self.queue[0].path, 0o666)?, Hasher::new())), Ok)
    }

    fn write(&mut self, bytes: &[u8]) -> Result<(), StoreError> {
        let (partial, mut hasher) = self.file()?;
        partial.file().write_all(bytes).map_err(|error| cannot_write(self.queue[0].path, &error))?;
        hasher.update(bytes);
        self.batch.moved.add(bytes.len() as u64);
        (self.begun, self.advanced) = (Some((partial, hasher)), true);
        Ok(())
    }

    /// Our own copy of the base may be at fault, so the blob gets one more try without it. The request ends.
    fn distrust(&mut self) -> Result<(), StoreError> {
        if self.suspect {
            self.move_on(Some(StoreError::Damaged(self.queue[0].digest)));
        } else {
            (self.queue[0].base, self.begun, self.suspect, self.advanced) = (None, None, true, true);
        }
        Err(BadFrame("a blob came with other bytes").into())
    }

    fn move_on(&mut self, error: Option<StoreError>) {
        self.queue.pop_front();
        self.lacking.extend(error);
        (self.begun, self.suspect, self.advanced) = (None, false, true);
    }
}
