//! Finds a chunk in any of HDF5's six indexes.
//!
//! Each lookup walks cached blocks, so memory does not grow with the number of chunks.
//! `hdf5-reader` lists all chunks at once, and misplaces those of an array that has room to grow.

mod arrays;
mod trees;

use arrays::{ExtensibleArray, FixedArray};
use hdf5_reader::io::Cursor;

use super::btree::BTree;
use super::file::{File, damaged, unsupported};
use crate::model::ReadError;

/// Where a chunk is.
#[derive(Clone, Copy)]
pub(super) struct Stored {
    pub address: u64,
    pub bytes: u64,
    /// A bit for each filter that was not applied to it.
    pub skipped_filters: u32,
}

/// How an array is cut into chunks.
pub(super) struct Grid {
    /// No side is zero.
    pub chunk: Vec<u64>,
    pub chunk_bytes: u64,
    /// How far each axis of the array may grow.
    pub limits: Vec<Option<u64>>,
}

impl Grid {
    /// A chunk's number among all that the array could ever have, with an unlimited axis slowest.
    fn number(&self, position: &[u64]) -> Result<u64, ReadError> {
        let first = self.limits.iter().position(Option::is_none).map_or(0, |axis| position[axis]);
        let mut limited = (0..position.len()).filter_map(|axis| Some((axis, self.limits[axis]?)));
        let number = limited.try_fold(first, |number, (axis, limit)| {
            number.checked_mul(limit.div_ceil(self.chunk[axis]))?.checked_add(position[axis])
        });
        number.ok_or_else(|| damaged("too many chunks"))
    }

    fn unfiltered(&self, address: u64) -> Stored {
        Stored { address, bytes: self.chunk_bytes, skipped_filters: 0 }
    }

    /// An entry is an address and, where there are filters, a size and a mask.
    fn entry(&self, file: &File, entry: &[u8]) -> Result<Option<Stored>, ReadError> {
        let mut cursor = Cursor::new(entry);
        let Some(address) = file.address(&mut cursor)? else { return Ok(None) };
        Ok(Some(match cursor.remaining() as usize {
            0 => self.unfiltered(address),
            rest => {
                let bytes = cursor.read_uvar(rest.saturating_sub(4))?;
                Stored { address, bytes, skipped_filters: cursor.read_u32_le()? }
            }
        }))
    }
}

pub(super) enum Index {
    /// No chunk was written.
    Empty,
    Single(Stored),
    /// All chunks lie in order from an address.
    Implicit(u64),
    Fixed(FixedArray),
    Extensible(ExtensibleArray),
    OldTree(u64),
    Tree(BTree),
}

impl Index {
    /// From the end of a layout message of version 4 or later.
    pub fn parse(
        file: &File,
        cursor: &mut Cursor,
        grid: &Grid,
        is_filtered: bool,
    ) -> Result<Self, ReadError> {
        let kind = cursor.read_u8()?;
        let mut single = grid.unfiltered(0);
        match kind {
            1 if is_filtered => {
                (single.bytes, single.skipped_filters) = (file.length(cursor)?, cursor.read_u32_le()?)
            }
            // The index's own header repeats these parameters.
            1..=5 => cursor.skip([0, 0, 1, 5, 6][usize::from(kind) - 1])?,
            _ => return Err(unsupported(format_args!("a chunk index of type {kind}"))),
        }
        let Some(address) = file.address(cursor)? else { return Ok(Self::Empty) };
        let unlimited = grid.limits.iter().filter(|limit| limit.is_none()).count();
        Ok(match (kind, unlimited) {
            (1, 0) => Self::Single(Stored { address, ..single }),
            (2, 0) => Self::Implicit(address),
            (3, 0) => Self::Fixed(FixedArray::open(file, address)?),
            (4, 1) => Self::Extensible(ExtensibleArray::open(file, address)?),
            (5, _) => Self::Tree(BTree::open(file, address)?),
            _ => return Err(damaged("the chunk index does not suit the shape")),
        })
    }

    /// `position` counts chunks along each axis. None if that chunk was never written.
    pub fn find(&self, file: &File, grid: &Grid, position: &[u64]) -> Result<Option<Stored>, ReadError> {
        let entry = match self {
            Self::Empty => None,
            Self::Single(stored) if grid.number(position)? == 0 => return Ok(Some(*stored)),
            Self::Single(_) => return Err(damaged("an array is larger than its only chunk")),
            Self::Implicit(start) => {
                let offset = grid.number(position)?.saturating_mul(grid.chunk_bytes);
                return Ok(Some(grid.unfiltered(start.saturating_add(offset))));
            }
            Self::Fixed(array) => array.entry(file, grid.number(position)?)?,
            Self::Extensible(array) => array.entry(file, grid.number(position)?)?,
            Self::OldTree(root) => return trees::find_in_old(file, *root, grid, position),
            Self::Tree(tree) => trees::entry(file, tree, position)?,
        };
        entry.map_or(Ok(None), |entry| grid.entry(file, &entry))
    }
}
