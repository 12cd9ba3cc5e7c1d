//! Verified copies of small blobs that are read again and again. Serving one takes no thread and no disk.

use std::{
    collections::HashMap,
    sync::Arc,
    time::{Duration, Instant},
};

use basemint_proto::Digest;
use bytes::Bytes;
use parking_lot::Mutex;
use tokio::sync::Semaphore;

use crate::index::Stamp;

const LARGEST: u64 = 256 << 10;
const BUDGET: usize = 32 << 20;
const MAX_ENTRIES: usize = 16_384;
/// Everything is forgotten this often, so reads still notice a file that is damaged or gone.
const PERIOD: Duration = Duration::from_secs(5);
const READS_TO_BE_HOT: u8 = 3;

pub struct Hot {
    current: Mutex<Generation>,
    /// A copy counts until its last reader is done with it, however long that one stalls.
    memory: Arc<Semaphore>,
}

struct Generation {
    ends: Instant,
    blobs: HashMap<Digest, Heat>,
}

enum Heat {
    Reads(u8),
    Held(Stamp, Bytes),
}

impl Default for Hot {
    fn default() -> Self {
        let current = Mutex::new(Generation { ends: Instant::now(), blobs: HashMap::new() });
        Self { current, memory: Arc::new(Semaphore::new(BUDGET)) }
    }
}

impl Hot {
    pub fn get(&self, digest: &Digest) -> Option<(Stamp, Bytes)> {
        let current = self.current.lock();
        match current.blobs.get(digest)? {
            Heat::Held(stamp, bytes) if Instant::now() < current.ends => Some((*stamp, bytes.clone())),
            _ => None,
        }
    }

    /// Notes that `bytes` were read from the blob's file, and verified.
    pub fn offer(&self, digest: &Digest, stamp: Stamp, bytes: &[u8]) {
        if stamp.size > LARGEST || bytes.len() as u64 != stamp.size {
            return;
        }
        let mut current = self.current.lock();
        if Instant::now() >= current.ends || current.blobs.len() >= MAX_ENTRIES {
            current.ends = Instant::now() + PERIOD;
            current.blobs.clear();
        }
        let heat = current.blobs.entry(*digest).or_insert(Heat::Reads(0));
        let Heat::Reads(reads) = heat else { return };
        *reads = reads.saturating_add(1);
        if *reads >= READS_TO_BE_HOT
            && let Ok(permit) = self.memory.clone().try_acquire_many_owned(bytes.len() as u32)
        {
            *heat = Heat::Held(stamp, crate::holding(Bytes::copy_from_slice(bytes), permit));
        }
    }

    pub fn forget(&self, digest: &Digest) {
        self.current.lock().blobs.remove(digest);
    }
}
