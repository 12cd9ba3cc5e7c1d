//! How a blob moves between `blobs/`, the trash and the quarantine. Each move is made under its lock.

use std::path::Path;

use basemint_proto::Digest;
use jiff::Timestamp;

use super::Disk;
use crate::{
    backend::files::{DigestLock, Found, Verification, Verified},
    data_dir::QUARANTINE,
    failpoint::failpoint,
    fault::Result,
    index::Entry,
};

impl Disk {
    /// The caller has seen, under `lock`, that nobody wants the blob.
    pub(super) fn move_to_trash(&self, lock: &DigestLock) -> Result<()> {
        self.local.files.forget(lock)?;
        failpoint("trash the blob")?;
        let path = self.local.files.blobs().path_of(&lock.digest);
        // A reader may have quarantined it since the listing.
        if path.try_exists()? {
            fs_err::rename(path, self.trash.path_of(&lock.digest))?;
            self.trash.note_change();
        }
        Ok(())
    }

    /// `Some` means that the blob is whole and durable under `blobs/`, and `None` that the store lacks it.
    /// On the way, an unindexed file is indexed, a damaged one quarantined, and a trashed one restored.
    pub(super) fn settle(&self, lock: &DigestLock, verification: Verification) -> Result<Option<Entry>> {
        let (files, digest) = (&self.local.files, &lock.digest);
        match files.inspect(lock, verification)? {
            Found::Indexed(entry) => return Ok(Some(entry)),
            Found::Verified(verified) => return self.admit(lock, verified).map(Some),
            Found::Nothing => return self.restore(lock),
            Found::Damaged => self.quarantine(digest, &files.blobs().path_of(digest))?,
            Found::Vanished => self.local.damage.mark(digest, "its file has vanished"),
        }
        files.forget(lock)?;
        self.restore(lock)
    }

    pub(super) fn admit(&self, lock: &DigestLock, verified: Verified) -> Result<Entry> {
        let entry = self.local.files.admit(lock, verified);
        self.local.damage.unmark(&lock.digest);
        entry
    }

    fn restore(&self, lock: &DigestLock) -> Result<Option<Entry>> {
        let (digest, trashed) = (&lock.digest, self.trash.path_of(&lock.digest));
        if !trashed.try_exists()? {
            return Ok(None);
        }
        let restored = self.local.files.examine(digest, &trashed).and_then(|verified| {
            let Some(verified) = verified else { return self.quarantine(digest, &trashed).map(|()| None) };
            self.local.files.take_back(lock, &trashed)?;
            tracing::info!(%digest, "restored a blob from the trash");
            self.admit(lock, verified).map(Some)
        });
        self.trash.note_change();
        restored
    }

    fn quarantine(&self, digest: &Digest, path: &Path) -> Result<()> {
        failpoint("quarantine the blob")?;
        let name = format!("{digest}.{}", Timestamp::now().as_second());
        fs_err::rename(path, self.local.dir.join(QUARANTINE).join(name))?;
        self.local.damage.mark(digest, "its bytes have another sha256, and were moved to quarantine/");
        Ok(())
    }
}
