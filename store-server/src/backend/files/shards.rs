//! The 256 folders under `blobs/`, and the syncs that make names in them durable.

use std::{
    io,
    sync::atomic::{AtomicBool, AtomicU64, Ordering::SeqCst},
};

use basemint_blobs::{BlobDir, durable};
use basemint_proto::Digest;
use parking_lot::Mutex;

use crate::failpoint::failpoint;

pub struct Shards {
    blobs: BlobDir,
    shards: Vec<Shard>,
}

#[derive(Default)]
struct Shard {
    /// Whether the folder's own name is known to be durable.
    named: AtomicBool,
    changes: AtomicU64,
    /// How many of the changes a finished sync has covered.
    synced: Mutex<u64>,
}

impl Shards {
    pub fn new(blobs: BlobDir) -> Self {
        Self { blobs, shards: (0..256).map(|_| Shard::default()).collect() }
    }

    /// Makes sure that the folder for `digest` exists, and will after a power cut.
    pub fn prepare(&self, digest: &Digest) -> io::Result<()> {
        let number = digest.as_bytes()[0];
        let shard = &self.shards[usize::from(number)];
        match fs_err::create_dir(self.blobs.shard_path(number)) {
            Ok(()) => shard.named.store(false, SeqCst),
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {}
            Err(error) => return Err(error),
        }
        if !shard.named.load(SeqCst) {
            failpoint("sync blobs/")?;
            durable::sync_path(self.blobs.root())?;
            shard.named.store(true, SeqCst);
        }
        Ok(())
    }

    /// Returns once a sync that began after this call has finished. Concurrent callers share one.
    pub fn sync(&self, digest: &Digest) -> io::Result<()> {
        let number = digest.as_bytes()[0];
        let shard = &self.shards[usize::from(number)];
        let mine = shard.changes.fetch_add(1, SeqCst) + 1;
        let mut synced = shard.synced.lock();
        if *synced < mine {
            let covered = shard.changes.load(SeqCst);
            failpoint("sync the shard")?;
            durable::sync_path(&self.blobs.shard_path(number))?;
            *synced = covered;
        }
        Ok(())
    }
}
