//! Where a chunked dataset's chunks are, and what was done to them.

use std::sync::Arc;

use crate::cursor::Cursor;

use super::attributes::Dataspace;
use super::file::{File, damaged};
use super::filters::Pipeline;
use super::header::{Header, kind};
use super::index::{Grid, Index, Stored};
use basemint_model::binary::chunked::{Chunked, cropped};
use basemint_model::binary::elements::Spaced;
use basemint_model::binary::strided::row_major;
use basemint_model::{ReadError, Source};

/// Finding a chunk costs about as much as reading this many bytes.
const LOOKUP_BYTES: u64 = 1024;
/// Uncompressed chunks are read in pieces that stay in the processor's cache.
const PIECE_BYTES: u64 = 256 << 10;

pub(super) struct Chunks {
    file: Arc<File>,
    grid: Grid,
    extent: Vec<u64>,
    /// The byte strides within a chunk.
    strides: Vec<u64>,
    used_bytes: u64,
    index: Index,
    filters: Pipeline,
    filters_edges: bool,
}

impl Chunks {
    /// From a layout message before version 4, at its address.
    pub fn with_old_index(
        file: &Arc<File>,
        header: &Header,
        space: &Dataspace,
        element: [u64; 2],
        sides: u8,
        cursor: &mut Cursor,
    ) -> Result<Self, ReadError> {
        let index = file.address(cursor)?.map_or(Index::Empty, Index::OldTree);
        Ok(Self { index, ..Self::new(file, header, space, element, integers(cursor, sides, 4)?)? })
    }

    /// From a later layout message, at its flags.
    pub fn with_new_index(
        file: &Arc<File>,
        header: &Header,
        space: &Dataspace,
        element: [u64; 2],
        cursor: &mut Cursor,
    ) -> Result<Self, ReadError> {
        const EDGES_ARE_UNFILTERED: u8 = 1;
        const SINGLE_IS_FILTERED: u8 = 2;
        let (flags, sides, side_bytes) = (cursor.read_u8()?, cursor.read_u8()?, cursor.read_u8()?);
        let chunks = Self::new(file, header, space, element, integers(cursor, sides, side_bytes)?)?;
        let index = Index::parse(file, cursor, &chunks.grid, flags & SINGLE_IS_FILTERED != 0)?;
        Ok(Self { index, filters_edges: flags & EDGES_ARE_UNFILTERED == 0, ..chunks })
    }

    /// The last of `chunk` is the size of an element.
    fn new(
        file: &Arc<File>,
        header: &Header,
        space: &Dataspace,
        [element_bytes, used_bytes]: [u64; 2],
        mut chunk: Vec<u64>,
    ) -> Result<Self, ReadError> {
        if chunk.pop() != Some(element_bytes) || chunk.len() != space.shape.len() || chunk.contains(&0) {
            return Err(damaged("the chunks do not suit the shape and type"));
        }
        let chunk_bytes = chunk.iter().copied().fold(element_bytes, u64::saturating_mul);
        let counts = space.shape.iter().zip(&chunk).map(|(side, chunk)| side.div_ceil(*chunk));
        file.chunks.spend(counts.fold(chunk_bytes.saturating_add(LOOKUP_BYTES), u64::saturating_mul))?;
        let filters = header.find(kind::FILTERS).map(|message| Pipeline::parse(file, message));
        Ok(Self {
            file: file.clone(),
            extent: space.shape.clone(),
            strides: row_major(&chunk, element_bytes),
            grid: Grid { chunk, chunk_bytes, limits: space.limits.clone() },
            used_bytes,
            index: Index::Empty,
            filters: filters.transpose()?.unwrap_or_default(),
            filters_edges: true,
        })
    }

    pub fn piece(&self) -> Vec<u64> {
        let sides = self.grid.chunk.iter().zip(&self.strides);
        let most =
            |stride: &u64| if self.filters.is_empty() { (PIECE_BYTES / stride).max(1) } else { u64::MAX };
        sides.map(|(&side, stride)| side.min(most(stride))).collect()
    }

    pub fn opened(self, fill: Source) -> Chunked {
        let used_bytes = if self.filters.is_empty() { 0 } else { self.used_bytes };
        let mut chunked = Chunked::new(self.extent.clone(), self.grid.chunk.clone(), fill, move |position| {
            self.load(position)
        });
        chunked.used_bytes = used_bytes;
        chunked
    }

    fn load(&self, position: &[u64]) -> Result<Option<Spaced>, ReadError> {
        let Some(Stored { address, bytes, skipped_filters }) =
            self.index.find(&self.file, &self.grid, position)?
        else {
            return Ok(None);
        };
        let is_plain =
            !self.filters_edges && cropped(&self.extent, &self.grid.chunk, position) != self.grid.chunk;
        let (stored, skipped) =
            (self.file.source.slice(address, bytes)?, if is_plain { u32::MAX } else { skipped_filters });
        let source = self.filters.undo(stored, skipped, self.grid.chunk_bytes, &self.file.scratch)?;
        Ok(Some(Spaced { source, shape: self.grid.chunk.clone(), strides: self.strides.clone() }))
    }
}

fn integers(cursor: &mut Cursor, count: u8, bytes: u8) -> Result<Vec<u64>, ReadError> {
    (0..count).map(|_| cursor.read_uvar(bytes.into())).collect()
}
