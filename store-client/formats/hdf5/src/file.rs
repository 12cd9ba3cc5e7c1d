//! An open HDF5 file: its superblock, and checked, cached access to its blocks.

use std::collections::HashMap;
use std::hash::Hash;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, OnceLock};

use crate::cursor::{Bytes, Cursor, fault};
pub(super) use crate::cursor::{at, damaged, read_block, unsupported};
use hdf5_reader::checksum::jenkins_lookup3;
use hdf5_reader::error::Error;
use hdf5_reader::superblock::Superblock;
use parking_lot::Mutex;

use super::global_heap::{Collection, HEADER_BYTES};
use basemint_model::budget::{Budget, VALUE_BYTES};
use basemint_model::limits::{MIB, declared_bytes, heap_bytes};
use basemint_model::scratch::Scratch;
use basemint_model::{ReadError, Source};

const CACHE_BYTES: u64 = 4 * MIB;
pub(super) const CHECKSUM_BYTES: u64 = 4;

pub(super) struct File {
    /// As it stands among other files.
    pub whole: Source,
    /// NetCDF-4 calls its text terminated, though a zero byte may be part of it.
    pub keeps_tails: bool,
    /// Some attribute has gone on past its terminator.
    pub has_tails: AtomicBool,
    /// From the superblock on, which is where addresses count from.
    pub source: Source,
    pub address_bytes: u8,
    pub length_bytes: u8,
    pub root: u64,
    pub extension: Option<u64>,
    pub metadata: Budget,
    pub datasets: Budget,
    pub chunks: Budget,
    heap_loads: Budget,
    pub heap_values: Budget,
    pub scratch: Scratch,
    /// Each object's first path, by its address. References are compared as paths.
    pub paths: OnceLock<HashMap<u64, String>>,
    blocks: Cache<(u64, u64, bool), Vec<u8>>,
    heaps: Cache<u64, Collection>,
}

/// Calls into `hdf5-reader` where it computes with the file's numbers.
pub(super) fn guarded<T>(call: impl FnOnce() -> Result<T, Error>) -> Result<T, ReadError> {
    basemint_model::binary::guarded(|| call().map_err(fault))
}

impl File {
    pub fn storage(&self) -> Bytes {
        Bytes(self.source.clone())
    }

    pub fn open(whole: &Source) -> Result<Self, ReadError> {
        let superblock =
            Superblock::parse_from_storage(&Bytes(whole.clone())).map_err(|error| match error {
                Error::UnexpectedEof { .. } => ReadError::truncated(),
                error => fault(error),
            })?;
        whole.require(0, superblock.eof_address)?;
        // Older superblocks may hold anything in these flags.
        if superblock.version >= 3 && superblock.consistency_flags & 0b101 != 0 {
            return Err(ReadError::new("it is still open for writing; check that the program closed it"));
        }
        if ![superblock.offset_size, superblock.length_size].iter().all(|bytes| matches!(bytes, 2 | 4 | 8)) {
            return Err(unsupported("addresses that are not 2, 4 or 8 bytes wide"));
        }
        Ok(Self {
            whole: whole.clone(),
            keeps_tails: true,
            has_tails: AtomicBool::default(),
            source: whole.slice(superblock.base_address, whole.len() - superblock.base_address)?,
            address_bytes: superblock.offset_size,
            length_bytes: superblock.length_size,
            root: superblock.root_object_header_address().map_err(fault)?,
            extension: superblock.extension_address,
            metadata: Budget::for_metadata(whole.len()),
            datasets: Budget::new("the declared datasets", declared_bytes(whole.len())),
            chunks: Budget::new("the declared chunks", declared_bytes(whole.len())),
            heap_loads: Budget::new("the heaps that the values refer to", declared_bytes(whole.len())),
            heap_values: Budget::new("the values of variable length", heap_bytes(whole.len())),
            scratch: whole.scratch(),
            paths: OnceLock::new(),
            blocks: Cache::default(),
            heaps: Cache::default(),
        })
    }

    /// None for the address that means "nothing was written".
    pub fn address(&self, cursor: &mut Cursor) -> Result<Option<u64>, ReadError> {
        Ok(self.defined(cursor.read_offset(self.address_bytes)?))
    }

    pub fn defined(&self, address: u64) -> Option<u64> {
        (!hdf5_reader::io::Cursor::is_undefined_offset(address, self.address_bytes)).then_some(address)
    }

    pub fn required_address(&self, cursor: &mut Cursor) -> Result<u64, ReadError> {
        self.address(cursor)?.ok_or_else(|| damaged("an address is missing"))
    }

    pub fn length(&self, cursor: &mut Cursor) -> Result<u64, ReadError> {
        cursor.read_length(self.length_bytes)
    }

    /// `len` bytes that start with `signature`.
    pub fn block(&self, address: u64, len: u64, signature: &str) -> Result<Arc<Vec<u8>>, ReadError> {
        self.signed(address, len, signature, false)
    }

    /// The same, where a checksum follows the `len` bytes.
    pub fn checked_block(&self, address: u64, len: u64, signature: &str) -> Result<Arc<Vec<u8>>, ReadError> {
        self.signed(address, len, signature, true)
    }

    fn signed(
        &self,
        address: u64,
        len: u64,
        signature: &str,
        checked: bool,
    ) -> Result<Arc<Vec<u8>>, ReadError> {
        let block = self.blocks.get((address, len, checked), || {
            let trailer = if checked { CHECKSUM_BYTES } else { 0 };
            let mut bytes = read_block(&self.source, address, len.saturating_add(trailer))?;
            let checksum = bytes.split_off(len as usize);
            if checked && !has_checksum(&bytes, &checksum) {
                return Err(damaged(format_args!("a wrong checksum at byte {address}")));
            }
            Ok((len, bytes))
        })?;
        if !block.starts_with(signature.as_bytes()) {
            return Err(damaged(format_args!("no {signature} block at byte {address}")));
        }
        Ok(block)
    }

    pub fn global_heap(&self, address: u64) -> Result<Arc<Collection>, ReadError> {
        self.heaps.get(address, || {
            let len = self.length(&mut at(&self.block(address, HEADER_BYTES, "GCOL\x01")?, 8)?)?;
            let heap = Collection::of(read_block(&self.source, address, len)?, |cursor| self.length(cursor))?;
            self.heap_loads.spend(heap.memory_bytes()).map(|()| (heap.memory_bytes(), heap))
        })
    }
}

/// A fuzzer could never get past a checksum.
#[allow(unexpected_cfgs)]
fn has_checksum(bytes: &[u8], checksum: &[u8]) -> bool {
    cfg!(fuzzing) || jenkins_lookup3(bytes).to_le_bytes() == checksum
}

/// Starts afresh when it is full. Reads move through a file in order, so little is loaded twice.
struct Cache<K, V>(Mutex<(HashMap<K, Arc<V>>, u64)>);

impl<K, V> Default for Cache<K, V> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<K: Eq + Hash, V> Cache<K, V> {
    /// `load` gives the size and the value.
    fn get(&self, key: K, load: impl FnOnce() -> Result<(u64, V), ReadError>) -> Result<Arc<V>, ReadError> {
        if let Some(known) = self.0.lock().0.get(&key) {
            return Ok(known.clone());
        }
        let (bytes, value) = load()?;
        let (entries, held) = &mut *self.0.lock();
        if *held > CACHE_BYTES {
            entries.clear();
            *held = 0;
        }
        *held += bytes + 4 * VALUE_BYTES;
        Ok(entries.entry(key).or_insert(Arc::new(value)).clone())
    }
}
