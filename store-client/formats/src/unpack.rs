//! Unpacks compressed data into a temporary file, where readers can seek and memory is not spent.

use std::fs::File;
use std::io::{self, BufWriter, Read, Write};
use std::sync::Arc;

use basemint_codecs::Wrapping;
use basemint_model::budget::Budget;
use basemint_model::limits::{MIB, unpacked_bytes};
use basemint_model::{ReadError, Source};

const BUFFER_BYTES: usize = 256 << 10;

pub(super) fn wrapping(source: &Source) -> Option<Wrapping> {
    Wrapping::of(&source.read_vec(0, source.len().min(10)).ok()?)
}

/// What a compressed file holds. None for any other file.
pub fn unwrapped(source: &Source) -> Result<Option<Source>, ReadError> {
    let Some(wrapping) = wrapping(source) else { return Ok(None) };
    let inner = Spool::new(source)?.append(wrapping.reader(source.buffered())?);
    let inner = inner.map_err(|error| error.within(format_args!("cannot be read as {}", wrapping.name())))?;
    Ok(Some(inner.in_place_of(source)))
}

pub(super) struct Spool {
    file: BufWriter<File>,
    written: Source,
    len: u64,
    pub room: Arc<Budget>,
}

impl Spool {
    pub fn new(packed: &Source) -> Result<Self, ReadError> {
        let file = tempfile::tempfile().map_err(|error| {
            ReadError::new(format!("cannot create a temporary file: {error}; check TMPDIR"))
        })?;
        let shared = packed.place().and_then(|(container, _)| container.room.clone());
        Ok(Self {
            written: Source::new(file.try_clone()?, u64::MAX),
            file: BufWriter::with_capacity(BUFFER_BYTES, file),
            len: 0,
            room: shared
                .unwrap_or_else(|| Budget::new("the unpacked data", unpacked_bytes(packed.len())).into()),
        })
    }

    pub fn append(&mut self, mut unpacked: impl Read) -> Result<Source, ReadError> {
        self.store(|output| Ok(io::copy(&mut unpacked, output).map(drop)?))
    }

    /// Holds what `write` writes.
    pub fn store(
        &mut self,
        write: impl FnOnce(&mut Self) -> Result<(), ReadError>,
    ) -> Result<Source, ReadError> {
        let offset = self.len;
        write(self)?;
        self.flush()?;
        self.written.slice(offset, self.len - offset)
    }
}

impl Write for Spool {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.room.spend(bytes.len() as u64).map_err(|_| {
            let limit = self.room.limit / MIB;
            io::Error::other(format!(
                "unpacks to more than {limit} MiB, the limit for a file of its size; store it uncompressed"
            ))
        })?;
        self.len += bytes.len() as u64;
        self.file.write_all(bytes).map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush()
    }
}

/// As much as a format is told by.
pub(super) fn head(file: impl Read) -> Result<Vec<u8>, ReadError> {
    const HEAD_BYTES: u64 = 8192;
    let mut head = Vec::new();
    file.take(HEAD_BYTES).read_to_end(&mut head)?;
    Ok(head)
}
