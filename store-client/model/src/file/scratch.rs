//! Room for decompressed data: memory up to a limit, and a temporary file beyond it.

use std::collections::HashMap;
use std::io::{self, Write};
use std::sync::Arc;

use parking_lot::Mutex;
use positioned_io::{RandomAccessFile, ReadAt, WriteAt};

use super::Source;
use crate::error::ReadError;
use crate::limits::SCRATCH_BYTES;

/// Clones share the room.
#[derive(Clone, Default)]
pub struct Scratch(Arc<Mutex<Usage>>);

#[derive(Default)]
struct Usage {
    in_memory: u64,
    /// One file for all, since thousands of pieces may be held at once.
    file: Option<Arc<RandomAccessFile>>,
    file_bytes: u64,
    /// The offsets of released parts of the file, by their capacity.
    released: HashMap<u64, Vec<u64>>,
}

enum Place {
    Memory(Vec<u8>),
    Disk { file: Arc<RandomAccessFile>, offset: u64 },
}

/// Gives its room back when dropped.
struct Piece {
    scratch: Scratch,
    place: Place,
    capacity: u64,
    len: u64,
}

impl Scratch {
    /// Holds what `write` writes, which fails at the first byte beyond `capacity`.
    pub fn store(
        &self,
        capacity: u64,
        write: impl FnOnce(&mut dyn Write) -> Result<(), ReadError>,
    ) -> Result<Source, ReadError> {
        let mut piece = Piece { place: self.reserve(capacity)?, scratch: self.clone(), capacity, len: 0 };
        write(&mut piece)?;
        let len = piece.len;
        Ok(Source::new(piece, len))
    }

    fn reserve(&self, capacity: u64) -> io::Result<Place> {
        let usage = &mut *self.0.lock();
        if capacity <= SCRATCH_BYTES - usage.in_memory {
            usage.in_memory += capacity;
            return Ok(Place::Memory(Vec::with_capacity(capacity as usize)));
        }
        let file = match &usage.file {
            Some(file) => file.clone(),
            None => {
                let file = tempfile::tempfile().and_then(RandomAccessFile::try_new).map_err(no_room)?;
                usage.file.insert(Arc::new(file)).clone()
            }
        };
        let offset = usage.released.get_mut(&capacity).and_then(Vec::pop).unwrap_or_else(|| {
            usage.file_bytes += capacity;
            usage.file_bytes - capacity
        });
        Ok(Place::Disk { file, offset })
    }
}

fn no_room(cause: io::Error) -> io::Error {
    io::Error::other(format!("cannot write a temporary file: {cause}; set TMPDIR to a folder with room"))
}

impl Write for Piece {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if bytes.len() as u64 > self.capacity - self.len {
            return Err(io::Error::other("it expands beyond its declared size; the file is damaged"));
        }
        match &mut self.place {
            Place::Memory(held) => held.extend_from_slice(bytes),
            Place::Disk { file, offset } => {
                (&**file).write_all_at(*offset + self.len, bytes).map_err(no_room)?;
            }
        }
        self.len += bytes.len() as u64;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl ReadAt for Piece {
    fn read_at(&self, at: u64, buffer: &mut [u8]) -> io::Result<usize> {
        match &self.place {
            Place::Memory(held) => held.read_at(at, buffer),
            Place::Disk { file, offset } => {
                let wanted = self.len.saturating_sub(at).min(buffer.len() as u64) as usize;
                file.read_at(offset + at, &mut buffer[..wanted])
            }
        }
    }
}

impl Drop for Piece {
    fn drop(&mut self) {
        let mut usage = self.scratch.0.lock();
        match self.place {
            Place::Memory(_) => usage.in_memory -= self.capacity,
            Place::Disk { offset, .. } => usage.released.entry(self.capacity).or_default().push(offset),
        }
    }
}
