//! The RocksDB index. All of it is derived from plain files, so the answer to damage is to start afresh.
//!
//! Writes are not synced. After a crash the index is some earlier state of itself, and its users catch up.

mod blobs;
mod sums;
mod table;

use std::{
    path::{Path, PathBuf},
    sync::atomic::{AtomicBool, Ordering::Relaxed},
};

use basemint_blobs::durable::if_exists;
use basemint_ledger::{
    Rows,
    codec::{self, encode},
};
use parking_lot::{Mutex, RwLock};
use rocksdb::{BlockBasedOptions, Cache, DB, DBCompressionType, ErrorKind, LogLevel, Options, WriteBatch};
use serde::de::DeserializeOwned;

pub use self::{
    blobs::{Entry, Stamp},
    sums::{BLOCK_SIZE, PAGE_SIZE, Page, Summer, Sums, blocks_around, cut_to, page_count},
};
use crate::{
    data_dir::free_bytes,
    failpoint::failpoint,
    fault::{Fault, Result},
};

/// Change it with any key or value layout: an index of another layout is rebuilt.
const LAYOUT: &[u8] = b"2";
const LAYOUT_KEY: &[u8] = b"layout";
const WRITE_BUFFER: usize = 8 << 20;
/// Opening flushes the write buffer. With less room than this, a stuck index is kept open for reads.
const ROOM_TO_REOPEN: u64 = 2 * WRITE_BUFFER as u64;

pub struct Index {
    path: PathBuf,
    db: RwLock<Option<Db>>,
    closed: AtomicBool,
    /// Makes the read and the write of the totals one step.
    totals: Mutex<()>,
}

/// One opening of the database. It stays the same for the whole of an [`Index::run`].
pub struct Db {
    rocks: DB,
    corrupt: AtomicBool,
    /// After an I/O error, RocksDB refuses writes until it is reopened.
    stuck: AtomicBool,
}

impl Index {
    pub fn open(path: PathBuf) -> Result<Self> {
        let db = RwLock::new(Some(Db::open_or_replace(&path)?));
        Ok(Self { path, db, closed: AtomicBool::new(false), totals: Mutex::new(()) })
    }

    /// Runs `work`. If the database fails it, mends the database, which may empty it, and runs `work` again.
    /// Calls must not nest.
    pub fn run<T>(&self, mut work: impl FnMut(&Db) -> Result<T>) -> Result<T> {
        if let Some(db) = &*self.db.read() {
            match work(db) {
                Err(_) if self.can_be_mended(db) => {}
                outcome => return outcome,
            }
        }
        let mut slot = self.db.write();
        self.check_open()?;
        if let Some(ailing) = slot.take_if(|db| self.can_be_mended(db)) {
            let corrupt = ailing.corrupt.load(Relaxed);
            drop(ailing);
            if corrupt {
                tracing::warn!("the index is corrupt, and will be rebuilt");
                if_exists(fs_err::remove_dir_all(&self.path))?;
            }
        }
        if slot.is_none() {
            *slot = Some(Db::open_or_replace(&self.path)?);
        }
        let slot = parking_lot::RwLockWriteGuard::downgrade(slot);
        work(slot.as_ref().expect("opened just above"))
    }

    fn can_be_mended(&self, db: &Db) -> bool {
        let has_room = || free_bytes(&self.path).map_or(true, |free| free >= ROOM_TO_REOPEN);
        db.corrupt.load(Relaxed) || (db.stuck.load(Relaxed) && has_room())
    }

    /// Long work calls this now and then, so that it cannot hold up a shutdown.
    pub fn check_open(&self) -> Result<()> {
        if self.closed.load(Relaxed) { Err(Fault::stopping()) } else { Ok(()) }
    }

    /// RocksDB's threads must be gone before the process exits.
    pub fn close(&self) {
        self.closed.store(true, Relaxed);
        self.db.write().take();
    }
}

impl Db {
    fn open_or_replace(path: &Path) -> Result<Self> {
        match Self::open(path) {
            Ok(Some(db)) => return Ok(db),
            Ok(None) => tracing::info!("the index has another layout, and will be rebuilt"),
            Err(error) if is_shortage(&error) => return Err(to_fault(&error)),
            Err(error) => tracing::warn!(%error, "the index cannot be opened, and will be rebuilt"),
        }
        if_exists(fs_err::remove_dir_all(path))?;
        Self::open(path).map_err(|error| to_fault(&error))?.ok_or_else(|| Fault::unavailable("no index"))
    }

    /// `None` if the database has another layout.
    fn open(path: &Path) -> Result<Option<Self>, rocksdb::Error> {
        let rocks = DB::open(&options(), path)?;
        match rocks.get(LAYOUT_KEY)? {
            None => rocks.put(LAYOUT_KEY, LAYOUT)?,
            Some(layout) if layout != LAYOUT => return Ok(None),
            Some(_) => {}
        }
        Ok(Some(Self { rocks, corrupt: AtomicBool::new(false), stuck: AtomicBool::new(false) }))
    }

    pub fn get<T: DeserializeOwned>(&self, key: &[u8]) -> Result<Option<T>> {
        self.get_raw(key)?.map(|value| Ok(self.decode(&value)?.0)).transpose()
    }

    /// All of the batch or none of it.
    pub fn write(&self, batch: WriteBatch) -> Result<()> {
        failpoint("write the index")?;
        self.rocks.write(batch).map_err(|error| self.note(&error))
    }

    fn get_raw(&self, key: &[u8]) -> Result<Option<Vec<u8>>> {
        failpoint("read the index")?;
        self.rocks.get(key).map_err(|error| self.note(&error))
    }

    fn decode<'a, T: DeserializeOwned>(&self, value: &'a [u8]) -> Result<(T, &'a [u8])> {
        codec::decode(value).ok_or_else(|| self.condemn("a value does not decode"))
    }

    fn note(&self, error: &rocksdb::Error) -> Fault {
        let flag = if error.kind() == ErrorKind::Corruption { &self.corrupt } else { &self.stuck };
        flag.store(true, Relaxed);
        to_fault(error)
    }
}

// RocksDB gives no error number, only the C library's text for it.
const NO_SPACE: &str = "No space left on device";
const NO_DESCRIPTORS: &str = "Too many open files";

fn is_shortage(error: &rocksdb::Error) -> bool {
    [NO_SPACE, NO_DESCRIPTORS].iter().any(|text| error.as_ref().contains(text))
}

fn to_fault(error: &rocksdb::Error) -> Fault {
    if error.as_ref().contains(NO_SPACE) {
        Fault::disk_full().because(error)
    } else {
        Fault::unavailable("the daemon could not use its index").because(error)
    }
}

fn options() -> Options {
    let mut table = BlockBasedOptions::default();
    table.set_block_cache(&Cache::new_lru_cache(16 << 20));
    table.set_bloom_filter(10.0, false);
    let mut options = Options::default();
    options.create_if_missing(true);
    options.set_block_based_table_factory(&table);
    // Digests and checksums do not compress, and so no build needs a codec.
    options.set_compression_type(DBCompressionType::None);
    options.set_write_buffer_size(WRITE_BUFFER);
    options.set_max_open_files(256);
    options.set_log_level(LogLevel::Warn);
    options.set_keep_log_file_num(2);
    options
}
