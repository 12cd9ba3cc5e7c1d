//! What the index knows of each blob.
//!
//! Invariant: an entry is written only after its file was verified against its sha256 and made durable.

use std::{fs::Metadata, os::unix::fs::MetadataExt};

use basemint_ledger::Rows;
use basemint_proto::{Digest, Tally};
use rocksdb::WriteBatch;
use serde::{Deserialize, Serialize};

use super::{Db, Index, Page, Sums, encode, sums::page_count};
use crate::fault::Result;

const ENTRIES: &[u8] = b"b";
const PAGES: &[u8] = b"s";
const TOTALS: &[u8] = b"totals";

/// A file's size and mtime when it was verified.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stamp {
    pub size: u64,
    pub modified_seconds: i64,
    modified_nanos: i64,
}

impl Stamp {
    /// Of a blob that is in another store.
    pub fn new(size: u64, modified: std::time::SystemTime) -> Self {
        let modified_seconds = jiff::Timestamp::try_from(modified).map_or(0, |time| time.as_second());
        Self { size, modified_seconds, modified_nanos: 0 }
    }
}

impl From<&Metadata> for Stamp {
    fn from(file: &Metadata) -> Self {
        Self { size: file.len(), modified_seconds: file.mtime(), modified_nanos: file.mtime_nsec() }
    }
}

/// The first page is stored with the stamp, so that most reads cost one lookup.
#[derive(Clone, Debug)]
pub struct Entry {
    pub stamp: Stamp,
    pub first_page: Page,
}

fn entry_key(digest: &Digest) -> Vec<u8> {
    [ENTRIES, digest.as_bytes()].concat()
}

fn page_key(digest: &Digest, number: u32) -> Vec<u8> {
    [PAGES, digest.as_bytes(), &number.to_be_bytes()].concat()
}

impl Index {
    pub fn entry(&self, digest: &Digest) -> Result<Option<Entry>> {
        self.run(|db| {
            let Some(value) = db.get_raw(&entry_key(digest))? else { return Ok(None) };
            let (stamp, sums) = db.decode(&value)?;
            Ok(Some(Entry { stamp, first_page: Page { number: 0, sums: sums.to_vec() } }))
        })
    }

    pub fn page(&self, digest: &Digest, number: u32) -> Result<Option<Page>> {
        if number == 0 {
            return Ok(self.entry(digest)?.map(|entry| entry.first_page));
        }
        Ok(self.run(|db| db.get_raw(&page_key(digest, number)))?.map(|sums| Page { number, sums }))
    }

    pub fn insert(&self, digest: &Digest, stamp: Stamp, sums: &mut Sums) -> Result<()> {
        self.run(|db| {
            // Pages before the entry that promises them.
            for number in 1..page_count(stamp.size) {
                let mut batch = WriteBatch::default();
                batch.put(page_key(digest, number), sums.page(number)?.sums);
                db.write(batch)?;
            }
            let mut batch = WriteBatch::default();
            batch.put(entry_key(digest), [encode(&stamp), sums.page(0)?.sums].concat());
            self.write_counted(db, batch, digest, Some(stamp.size))
        })
    }

    pub fn remove(&self, digest: &Digest) -> Result<()> {
        self.run(|db| {
            let Some(stamp) = db.get::<Stamp>(&entry_key(digest))? else { return Ok(()) };
            let mut batch = WriteBatch::default();
            batch.delete(entry_key(digest));
            (1..page_count(stamp.size)).for_each(|number| batch.delete(page_key(digest, number)));
            self.write_counted(db, batch, digest, None)
        })
    }

    pub fn totals(&self) -> Result<Tally> {
        self.run(|db| Ok(db.get(TOTALS)?.unwrap_or_default()))
    }

    /// The indexed digests that start with this byte, ascending.
    pub fn shard(&self, shard: u8) -> Result<Vec<Digest>> {
        let prefix = [ENTRIES, &[shard]].concat();
        self.run(|db| {
            let mut digests = Vec::new();
            db.visit(&prefix, &mut |key, _| {
                let bytes = key.starts_with(&prefix).then(|| key[ENTRIES.len()..].try_into().ok());
                digests.extend(bytes.flatten().map(Digest::from_bytes));
                Ok(bytes.is_some())
            })?;
            Ok(digests)
        })
    }

    fn write_counted(
        &self,
        db: &Db,
        mut batch: WriteBatch,
        digest: &Digest,
        size: Option<u64>,
    ) -> Result<()> {
        let _counting = self.totals.lock();
        let mut totals: Tally = db.get(TOTALS)?.unwrap_or_default();
        if let Some(old) = db.get::<Stamp>(&entry_key(digest))? {
            totals.subtract(old.size);
        }
        if let Some(size) = size {
            totals.add(size);
        }
        batch.put(TOTALS, encode(&totals));
        db.write(batch)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// If this fails, change `LAYOUT` too.
    #[test]
    fn the_layout_is_unchanged() {
        let stamp = Stamp { size: 300, modified_seconds: 2, modified_nanos: 3 };
        assert_eq!(encode(&stamp), [251, 44, 1, 4, 6]);
        assert_eq!(encode(&Tally { blobs: 1, bytes: 300 }), [1, 251, 44, 1]);
        assert_eq!(
            page_key(&Digest::from_bytes([7; 32]), 258),
            [&b"s"[..], &[7; 32], &[0, 0, 1, 2]].concat()
        );
    }
}
