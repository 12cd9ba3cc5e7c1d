//! The one write path: verify, sync the file, claim, rename, sync the directory, and only then answer.

use std::io::Write;

use basemint_blobs::{Hashed, Staged, Stored};
use basemint_proto::{BlobInfo, Digest, ErrorCode, ProjectName, RepositoryId, Verb};
use bytesize::ByteSize;
use jiff::Timestamp;

use super::{DigestLock, Vault, Verification, settle::Verified};
use crate::{
    data_dir::STAGING,
    failpoint::failpoint,
    fault::{Fault, Result},
    index::{Entry, Stamp, Summer, Sums},
    retention::{Charge, Door, Event, Record, Shared, check_quota},
};

/// Who writes, and why: all that a claim records beside the blob.
#[derive(Clone, Debug)]
pub struct Claimant {
    pub project: ProjectName,
    pub repository: RepositoryId,
    pub who: String,
    pub door: Door,
    pub verb: Verb,
    pub commit: Option<String>,
    pub run: Option<String>,
}

/// A blob on its way in. Dropping it leaves nothing, and touches no other upload of the same blob.
pub struct Upload {
    staged: Staged,
    summer: Summer,
    /// Up to where the kernel has been told to start writing.
    flushing: u64,
}

/// An upload whose bytes are all there, and right. They are not durable yet.
pub struct Finished {
    hashed: Hashed,
    sums: Sums,
}

/// The disk starts on an upload after this many bytes, so that the last sync has little left to wait for.
const FLUSH_EVERY: u64 = 8 << 20;

impl Upload {
    pub fn size(&self) -> u64 {
        self.staged.size()
    }

    pub fn write(&mut self, vault: &Vault, bytes: &[u8]) -> Result<()> {
        vault.check_size(self.staged.size() + bytes.len() as u64)?;
        vault.space.check_room_for(bytes.len() as u64)?;
        failpoint("write the upload")?;
        self.staged.write_all(bytes)?;
        if self.size() - self.flushing >= FLUSH_EVERY {
            self.start_flushing();
        }
        Ok(self.summer.update(bytes)?)
    }

    /// Only a hint: on dirty pages, this advice starts their writing and waits for nothing.
    fn start_flushing(&mut self) {
        let _ = rustix::fs::fadvise(self.staged.file(), self.flushing, None, rustix::fs::Advice::DontNeed);
        self.flushing = self.size();
    }

    pub fn finish(mut self, digest: &Digest) -> Result<Finished> {
        // With its writing under way, one commit of the journal serves a whole group of files.
        self.start_flushing();
        let hashed = self.staged.finish();
        if hashed.digest() != *digest {
            let message =
                format!("the {} bytes sent have sha256 {}, not {digest}", hashed.size(), hashed.digest());
            return Err(Fault::new(ErrorCode::DigestMismatch, message)
                .with_hint("name a blob by what `sha256sum` prints for it"));
        }
        Ok(Finished { hashed, sums: self.summer.finish()? })
    }
}

impl Finished {
    fn blob(&self) -> BlobInfo {
        BlobInfo { digest: self.hashed.digest(), size: self.hashed.size() }
    }

    /// Bytes before name, or a crash could leave a trusted name on a short file.
    fn sync(&self) -> Result<()> {
        failpoint("sync the upload")?;
        Ok(self.hashed.sync()?)
    }
}

impl Vault {
    pub fn check_size(&self, size: u64) -> Result<()> {
        let limit = self.config.limits.max_blob_size;
        if ByteSize(size) > limit {
            return Err(Fault::new(ErrorCode::TooLarge, format!("this store takes blobs of up to {limit}"))
                .with_hint("the operator can raise `limits.max_blob_size`"));
        }
        Ok(())
    }

    /// Refuses early what would be refused after the whole upload.
    pub fn check_announced(&self, project: &ProjectName, blob: BlobInfo) -> Result<()> {
        self.check_size(blob.size)?;
        self.trim_cache(blob.size);
        self.space.check_room_for(blob.size)?;
        let Some(charge) = self.charge(project, &[blob]) else { return Ok(()) };
        self.view(|view| check_quota(view, &charge, &mut Default::default()))?
    }

    pub fn begin_upload(&self) -> Result<Upload> {
        let staging = self.dir.join(STAGING);
        failpoint("create the upload")?;
        Ok(Upload { staged: Staged::create_in(&staging)?, summer: Summer::new(&staging), flushing: 0 })
    }

    /// After `Ok`, the blob and the claim survive a power cut.
    pub fn commit(
        &self,
        upload: Upload,
        digest: &Digest,
        claimant: &Claimant,
        now: Timestamp,
    ) -> Result<Stored> {
        Ok(self.commit_all(vec![upload.finish(digest)?], claimant, now)?[0].1)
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
        if self.shared().is_none() {
            uploads.iter().try_for_each(Finished::sync)?;
        }
        // Claim before name: a crash may leave a claim without its blob, which harms nothing, but never a
        // blob that is charged to nobody and kept for ever. And from here on, collection spares the blob.
        self.claim(claimant, &Vec::from_iter(uploads.iter().map(Finished::blob)), now)?;
        self.publish(uploads)
    }

    /// Like [`Self::commit`], for a repair, which is nobody's claim.
    pub fn commit_unclaimed(&self, upload: Upload, digest: &Digest) -> Result<Stored> {
        let finished = upload.finish(digest)?;
        finished.sync()?;
        Ok(self.publish(vec![finished])?[0].1)
    }

    /// A writer's "do you have it?". Claims the blobs that are here, and returns the rest.
    pub fn confirm(&self, digests: &[Digest], claimant: &Claimant, now: Timestamp) -> Result<Vec<Digest>> {
        let sizes = digests.iter().zip(self.whole_sizes(digests)?);
        let mut present = Vec::from_iter(
            sizes.filter_map(|(digest, size)| Some(BlobInfo { digest: *digest, size: size? })),
        );
        present.sort_unstable();
        present.dedup();
        failpoint("claim what is present")?;
        self.claim(claimant, &present, now)?;

        // A collection may have run before the claim. This look undoes that, and no later one can take them.
        let claimed = Vec::from_iter(present.iter().map(|blob| blob.digest));
        let sizes = self.whole_sizes(&claimed)?;
        let is_safe = |digest: &Digest| claimed.binary_search(digest).is_ok_and(|at| sizes[at].is_some());
        Ok(digests.iter().copied().filter(|digest| !is_safe(digest)).collect())
    }

    /// Puts a blob into a cache. Nothing is synced: the origin has it, and every read is verified.
    pub fn keep(&self, lock: &DigestLock, Finished { hashed, sums }: Finished) -> Result<Entry> {
        self.shards.prepare(&lock.digest)?;
        let stamp = Stamp::from(&hashed.rename_to(&self.blobs.path_of(&lock.digest))?.metadata()?);
        self.admit(&lock.digest, Verified { stamp, sums })
    }

    /// The answer waits for the bucket's, and not for the cache.
    fn publish_to(&self, shared: &Shared, uploads: Vec<Finished>) -> Result<Vec<(Digest, Stored)>> {
        let files = Vec::from_iter(uploads.iter().map(|upload| (upload.blob(), upload.hashed.path())));
        let digests = files.iter().map(|(blob, _)| blob.digest);
        let outcomes = Vec::from_iter(digests.zip(self.send_to(&shared.bucket, &files)?));
        for upload in uploads {
            if let Some(Err(error)) =
                self.locks.try_lock(&upload.blob().digest).map(|lock| self.keep(&lock, upload))
            {
                tracing::warn!(%error, "cannot cache an upload");
            }
        }
        Ok(outcomes)
    }

    /// `uploads` are synced, distinct and ascending, which is the order in which locks are taken.
    fn publish(&self, uploads: Vec<Finished>) -> Result<Vec<(Digest, Stored)>> {
        if let Some(shared) = self.shared() {
            return self.publish_to(shared, uploads);
        }
        let (mut outcomes, mut renamed) = (Vec::new(), Vec::new());
        for Finished { hashed, sums } in uploads {
            let digest = hashed.digest();
            let lock = self.locks.lock(&digest)?;
            if self.has_whole_copy(&lock)? {
                outcomes.push((digest, Stored::AlreadyThere));
                continue;
            }
            self.shards.prepare(&digest)?;
            failpoint("rename the upload")?;
            let stamp = Stamp::from(&hashed.rename_to(&self.blobs.path_of(&digest))?.metadata()?);
            outcomes.push((digest, Stored::New));
            renamed.push((lock, Verified { stamp, sums }));
        }
        // The name lives in the directory. Unsynced, an acknowledged upload could vanish.
        for in_one_shard in
            renamed.chunk_by(|(a, _), (b, _)| a.digest.as_bytes()[0] == b.digest.as_bytes()[0])
        {
            self.shards.sync(&in_one_shard[0].0.digest)?;
        }
        for (lock, verified) in renamed {
            self.admit(&lock.digest, verified)?;
            // If a copy in the trash could not be restored, it is now a spare.
            if std::fs::remove_file(self.trash_path(&lock.digest)).is_ok() {
                self.trash_tally.lock().take();
            }
        }
        Ok(outcomes)
    }

    /// Right bytes are at hand, so this is the moment to catch damage that left the mtime alone.
    fn has_whole_copy(&self, lock: &DigestLock) -> Result<bool> {
        self.settle_locked(lock, Verification::Rehash).map(|entry| entry.is_some()).or_else(|error| {
            let digest = lock.digest;
            tracing::warn!(%digest, %error, "cannot check for a stored copy, so the upload replaces any");
            self.index.remove(&digest).map(|()| false)
        })
    }

    fn claim(&self, claimant: &Claimant, blobs: &[BlobInfo], at: Timestamp) -> Result<()> {
        let Claimant { project, repository, who, door, verb, commit, run } = claimant;
        let record = |&BlobInfo { digest, size }| Record {
            at,
            who: who.clone(),
            event: Event::Claim {
                project: project.clone(),
                repository: repository.clone(),
                digest,
                size,
                door: *door,
                verb: *verb,
                commit: commit.clone(),
                run: run.clone(),
            },
        };
        self.ledger.append(&self.index, blobs.iter().map(record), self.charge(project, blobs))
    }

    fn charge(&self, project: &ProjectName, blobs: &[BlobInfo]) -> Option<Charge> {
        let quota = self.config.quota_of(project)?;
        Some(Charge { project: project.clone(), quota, blobs: blobs.to_vec() })
    }
}
