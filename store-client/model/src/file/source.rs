//! The bytes of one file, readable at any offset from any thread.

use std::fs::File;
use std::io::{self, BufReader, Read, Seek};
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use encoding_rs_io::DecodeReaderBytesBuilder;
use positioned_io::{ReadAt, Size, SizeCursor, Slice};

use super::Container;
use super::container::absent;
use super::scratch::Scratch;
use crate::error::ReadError;
use crate::limits::LINKED_FILES;

/// One side of a comparison.
#[derive(Clone, Copy, Debug)]
pub enum Input<'a> {
    Path(&'a Path),
    Bytes(&'a [u8]),
    /// A file that may refer to others beside it.
    Member(&'a Container, &'a str),
}

/// An open input. Clones share it.
#[derive(Clone)]
pub struct Source {
    bytes: Arc<dyn ReadAt + Send + Sync>,
    len: u64,
    place: Option<Arc<Place>>,
}

/// Where a file stands among others.
struct Place {
    container: Container,
    /// The files that led to it, and last its own name.
    chain: Vec<String>,
    /// These two are shared by all that were reached from the first of the chain.
    scratch: Scratch,
    reached_bytes: Arc<AtomicU64>,
}

impl Source {
    pub(crate) fn placed(self, container: &Container, name: &str) -> Self {
        let place = Place {
            container: container.clone(),
            chain: vec![name.into()],
            scratch: Scratch::default(),
            reached_bytes: Arc::default(),
        };
        Self { place: Some(place.into()), ..self }
    }

    /// It stands in for `original`, as what that unpacks to does.
    #[must_use]
    pub fn in_place_of(self, original: &Self) -> Self {
        Self { place: original.place.clone(), ..self }
    }

    /// Its container, and its name there.
    pub fn place(&self) -> Option<(&Container, &str)> {
        self.place.as_ref().and_then(|place| Some((&place.container, place.chain.last()?.as_str())))
    }

    /// The name of the file that it calls `path`.
    pub fn resolve(&self, path: &str) -> Result<String, ReadError> {
        self.place().ok_or_else(|| absent(path)).and_then(|(container, name)| container.resolve(name, path))
    }

    /// Whether `name` is this file, or one of those that led to it.
    pub fn was_reached_through(&self, name: &str) -> bool {
        self.place.as_ref().is_some_and(|place| place.chain.iter().any(|link| link == name))
    }

    /// Whether another file led to it. There may then be too many to keep open.
    pub fn is_part(&self) -> bool {
        self.place.as_ref().is_some_and(|place| place.chain.len() > 1)
    }

    /// Opens the file that it calls `path`.
    pub fn beside(&self, path: &str) -> Result<Self, ReadError> {
        let (name, Some(own)) = (self.resolve(path)?, &self.place) else { return Err(absent(path)) };
        if own.chain.len() > LINKED_FILES {
            return Err(ReadError::new(format!(
                "it leads through more than {LINKED_FILES} files; check that none refers to itself"
            )));
        }
        let opened = own.container.open(&name)?;
        self.reach(opened.len);
        let place = Place {
            container: own.container.clone(),
            chain: [&own.chain[..], &[name]].concat(),
            scratch: own.scratch.clone(),
            reached_bytes: own.reached_bytes.clone(),
        };
        Ok(Self { place: Some(place.into()), ..opened })
    }

    /// Notes that other files hold this many bytes of its data.
    pub fn reach(&self, bytes: u64) {
        self.place.iter().for_each(|place| {
            _ = place.reached_bytes.update(Relaxed, Relaxed, |all| all.saturating_add(bytes))
        });
    }

    /// With those of the files that it has led to. Limits grow with it.
    pub fn weight(&self) -> u64 {
        self.len.saturating_add(self.place.as_ref().map_or(0, |place| place.reached_bytes.load(Relaxed)))
    }

    pub fn scratch(&self) -> Scratch {
        self.place.as_ref().map(|place| place.scratch.clone()).unwrap_or_default()
    }

    /// It takes no memory.
    pub fn zeros(len: u64) -> Self {
        struct Zeros(u64);
        impl ReadAt for Zeros {
            fn read_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<usize> {
                io::repeat(0).take(self.0.saturating_sub(offset)).read(buffer)
            }
        }
        Self::new(Zeros(len), len)
    }

    /// All its bytes, unless they are more than `limit`.
    pub fn read_whole(&self, limit: u64) -> Result<Vec<u8>, ReadError> {
        if self.len > limit {
            return Err(ReadError::new(format!(
                "a part of it takes more than the limit of {} MiB; write smaller ones",
                limit >> 20
            )));
        }
        self.read_vec(0, self.len)
    }

    pub fn buffered(&self) -> BufReader<impl Read + Seek + Send + use<>> {
        BufReader::with_capacity(self.len.clamp(1, 128 << 10) as usize, self.stream())
    }

    pub fn open(input: Input) -> Result<Self, ReadError> {
        match input {
            Input::Bytes(bytes) => Ok(Self::from(bytes.to_vec())),
            Input::Member(container, name) => container.open(name),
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

    pub fn from_file(file: File) -> Result<Self, ReadError> {
        let len = file.metadata()?.len();
        Ok(Self::new(file, len))
    }

    pub fn new(bytes: impl ReadAt + Send + Sync + 'static, len: u64) -> Self {
        Self { bytes: Arc::new(bytes), len, place: None }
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
        Ok(Self::new(Slice::new(self.clone(), offset, Some(len)), len))
    }

    /// The offset of the first byte that differs from `new`'s, or that only one of them has.
    pub fn first_difference(&self, new: &Self) -> Result<Option<u64>, ReadError> {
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
    pub fn text(&self) -> impl Read + Send + use<> {
        DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(self.stream())
    }
}

impl From<Vec<u8>> for Source {
    fn from(bytes: Vec<u8>) -> Self {
        Self { len: bytes.len() as u64, bytes: Arc::new(bytes), place: None }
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
