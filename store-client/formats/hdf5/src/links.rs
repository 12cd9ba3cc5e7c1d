//! A group's links. `hdf5-reader` silently leaves out those that it cannot follow.

use std::collections::BTreeMap;

use crate::cursor::{Cursor, fault};
use hdf5_reader::btree_v1::collect_btree_v1_leaves_storage;
use hdf5_reader::local_heap::LocalHeap;
use hdf5_reader::messages::link::{self, LinkTarget};
use hdf5_reader::messages::link_info;
use hdf5_reader::symbol_table::SymbolTableNode;

use super::btree::BTree;
use super::dense::Heap;
use super::file::{File, at, guarded};
use super::header::{Header, kind};
use basemint_model::ReadError;
use basemint_model::binary::characters::text;
use basemint_model::binary::insert_new;
use basemint_model::budget::VALUE_BYTES;
use basemint_model::limits::NESTING;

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
        if let Some((name, path)) = user_defined(message)? {
            return insert_new(&mut links, name, LinkTarget::Soft { path });
        }
        let link = guarded(|| link::parse(&mut Cursor::new(message).0, offsets, lengths, message.len()))?;
        insert_new(&mut links, link.name, link.target)
    };
    header.all(kind::LINK).try_for_each(&mut add)?;
    let info = link_info::parse(&mut Cursor::new(info).0, offsets, lengths, info.len()).map_err(fault)?;
    if let Some(address) = file.defined(info.fractal_heap_address) {
        let mut heap = Heap::open(file, address)?;
        for record in BTree::open(file, info.btree_name_index_address)?.records(file)? {
            // The heap's identifier follows the hash of the name.
            add(&heap.get(at(&record, 4)?.0.data())?)?;
        }
    }
    Ok(Some(links))
}

/// The name and a description of a link that only its writer can follow.
fn user_defined(message: &[u8]) -> Result<Option<(String, String)>, ReadError> {
    const HAS_ORDER: u8 = 4;
    const HAS_TYPE: u8 = 8;
    const HAS_CHARSET: u8 = 16;
    let [_, flags, class @ 65..=255, rest @ ..] = message else { return Ok(None) };
    if flags & HAS_TYPE == 0 {
        return Ok(None);
    }
    let mut cursor = Cursor::new(rest);
    cursor.skip(8 * usize::from(flags & HAS_ORDER != 0) + usize::from(flags & HAS_CHARSET != 0))?;
    let mut sized = |width| cursor.read_uvar(width).and_then(|len| cursor.read_bytes(len as usize)).map(text);
    Ok(Some((sized(1 << (flags & 3))?, format!("what a link of type {class} makes of \"{}\"", sized(2)?))))
}

/// The object at `path`, through soft links too.
pub(super) fn follow(file: &File, path: &str) -> Result<Header, ReadError> {
    let reversed = |path: &str| {
        Vec::from_iter(path.rsplit('/').filter(|name| !["", "."].contains(name)).map(String::from))
    };
    let (mut names, mut address) = (reversed(path), file.root);
    for _ in 0..2 * NESTING {
        let header = Header::read(file, address)?;
        let Some(name) = names.pop() else { return Ok(header) };
        match read(file, &header)?.and_then(|mut links| links.remove(&name)) {
            Some(LinkTarget::Hard { address: next }) => address = next,
            Some(LinkTarget::Soft { path }) => {
                address = if path.starts_with('/') { file.root } else { address };
                names.extend(reversed(&path));
            }
            _ => break,
        }
    }
    Err(ReadError::new("that file has no such dataset"))
}

/// The original form of a group: a B-tree of entries, whose names are in a heap.
fn symbol_table(file: &File, message: &[u8]) -> Result<Links, ReadError> {
    const SOFT_LINK: u32 = 2;
    let (offsets, lengths) = (file.address_bytes, file.length_bytes);
    let mut cursor = Cursor::new(message);
    let (tree, heap) = (file.required_address(&mut cursor)?, file.required_address(&mut cursor)?);
    let heap = guarded(|| LocalHeap::parse_at_storage(&file.storage(), heap, offsets, lengths))?;
    let names = file.block(heap.data_segment_address, heap.data_segment_size, "")?;
    let name_at = |offset: u64| {
        let name = at(&names, offset)?.read_null_terminated_string()?;
        file.metadata.spend(name.len() as u64 + VALUE_BYTES).map(|()| name)
    };
    let leaves = guarded(|| {
        collect_btree_v1_leaves_storage(&file.storage(), tree, offsets, lengths, None, &[], None)
    })?;
    file.metadata.spend(heap.data_segment_size + leaves.len() as u64 * VALUE_BYTES)?;

    let mut links = Links::new();
    for (_, address) in leaves {
        let count = u64::from(at(&file.block(address, 8, "SNOD")?, 6)?.read_u16_le()?);
        let node = file.block(address, 8 + count * (24 + 2 * u64::from(offsets)), "SNOD")?;
        for entry in
            SymbolTableNode::parse(&mut Cursor::new(&node).0, offsets, lengths).map_err(fault)?.entries
        {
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
