//! Large blobs on their way into the cache. Each has a thread of its own, so no reader's fate is another's.

use std::{collections::HashMap, fs::File, io, ops::Range, sync::Arc};

use basemint_proto::{BlobInfo, Digest};
use parking_lot::{Condvar, Mutex};

use crate::{
    backend::files::read_span,
    fault::{Fault, Result},
    remote::Waiting,
};

const MAX_FILLS: usize = 32;
/// A reader who is further ahead of a fill than this is better served by a request of its own.
const WORTH_WAITING_FOR: u64 = 8 << 20;
const BLOBS_REMEMBERED: usize = 4096;

#[derive(Default)]
pub struct Fills {
    running: Mutex<HashMap<Digest, Arc<Fill>>>,
    /// Large blobs that were read past the cache, and how many bytes of each.
    passed: Mutex<HashMap<Digest, u64>>,
}

pub struct Fill {
    pub blob: BlobInfo,
    /// Unverified.
    staged: File,
    state: Mutex<State>,
    changed: Condvar,
}

#[derive(Clone)]
pub enum State {
    Written(u64),
    Kept,
    /// The origin sent it all, and it is not the blob. With what to tell a reader.
    Refuted(Fault),
    Failed,
}

impl Fills {
    pub fn get(&self, digest: &Digest) -> Option<Arc<Fill>> {
        self.running.lock().get(digest).cloned()
    }

    /// The size of the running fills and of one more, if that may begin.
    pub fn size_with(&self, size: u64) -> Option<u64> {
        let running = self.running.lock();
        let sizes = running.values().map(|fill| fill.blob.size);
        (running.len() < MAX_FILLS).then(|| sizes.fold(size, u64::saturating_add))
    }

    /// The caller holds the digest's lock, and must [`Self::end`] it.
    pub fn begin(&self, blob: BlobInfo, staged: File) -> Arc<Fill> {
        let fill =
            Arc::new(Fill { blob, staged, state: Mutex::new(State::Written(0)), changed: Condvar::new() });
        self.running.lock().insert(blob.digest, fill.clone());
        self.passed.lock().remove(&blob.digest);
        fill
    }

    pub fn end(&self, fill: &Fill, state: State) {
        self.running.lock().remove(&fill.blob.digest);
        fill.set(state);
    }

    pub fn passed(&self, digest: &Digest) -> Option<u64> {
        self.passed.lock().get(digest).copied()
    }

    pub fn note_passed(&self, digest: &Digest, bytes: u64) {
        let mut passed = self.passed.lock();
        if passed.len() >= BLOBS_REMEMBERED {
            passed.clear();
        }
        *passed.entry(*digest).or_default() += bytes;
    }
}

impl Fill {
    pub fn note_written(&self, bytes: u64) {
        // The last block waits for the verdict of the sha256.
        self.set(State::Written(bytes.min(self.blob.size - 1)));
    }

    pub fn is_far_from(&self, offset: u64) -> bool {
        matches!(*self.state.lock(), State::Written(bytes) if bytes + WORTH_WAITING_FOR < offset)
    }

    /// Until so many bytes are written, or the fill has ended.
    pub fn wait_for(&self, bytes: u64, waiting: &Waiting) -> Result<State> {
        let is_short = |state: &mut State| matches!(state, State::Written(written) if *written < bytes);
        let mut state = self.state.lock();
        let _turn = is_short(&mut state).then(|| waiting.enter()).transpose()?;
        self.changed.wait_while(&mut state, is_short);
        Ok(state.clone())
    }

    /// Until it has ended. Fails if that was by finding the bytes wrong.
    pub fn wait_for_verdict(&self, waiting: &Waiting) -> Result<()> {
        match self.wait_for(self.blob.size, waiting)? {
            State::Refuted(fault) => Err(fault),
            _ => Ok(()),
        }
    }

    pub fn read(&self, span: &Range<u64>) -> io::Result<Option<Vec<u8>>> {
        read_span(&self.staged, span)
    }

    fn set(&self, state: State) {
        *self.state.lock() = state;
        self.changed.notify_all();
    }
}
