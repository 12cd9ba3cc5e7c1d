//! `trash/`: collected blobs that can still come back.

use std::{io, path::PathBuf};

use basemint_blobs::durable::{self, if_exists};
use basemint_proto::{Digest, Tally};
use parking_lot::Mutex;

use crate::data_dir::names_in;

pub struct Trash {
    folder: PathBuf,
    /// Counted on demand, and forgotten when the trash changes.
    tally: Mutex<Option<Tally>>,
}

impl Trash {
    pub(super) fn new(folder: PathBuf) -> Self {
        Self { folder, tally: Mutex::default() }
    }

    /// Ascending.
    pub fn digests(&self) -> io::Result<Vec<Digest>> {
        names_in(&self.folder)
    }

    pub fn size_of(&self, digest: &Digest) -> io::Result<Option<u64>> {
        Ok(if_exists(fs_err::metadata(self.path_of(digest)))?.map(|file| file.len()))
    }

    /// Whether it was there. The caller holds the digest's lock.
    pub fn delete(&self, digest: &Digest) -> io::Result<bool> {
        let was_there = if_exists(fs_err::remove_file(self.path_of(digest)))?.is_some();
        if was_there {
            self.note_change();
        }
        Ok(was_there)
    }

    pub fn sync(&self) -> io::Result<()> {
        durable::sync_path(&self.folder)
    }

    pub(super) fn path_of(&self, digest: &Digest) -> PathBuf {
        self.folder.join(digest.to_string())
    }

    pub(super) fn note_change(&self) {
        self.tally.lock().take();
    }

    pub(super) fn tally(&self) -> io::Result<Tally> {
        let mut known = self.tally.lock();
        if let Some(tally) = *known {
            return Ok(tally);
        }
        let mut tally = Tally::default();
        for digest in self.digests()? {
            self.size_of(&digest)?.into_iter().for_each(|size| tally.add(size));
        }
        Ok(*known.insert(tally))
    }
}
