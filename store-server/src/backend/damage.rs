//! `damaged/`: an empty file for each blob, from when it is found damaged until it is repaired.

use std::{io, path::PathBuf, time::Duration};

use basemint_proto::Digest;

use crate::{data_dir::names_in, signal::Signal};

pub struct Damage {
    folder: PathBuf,
    found: Signal,
}

impl Damage {
    pub(super) fn new(folder: PathBuf) -> Self {
        Self { folder, found: Signal::default() }
    }

    pub fn mark(&self, digest: &Digest, cause: &str) {
        tracing::error!(%digest, cause, "a blob is damaged");
        // A repair that finds the same damage again must not wake itself.
        if !self.is_marked(digest) {
            if let Err(error) = fs_err::write(self.marker(digest), "") {
                tracing::warn!(%error, "cannot mark a blob as damaged");
            }
            self.found.raise();
        }
    }

    /// Whether it had been marked.
    pub fn unmark(&self, digest: &Digest) -> bool {
        let was_marked = std::fs::remove_file(self.marker(digest)).is_ok();
        if was_marked {
            tracing::info!(%digest, "a blob no longer waits for repair");
        }
        was_marked
    }

    pub fn is_marked(&self, digest: &Digest) -> bool {
        self.marker(digest).exists()
    }

    /// Ascending.
    pub fn marked(&self) -> io::Result<Vec<Digest>> {
        names_in(&self.folder)
    }

    pub fn wait_for_more(&self, at_most: Duration) {
        self.found.wait(at_most);
    }

    fn marker(&self, digest: &Digest) -> PathBuf {
        self.folder.join(digest.to_string())
    }
}
