//! The bodies of the batch routes.

use basemint_blobs::wire::unpack;
use basemint_proto::frames::{Coding, Frame, MAX_PIECE, Piece};

use super::*;

impl Blob {
    pub fn piece(&self, range: std::ops::Range<usize>) -> (Piece, Vec<u8>) {
        let piece = Piece::raw(self.digest, self.bytes.len() as u64, range.start as u64, range.len() as u32);
        (piece, self.bytes[range].into())
    }

    pub fn pieces(&self) -> Vec<(Piece, Vec<u8>)> {
        let (size, step) = (self.bytes.len(), MAX_PIECE as usize);
        (0..size.max(1)).step_by(step).map(|start| self.piece(start..size.min(start + step))).collect()
    }
}

pub fn upload_body(pieces: impl IntoIterator<Item = (Piece, Vec<u8>)>) -> Vec<u8> {
    let frames = pieces.into_iter().flat_map(|(piece, payload)| [Frame::Piece(piece).encode(), payload]);
    frames.chain([Frame::End.encode()]).collect::<Vec<_>>().concat()
}

impl Caller {
    #[track_caller]
    pub fn upload(&self, pieces: impl IntoIterator<Item = (Piece, Vec<u8>)>) -> Answer {
        self.call("POST", routes::UPLOAD, &upload_body(pieces))
    }

    /// Each frame before the last, with its decoded bytes. Deltas are taken to be against `base`.
    #[track_caller]
    pub fn fetch(&self, request: serde_json::Value, base: &[u8]) -> Vec<(Frame, Vec<u8>)> {
        let answer = self.post(routes::FETCH, request);
        assert_eq!((answer.status, answer.header("content-type")), (200, frames::CONTENT_TYPE));
        let (mut rest, mut frames) = (&answer.body[..], Vec::new());
        while rest != Frame::End.encode() {
            let frame = Frame::decode(&rest.split_off(..=usize::from(rest[0])).unwrap()[1..]).unwrap();
            let Frame::Piece(piece) = frame else {
                frames.push((frame, Vec::new()));
                continue;
            };
            let window = match piece.coding {
                Coding::Delta(window) => &base[window.offset as usize..window.end() as usize],
                _ => &[],
            };
            let payload = rest.split_off(..piece.payload as usize).unwrap();
            frames.push((frame, unpack(&piece, payload.into(), window).unwrap()));
        }
        frames
    }
}
