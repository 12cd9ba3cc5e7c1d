//! Fractal heaps, which hold the links and attributes that outgrow an object's header.

use hdf5_reader::fractal_heap::{FractalHeap, FractalHeapDirectBlockCache};

use super::file::{File, guarded, unsupported};
use crate::model::ReadError;

pub(super) struct Heap<'a> {
    file: &'a File,
    heap: FractalHeap,
    blocks: FractalHeapDirectBlockCache,
}

impl<'a> Heap<'a> {
    pub fn open(file: &'a File, address: u64) -> Result<Self, ReadError> {
        let heap = guarded(|| {
            FractalHeap::parse_at_storage(&file.source, address, file.address_bytes, file.length_bytes)
        })?;
        if heap.io_filters_len != 0 {
            return Err(unsupported("a group with compressed links"));
        }
        Ok(Self { file, heap, blocks: FractalHeapDirectBlockCache::default() })
    }

    pub fn get(&mut self, id: &[u8]) -> Result<Vec<u8>, ReadError> {
        let File { source, address_bytes, length_bytes, metadata, .. } = self.file;
        let object = guarded(|| {
            self.heap.get_object_storage_cached(id, source, *address_bytes, *length_bytes, &mut self.blocks)
        })?;
        metadata.spend(object.len() as u64)?;
        Ok(object)
    }
}
