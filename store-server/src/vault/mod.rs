//! The daemon's storage, through blocking calls. Every front door reads and writes through it.
//!
//! Locks are taken in one order: digests' (ascending), then the ledger's, then the index's.

mod hot;
mod locks;
mod read;
mod settle;
mod shards;
mod space;
mod unfinished;
mod write;

use std::path::PathBuf;

use anyhow::Context;
use basemint_blobs::{BlobDir, Durability, durable};
use basemint_config::server::ServerConfig;
use basemint_proto::{Digest, Tally};
use parking_lot::Mutex;

use self::{hot::Hot, locks::DigestLocks, shards::Shards, space::Space, unfinished::Unfinished};
pub use self::{
    locks::DigestLock,
    read::BlobReader,
    settle::Verification,
    unfinished::Reception,
    write::{Claimant, Finished, Upload},
};
use crate::{
    data_dir::{BLOBS, DAMAGED, DataDir, INDEX, PINS, QUARANTINE, STAGING, TOKENS, TRASH},
    index::Index,
    origin::Origin,
    retention::Ledger,
    upkeep::Signal,
};

pub struct Vault {
    pub config: ServerConfig,
    pub dir: DataDir,
    pub blobs: BlobDir,
    /// The store that `blobs/` is a cache of. With none, it is the store.
    pub origin: Option<Origin>,
    pub index: Index,
    pub ledger: Ledger,
    pub locks: DigestLocks,
    pub shards: Shards,
    pub space: Space,
    pub hot: Hot,
    pub unfinished: Unfinished,
    /// Raised when a blob is found damaged.
    pub damage: Signal,
    /// One pin or release at a time, since each reports on the state that it changes.
    pub pinning: Mutex<()>,
    pub collecting: Mutex<()>,
    /// Counted on demand, and forgotten when the trash changes.
    pub trash_tally: Mutex<Option<Tally>>,
    /// Last, so that it is released after all else is closed.
    _directory_lock: fs_err::File,
}

impl Vault {
    /// Takes about the same time however much is stored: the index catches up afterwards.
    pub fn open(dir: DataDir, config: ServerConfig) -> anyhow::Result<Self> {
        let directory_lock = dir.lock()?;
        // Nothing in there was acknowledged.
        durable::if_exists(fs_err::remove_dir_all(dir.join(STAGING)))?;
        let space = Space::new(&dir, config.limits.disk_reserve.as_u64());
        space.make_room()?;
        for name in [BLOBS, STAGING, PINS, TOKENS, TRASH, QUARANTINE, DAMAGED] {
            fs_err::create_dir_all(dir.join(name))?;
        }
        durable::sync_path(dir.root())?;
        let origin = Origin::open(&dir, &config)?;
        let ledger = Ledger::open(&dir, origin.as_ref().and_then(|origin| origin.shared.clone()))?;
        let index = Index::open(dir.join(INDEX)).context("cannot open the index")?;
        space.restock();
        let blobs = BlobDir::new(dir.join(BLOBS), Durability::Synced);
        Ok(Self {
            shards: Shards::new(blobs.clone()),
            config,
            dir,
            blobs,
            origin,
            index,
            ledger,
            space,
            hot: Hot::default(),
            unfinished: Unfinished::default(),
            locks: DigestLocks::default(),
            damage: Signal::default(),
            pinning: Mutex::default(),
            collecting: Mutex::default(),
            trash_tally: Mutex::default(),
            _directory_lock: directory_lock,
        })
    }

    pub fn trash_path(&self, digest: &Digest) -> PathBuf {
        self.dir.join(TRASH).join(digest.to_string())
    }

    /// An empty file that exists from when a blob is found damaged until it is repaired.
    pub fn damage_marker(&self, digest: &Digest) -> PathBuf {
        self.dir.join(DAMAGED).join(digest.to_string())
    }
}
