//! Blosc 1: blocks that are shuffled, split and compressed one by one.
//!
//! The bindings to its C library hold a whole chunk, and take a C++ compiler for Snappy.

use std::io::Write;

use super::{Codec, blocks, shuffle};
use basemint_model::binary::{damaged, unsupported};
use basemint_model::limits::PIECE_BYTES;
use basemint_model::{ReadError, Source};

const HEADER_BYTES: u64 = 16;
const SHUFFLES_BYTES: u8 = 1;
const IS_PLAIN: u8 = 2;
const SHUFFLES_BITS: u8 = 4;
const IS_UNSPLIT: u8 = 16;

pub(super) fn decode(data: &Source, capacity: u64, output: &mut dyn Write) -> Result<(), ReadError> {
    let word = |offset| {
        let mut bytes = [0; 4];
        data.read_at(offset, &mut bytes).map(|()| u64::from(u32::from_le_bytes(bytes)))
    };
    let [version, _, flags, item_bytes] = (word(0)? as u32).to_le_bytes();
    let (len, block_bytes, item_bytes) = (word(4)?, word(8)?, u64::from(item_bytes));
    if version > 2 {
        return Err(unsupported("Blosc 2"));
    }
    data.require(0, word(12)?)?;
    if len > capacity || item_bytes == 0 || !(1..=PIECE_BYTES).contains(&block_bytes) {
        return Err(damaged("impossible sizes"));
    }
    if flags & IS_PLAIN != 0 {
        return super::pour(data.slice(HEADER_BYTES, len)?.buffered(), output);
    }
    for nth in 0..len.div_ceil(block_bytes) {
        let size = block_bytes.min(len - nth * block_bytes);
        let is_split =
            flags & IS_UNSPLIT == 0 && item_bytes <= 16 && size == block_bytes && size / item_bytes >= 128;
        let (splits, mut at, mut block) =
            (if is_split { item_bytes } else { 1 }, word(HEADER_BYTES + 4 * nth)?, Vec::new());
        for _ in 0..splits {
            let stored = data.read_vec(at + 4, word(at)?)?;
            at += 4 + stored.len() as u64;
            expand(flags >> 5, stored, size / splits, &mut block)?;
        }
        if block.len() as u64 != size {
            return Err(damaged("a block has the wrong size"));
        }
        let item_bytes = item_bytes as usize;
        let whole = block.len() / item_bytes * item_bytes;
        let mut items = block.clone();
        if flags & SHUFFLES_BYTES != 0 && whole > 0 {
            shuffle::interleaved(&block[..whole], item_bytes, &mut items[..whole]);
        } else if flags & SHUFFLES_BITS != 0 && whole > 0 && whole.is_multiple_of(8 * item_bytes) {
            shuffle::interleaved(
                &bytes_of_bit_planes(&block[..whole], whole / item_bytes),
                item_bytes,
                &mut items[..whole],
            );
        }
        output.write_all(&items)?;
    }
    Ok(())
}

fn expand(compressor: u8, stored: Vec<u8>, len: u64, block: &mut Vec<u8>) -> Result<(), ReadError> {
    let mut streamed = |codec: Codec, stored: Vec<u8>| {
        let mut decoded = vec![0; len as usize];
        let mut rest = &mut decoded[..];
        codec.write(&stored.into(), len, &mut rest)?;
        let written = len as usize - rest.len();
        block.extend(&decoded[..written]);
        Ok(())
    };
    let decoded = match compressor {
        _ if stored.len() as u64 == len => stored,
        0 => blosclz(&stored, len as usize).ok_or_else(|| damaged("a copy reaches outside its block"))?,
        1 => blocks::lz4(&stored, len)?,
        2 => {
            let mut decoded = vec![0; len as usize];
            let written = snap::raw::Decoder::new().decompress(&stored, &mut decoded).map_err(damaged)?;
            decoded.truncate(written);
            decoded
        }
        3 => return streamed(Codec::Zlib, stored),
        4 => return streamed(Codec::Zstd, stored),
        other => return Err(unsupported(format_args!("compressor {other}"))),
    };
    block.extend(decoded);
    Ok(())
}

/// Runs of literal bytes, and copies from what came before.
fn blosclz(stored: &[u8], len: usize) -> Option<Vec<u8>> {
    const FAR: usize = 8191;
    let (mut output, mut input) = (Vec::with_capacity(len), stored.iter().map(|byte| usize::from(*byte)));
    let mut next = input.next().map(|first| first & 31);
    while let Some(control) = next.filter(|_| output.len() <= len) {
        if control < 32 {
            for _ in 0..=control {
                output.push(input.next()? as u8);
            }
        } else {
            let (mut count, mut more) = (control / 32 + 2, if control / 32 == 7 { 255 } else { 0 });
            while more == 255 {
                more = input.next()?;
                count += more;
            }
            let mut distance = (control & 31) << 8 | input.next()?;
            if distance == FAR {
                distance += input.next()? << 8 | input.next()?;
            }
            let from = output.len().checked_sub(distance + 1).filter(|_| count <= len)?;
            (from..from + count).for_each(|at| output.push(output[at]));
        }
        next = input.next();
    }
    Some(output)
}

/// Each byte of the `items` has eight planes, with one bit of each item.
fn bytes_of_bit_planes(planes: &[u8], items: usize) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(planes.len());
    for eight in planes.chunks_exact(items) {
        for at in 0..items / 8 {
            // The transpose of a matrix of 8 by 8 bits.
            let mut word = u64::from_le_bytes(std::array::from_fn(|bit| eight[bit * (items / 8) + at]));
            for (shift, mask) in [(7, 0x00aa_00aa_00aa_00aa), (14, 0x0000_cccc_0000_cccc), (28, 0xf0f0_f0f0)]
            {
                let swapped = (word ^ word >> shift) & mask;
                word ^= swapped ^ swapped << shift;
            }
            bytes.extend(word.to_le_bytes());
        }
    }
    bytes
}
