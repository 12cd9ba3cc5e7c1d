//! Writes to a shared bucket. The cache never answers a writer: it may hold what the bucket has lost.

use std::path::Path;

use basemint_blobs::{Condition, Source, Store, Stored};
use basemint_proto::{BlobInfo, Digest};

use super::BlockingBucket;
use crate::{
    fault::Result,
    vault::{Vault, Verification},
};

impl Vault {
    /// Takes verified files. After `Ok` the bucket has acknowledged them all.
    pub fn send_to(&self, shared: &BlockingBucket, files: &[(BlobInfo, &Path)]) -> Result<Vec<Stored>> {
        shared.call_each(files, |(blob, path)| async move {
            let stored = shared.bucket.put(&blob.digest, blob.size, &Source::File(path.into())).await?;
            Ok(if self.unmark_damaged(&blob.digest) { Stored::New } else { stored })
        })
    }

    /// The size of each blob that a writer may rely on.
    pub fn whole_in(&self, shared: &BlockingBucket, digests: &[Digest]) -> Result<Vec<Option<u64>>> {
        shared.call_each(digests, |digest| async move {
            let condition = match self.damage_marker(digest).exists() {
                true => shared.bucket.verify(digest).await?,
                false => shared.bucket.condition(digest).await?,
            };
            Ok(self.note_condition(digest, condition))
        })
    }

    /// The blob's size, if it is whole.
    pub fn note_condition(&self, digest: &Digest, condition: Condition) -> Option<u64> {
        match condition {
            Condition::Whole { size } => {
                self.unmark_damaged(digest);
                return Some(size);
            }
            Condition::Damaged => self.mark_damaged(digest, "its object in the bucket has another sha256"),
            Condition::Absent => {}
        }
        None
    }

    /// Whether this machine has a whole copy. A shared bucket then has it again too.
    pub fn restore_from_here(&self, digest: &Digest) -> Result<bool> {
        let _lease = self.lease(digest);
        let Some(entry) = self.settle(digest, Verification::Rehash)? else { return Ok(false) };
        if let Some(shared) = self.shared() {
            let blob = BlobInfo { digest: *digest, size: entry.stamp.size };
            self.send_to(&shared.bucket, &[(blob, &self.blobs.path_of(digest))])?;
        }
        Ok(true)
    }
}
