//! One lock per digest, held while its file is examined or moved. Reading an indexed blob takes none.

use std::collections::HashSet;

use basemint_proto::Digest;
use parking_lot::{Condvar, Mutex};

use crate::fault::{Fault, Result};

/// Each waiter occupies a thread. Without a bound, readers of one huge blob that is being indexed could
/// occupy them all.
const MAX_WAITERS: usize = 192;

#[derive(Default)]
pub struct DigestLocks {
    state: Mutex<State>,
    released: Condvar,
}

#[derive(Default)]
struct State {
    held: HashSet<Digest>,
    waiters: usize,
}

pub struct DigestLock<'a> {
    locks: &'a DigestLocks,
    pub digest: Digest,
}

impl DigestLocks {
    pub fn try_lock(&self, digest: &Digest) -> Option<DigestLock<'_>> {
        let is_free = self.state.lock().held.insert(*digest);
        is_free.then(|| DigestLock { locks: self, digest: *digest })
    }

    pub fn lock(&self, digest: &Digest) -> Result<DigestLock<'_>> {
        let mut state = self.state.lock();
        if state.held.contains(digest) && state.waiters >= MAX_WAITERS {
            return Err(Fault::unavailable(format!("blob {digest} is being verified")));
        }
        state.waiters += 1;
        self.released.wait_while(&mut state, |state| !state.held.insert(*digest));
        state.waiters -= 1;
        Ok(DigestLock { locks: self, digest: *digest })
    }
}

impl Drop for DigestLock<'_> {
    fn drop(&mut self) {
        self.locks.state.lock().held.remove(&self.digest);
        self.locks.released.notify_all();
    }
}
