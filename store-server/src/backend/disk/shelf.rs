//! The disk's blobs, for pins and the collector.
//!
//! A writer claims first and takes the digest's lock second. A blob is moved or deleted only under that lock, after
//! the ledger was asked again. So either that sees the claim, or the writer finds the blob gone or in the trash.

use basemint_ledger::{Found, Ledger, Place, Shelf, StillUnwanted};
use basemint_proto::{BlobInfo, Digest, MAX_DIGESTS_PER_REQUEST};

use super::Disk;
use crate::{
    backend::{
        Backend,
        files::{DigestLock, Verification},
    },
    failpoint::failpoint,
    fault::Result,
};

fn found(digest: &Digest, size: Option<u64>, place: Place) -> Option<Found> {
    Some(Found { blob: BlobInfo { digest: *digest, size: size? }, place })
}

fn stored(disk: &Disk, digest: &Digest) -> Result<Option<Found>> {
    Ok(found(digest, disk.local.files.blobs().size_of(digest)?, Place::Stored))
}

fn trashed(disk: &Disk, digest: &Digest) -> Result<Option<Found>> {
    Ok(found(digest, disk.trash.size_of(digest)?, Place::Trash))
}

/// Those that `take` took, each under its lock and while nobody wanted it.
fn take_each(
    disk: &Disk,
    step: &'static str,
    digests: &[Digest],
    still_unwanted: StillUnwanted,
    take: impl Fn(&DigestLock) -> Result<bool>,
) -> Result<Vec<Digest>> {
    let mut taken = Vec::new();
    for digest in digests {
        failpoint(step)?;
        let lock = disk.local.files.lock(digest)?;
        if !still_unwanted(&[*digest])?.is_empty() && take(&lock)? {
            taken.push(*digest);
        }
    }
    Ok(taken)
}

impl Shelf for Disk {
    fn peek(&self, digests: &[Digest]) -> Result<Vec<Option<Found>>> {
        let peek = |digest| {
            // Unlocked, a file moving between the two places could be missed in both.
            let _lock = self.local.files.lock(digest)?;
            stored(self, digest)?.map_or_else(|| trashed(self, digest), |found| Ok(Some(found)))
        };
        digests.iter().map(peek).collect()
    }

    fn bring_back(&self, digests: &[Digest]) -> Result<Vec<Option<u64>>> {
        for digest in digests {
            if trashed(self, digest)?.is_some() {
                let lock = self.local.files.lock(digest)?;
                // A copy that stays in the trash is a spare, once the one in `blobs/` is known to be whole.
                if self.settle(&lock, Verification::Rehash)?.is_some() {
                    self.trash.delete(digest)?;
                }
            }
        }
        self.whole_sizes(digests)
    }

    fn walk(&self, visit: &mut dyn FnMut(&[Found]) -> Result<()>) -> Result<()> {
        let mut visit_all = |digests: Vec<Digest>, find: fn(&Disk, &Digest) -> Result<Option<Found>>| {
            digests.chunks(MAX_DIGESTS_PER_REQUEST).try_for_each(|digests| {
                visit(
                    &digests
                        .iter()
                        .filter_map(|digest| find(self, digest).transpose())
                        .collect::<Result<Vec<_>>>()?,
                )
            })
        };
        visit_all(self.trash.digests()?, trashed)?;
        (0..=u8::MAX).try_for_each(|shard| visit_all(self.local.files.blobs().shard(shard)?, stored))
    }

    fn trash(&self, digests: &[Digest], still_unwanted: StillUnwanted) -> Result<Vec<Digest>> {
        let move_it = |lock: &DigestLock| self.move_to_trash(lock).map(|()| true);
        let trashed = take_each(self, "lock the unwanted blob", digests, still_unwanted, move_it)?;
        self.trash.sync()?;
        Ok(trashed)
    }

    fn delete(&self, digests: &[Digest], still_unwanted: StillUnwanted) -> Result<Vec<Digest>> {
        take_each(self, "delete the blob", digests, still_unwanted, |lock| {
            Ok(self.trash.delete(&lock.digest)?)
        })
    }

    fn has_unseen_writers(&self) -> bool {
        false
    }

    /// What nobody wants waits for no repair.
    fn end_collecting(&self, _: &Ledger, still_unwanted: StillUnwanted) -> Result<()> {
        still_unwanted(&self.local.damage.marked()?)?
            .iter()
            .for_each(|digest| _ = self.local.damage.unmark(digest));
        Ok(())
    }
}
