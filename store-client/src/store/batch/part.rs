//! One request of an upload: as many pieces as fit, of the blobs that are next.

use std::io::ErrorKind::UnexpectedEof;

use basemint_blobs::StoreError;
use basemint_blobs::wire::{looks_compressible, pack};
use basemint_proto::MAX_DIGESTS_PER_REQUEST;
use basemint_proto::frames::{Frame, MAX_PIECE, Piece, Window};
use fs_err::os::unix::fs::FileExt;

use super::Upload;
use crate::store::transfer::changed;

/// However well they compress, no more bytes than this go in one part, so that a cut loses little work.
const MOST_BEFORE_CODING: u64 = 256 << 20;
/// A header's length is one byte.
const HEADER_ROOM: usize = 256;

pub struct Part {
    pub body: Vec<u8>,
    /// For each blob that it has pieces of, where they end. Only the last can be unfinished.
    pub reached: Vec<u64>,
}

impl Part {
    /// Each upload goes on from its offset. The body has at least one piece, and at most `limit` bytes.
    pub fn of<'a>(
        uploads: impl Iterator<Item = (&'a Upload<'a>, u64)>,
        limit: usize,
    ) -> Result<Self, StoreError> {
        let (mut part, mut uncoded) = (Self { body: Vec::with_capacity(limit), reached: Vec::new() }, 0);
        let longest = u64::from(MAX_PIECE).min(limit as u64 / 2);
        'filling: for (number, (upload, mut offset)) in uploads.take(MAX_DIGESTS_PER_REQUEST).enumerate() {
            let (file, size) = (fs_err::File::open(upload.path)?, upload.blob.size);
            loop {
                let piece = Piece::raw(upload.blob.digest, size, offset, longest.min(size - offset) as u32);
                if part.body.len() + HEADER_ROOM + piece.length as usize > limit
                    || uncoded >= MOST_BEFORE_CODING
                {
                    break 'filling;
                }
                part.append(upload, &file, piece)?;
                (offset, uncoded) = (piece.end(), uncoded + u64::from(piece.length));
                part.reached.truncate(number);
                part.reached.push(offset);
                if offset == size {
                    break;
                }
            }
        }
        part.body.extend(Frame::End.encode());
        Ok(part)
    }

    fn append(&mut self, upload: &Upload, file: &fs_err::File, raw: Piece) -> Result<(), StoreError> {
        let mut bytes = vec![0; raw.length as usize];
        file.read_exact_at(&mut bytes, raw.offset).map_err(|error| {
            if error.kind() == UnexpectedEof { changed(upload.path) } else { error.into() }
        })?;
        let base = upload.base.as_ref().and_then(|base| {
            let window = Window::facing(&raw, base.digest, base.path.metadata().ok()?.len())?;
            Some((window, base.read(&window)?))
        });
        let (piece, payload) = if base.is_some() || looks_compressible(&bytes) {
            pack(raw, bytes.into(), base.as_ref().map(|(window, bytes)| (*window, &bytes[..])))
        } else {
            (raw, bytes.into())
        };
        self.body.extend(Frame::Piece(piece).encode());
        self.body.extend_from_slice(&payload);
        Ok(())
    }
}
