//! What one daemon remembers of an upload, to save itself work. The stash has all that is needed without it.

use std::{collections::HashMap, sync::Arc, time::Instant};

use parking_lot::Mutex;

use super::names::UploadId;
use crate::backend::Upload;

/// Each may hold a descriptor. One more displaces the one that has been idle for longest.
const MAX_MEMOS: usize = 512;

/// A request holds it while it uses the upload.
#[derive(Default)]
pub struct Memo {
    pub hashing: Mutex<Option<Hashing>>,
    pub tally: Mutex<Option<Tally>>,
    /// So that a client that asks again waits for the first try, and does not start a second beside it.
    pub completing: Mutex<()>,
}

/// The start of a blob, staged and hashed. While its requests reach one daemon, nothing is ever read back.
pub struct Hashing {
    pub upload: Upload,
    /// No name is used twice. So while this is in the stash, the upload has not ended and begun again elsewhere.
    pub last_slice: String,
}

/// The bytes of an upload's parts: those that were last listed, and those that this daemon has taken since.
#[derive(Clone, Copy)]
pub struct Tally {
    pub bytes: u64,
    pub good_for_parts: usize,
}

/// Dropping a memo may delete a large file, so that happens without the lock.
#[derive(Default)]
pub struct Memos(Mutex<HashMap<UploadId, (Instant, Arc<Memo>)>>);

fn is_idle(memo: &Arc<Memo>) -> bool {
    Arc::strong_count(memo) == 1
}

impl Memos {
    pub fn of(&self, id: &UploadId) -> Arc<Memo> {
        let mut memos = self.0.lock();
        let memo = memos.remove(id).map(|(_, memo)| memo).unwrap_or_default();
        let mut displaced = None;
        if memos.len() >= MAX_MEMOS {
            let idlest =
                memos.iter().filter(|(_, (_, memo))| is_idle(memo)).min_by_key(|(_, (used, _))| *used);
            displaced = idlest.map(|(id, _)| id.clone()).and_then(|id| memos.remove(&id));
        }
        memos.insert(id.clone(), (Instant::now(), memo.clone()));
        drop(memos);
        drop(displaced);
        memo
    }

    pub fn has(&self, id: &UploadId) -> bool {
        self.0.lock().contains_key(id)
    }

    pub fn is_in_use(&self, id: &UploadId) -> bool {
        self.0.lock().get(id).is_some_and(|(_, memo)| !is_idle(memo))
    }

    pub fn idle(&self) -> Vec<UploadId> {
        self.0.lock().iter().filter(|(_, (_, memo))| is_idle(memo)).map(|(id, _)| id.clone()).collect()
    }

    pub fn forget(&self, id: &UploadId) {
        let forgotten = self.0.lock().remove(id);
        drop(forgotten);
    }
}
