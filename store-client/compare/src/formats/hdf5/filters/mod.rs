//! Undoes a chunk's filters. The common ones stream, so a chunk of any size takes bounded memory.

mod fletcher32;
mod lzf;
mod shuffle;

use std::io::{self, BufRead, BufReader, Read, Write};

use hdf5_reader::filters::{nbit, scaleoffset, szip};
use hdf5_reader::io::Cursor;
use hdf5_reader::messages::filter_pipeline;

use super::file::{File, damaged, guarded, unsupported};
use crate::formats::scratch::Scratch;
use crate::limits::{MIB, UNSTREAMED_CHUNK_BYTES};
use crate::model::{ReadError, Source};

/// Few enough for the processor's cache, and many enough that a call costs little.
const BUFFER_BYTES: u64 = 128 << 10;

type Unstreamed = fn(&[u8], &[u32], usize) -> hdf5_reader::error::Result<Vec<u8>>;

enum Filter {
    Deflate,
    Shuffle { item_bytes: u64 },
    Fletcher32,
    Bzip2,
    Lzf,
    Zstd,
    Unstreamed { decode: Unstreamed, parameters: Vec<u32> },
}

/// The filters in the order in which the writer applied them, each with its name.
#[derive(Default)]
pub(super) struct Pipeline(Vec<(&'static str, Filter)>);

impl Pipeline {
    pub fn parse(file: &File, message: &[u8]) -> Result<Self, ReadError> {
        let parsed = filter_pipeline::parse(
            &mut Cursor::new(message),
            file.address_bytes,
            file.length_bytes,
            message.len(),
        )?;
        if parsed.filters.len() > u32::BITS as usize {
            return Err(damaged("too many filters"));
        }
        let filters = parsed.filters.into_iter().map(|filter| {
            let unstreamed = |decode| Filter::Unstreamed { decode, parameters: filter.client_data.clone() };
            Ok(match (filter.id, &filter.client_data[..]) {
                (1, _) => ("deflate", Filter::Deflate),
                (2, &[item_bytes]) => ("shuffle", Filter::Shuffle { item_bytes: item_bytes.into() }),
                // Values of variable length are never shuffled, and the writer then sets no size.
                (2, _) => ("shuffle", Filter::Shuffle { item_bytes: 0 }),
                (3, _) => ("fletcher32", Filter::Fletcher32),
                (4, _) => ("szip", unstreamed(szip::decompress_with_limit)),
                (5, _) => ("nbit", unstreamed(nbit::decompress_with_limit)),
                (6, _) => ("scaleoffset", unstreamed(scaleoffset::decompress_with_limit)),
                (307, _) => ("bzip2", Filter::Bzip2),
                (32000, _) => ("lzf", Filter::Lzf),
                (32015, _) => ("zstd", Filter::Zstd),
                (id, _) => {
                    let name = filter.name.as_deref().unwrap_or("unnamed");
                    let cause = unsupported(format_args!("filter {id} ({name})"));
                    return Err(ReadError::new(format!("{cause}; write it with deflate or zstd")));
                }
            })
        });
        filters.collect::<Result<_, _>>().map(Self)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The chunk's `chunk_bytes` bytes. `skipped` has a bit for each filter that was not applied.
    pub fn undo(
        &self,
        stored: Source,
        skipped: u32,
        chunk_bytes: u64,
        scratch: &Scratch,
    ) -> Result<Source, ReadError> {
        // An earlier filter may have made the data a little larger.
        let capacity = chunk_bytes + chunk_bytes / 8 + 1024;
        if stored.len() / 2 > capacity {
            return Err(damaged(format_args!(
                "a chunk of {chunk_bytes} bytes is stored in {}",
                stored.len()
            )));
        }
        let mut applied = self.0.iter().enumerate().filter(|(index, _)| skipped >> index & 1 == 0);
        let chunk = applied.try_rfold(stored, |data, (_, (name, filter))| {
            filter
                .undo(data, capacity, scratch)
                .map_err(|error| error.within(format_args!("a chunk fails {name}")))
        })?;
        if chunk.len() != chunk_bytes {
            return Err(damaged(format_args!("a chunk has {} bytes, not {chunk_bytes}", chunk.len())));
        }
        Ok(chunk)
    }
}

impl Filter {
    fn undo(&self, data: Source, capacity: u64, scratch: &Scratch) -> Result<Source, ReadError> {
        let input = || buffered(data.stream(), data.len());
        let expand = |decoder: &mut dyn Read| {
            scratch.store(capacity, |output| pour(buffered(decoder, capacity), output))
        };
        match self {
            Self::Deflate => expand(&mut flate2::bufread::ZlibDecoder::new(input())),
            Self::Bzip2 => expand(&mut bzip2::bufread::BzDecoder::new(input())),
            Self::Zstd => expand(&mut zstd::Decoder::with_buffer(input())?),
            Self::Lzf => scratch.store(capacity, |output| lzf::decode(input(), output)),
            Self::Shuffle { item_bytes } => shuffle::undo(data, *item_bytes, scratch),
            Self::Fletcher32 => fletcher32::verify(&data),
            Self::Unstreamed { .. } if capacity.max(data.len()) > UNSTREAMED_CHUNK_BYTES / 8 * 9 + 1024 => {
                let most = UNSTREAMED_CHUNK_BYTES / MIB;
                Err(ReadError::new(format!("it is larger than {most} MiB; write smaller chunks")))
            }
            Self::Unstreamed { decode, parameters } => {
                let stored = data.read_vec(0, data.len())?;
                let decoded = guarded(|| decode(&stored, parameters, capacity as usize))?;
                scratch.store(capacity, |output| Ok(output.write_all(&decoded)?))
            }
        }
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
