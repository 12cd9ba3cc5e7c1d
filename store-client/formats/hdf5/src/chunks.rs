//! Reads regions of a chunked dataset, decompressing each chunk once however the regions cut it.

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};

use crate::cursor::Cursor;
use parking_lot::Mutex;

use super::attributes::Dataspace;
use super::file::{File, damaged};
use super::filters::Pipeline;
use super::header::{Header, kind};
use super::index::{Grid, Index, Stored};
use super::storage::Part;
use basemint_model::binary::strided::row_major;
use basemint_model::{ReadError, Region, Source};

/// Finding a chunk costs about as much as reading this many bytes.
const LOOKUP_BYTES: u64 = 1024;
/// Uncompressed chunks are read in pieces that stay in the processor's cache.
const PIECE_BYTES: u64 = 256 << 10;
/// Beyond this many partly read chunks, further ones are decompressed again for each part.
const MOST_KEPT: usize = 1 << 16;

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
    /// Chunks that were read in part, by position, until the rest has been read too.
    kept: Mutex<HashMap<Vec<u64>, Kept>>,
}

struct Kept {
    decoded: Arc<OnceLock<Result<Source, ReadError>>>,
    unread_bytes: u64,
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
            kept: Mutex::default(),
        })
    }

    pub fn piece(&self) -> Vec<u64> {
        let sides = self.grid.chunk.iter().zip(&self.strides);
        let most =
            |stride: &u64| if self.filters.is_empty() { (PIECE_BYTES / stride).max(1) } else { u64::MAX };
        sides.map(|(&side, stride)| side.min(most(stride))).collect()
    }

    /// `region` lies within the extent. `placing` gives the byte strides of `output`, and `fill`
    /// writes the fill value over a region that starts at the slice it is given.
    pub fn read(
        &self,
        part: &Part,
        region: &Region,
        placing: &[u64],
        output: &mut [u8],
        fill: impl Fn(&Region, &mut [u8]) -> Result<(), ReadError>,
    ) -> Result<(), ReadError> {
        let chunk = &self.grid.chunk;
        let first: Vec<u64> = region.start.iter().zip(chunk).map(|(start, side)| start / side).collect();
        let end = |axis: usize| region.start[axis] + region.count[axis];
        let (mut position, mut inside) = (first.clone(), region.clone());
        loop {
            let mut placed_at = 0;
            for (axis, side) in chunk.iter().enumerate() {
                let corner = position[axis] * side;
                let start = corner.max(region.start[axis]);
                inside.start[axis] = start - corner;
                inside.count[axis] = end(axis).min(corner + side) - start;
                placed_at += (start - region.start[axis]) * placing[axis];
            }
            let output = &mut output[placed_at as usize..];
            match self.index.find(&self.file, &self.grid, &position)? {
                Some(stored) => {
                    let elements = self.elements(&position, stored, inside.len() as u64 * part.item_bytes)?;
                    part.within(&elements, chunk, &self.strides)?.read_placed(&inside, placing, output)?;
                }
                None => fill(&inside, output)?,
            }
            let has_more = |&axis: &usize| (position[axis] + 1) * chunk[axis] < end(axis);
            let Some(axis) = (0..chunk.len()).rfind(has_more) else { return Ok(()) };
            position[axis] += 1;
            position[axis + 1..].copy_from_slice(&first[axis + 1..]);
        }
    }

    /// A chunk's elements, of which the caller is about to read `wanted_bytes`.
    fn elements(&self, position: &[u64], stored: Stored, wanted_bytes: u64) -> Result<Source, ReadError> {
        let sides = self.grid.chunk.iter().zip(&self.extent).zip(position);
        let in_extent: u64 =
            sides.map(|((side, extent), index)| (extent - index * side).min(*side)).product();
        let is_edge = in_extent < self.grid.chunk.iter().product();
        let skipped = if is_edge && !self.filters_edges { u32::MAX } else { stored.skipped_filters };
        let decode = || {
            let raw = self.file.source.slice(stored.address, stored.bytes)?;
            self.filters.undo(raw, skipped, self.grid.chunk_bytes, &self.file.scratch)
        };
        let all_bytes = in_extent * self.used_bytes;
        if self.filters.is_empty() || wanted_bytes >= all_bytes {
            return decode();
        }
        self.keep(position, all_bytes, wanted_bytes).get_or_init(decode).clone()
    }

    fn keep(
        &self,
        position: &[u64],
        all_bytes: u64,
        wanted_bytes: u64,
    ) -> Arc<OnceLock<Result<Source, ReadError>>> {
        let mut kept = self.kept.lock();
        let mut chunk = kept
            .remove(position)
            .unwrap_or_else(|| Kept { decoded: Arc::default(), unread_bytes: all_bytes });
        let decoded = chunk.decoded.clone();
        chunk.unread_bytes = chunk.unread_bytes.saturating_sub(wanted_bytes);
        if chunk.unread_bytes > 0 && kept.len() < MOST_KEPT {
            kept.insert(position.to_vec(), chunk);
        }
        decoded
    }
}

fn integers(cursor: &mut Cursor, count: u8, bytes: u8) -> Result<Vec<u64>, ReadError> {
    (0..count).map(|_| cursor.read_uvar(bytes.into())).collect()
}
