//! Frames out of a body that arrives in chunks of any size.

use basemint_proto::frames::{BadFrame, Frame, Piece};
use bytes::Bytes;
use futures_util::{Stream, TryStreamExt};

pub struct FrameReader<S> {
    chunks: S,
    unread: Bytes,
}

impl<S: Stream<Item = Result<Bytes, E>> + Unpin, E: From<BadFrame>> FrameReader<S> {
    pub fn new(chunks: S) -> Self {
        Self { chunks, unread: Bytes::new() }
    }

    /// After a piece, its payload must be read before the next frame.
    pub async fn frame(&mut self) -> Result<Frame, E> {
        let length = self.some_bytes(1).await?[0];
        Ok(Frame::decode(&self.exactly(length.into()).await?)?)
    }

    pub async fn payload(&mut self, piece: &Piece) -> Result<Vec<u8>, E> {
        self.exactly(piece.payload as usize).await
    }

    /// As many bytes as have arrived, from 1 to `most`, without copying them.
    pub async fn some_bytes(&mut self, most: usize) -> Result<Bytes, E> {
        while self.unread.is_empty() {
            self.unread = self.chunks.try_next().await?.ok_or(BadFrame("the last frame is missing"))?;
        }
        Ok(self.unread.split_to(most.min(self.unread.len())))
    }

    /// After the last frame. Reading to the end lets the connection be used again.
    pub async fn finish(mut self) -> Result<(), E> {
        while self.unread.is_empty() {
            let Some(chunk) = self.chunks.try_next().await? else { return Ok(()) };
            self.unread = chunk;
        }
        Err(BadFrame("bytes follow the last frame").into())
    }

    async fn exactly(&mut self, length: usize) -> Result<Vec<u8>, E> {
        let mut bytes = Vec::with_capacity(length);
        while bytes.len() < length {
            bytes.extend_from_slice(&self.some_bytes(length - bytes.len()).await?);
        }
        Ok(bytes)
    }
}
