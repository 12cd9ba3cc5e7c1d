//! Version 2 B-trees, which index links, attributes and chunks. Nodes are read on demand.

use std::cmp::Ordering;
use std::sync::Arc;

use super::file::{CHECKSUM_BYTES, File, at, damaged};
use crate::model::ReadError;

/// A node starts with its signature, version and type.
const PREFIX_BYTES: u64 = 6;
const DEEPEST: u16 = 32;

pub(super) struct BTree {
    pub record_bytes: u64,
    root: Option<Pointer>,
    count_bytes: u64,
    /// The size of a pointer in a node, by the node's depth. Leaves have none.
    pointer_bytes: Vec<u64>,
}

#[derive(Clone, Copy)]
struct Pointer {
    address: u64,
    records: u64,
    depth: usize,
}

struct Node<'a> {
    tree: &'a BTree,
    this: Pointer,
    block: Arc<Vec<u8>>,
}

fn bytes_to_hold(largest: u64) -> u64 {
    u64::from(largest.max(1).ilog2() / 8 + 1)
}

impl BTree {
    pub fn open(file: &File, address: u64) -> Result<Self, ReadError> {
        let address_bytes = u64::from(file.address_bytes);
        let header =
            file.checked_block(address, 18 + address_bytes + u64::from(file.length_bytes), "BTHD")?;
        let mut cursor = at(&header, PREFIX_BYTES)?;
        let room = u64::from(cursor.read_u32_le()?).saturating_sub(PREFIX_BYTES + CHECKSUM_BYTES);
        let (record_bytes, depth) = (u64::from(cursor.read_u16_le()?), cursor.read_u16_le()?);
        if record_bytes == 0 || depth > DEEPEST {
            return Err(damaged("an impossible B-tree"));
        }
        cursor.skip(2)?;
        let (root, records) = (file.address(&mut cursor)?, cursor.read_u16_le()?.into());

        // The widths of the counts in a pointer follow from how many records could lie below it.
        let mut most_below = room / record_bytes;
        let count_bytes = bytes_to_hold(most_below);
        let mut pointer_bytes = vec![0];
        for level in 1..=depth {
            let pointer = address_bytes + count_bytes + if level > 1 { bytes_to_hold(most_below) } else { 0 };
            let most = room.saturating_sub(pointer) / (record_bytes + pointer);
            most_below = most_below.saturating_mul(most + 1).saturating_add(most);
            pointer_bytes.push(pointer);
        }
        let root = root.map(|address| Pointer { address, records, depth: depth.into() });
        Ok(Self { record_bytes, root, count_bytes, pointer_bytes })
    }

    /// Every record, in no particular order, at the expense of the file's metadata budget.
    pub fn records(&self, file: &File) -> Result<Vec<Vec<u8>>, ReadError> {
        let (mut records, mut pending) = (Vec::new(), Vec::from_iter(self.root));
        while let Some(pointer) = pending.pop() {
            let node = self.node(file, pointer)?;
            file.metadata.spend(node.block.len() as u64)?;
            records.extend((0..pointer.records).map(|index| node.record(index).to_vec()));
            for index in 0..=pointer.records {
                pending.extend(node.child(file, index)?);
            }
        }
        Ok(records)
    }

    /// The record that `order` finds equal. It says how a record compares with the one sought.
    pub fn find(&self, file: &File, order: impl Fn(&[u8]) -> Ordering) -> Result<Option<Vec<u8>>, ReadError> {
        let mut next = self.root;
        while let Some(pointer) = next {
            let node = self.node(file, pointer)?;
            let index = count_while(pointer.records, |index| order(node.record(index)).is_lt());
            if index < pointer.records && order(node.record(index)).is_eq() {
                return Ok(Some(node.record(index).to_vec()));
            }
            next = node.child(file, index)?;
        }
        Ok(None)
    }

    fn node(&self, file: &File, this: Pointer) -> Result<Node<'_>, ReadError> {
        let len = PREFIX_BYTES
            + this.records * self.record_bytes
            + (this.records + 1) * self.pointer_bytes[this.depth];
        let block = file.checked_block(this.address, len, if this.depth == 0 { "BTLF" } else { "BTIN" })?;
        Ok(Node { tree: self, this, block })
    }
}

impl Node<'_> {
    fn record(&self, index: u64) -> &[u8] {
        &self.block[(PREFIX_BYTES + index * self.tree.record_bytes) as usize..]
            [..self.tree.record_bytes as usize]
    }

    /// None in a leaf.
    fn child(&self, file: &File, index: u64) -> Result<Option<Pointer>, ReadError> {
        let Some(depth) = self.this.depth.checked_sub(1) else { return Ok(None) };
        let pointers = PREFIX_BYTES + self.this.records * self.tree.record_bytes;
        let mut cursor = at(&self.block, pointers + index * self.tree.pointer_bytes[self.this.depth])?;
        let address = file.required_address(&mut cursor)?;
        Ok(Some(Pointer { address, records: cursor.read_uvar(self.tree.count_bytes as usize)?, depth }))
    }
}

/// How many of the first `len` indices hold, by bisection: those that do must come first.
pub(super) fn count_while(len: u64, holds: impl Fn(u64) -> bool) -> u64 {
    let (mut low, mut high) = (0, len);
    while low < high {
        let middle = low.midpoint(high);
        if holds(middle) { low = middle + 1 } else { high = middle }
    }
    low
}
