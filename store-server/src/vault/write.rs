//! The one write path: verify, sync the file, claim, rename, sync the directory, and only then answer.

use basemint_blobs::Stored;
use basemint_proto::{AccountName, BlobInfo, Digest};
use jiff::Timestamp;

use super::{Claimant, Vault};
use crate::{
    backend::{Finished, Upload},
    failpoint::failpoint,
    fault::Result,
};

impl Vault {
    /// Refuses early what would be refused after the whole upload.
    pub fn check_announced(&self, account: &AccountName, blob: BlobInfo) -> Result<()> {
        self.staging().check_size(blob.size)?;
        self.backend.make_room(blob.size);
        self.staging().check_room_for(blob.size)?;
        self.config.quota_of(account).map_or(Ok(()), |quota| self.ledger().check_quota(account, blob, quota))
    }

    pub fn begin_upload(&self) -> Result<Upload> {
        self.local.staging.begin()
    }

    /// After `Ok`, the blob and the claim survive a power cut.
    pub fn commit(
        &self,
        upload: Upload,
        digest: &Digest,
        claimant: &Claimant,
        now: Timestamp,
    ) -> Result<Stored> {
        let size = upload.size();
        let stored = self.commit_all(vec![upload.finish(digest)?], claimant, now)?[0].1;
        let Claimant { account, who, door, verb, .. } = claimant;
        let (door, verb, new) = (door.as_str(), verb.as_str(), stored == Stored::New);
        tracing::info!(%digest, size, project = %account, who, door, verb, new, "stored");
        Ok(stored)
    }

    /// Like [`Self::commit`], with one sync of the ledger for all. Each digest is returned once, ascending.
    pub fn commit_all(
        &self,
        mut uploads: Vec<Finished>,
        claimant: &Claimant,
        now: Timestamp,
    ) -> Result<Vec<(Digest, Stored)>> {
        uploads.sort_by_key(Finished::blob);
        uploads.dedup_by_key(|upload| upload.blob());
        self.backend.prepare(&uploads)?;
        let blobs = Vec::from_iter(uploads.iter().map(Finished::blob));
        // Claim before name: a crash may leave a claim without its blob, which harms nothing, but never a
        // blob that is charged to nobody and kept for ever. And from here on, collection spares the blob.
        self.claim(claimant, &blobs, now)?;
        Ok(blobs.iter().map(|blob| blob.digest).zip(self.backend.publish(uploads)?).collect())
    }

    /// Like [`Self::commit`], for a repair, which is nobody's claim.
    pub fn commit_unclaimed(&self, upload: Upload, digest: &Digest) -> Result<Stored> {
        let uploads = vec![upload.finish(digest)?];
        self.backend.prepare(&uploads)?;
        Ok(self.backend.publish(uploads)?[0])
    }

    /// A writer's "do you have it?". Claims the blobs that are here, and returns the rest.
    pub fn confirm(&self, digests: &[Digest], claimant: &Claimant, now: Timestamp) -> Result<Vec<Digest>> {
        let sizes = digests.iter().zip(self.backend.whole_sizes(digests)?);
        let mut present = Vec::from_iter(
            sizes.filter_map(|(digest, size)| Some(BlobInfo { digest: *digest, size: size? })),
        );
        present.sort_unstable();
        present.dedup();
        self.ledger().note_found(claimant, &present, now)?;
        failpoint("claim what is present")?;
        self.claim(claimant, &present, now)?;

        // A collection may have run before the claim. This look undoes that, and no later one can take them.
        let claimed = Vec::from_iter(present.iter().map(|blob| blob.digest));
        let sizes = self.backend.whole_sizes(&claimed)?;
        let is_safe = |digest: &Digest| claimed.binary_search(digest).is_ok_and(|at| sizes[at].is_some());
        Ok(digests.iter().copied().filter(|digest| !is_safe(digest)).collect())
    }

    fn claim(&self, claimant: &Claimant, blobs: &[BlobInfo], at: Timestamp) -> Result<()> {
        self.ledger().claim(claimant, blobs, self.config.quota_of(&claimant.account), at)
    }
}
