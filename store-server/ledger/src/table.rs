//! Ordered rows, in which the view is kept. They are derived, so they may be lost at any time.

use std::{collections::BTreeMap, ops::Range};

use basemint_proto::ErrorCode;
use parking_lot::RwLock;

use crate::fault::{Fault, Result};

/// New values by key. `None` deletes the row.
pub type Batch = BTreeMap<Vec<u8>, Option<Vec<u8>>>;

/// Takes a key and its value, and says whether to go on.
pub type Visit<'a> = &'a mut dyn FnMut(&[u8], &[u8]) -> Result<bool>;

pub trait Table: Send + Sync {
    /// Runs `work`, and again if the rows had to be mended, which may empty them. Calls must not nest.
    fn run(&self, work: &mut dyn FnMut(&dyn Rows) -> Result<()>) -> Result<()>;

    /// Long work calls this now and then, so that it cannot hold up a shutdown.
    fn check_open(&self) -> Result<()>;
}

pub trait Rows {
    fn row(&self, key: &[u8]) -> Result<Option<Vec<u8>>>;

    /// The rows from `start` on, ascending, as they were when the call began. `visit` writes none.
    fn visit(&self, start: &[u8], visit: Visit) -> Result<()>;

    /// All of the batch or none of it.
    fn apply(&self, batch: Batch) -> Result<()>;

    fn clear(&self, keys: Range<&[u8]>) -> Result<()>;

    /// Has the rows rebuilt, because they hold something that cannot be.
    fn condemn(&self, cause: &str) -> Fault;
}

/// For a process that reads the whole journal each time it runs.
#[derive(Default)]
pub struct MemoryTable(RwLock<BTreeMap<Vec<u8>, Vec<u8>>>);

impl Table for MemoryTable {
    fn run(&self, work: &mut dyn FnMut(&dyn Rows) -> Result<()>) -> Result<()> {
        work(self)
    }

    fn check_open(&self) -> Result<()> {
        Ok(())
    }
}

impl Rows for MemoryTable {
    fn row(&self, key: &[u8]) -> Result<Option<Vec<u8>>> {
        Ok(self.0.read().get(key).cloned())
    }

    fn visit(&self, start: &[u8], visit: Visit) -> Result<()> {
        for (key, value) in self.0.read().range(start.to_vec()..) {
            if !visit(key, value)? {
                break;
            }
        }
        Ok(())
    }

    fn apply(&self, batch: Batch) -> Result<()> {
        let mut rows = self.0.write();
        for (key, value) in batch {
            match value {
                Some(value) => rows.insert(key, value),
                None => rows.remove(&key),
            };
        }
        Ok(())
    }

    fn clear(&self, keys: Range<&[u8]>) -> Result<()> {
        self.0.write().retain(|key, _| !keys.contains(&&key[..]));
        Ok(())
    }

    fn condemn(&self, cause: &str) -> Fault {
        Fault::new(ErrorCode::Internal, "the ledger's summary cannot be used").because(cause)
    }
}
