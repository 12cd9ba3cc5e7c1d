//! The global heap, which holds the values of variable length.
//!
//! `hdf5-reader` misplaces the objects of a file whose lengths are narrower than 8 bytes.

use std::collections::HashMap;
use std::ops::Range;

use super::cursor::{Cursor, at, damaged};
use basemint_model::ReadError;
use basemint_model::budget::VALUE_BYTES;

/// Of a collection and of each object: eight bytes and a length, padded.
pub(super) const HEADER_BYTES: u64 = 16;
const FREE_SPACE: u16 = 0;

pub(super) struct Collection {
    block: Vec<u8>,
    objects: HashMap<u16, Range<usize>>,
}

impl Collection {
    /// `length` reads a length, as wide as the file's are.
    pub fn of(
        block: Vec<u8>,
        length: impl Fn(&mut Cursor) -> Result<u64, ReadError>,
    ) -> Result<Self, ReadError> {
        let len = block.len() as u64;
        let (mut objects, mut next) = (HashMap::new(), HEADER_BYTES);
        while next + HEADER_BYTES <= len {
            let index = at(&block, next)?.read_u16_le()?;
            if index == FREE_SPACE {
                break;
            }
            let start = next + HEADER_BYTES;
            let end = start.saturating_add(length(&mut at(&block, next + 8)?)?);
            if end > len || objects.insert(index, start as usize..end as usize).is_some() {
                return Err(damaged("the objects of a heap overlap"));
            }
            next = end.next_multiple_of(8);
        }
        Ok(Self { block, objects })
    }

    pub fn get(&self, index: u32) -> Option<&[u8]> {
        Some(&self.block[self.objects.get(&index.try_into().ok()?)?.clone()])
    }

    pub fn memory_bytes(&self) -> u64 {
        self.block.len() as u64 + self.objects.len() as u64 * VALUE_BYTES
    }
}
