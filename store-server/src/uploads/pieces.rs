//! The native door's uploads: many blobs in one request, or one blob in many.

use std::{collections::HashSet, mem, sync::Arc};

use basemint_blobs::wire::unpack;
use basemint_proto::{
    Digest, ErrorCode, Received, Rejected, Rejection, UploadReport,
    frames::{Coding, Piece},
};

use super::{
    Uploads,
    names::{Owner, digest_and_tag},
    run::Run,
};
use crate::{backend::Finished, fault::Result, now, vault::Claimant};

const KIND: &str = "pieces";
/// Blobs that share their syncs. Each holds a descriptor until then.
const GROUP: usize = 96;
const MAX_RESUMED: usize = 8;

/// The pieces of one request.
pub struct Intake {
    uploads: Arc<Uploads>,
    claimant: Claimant,
    owner: Owner,
    run: Option<Run>,
    /// Came whole in this request. Verified, and not yet durable.
    finished: Vec<Finished>,
    /// End what earlier requests began. That can take long, so it waits until the body has been read.
    resumed: Vec<Run>,
    report: UploadReport,
}

impl Uploads {
    pub fn intake(self: &Arc<Self>, claimant: Claimant) -> Intake {
        let (run, finished, resumed, report) = Default::default();
        let owner = Owner::new(&claimant, KIND);
        Intake { uploads: self.clone(), claimant, owner, run, finished, resumed, report }
    }

    /// Where the next piece starts, for each of `digests` that the writer has begun.
    pub fn offsets(&self, claimant: &Claimant, digests: &[Digest]) -> Result<Vec<Received>> {
        let (owner, wanted) = (Owner::new(claimant, KIND), HashSet::<_>::from_iter(digests));
        let marks = self.marks(&owner.0)?;
        let begun = marks.iter().filter_map(|mark| digest_and_tag::<u64>(&mark.name));
        let received =
            |(digest, size)| Ok(Received { digest, offset: self.stashed(&owner.upload(&digest, size))?.end });
        begun.filter(|(digest, _)| wanted.contains(digest)).map(received).collect()
    }
}

impl Intake {
    pub fn take_in(&mut self, piece: &Piece, payload: Vec<u8>) -> Result<()> {
        if self.report.rejected.last().is_none_or(|last| last.digest != piece.digest)
            && let Some(reason) = self.try_take_in(piece, payload)?
        {
            self.report.rejected.push(Rejected { digest: piece.digest, reason });
        }
        Ok(())
    }

    fn try_take_in(&mut self, piece: &Piece, payload: Vec<u8>) -> Result<Option<Rejection>> {
        let uploads = &*self.uploads;
        let bytes = match piece.coding {
            Coding::Delta(window) => {
                match uploads.vault.read_window(&window)?.and_then(|base| unpack(piece, payload, &base).ok())
                {
                    Some(bytes) => bytes,
                    None => return Ok(Some(Rejection::NoBase)),
                }
            }
            _ => unpack(piece, payload, &[])?,
        };
        if let Some(last) = self.run.take_if(|run| !run.takes(piece)) {
            last.stash(uploads, &self.owner)?;
        }
        let begin = || Run::begin(uploads, &self.claimant, &self.owner, piece);
        let Some(mut run) = self.run.take().map_or_else(begin, |run| Ok(Some(run)))? else {
            return Ok(Some(Rejection::Gap));
        };
        run.write(uploads, piece.offset, &bytes)?;
        if !run.is_complete() {
            self.run = Some(run);
            return Ok(None);
        }
        match run.into_lone(uploads).map(|upload| upload.finish(&piece.digest)) {
            Err(resumed) => self.resumed.push(*resumed),
            Ok(Err(fault)) if fault.code == ErrorCode::DigestMismatch => {
                return Ok(Some(Rejection::Mismatch));
            }
            Ok(finished) => self.finished.push(finished?),
        }
        Ok(None)
    }

    /// Whether it holds so many files that it should [`Self::relieve`] itself before the next pieces.
    pub fn is_full(&self) -> bool {
        self.finished.len() >= GROUP || self.resumed.len() >= MAX_RESUMED
    }

    pub fn relieve(mut self) -> Result<Self> {
        if self.resumed.len() >= MAX_RESUMED {
            self.complete_resumed()?;
        }
        self.commit().map(|()| self)
    }

    /// Whether [`Self::finish`] takes a time that has nothing to do with the size of the request.
    pub fn may_take_long(&self) -> bool {
        !self.resumed.is_empty()
    }

    pub fn finish(mut self) -> Result<UploadReport> {
        self.secure_progress()?;
        self.commit()?;
        Ok(mem::take(&mut self.report))
    }

    fn secure_progress(&mut self) -> Result<()> {
        self.run.take().map_or(Ok(()), |run| run.stash(&self.uploads, &self.owner))?;
        self.complete_resumed()
    }

    fn complete_resumed(&mut self) -> Result<()> {
        for run in mem::take(&mut self.resumed) {
            let digest = run.blob.digest;
            match run.complete(&self.uploads, &self.claimant)? {
                Some(reason) => self.report.rejected.push(Rejected { digest, reason }),
                None => self.report.stored.push(digest),
            }
        }
        Ok(())
    }

    fn commit(&mut self) -> Result<()> {
        if !self.finished.is_empty() {
            let stored =
                self.uploads.vault.commit_all(mem::take(&mut self.finished), &self.claimant, now())?;
            let Claimant { account, who, verb, .. } = &self.claimant;
            tracing::info!(blobs = stored.len(), project = %account, who, verb = verb.as_str(), "stored a batch");
            self.report.stored.extend(stored.into_iter().map(|(digest, _)| digest));
        }
        Ok(())
    }
}

impl Drop for Intake {
    /// A request that is cut has still got its large blobs further.
    fn drop(&mut self) {
        if let Err(error) = self.secure_progress() {
            tracing::warn!(%error, "cannot keep what came of a request that was cut");
        }
    }
}
