//! The chunk indexes that are B-trees, sorted by a chunk's position.

use super::{Grid, Stored};
use crate::formats::hdf5::btree::{BTree, count_while};
use crate::formats::hdf5::file::{File, at, damaged};
use crate::model::ReadError;

fn coordinates(stored: &[u8]) -> impl Iterator<Item = u64> {
    stored.as_chunks().0.iter().copied().map(u64::from_le_bytes)
}

/// A record of a version 2 tree is an entry, and then the chunk's position.
pub(super) fn entry(file: &File, tree: &BTree, position: &[u64]) -> Result<Option<Vec<u8>>, ReadError> {
    let entry_bytes = (tree.record_bytes as usize).checked_sub(8 * position.len());
    let entry_bytes = entry_bytes.ok_or_else(|| damaged("the records of a chunk index are too short"))?;
    let record =
        tree.find(file, |record| coordinates(&record[entry_bytes..]).cmp(position.iter().copied()))?;
    Ok(record.map(|record| record[..entry_bytes].to_vec()))
}

/// In a version 1 tree each child follows a key: a size, a mask and the first element of its first chunk.
pub(super) fn find_in_old(
    file: &File,
    root: u64,
    grid: &Grid,
    position: &[u64],
) -> Result<Option<Stored>, ReadError> {
    const SIGNATURE_AND_TYPE: &str = "TREE\x01";
    let sought = || position.iter().zip(&grid.chunk).map(|(index, side)| index * side);
    let address_bytes = u64::from(file.address_bytes);
    let (prefix_bytes, key_bytes) = (8 + 2 * address_bytes, 16 + 8 * position.len() as u64);
    let (mut address, mut expected_level) = (root, None);
    loop {
        let prefix = file.block(address, 8, SIGNATURE_AND_TYPE)?;
        let (level, count) = (prefix[5], u64::from(at(&prefix, 6)?.read_u16_le()?));
        if expected_level.is_some_and(|expected| expected != level) {
            return Err(damaged("the levels of a chunk index are out of order"));
        }
        let start = |index: u64| prefix_bytes + index * (key_bytes + address_bytes);
        let node = file.block(address, start(count), SIGNATURE_AND_TYPE)?;
        let order =
            |index| coordinates(&node[start(index) as usize + 8..][..8 * position.len()]).cmp(sought());
        let Some(index) = count_while(count, |index| order(index).is_le()).checked_sub(1) else {
            return Ok(None);
        };
        address = file.required_address(&mut at(&node, start(index) + key_bytes)?)?;
        expected_level = level.checked_sub(1);
        if level == 0 {
            let mut key = at(&node, start(index))?;
            let stored =
                Stored { address, bytes: key.read_u32_le()?.into(), skipped_filters: key.read_u32_le()? };
            return Ok(order(index).is_eq().then_some(stored));
        }
    }
}
