//! Unpacks compressed data into a temporary file, where readers can seek and memory is not spent.

use std::fs::File;
use std::io::{self, BufReader, BufWriter, Read};

use flate2::bufread::MultiGzDecoder;

use crate::limits::{MIB, unpacked_bytes};
use crate::model::{ReadError, Source};

const BUFFER_BYTES: usize = 256 << 10;

/// What a gzip file holds. None for any other file.
pub(crate) fn gunzip(source: &Source) -> Result<Option<Source>, ReadError> {
    if !source.read_vec(0, 3).is_ok_and(|magic| magic == [0x1f, 0x8b, 8]) {
        return Ok(None);
    }
    let mut spool = Spool::new(source)?;
    let packed = BufReader::with_capacity(BUFFER_BYTES, source.stream());
    spool.append(MultiGzDecoder::new(packed)).map_err(|error| error.within("cannot be read as gzip"))?;
    spool.finish().map(Some)
}

pub(super) struct Spool {
    file: BufWriter<File>,
    len: u64,
    limit: u64,
}

impl Spool {
    pub fn new(packed: &Source) -> Result<Self, ReadError> {
        let file = tempfile::tempfile().map_err(|error| {
            ReadError::new(format!("cannot create a temporary file: {error}; check TMPDIR"))
        })?;
        Ok(Self {
            file: BufWriter::with_capacity(BUFFER_BYTES, file),
            len: 0,
            limit: unpacked_bytes(packed.len()),
        })
    }

    /// Gives the offset and the length of what was added.
    pub fn append(&mut self, unpacked: impl Read) -> Result<(u64, u64), ReadError> {
        let offset = self.len;
        self.len += io::copy(&mut unpacked.take((self.limit - offset).saturating_add(1)), &mut self.file)?;
        if self.len > self.limit {
            return Err(ReadError::new(format!(
                "unpacks to more than {} MiB, the limit for a file of its size; store it uncompressed",
                self.limit / MIB
            )));
        }
        Ok((offset, self.len - offset))
    }

    pub fn finish(self) -> Result<Source, ReadError> {
        Source::from_file(self.file.into_inner().map_err(io::IntoInnerError::into_error)?)
    }
}
