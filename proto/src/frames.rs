//! The bodies of batch transfers: a run of frames, of which the last is [`Frame::End`].
//!
//! A frame is one byte that gives its header's length, the header in bincode, and for a piece its payload.
//! Each piece decodes on its own, so a transfer can stop and resume between any two, in bounded memory.
//!
//! A header is its variant's number, from 0, and then its fields in order. A digest is 32 bytes. A number is one
//! byte below 251, or else 251, 252 or 253 followed by 2, 4 or 8 bytes, little-endian.
//!
//! A blob's pieces go in order, and an upload's may span requests. Bytes that the daemon has are passed over.

use bincode::config::{self, Config};
use serde::{Deserialize, Serialize};

use crate::Digest;

pub const CONTENT_TYPE: &str = "application/vnd.basemint.frames";
/// The most bytes of a blob in one piece.
pub const MAX_PIECE: u32 = 1 << 20;
/// The most bytes of a base that one delta refers to.
pub const MAX_WINDOW: u32 = 4 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Frame {
    /// Without it, the body was cut short.
    End,
    Piece(Piece),
    /// The store lacks the blob. It can follow pieces of one that turned out to be damaged.
    Absent(#[serde(with = "raw")] Digest),
    /// A fault kept the store from sending the rest of the blob. Worth trying again.
    Failed(#[serde(with = "raw")] Digest),
}

/// `length` bytes from `offset` on, of a blob of `size` bytes. An empty blob is one empty piece.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Piece {
    #[serde(with = "raw")]
    pub digest: Digest,
    pub size: u64,
    pub offset: u64,
    pub length: u32,
    pub coding: Coding,
    /// How many bytes follow the header. Never more than `length`.
    pub payload: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Coding {
    Raw,
    /// One zstd frame.
    Zstd,
    /// One zstd frame, with the window as its prefix (`ZSTD_CCtx_refPrefix`).
    Delta(Window),
}

/// `length` bytes from `offset` on, of another blob.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Window {
    #[serde(with = "raw")]
    pub base: Digest,
    pub offset: u64,
    pub length: u32,
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct BadFrame(pub &'static str);

fn layout() -> impl Config {
    config::standard().with_limit::<255>()
}

impl Frame {
    /// The length byte and the header.
    pub fn encode(&self) -> Vec<u8> {
        let header = bincode::serde::encode_to_vec(self, layout()).expect("headers are plain structs");
        [&[header.len() as u8], &header[..]].concat()
    }

    /// From a header without its length byte. Every number in the result is within its limit.
    pub fn decode(header: &[u8]) -> Result<Self, BadFrame> {
        match bincode::serde::decode_from_slice(header, layout()) {
            Ok((Self::Piece(piece), _)) if !piece.is_sound() => Err(BadFrame("a piece is out of bounds")),
            Ok((frame, used)) if used == header.len() => Ok(frame),
            _ => Err(BadFrame("a frame's header does not decode")),
        }
    }
}

impl Piece {
    pub fn raw(digest: Digest, size: u64, offset: u64, length: u32) -> Self {
        Self { digest, size, offset, length, coding: Coding::Raw, payload: length }
    }

    pub fn end(&self) -> u64 {
        self.offset + u64::from(self.length)
    }

    fn is_sound(&self) -> bool {
        let coding_fits = match self.coding {
            Coding::Raw => self.payload == self.length,
            Coding::Zstd => true,
            Coding::Delta(Window { offset, length, .. }) => {
                length <= MAX_WINDOW && offset.checked_add(length.into()).is_some()
            }
        };
        coding_fits
            && (self.payload..=MAX_PIECE).contains(&self.length)
            && (self.length > 0 || self.size == 0)
            && self.offset.checked_add(self.length.into()).is_some_and(|end| end <= self.size)
    }
}

impl Window {
    /// Where in `base` the bytes of `piece` are likely to be: at the same offset, give or take a margin and
    /// whatever was inserted or deleted before them. `None` where that lies beyond the base.
    pub fn facing(piece: &Piece, base: Digest, base_size: u64) -> Option<Self> {
        let length = u64::from(piece.length);
        let margin = (length / 4).max(64 << 10);
        let furthest = u64::from(MAX_WINDOW) - length - 2 * margin;
        let (inserted, deleted) =
            (piece.size.saturating_sub(base_size), base_size.saturating_sub(piece.size));
        let start = piece.offset.saturating_sub(margin + inserted.min(furthest));
        let end = piece.end().saturating_add(margin + deleted.min(furthest)).min(base_size);
        (start < end).then(|| Self { base, offset: start, length: (end - start) as u32 })
    }

    pub fn end(&self) -> u64 {
        self.offset + u64::from(self.length)
    }
}

/// A digest as its 32 bytes.
mod raw {
    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    use crate::Digest;

    pub fn serialize<S: Serializer>(digest: &Digest, serializer: S) -> Result<S::Ok, S::Error> {
        digest.as_bytes().serialize(serializer)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Digest, D::Error> {
        <[u8; 32]>::deserialize(deserializer).map(Digest::from_bytes)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const BLOB: Digest = Digest::from_bytes([7; 32]);
    const BASE: Digest = Digest::from_bytes([9; 32]);

    #[test]
    fn the_bytes_on_the_wire_never_change() {
        let raw = Piece::raw(BLOB, 70_000, 300, 5);
        let delta = Coding::Delta(Window { base: BASE, offset: 2, length: 3 });
        let numbers = [252, 112, 17, 1, 0, 251, 44, 1, 5];
        for (frame, bytes) in [
            (Frame::End, vec![1, 0]),
            (Frame::Piece(raw), [&[44, 1][..], &[7; 32], &numbers, &[0, 5]].concat()),
            (
                Frame::Piece(Piece { coding: Coding::Zstd, payload: 4, ..raw }),
                [&[44, 1][..], &[7; 32], &numbers, &[1, 4]].concat(),
            ),
            (
                Frame::Piece(Piece { coding: delta, payload: 4, ..raw }),
                [&[78, 1][..], &[7; 32], &numbers, &[2], &[9; 32], &[2, 3, 4]].concat(),
            ),
            (Frame::Absent(BLOB), [&[33, 2][..], &[7; 32]].concat()),
            (Frame::Failed(BLOB), [&[33, 3][..], &[7; 32]].concat()),
        ] {
            assert_eq!(frame.encode(), bytes);
            assert_eq!(Frame::decode(&bytes[1..]), Ok(frame));
        }
    }

    #[test]
    fn a_piece_beyond_any_bound_is_refused() {
        let sound = Piece::raw(BLOB, 10, 5, 5);
        let delta =
            |offset, length| Piece { coding: Coding::Delta(Window { base: BASE, offset, length }), ..sound };
        for piece in [
            Piece { offset: 6, ..sound },
            Piece { offset: u64::MAX, size: u64::MAX, ..sound },
            Piece { payload: 4, ..sound },
            Piece { payload: 6, coding: Coding::Zstd, ..sound },
            Piece::raw(BLOB, 10, 5, 0),
            Piece::raw(BLOB, u64::MAX, 0, MAX_PIECE + 1),
            delta(0, MAX_WINDOW + 1),
            delta(u64::MAX, 1),
        ] {
            assert!(Frame::decode(&Frame::Piece(piece).encode()[1..]).is_err(), "{piece:?}");
        }
        assert!([&[][..], &[4], &[0, 0], &[2, 7]].iter().all(|header| Frame::decode(header).is_err()));
    }

    #[test]
    fn a_window_follows_insertions_and_deletions_within_its_limit() {
        const KIB: u64 = 1024;
        for (case, base_size, want) in [
            ("the same size", 20_480, Some((9984, 11_520))),
            ("1 MiB inserted", 19_456, Some((8960, 11_520))),
            ("1 MiB deleted", 21_504, Some((9984, 12_544))),
            ("much deleted", 99_999, Some((9984, 14_080))),
            ("appended to", 10_000, Some((7424, 10_000))),
            ("far past the base", 100, None),
        ] {
            let window = Window::facing(
                &Piece::raw(BLOB, 20_480 * KIB, 10_240 * KIB, MAX_PIECE),
                BASE,
                base_size * KIB,
            );
            assert_eq!(window.map(|window| (window.offset / KIB, window.end() / KIB)), want, "{case}");
        }
    }
}
