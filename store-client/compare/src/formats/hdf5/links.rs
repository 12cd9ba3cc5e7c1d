//! A group's links. `hdf5-reader` silently leaves out those that it cannot follow.

use std::collections::BTreeMap;

use hdf5_reader::btree_v1::collect_btree_v1_leaves_storage;
use hdf5_reader::io::Cursor;
use hdf5_reader::local_heap::LocalHeap;
use hdf5_reader::messages::link::{self, LinkTarget};
use hdf5_reader::messages::link_info;
use hdf5_reader::symbol_table::SymbolTableNode;

use super::btree::BTree;
use super::dense::Heap;
use super::file::{File, at, guarded};
use super::header::{Header, kind};
use crate::formats::budget::VALUE_BYTES;
use crate::formats::netcdf::insert_new;
use crate::model::ReadError;

type Links = BTreeMap<String, LinkTarget>;

/// None if the object is not a group.
pub(super) fn read(file: &File, header: &Header) -> Result<Option<Links>, ReadError> {
    if let Some(table) = header.find(kind::SYMBOL_TABLE) {
        return symbol_table(file, table).map(Some);
    }
    let Some(info) = header.find(kind::LINK_INFO) else { return Ok(None) };
    let (offsets, lengths) = (file.address_bytes, file.length_bytes);
    let mut links = Links::new();
    let mut add = |message: &[u8]| {
        let link = guarded(|| link::parse(&mut Cursor::new(message), offsets, lengths, message.len()))?;
        insert_new(&mut links, link.name, link.target)
    };
    header.all(kind::LINK).try_for_each(&mut add)?;
    let info = link_info::parse(&mut Cursor::new(info), offsets, lengths, info.len())?;
    if let Some(address) = file.defined(info.fractal_heap_address) {
        let mut heap = Heap::open(file, address)?;
        for record in BTree::open(file, info.btree_name_index_address)?.records(file)? {
            // The heap's identifier follows the hash of the name.
            add(&heap.get(at(&record, 4)?.data())?)?;
        }
    }
    Ok(Some(links))
}

/// The original form of a group: a B-tree of entries, whose names are in a heap.
fn symbol_table(file: &File, message: &[u8]) -> Result<Links, ReadError> {
    const SOFT_LINK: u32 = 2;
    let (offsets, lengths) = (file.address_bytes, file.length_bytes);
    let mut cursor = Cursor::new(message);
    let (tree, heap) = (file.required_address(&mut cursor)?, file.required_address(&mut cursor)?);
    let heap = guarded(|| LocalHeap::parse_at_storage(&file.source, heap, offsets, lengths))?;
    let names = file.block(heap.data_segment_address, heap.data_segment_size, "")?;
    let name_at = |offset: u64| {
        let name = at(&names, offset)?.read_null_terminated_string()?;
        file.metadata.spend(name.len() as u64 + VALUE_BYTES).map(|()| name)
    };
    let leaves =
        guarded(|| collect_btree_v1_leaves_storage(&file.source, tree, offsets, lengths, None, &[], None))?;
    file.metadata.spend(heap.data_segment_size + leaves.len() as u64 * VALUE_BYTES)?;

    let mut links = Links::new();
    for (_, address) in leaves {
        let count = u64::from(at(&file.block(address, 8, "SNOD")?, 6)?.read_u16_le()?);
        let node = file.block(address, 8 + count * (24 + 2 * u64::from(offsets)), "SNOD")?;
        for entry in SymbolTableNode::parse(&mut Cursor::new(&node), offsets, lengths)?.entries {
            let target = match entry.cache_type {
                SOFT_LINK => {
                    LinkTarget::Soft { path: name_at(Cursor::new(&entry.scratch).read_u32_le()?.into())? }
                }
                _ => LinkTarget::Hard { address: entry.object_header_address },
            };
            insert_new(&mut links, name_at(entry.link_name_offset)?, target)?;
        }
    }
    Ok(links)
}
