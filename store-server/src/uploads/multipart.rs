//! The S3 door's uploads: numbered parts, which come in any order. Each has a folder of slices.

use std::{collections::BTreeMap, io::Write, sync::Arc, time::SystemTime};

use basemint_proto::{BlobInfo, Digest, ErrorCode, Hasher};
use tempfile::NamedTempFile;

use super::{
    Uploads,
    memo::{Memo, Tally},
    names::{Chain, Owner, Slice, UploadId, digest_and_tag},
};
use crate::{
    fault::{Fault, Result},
    random,
    vault::Claimant,
};

const KIND: &str = "parts";
const MAX_PER_ACCOUNT: usize = 1000;
/// A listing of so many slices is paid for by one part, so that time does not grow with the square of their number.
const SLICES_LISTED_PER_PART: usize = 16;

/// An upload that was under way when the request came.
pub struct Multipart {
    uploads: Arc<Uploads>,
    pub claimant: Claimant,
    pub digest: Digest,
    id: UploadId,
    memo: Arc<Memo>,
}

pub struct Part {
    pub number: u16,
    pub sha256: Digest,
    pub size: u64,
    pub received: SystemTime,
    links: Vec<(String, u64)>,
}

pub enum Completion {
    Stored,
    /// The part with this number did not come, or has another hash.
    Lacks(u16),
    /// Another request, or expiry, has ended the upload meanwhile.
    Ended,
}

fn size_of(slices: &[Slice]) -> u64 {
    slices.iter().map(|slice| slice.range.end - slice.range.start).sum()
}

impl Uploads {
    /// Returns the tag by which the client names it.
    pub fn begin_multipart(&self, claimant: &Claimant, digest: &Digest) -> Result<Digest> {
        let account = &claimant.account;
        if self.marks(&format!("{account}/{KIND}"))?.len() >= MAX_PER_ACCOUNT {
            let message = format!("account `{account}` has {MAX_PER_ACCOUNT} unfinished uploads");
            return Err(
                Fault::new(ErrorCode::BadRequest, message).with_hint("abort some, or let them expire")
            );
        }
        let tag = random()?;
        self.stash.mark(&Owner::whole_account(&claimant.account, KIND).upload(digest, tag).mark())?;
        Ok(tag)
    }

    /// The digest, the start and the tag of each that the writer's account has begun, ascending.
    pub fn multiparts(&self, claimant: &Claimant) -> Result<Vec<(Digest, SystemTime, Digest)>> {
        let marks = self.marks(&Owner::whole_account(&claimant.account, KIND).0)?.into_iter();
        let mut all =
            Vec::from_iter(marks.filter_map(|mark| {
                digest_and_tag(&mark.name).map(|(digest, tag)| (digest, mark.modified, tag))
            }));
        all.sort_unstable();
        Ok(all)
    }

    pub fn multipart(
        self: &Arc<Self>,
        claimant: &Claimant,
        digest: Digest,
        tag: &Digest,
    ) -> Result<Option<Multipart>> {
        let id = Owner::whole_account(&claimant.account, KIND).upload(&digest, tag);
        Ok(self.is_open(&id)?.then(|| {
            let (uploads, claimant, memo) = (self.clone(), claimant.clone(), self.memos.of(&id));
            Multipart { uploads, claimant, digest, id, memo }
        }))
    }

    fn is_open(&self, id: &UploadId) -> Result<bool> {
        self.stash.read(&[(id.mark(), 0)], &mut |_| Ok(()))
    }
}

impl Multipart {
    /// The parts that came whole, by number and then by time. One that was sent twice at once may be there twice.
    pub fn parts(&self) -> Result<Vec<Part>> {
        let mut sent = BTreeMap::<_, Vec<Slice>>::new();
        for slice in self.uploads.slices(&self.id.folder(), "")? {
            let number = slice.name.rsplit('/').nth(1).and_then(|folder| folder.parse::<u16>().ok());
            if let Some(part) = number.zip(digest_and_tag::<u64>(&slice.label)) {
                sent.entry(part).or_default().push(slice);
            }
        }
        let mut parts = Vec::from_iter(sent.into_iter().filter_map(|((number, (sha256, size)), slices)| {
            let (Chain { links, end }, received) = (Chain::from(0, &slices), slices.last()?.received);
            (end == size).then_some(Part { number, sha256, size, received, links })
        }));
        parts.sort_by_key(|part| (part.number, part.received));
        Ok(parts)
    }

    /// Refuses a part that would take the upload past a limit. The whole is judged again, and exactly, at the end.
    pub fn begin_part(self, number: u16, announced: u64) -> Result<IncomingPart> {
        let (vault, folder) = (&self.uploads.vault, format!("{}/{number:05}", self.id.folder()));
        let replaced = self.uploads.slices(&folder, "")?;
        let judge = || {
            let others = self.tally()?.saturating_sub(size_of(&replaced));
            let blob = BlobInfo { digest: self.digest, size: others.saturating_add(announced) };
            vault.check_announced(&self.claimant.account, blob).map(|()| others)
        };
        // The tally may count parts that other daemons have replaced.
        let others = judge().or_else(|_| {
            self.memo.tally.lock().take();
            judge()
        })?;
        let file = NamedTempFile::new_in(vault.staging().path())?;
        Ok(IncomingPart { upload: self, folder, replaced, others, file, hasher: Hasher::new() })
    }

    fn tally(&self) -> Result<u64> {
        if let Some(tally) = self.memo.tally.lock().as_mut().filter(|tally| tally.good_for_parts > 0) {
            tally.good_for_parts -= 1;
            return Ok(tally.bytes);
        }
        let slices = self.uploads.slices(&self.id.folder(), "")?;
        let tally = Tally { bytes: size_of(&slices), good_for_parts: slices.len() / SLICES_LISTED_PER_PART };
        Ok(self.memo.tally.lock().insert(tally).bytes)
    }

    /// Stores the blob that the parts with these numbers and hashes make.
    pub fn complete(&self, named: &[(u16, Option<Digest>)]) -> Result<Completion> {
        let _alone = self.memo.completing.lock();
        let parts = self.parts()?.into_iter().map(|part| ((part.number, Some(part.sha256)), part));
        let (mut parts, mut links, mut size) = (BTreeMap::from_iter(parts), Vec::new(), 0);
        for name in named {
            let Some(part) = parts.remove(name) else {
                let is_open = self.uploads.is_open(&self.id)?;
                return Ok(if is_open { Completion::Lacks(name.0) } else { Completion::Ended });
            };
            links.extend(part.links);
            size += part.size;
        }
        let blob = BlobInfo { digest: self.digest, size };
        match self.uploads.join(&self.claimant.account, blob, &links)? {
            Some(upload) => self.uploads.store(&self.id, upload, &self.digest, &self.claimant)?,
            None => return Ok(Completion::Ended),
        }
        Ok(Completion::Stored)
    }

    pub fn abort(self) -> Result<()> {
        self.uploads.discard(&self.id)
    }
}

/// Dropping it leaves nothing.
pub struct IncomingPart {
    upload: Multipart,
    folder: String,
    /// Only what was there before this began, or two that came at once would delete each other.
    replaced: Vec<Slice>,
    others: u64,
    file: NamedTempFile,
    hasher: Hasher,
}

impl IncomingPart {
    pub fn append(&mut self, bytes: &[u8]) -> Result<()> {
        let staging = self.upload.uploads.vault.staging();
        self.hasher.update(bytes);
        staging.check_size(self.others + self.hasher.size())?;
        staging.check_room_for(bytes.len() as u64)?;
        Ok(self.file.write_all(bytes)?)
    }

    pub fn hashed(&self) -> Digest {
        self.hasher.clone().finish()
    }

    /// Returns its sha256.
    pub fn stash(self) -> Result<Digest> {
        let (stash, sha256, size) = (&self.upload.uploads.stash, self.hashed(), self.hasher.size());
        let label = format!("{sha256}-{size}");
        stash.put(self.file.path(), &Slice::cut(&self.folder, 0..size, &label))?;
        if let Some(tally) = self.upload.memo.tally.lock().as_mut() {
            tally.bytes = (tally.bytes + size).saturating_sub(size_of(&self.replaced));
        }
        let stale = self.replaced.into_iter().filter(|slice| slice.label != label);
        stash.delete(&Vec::from_iter(stale.map(|slice| slice.name)))?;
        Ok(sha256)
    }
}
