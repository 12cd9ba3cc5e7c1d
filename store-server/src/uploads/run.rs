//! The pieces of one blob that follow each other in one request.

use std::{
    io::{Seek, SeekFrom, Write},
    sync::Arc,
};

use basemint_proto::{BlobInfo, ErrorCode, Rejection, frames::Piece};
use tempfile::NamedTempFile;

use super::{
    Uploads,
    memo::{Hashing, Memo},
    names::{Chain, Owner, Slice, UploadId},
    pour,
};
use crate::{backend::Upload, fault::Result, random, vault::Claimant};

/// For each writer. One more displaces the one that has been idle for longest.
const MAX_UNFINISHED: usize = 512;

pub struct Run {
    pub blob: BlobInfo,
    id: UploadId,
    /// `None` for a run that began the blob, and so has not looked at the stash.
    memo: Option<Arc<Memo>>,
    /// Up to where the stash has the blob.
    stashed: u64,
    /// Up to where the stash and `bytes` together have it.
    end: u64,
    bytes: Held,
}

enum Held {
    FromTheStart(Box<Hashing>),
    /// Earlier bytes are in the stash alone.
    AfterTheStash(NamedTempFile),
}

impl Run {
    /// `None` if `piece` lies beyond what has come.
    pub fn begin(
        uploads: &Uploads,
        claimant: &Claimant,
        owner: &Owner,
        piece: &Piece,
    ) -> Result<Option<Self>> {
        let (vault, blob) = (&uploads.vault, BlobInfo { digest: piece.digest, size: piece.size });
        // With the size in it, all pieces are held to the one that the quota allowed.
        let id = owner.upload(&blob.digest, blob.size);
        if piece.offset == 0 {
            if piece.end() < blob.size {
                vault.check_announced(&claimant.account, blob)?;
            }
            let bytes = Held::FromTheStart(Box::new(Hashing {
                upload: vault.begin_upload()?,
                last_slice: String::new(),
            }));
            return Ok(Some(Self { blob, id, memo: None, stashed: 0, end: 0, bytes }));
        }
        let slices = uploads.slices(&id.folder(), &Slice::before(piece.offset))?;
        let stashed = Chain::from(piece.offset - 1, &slices).end;
        if stashed < piece.offset {
            return Ok(None);
        }
        let memo = uploads.memos.of(&id);
        let hashing = memo.hashing.lock().take();
        let is_current = |hashing: &Hashing| {
            hashing.upload.size() == stashed && slices.iter().any(|slice| slice.name == hashing.last_slice)
        };
        let bytes = match hashing.filter(is_current) {
            Some(hashing) => Held::FromTheStart(hashing.into()),
            None => Held::AfterTheStash(NamedTempFile::new_in(vault.staging().path())?),
        };
        Ok(Some(Self { blob, id, memo: Some(memo), stashed, end: stashed, bytes }))
    }

    pub fn takes(&self, piece: &Piece) -> bool {
        self.blob == BlobInfo { digest: piece.digest, size: piece.size } && piece.offset <= self.end
    }

    /// Passes over the bytes that it already has.
    pub fn write(&mut self, uploads: &Uploads, offset: u64, bytes: &[u8]) -> Result<()> {
        let new = bytes.get((self.end - offset) as usize..).unwrap_or_default();
        match &mut self.bytes {
            Held::FromTheStart(hashing) => hashing.upload.write(new)?,
            Held::AfterTheStash(file) => {
                uploads.vault.backend().make_room(new.len() as u64);
                uploads.vault.staging().check_room_for(new.len() as u64)?;
                file.write_all(new)?;
            }
        }
        self.end += new.len() as u64;
        Ok(())
    }

    pub fn is_complete(&self) -> bool {
        self.end >= self.blob.size
    }

    /// The whole blob, if it came in this request and there is nothing to clear away after it.
    pub fn into_lone(self, uploads: &Uploads) -> Result<Upload, Box<Self>> {
        match self.bytes {
            Held::FromTheStart(hashing) if self.memo.is_none() && !uploads.memos.has(&self.id) => {
                Ok(hashing.upload)
            }
            _ => Err(self.into()),
        }
    }

    /// Leaves what it has brought for the next request.
    pub fn stash(mut self, uploads: &Uploads, owner: &Owner) -> Result<()> {
        if self.memo.is_none() {
            self.stashed = self.register(uploads, owner)?;
        }
        let mut slices = Vec::new();
        if self.stashed < self.end {
            slices = Slice::cut(&self.id.folder(), self.stashed..self.end, &format!("{:.16}", random()?));
        } else if self.memo.is_none() {
            return Ok(());
        }
        match self.bytes {
            Held::FromTheStart(mut hashing) => {
                uploads.stash.put(hashing.upload.path(), &slices)?;
                hashing.last_slice = slices.pop().map_or(hashing.last_slice, |(name, _)| name);
                let displaced = uploads.memos.of(&self.id).hashing.lock().replace(*hashing);
                drop(displaced);
                Ok(())
            }
            Held::AfterTheStash(file) => {
                for (_, range) in &mut slices {
                    *range = range.start - self.stashed..range.end - self.stashed;
                }
                uploads.stash.put(file.path(), &slices)
            }
        }
    }

    /// Returns how much of the blob an earlier try has left in the stash.
    fn register(&self, uploads: &Uploads, owner: &Owner) -> Result<u64> {
        let marks = uploads.marks(&owner.0)?;
        if marks.iter().any(|mark| self.id.0.ends_with(&mark.name)) {
            return uploads.stashed(&self.id).map(|chain| chain.end);
        }
        if marks.len() >= MAX_UNFINISHED {
            uploads.keep_latest(owner, MAX_UNFINISHED - 1)?;
        }
        uploads.stash.mark(&self.id.mark()).map(|()| 0)
    }

    /// Stores the blob. The last run is never stashed, so after a fault the client sends only that again.
    pub fn complete(self, uploads: &Uploads, claimant: &Claimant) -> Result<Option<Rejection>> {
        let memo = self.memo.unwrap_or_else(|| uploads.memos.of(&self.id));
        let _alone = memo.completing.lock();
        let upload = match self.bytes {
            Held::FromTheStart(hashing) => hashing.upload,
            Held::AfterTheStash(mut file) => {
                let chain = uploads.stashed(&self.id)?;
                let Some(known) = chain.end.checked_sub(self.stashed) else {
                    return Ok(Some(Rejection::Gap));
                };
                let Some(mut upload) = uploads.join(&claimant.account, self.blob, &chain.links)? else {
                    return Ok(Some(Rejection::Gap));
                };
                file.seek(SeekFrom::Start(known))?;
                pour(file, &mut |bytes| upload.write(bytes))?;
                upload
            }
        };
        match uploads.store(&self.id, upload, &self.blob.digest, claimant) {
            Err(fault) if fault.code == ErrorCode::DigestMismatch => Ok(Some(Rejection::Mismatch)),
            outcome => outcome.map(|()| None),
        }
    }
}

impl Uploads {
    pub(super) fn stashed(&self, id: &UploadId) -> Result<Chain> {
        Ok(Chain::from(0, &self.slices(&id.folder(), "")?))
    }
}
