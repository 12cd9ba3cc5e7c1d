//! Undoes compression and checksums. The common codecs stream, so data of any size take bounded memory.

mod blocks;
mod blosc;
mod fletcher32;
mod lzf;
mod shuffle;
mod wrapping;

use std::io::{self, BufRead, BufReader, Read, Write};

pub use wrapping::Wrapping;

use basemint_model::binary::damaged;
use basemint_model::limits::PIECE_BYTES;
use basemint_model::scratch::Scratch;
use basemint_model::{ReadError, Source};

/// Few enough for the processor's cache, and many enough that a call costs little.
const BUFFER_BYTES: u64 = 128 << 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Codec {
    Zlib,
    Gzip,
    Bzip2,
    Zstd,
    Xz,
    /// One block with nothing around it.
    Lz4,
    /// One block after its size, as numcodecs writes it.
    Lz4Sized,
    /// Blocks after a header, as HDF5's plugin writes them.
    Lz4Blocks,
    Blosc,
    Lzf,
    /// As in TIFF.
    Lzw,
    PackBits,
    Shuffle {
        item_bytes: u64,
    },
    Fletcher32,
    Crc32c,
}

impl Codec {
    /// What `data` stand for, which must not exceed `capacity`.
    pub fn undo(self, data: Source, capacity: u64, scratch: &Scratch) -> Result<Source, ReadError> {
        match self {
            Self::Shuffle { item_bytes } => shuffle::undo(data, item_bytes, scratch),
            Self::Fletcher32 => fletcher32::verify(&data),
            Self::Crc32c => without_crc32c(&data),
            _ => scratch.store(capacity, |output| self.write(&data, capacity, output)),
        }
    }

    /// The same, written to `output`.
    pub fn write(self, data: &Source, capacity: u64, output: &mut dyn Write) -> Result<(), ReadError> {
        if let Some(reader) = self.reader(data)? {
            return pour(buffered(reader, capacity), output);
        }
        match self {
            Self::Lz4 => Ok(output.write_all(&blocks::lz4(&data.read_whole(PIECE_BYTES)?, capacity)?)?),
            Self::Lz4Sized => {
                Self::Lz4.write(&data.slice(4, data.len().saturating_sub(4))?, capacity, output)
            }
            Self::Lz4Blocks => blocks::lz4_with_header(data, capacity, output),
            Self::Blosc => blosc::decode(data, capacity, output),
            Self::Lzf => lzf::decode(data.buffered(), output),
            Self::Lzw => blocks::lzw(data.buffered(), output),
            Self::PackBits => blocks::pack_bits(data.buffered(), output),
            _ => pour(self.undo(data.clone(), capacity, &Scratch::default())?.buffered(), output),
        }
    }

    /// None for a codec that cannot be read from as it goes.
    pub fn reader(self, data: &Source) -> io::Result<Option<Box<dyn Read>>> {
        match self {
            Self::Zlib => Ok(Some(Box::new(flate2::bufread::ZlibDecoder::new(data.buffered())))),
            _ => self.wrapping().map(|wrapping| wrapping.reader(data.buffered())).transpose(),
        }
    }
}

fn without_crc32c(data: &Source) -> Result<Source, ReadError> {
    let len = data.len().checked_sub(4).ok_or_else(|| damaged("no checksum"))?;
    let (payload, mut sum) = (data.slice(0, len)?, crc32c::Crc32cWriter::new(io::sink()));
    pour(payload.buffered(), &mut sum)?;
    if data.read_vec(len, 4)? == sum.crc32c().to_le_bytes() {
        Ok(payload)
    } else {
        Err(damaged("a wrong checksum"))
    }
}

fn buffered<R: Read>(reader: R, len: u64) -> BufReader<R> {
    BufReader::with_capacity(len.clamp(1, BUFFER_BYTES) as usize, reader)
}

fn pour(mut input: BufReader<impl Read>, output: &mut dyn Write) -> Result<(), ReadError> {
    loop {
        let piece = input.fill_buf().map_err(|error: io::Error| damaged(error))?;
        if piece.is_empty() {
            return Ok(());
        }
        output.write_all(piece)?;
        let len = piece.len();
        input.consume(len);
    }
}
