//! The codecs that have no stream format of their own.

use std::io::{BufRead, Read, Write};

use basemint_model::binary::damaged;
use basemint_model::limits::PIECE_BYTES;
use basemint_model::{ReadError, Source};

pub(super) fn lz4(block: &[u8], capacity: u64) -> Result<Vec<u8>, ReadError> {
    const MOST_RATIO: u64 = 256;
    let mut decoded = vec![0; capacity.min(MOST_RATIO * block.len() as u64).min(PIECE_BYTES) as usize];
    let len = lz4_flex::block::decompress_into(block, &mut decoded).map_err(damaged)?;
    decoded.truncate(len);
    Ok(decoded)
}

pub(super) fn lz4_with_header(data: &Source, capacity: u64, output: &mut dyn Write) -> Result<(), ReadError> {
    let number = |offset, len| {
        Ok::<_, ReadError>(
            data.read_vec(offset, len)?.iter().fold(0, |word, byte| word << 8 | u64::from(*byte)),
        )
    };
    let (mut left, block_bytes, mut at) = (number(0, 8)?.min(capacity + 1), number(8, 4)?.max(1), 12);
    while left > 0 {
        let (len, stored) = (block_bytes.min(left), number(at, 4)?);
        let block = data.slice(at + 4, stored)?.read_whole(PIECE_BYTES)?;
        output.write_all(&if stored == len { block } else { lz4(&block, len)? })?;
        (left, at) = (left - len, at + 4 + stored);
    }
    Ok(())
}

pub(super) fn lzw(input: impl BufRead, output: &mut dyn Write) -> Result<(), ReadError> {
    let mut decoder = weezl::decode::Decoder::with_tiff_size_switch(weezl::BitOrder::Msb, 8);
    let mut stream = decoder.into_stream(output);
    stream.set_buffer_size(super::BUFFER_BYTES as usize);
    // Some writers leave out the code that ends the data.
    stream.decode(input).status.map_err(damaged)
}

pub(super) fn pack_bits(mut input: impl BufRead, output: &mut dyn Write) -> Result<(), ReadError> {
    let (mut header, mut run) = ([0], [0; 128]);
    while Read::read(&mut input, &mut header)? == 1 {
        let len = usize::from(header[0].cast_signed().unsigned_abs()) + 1;
        match header[0] {
            128 => continue,
            ..128 => input.read_exact(&mut run[..len])?,
            _ => {
                input.read_exact(&mut header)?;
                run.fill(header[0]);
            }
        }
        output.write_all(&run[..len])?;
    }
    Ok(())
}
