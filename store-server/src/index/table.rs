//! The index as the table of the ledger's view.

use std::{ops::Range, sync::atomic::Ordering::Relaxed};

use basemint_ledger::{Batch, Rows, Table, Visit};
use rocksdb::WriteBatch;

use super::{Db, Index};
use crate::fault::{Fault, Result};

impl Table for Index {
    fn run(&self, work: &mut dyn FnMut(&dyn Rows) -> Result<()>) -> Result<()> {
        Index::run(self, |db| work(db))
    }

    fn check_open(&self) -> Result<()> {
        Index::check_open(self)
    }
}

impl Rows for Db {
    fn row(&self, key: &[u8]) -> Result<Option<Vec<u8>>> {
        self.get_raw(key)
    }

    fn visit(&self, start: &[u8], visit: Visit) -> Result<()> {
        let mut cursor = self.rocks.raw_iterator();
        cursor.seek(start);
        while let Some((key, value)) = cursor.item()
            && visit(key, value)?
        {
            cursor.next();
        }
        // Without this, a scan that an error cut short would look complete.
        cursor.status().map_err(|error| self.note(&error))
    }

    fn apply(&self, rows: Batch) -> Result<()> {
        let mut batch = WriteBatch::default();
        for (key, value) in rows {
            match value {
                Some(value) => batch.put(key, value),
                None => batch.delete(key),
            }
        }
        self.write(batch)
    }

    fn clear(&self, keys: Range<&[u8]>) -> Result<()> {
        let mut batch = WriteBatch::default();
        batch.delete_range(keys.start, keys.end);
        self.write(batch)
    }

    fn condemn(&self, cause: &str) -> Fault {
        self.corrupt.store(true, Relaxed);
        Fault::unavailable("the index is being rebuilt").because(cause)
    }
}
