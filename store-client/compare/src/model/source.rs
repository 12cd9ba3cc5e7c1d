//! The bytes of one file, readable at any offset from any thread.

use std::fs::File;
use std::io::{self, Read, Seek};
use std::path::Path;
use std::sync::Arc;

use encoding_rs_io::DecodeReaderBytesBuilder;
use positioned_io::{ReadAt, Size, SizeCursor, Slice};

use super::ReadError;

/// One side of a comparison.
#[derive(Clone, Copy, Debug)]
pub enum Input<'a> {
    Path(&'a Path),
    Bytes(&'a [u8]),
}

/// An open input. Clones share it.
#[derive(Clone)]
pub struct Source {
    bytes: Arc<dyn ReadAt + Send + Sync>,
    len: u64,
}

impl Source {
    pub fn open(input: Input) -> Result<Self, ReadError> {
        match input {
            Input::Bytes(bytes) => Ok(Self::from(bytes.to_vec())),
            Input::Path(path) => Self::open_path(path).map_err(|error| error.within(path.display())),
        }
    }

    fn open_path(path: &Path) -> Result<Self, ReadError> {
        // A pipe would block, and a device has no length, which would read as an empty file.
        if !path.metadata()?.is_file() {
            return Err(ReadError::new("not a regular file; save the output to a file first"));
        }
        Self::from_file(File::open(path)?)
    }

    pub(crate) fn from_file(file: File) -> Result<Self, ReadError> {
        let len = file.metadata()?.len();
        Ok(Self { bytes: Arc::new(file), len })
    }

    pub(crate) fn new(bytes: impl ReadAt + Send + Sync + 'static, len: u64) -> Self {
        Self { bytes: Arc::new(bytes), len }
    }

    pub fn len(&self) -> u64 {
        self.len
    }

    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// Fills `buffer`, or fails because the file ends first.
    pub fn read_at(&self, offset: u64, buffer: &mut [u8]) -> Result<(), ReadError> {
        self.require(offset, buffer.len() as u64)?;
        Ok(self.bytes.read_exact_at(offset, buffer)?)
    }

    /// Reads `len` bytes, allocating only once they are known to exist.
    pub fn read_vec(&self, offset: u64, len: u64) -> Result<Vec<u8>, ReadError> {
        self.require(offset, len)?;
        let mut bytes = vec![0; usize::try_from(len).map_err(ReadError::new)?];
        self.read_at(offset, &mut bytes)?;
        Ok(bytes)
    }

    /// Fails unless the file holds `len` bytes at `offset`.
    pub fn require(&self, offset: u64, len: u64) -> Result<(), ReadError> {
        match offset.checked_add(len) {
            Some(end) if end <= self.len => Ok(()),
            _ => Err(ReadError::truncated()),
        }
    }

    /// A part of the file, as a file of its own.
    pub fn slice(&self, offset: u64, len: u64) -> Result<Self, ReadError> {
        self.require(offset, len)?;
        Ok(Self { bytes: Arc::new(Slice::new(self.clone(), offset, Some(len))), len })
    }

    /// The offset of the first byte that differs from `new`'s, or that only one of them has.
    pub(crate) fn first_difference(&self, new: &Self) -> Result<Option<u64>, ReadError> {
        const STEP: u64 = 128 << 10;
        let shared = self.len.min(new.len);
        let mut buffers = [(); 2].map(|()| vec![0; shared.min(STEP) as usize]);
        for start in (0..shared).step_by(STEP as usize) {
            let [old, fresh] =
                buffers.each_mut().map(|buffer| &mut buffer[..(shared - start).min(STEP) as usize]);
            self.read_at(start, old).map_err(ReadError::in_baseline)?;
            new.read_at(start, fresh).map_err(ReadError::in_new)?;
            if old != fresh {
                let same = old.iter().zip(&*fresh).take_while(|(old, fresh)| old == fresh).count();
                return Ok(Some(start + same as u64));
            }
        }
        Ok((self.len != new.len).then_some(shared))
    }

    /// The bytes from the start, unbuffered.
    pub fn stream(&self) -> impl Read + Seek + Send + use<> {
        SizeCursor::new(self.clone())
    }

    /// The same without a byte order mark, and as UTF-8 if the mark says UTF-16.
    pub(crate) fn text(&self) -> impl Read + Send + use<> {
        DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(self.stream())
    }
}

impl From<Vec<u8>> for Source {
    fn from(bytes: Vec<u8>) -> Self {
        Self { len: bytes.len() as u64, bytes: Arc::new(bytes) }
    }
}

impl ReadAt for Source {
    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<usize> {
        self.bytes.read_at(offset, buffer)
    }
}

impl Size for Source {
    fn size(&self) -> io::Result<Option<u64>> {
        Ok(Some(self.len))
    }
}
