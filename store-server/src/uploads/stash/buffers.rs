//! The memory for slices on their way to or from a bucket.
//!
//! It is used again and not freed: the allocator would keep freed slices for each thread that ever had one.

use std::sync::Arc;

use parking_lot::Mutex;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::MAX_SLICE;

/// For all uploads together.
const SLICES_IN_MEMORY: usize = 6;

pub struct Buffers {
    turns: Arc<Semaphore>,
    spare: Arc<Mutex<Vec<Vec<u8>>>>,
}

pub struct Buffer {
    pub bytes: Vec<u8>,
    spare: Arc<Mutex<Vec<Vec<u8>>>>,
    _turn: OwnedSemaphorePermit,
}

impl Default for Buffers {
    fn default() -> Self {
        Self { turns: Arc::new(Semaphore::new(SLICES_IN_MEMORY)), spare: Arc::default() }
    }
}

impl Buffers {
    /// An empty one. Callers are served in order.
    pub async fn take(&self) -> Buffer {
        let turn = self.turns.clone().acquire_owned().await.expect("nothing closes it");
        let bytes = self.spare.lock().pop().unwrap_or_else(|| Vec::with_capacity(MAX_SLICE as usize));
        Buffer { bytes, spare: self.spare.clone(), _turn: turn }
    }
}

impl AsRef<[u8]> for Buffer {
    fn as_ref(&self) -> &[u8] {
        &self.bytes
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        self.bytes.clear();
        self.spare.lock().push(std::mem::take(&mut self.bytes));
    }
}
