//! Undoes a chunk's filters. The common ones stream, so a chunk of any size takes bounded memory.

use crate::cursor::{Cursor, fault};
use hdf5_reader::filters::{nbit, scaleoffset, szip};
use hdf5_reader::messages::filter_pipeline;

use super::file::{File, damaged, guarded, unsupported};
use basemint_codecs::Codec;
use basemint_model::limits::{MIB, UNSTREAMED_CHUNK_BYTES};
use basemint_model::scratch::Scratch;
use basemint_model::{ReadError, Source};

type Unstreamed = fn(&[u8], &[u32], usize) -> hdf5_reader::error::Result<Vec<u8>>;

enum Filter {
    Common(Codec),
    Unstreamed { decode: Unstreamed, parameters: Vec<u32> },
}

/// The filters in the order in which the writer applied them, each with its name.
#[derive(Default)]
pub(super) struct Pipeline(Vec<(&'static str, Filter)>);

impl Pipeline {
    pub fn parse(file: &File, message: &[u8]) -> Result<Self, ReadError> {
        let parsed = filter_pipeline::parse(
            &mut Cursor::new(message).0,
            file.address_bytes,
            file.length_bytes,
            message.len(),
        )
        .map_err(fault)?;
        if parsed.filters.len() > u32::BITS as usize {
            return Err(damaged("too many filters"));
        }
        let filters = parsed.filters.into_iter().map(|filter| {
            let unstreamed = |decode| Filter::Unstreamed { decode, parameters: filter.client_data.clone() };
            Ok(match (filter.id, &filter.client_data[..]) {
                (1, _) => ("deflate", Filter::Common(Codec::Zlib)),
                (2, &[item_bytes]) => {
                    ("shuffle", Filter::Common(Codec::Shuffle { item_bytes: item_bytes.into() }))
                }
                // Values of variable length are never shuffled, and the writer then sets no size.
                (2, _) => ("shuffle", Filter::Common(Codec::Shuffle { item_bytes: 0 })),
                (3, _) => ("fletcher32", Filter::Common(Codec::Fletcher32)),
                (4, _) => ("szip", unstreamed(szip::decompress_with_limit)),
                (5, _) => ("nbit", unstreamed(nbit::decompress_with_limit)),
                (6, _) => ("scaleoffset", unstreamed(scaleoffset::decompress_with_limit)),
                (307, _) => ("bzip2", Filter::Common(Codec::Bzip2)),
                (32000, _) => ("lzf", Filter::Common(Codec::Lzf)),
                (32001, _) => ("blosc", Filter::Common(Codec::Blosc)),
                (32004, _) => ("lz4", Filter::Common(Codec::Lz4Blocks)),
                (32015, _) => ("zstd", Filter::Common(Codec::Zstd)),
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
        match self {
            Self::Common(codec) => codec.undo(data, capacity, scratch),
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
