//! zstd and deltas, one piece at a time. These calls take CPU time, and do no I/O.

use std::cell::RefCell;

use basemint_proto::frames::{BadFrame, Coding, Piece, Window};
use bytes::Bytes;
use zstd::zstd_safe::{self, CCtx, CParameter, DCtx};

const FASTEST: i32 = 1;
/// Below this, zstd's own header eats the gain.
const SMALLEST: usize = 256;
const SAMPLE: usize = 4096;

thread_local! {
    /// Making a context asks the processor what it can do, which in a virtual machine outlasts a sample.
    static SAMPLER: RefCell<CCtx<'static>> = RefCell::new(CCtx::create());
}

/// A coding pays if it saves a tenth.
fn room_for(length: usize) -> Vec<u8> {
    Vec::with_capacity(length - length / 10)
}

/// Tries a few samples, so that bytes that are already compressed cost next to nothing.
pub fn looks_compressible(bytes: &[u8]) -> bool {
    let pays = |sample: &[u8]| {
        SAMPLER
            .with_borrow_mut(|sampler| sampler.compress(&mut room_for(sample.len()), sample, FASTEST).is_ok())
    };
    match bytes.len() {
        ..SMALLEST => false,
        length if length <= 4 * SAMPLE => pays(bytes),
        length => [1, 3, 5].iter().any(|sixths| pays(&bytes[length * sixths / 6 - SAMPLE / 2..][..SAMPLE])),
    }
}

/// Codes the bytes of a raw piece, against `base` where there is one. They stay raw unless that pays.
pub fn pack(raw: Piece, bytes: Bytes, base: Option<(Window, &[u8])>) -> (Piece, Bytes) {
    let mut payload = room_for(bytes.len());
    let (coding, outcome) = match base {
        None => (Coding::Zstd, zstd_safe::compress(&mut payload, &bytes, FASTEST)),
        Some((window, prefix)) => (Coding::Delta(window), delta(&mut payload, &bytes, prefix)),
    };
    match outcome {
        Ok(length) => (Piece { coding, payload: length as u32, ..raw }, payload.into()),
        Err(_) => (raw, bytes),
    }
}

fn delta(payload: &mut Vec<u8>, bytes: &[u8], prefix: &[u8]) -> zstd_safe::SafeResult {
    let mut context = CCtx::create();
    // With its usual small tables, zstd forgets all but the end of a long prefix.
    for parameter in [
        CParameter::CompressionLevel(FASTEST),
        CParameter::WindowLog(23),
        CParameter::EnableLongDistanceMatching(true),
    ] {
        context.set_parameter(parameter)?;
    }
    context.ref_prefix(prefix)?;
    context.compress2(payload, bytes)
}

/// `window` holds the base's bytes for a delta, and is empty otherwise. Only a digest can vouch for the result.
pub fn unpack(piece: &Piece, payload: Vec<u8>, window: &[u8]) -> Result<Vec<u8>, BadFrame> {
    if piece.coding == Coding::Raw {
        return Ok(payload);
    }
    // In one call, zstd writes only into this buffer, whatever sizes the payload states.
    let (mut context, mut bytes) = (DCtx::create(), Vec::with_capacity(piece.length as usize));
    match context.ref_prefix(window).and_then(|_| context.decompress(&mut bytes, &payload)) {
        Ok(length) if length == piece.length as usize => Ok(bytes),
        _ => Err(BadFrame("a piece does not decompress to its length")),
    }
}

#[cfg(test)]
mod tests {
    use basemint_proto::{Digest, frames::MAX_PIECE};

    use super::*;

    fn noise(length: usize) -> Vec<u8> {
        (0..length as u64 / 32).flat_map(|block| *Digest::of(&block.to_le_bytes()).as_bytes()).collect()
    }

    /// The payloads' share of the whole, in percent, after checking that they give the bytes back.
    fn cost(new: &[u8], old: &[u8]) -> f64 {
        let (digest, mut total) = (Digest::of(b""), 0);
        for (offset, bytes) in (0..).step_by(MAX_PIECE as usize).zip(new.chunks(MAX_PIECE as usize)) {
            let raw = Piece::raw(digest, new.len() as u64, offset, bytes.len() as u32);
            let base = Window::facing(&raw, digest, old.len() as u64)
                .map(|window| (window, &old[window.offset as usize..window.end() as usize]));
            let (piece, payload) = pack(raw, bytes.to_vec().into(), base);
            assert!(unpack(&piece, payload.into(), base.map_or(&[], |(_, prefix)| prefix)).unwrap() == bytes);
            total += piece.payload;
        }
        100.0 * f64::from(total) / new.len() as f64
    }

    #[test]
    fn a_delta_costs_about_what_changed() {
        let old = noise(5 << 20);
        let mut noisy = old.clone();
        noisy.iter_mut().step_by(404).for_each(|byte| *byte ^= 1);
        for (case, new, most) in [
            ("a longer header", [b"2026-01-01", &old[3..]].concat(), 0.05),
            ("2 MiB cut from the start", old[2 << 20..].into(), 0.05),
            ("the last bit of one float in a hundred", noisy, 1.5),
        ] {
            assert!(cost(&new, &old) < most, "{case}: {}", cost(&new, &old));
        }
    }

    #[test]
    fn only_what_shrinks_is_compressed() {
        let (text, noise) = (b"0.125,0.250\n".repeat(10_000), noise(120_000));
        assert!(looks_compressible(&text) && looks_compressible(&text[..1000]));
        assert!(
            !looks_compressible(&noise) && !looks_compressible(&noise[..1000]) && !looks_compressible(b"")
        );
        assert!(cost(&text, b"") < 1.0 && cost(&noise, b"") == 100.0);
    }

    #[test]
    fn a_payload_that_swells_beyond_its_piece_is_refused() {
        let raw = Piece::raw(Digest::of(b""), 1 << 20, 0, 1 << 20);
        let (piece, payload) = pack(raw, vec![0; 1 << 20].into(), None);
        assert!(unpack(&Piece { length: 1000, ..piece }, payload.into(), b"").is_err());
    }
}
