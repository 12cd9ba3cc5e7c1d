//! The claims of a writer that no daemon serves. It claims first, and only then looks for the blob.

use std::sync::Arc;

use basemint_blobs::StoreError;
use basemint_ledger::fault::{Fault, Result};
use basemint_ledger::{Claimant, Door, Event, Journal, Ledger, MemoryTable, Place, Record, Shelf};
use basemint_proto::headers::is_valid_label;
use basemint_proto::{BlobInfo, Digest, ErrorCode};
use jiff::Timestamp;

use super::Attribution;

/// A store's ledger and blobs, as one writer reaches them. Its calls block.
pub struct Claims {
    journal: Arc<dyn Journal>,
    pub ledger: Ledger,
    pub shelf: Arc<dyn Shelf + Send + Sync>,
    pub claimant: Claimant,
}

impl Claims {
    pub fn new(
        journal: Arc<dyn Journal>,
        shelf: Arc<dyn Shelf + Send + Sync>,
        attribution: &Attribution,
    ) -> Self {
        let Attribution { account, repository, verb, commit, run } = attribution.clone();
        // Not a name, since whoever can read the store can read this.
        let who = format!("uid:{}", rustix::process::getuid().as_raw());
        let [commit, run] = [commit, run].map(|label| label.filter(|label| is_valid_label(label)));
        let claimant = Claimant {
            account: account.unwrap_or_default(),
            repository,
            who,
            door: Door::Direct,
            verb,
            commit,
            run,
        };
        Self {
            ledger: Ledger::new(journal.clone(), Arc::new(MemoryTable::default())),
            journal,
            shelf,
            claimant,
        }
    }

    /// Claims those that the store has, and returns the rest. A copy of those that appears later is not claimed.
    pub fn claim_present(&self, digests: &[Digest]) -> Result<Vec<Digest>> {
        let found = self.shelf.peek(digests)?;
        let present = Vec::from_iter(found.iter().flatten().map(|found| found.blob));
        // What lies in the trash was given up by all who had it, and may be gone before this is recorded.
        let met = Vec::from_iter(
            found.iter().flatten().filter(|found| found.place != Place::Trash).map(|found| found.blob),
        );
        self.record(self.meeting(&met, Timestamp::now())?, &present)?;
        Ok(digests
            .iter()
            .zip(found)
            .filter_map(|(digest, found)| found.is_none().then_some(*digest))
            .collect())
    }

    /// Before their upload.
    pub fn claim_new(&self, blobs: &[BlobInfo]) -> Result<()> {
        self.record(Vec::new(), blobs)
    }

    /// The records that keep whatever claim follows from passing for the reason why `present` are there.
    pub fn meeting(&self, present: &[BlobInfo], at: Timestamp) -> Result<Vec<Record>> {
        let digests = Vec::from_iter(present.iter().map(|blob| blob.digest));
        // The copy that the claims explain has left the store, and this one is somebody else's.
        let replaced = self.shelf.stored_again(&digests)?.into_iter().map(|digest| Event::Delete { digest });
        let replaced = replaced.map(|event| Record { at, who: self.claimant.who.clone(), event });
        Ok(replaced.chain(present.iter().map(|blob| self.claimant.meeting(*blob, at))).collect())
    }

    fn record(&self, before: Vec<Record>, blobs: &[BlobInfo]) -> Result<()> {
        if blobs.is_empty() {
            return Ok(());
        }
        let now = Timestamp::now();
        self.ledger
            .append(before.into_iter().chain(blobs.iter().map(|blob| self.claimant.record(*blob, now))))?;
        self.journal.outwait_deletions(&Vec::from_iter(blobs.iter().map(|blob| blob.digest)))
    }
}

/// A fault's own words for a failed call are a daemon's, which keeps the cause for its log.
pub fn cause_of(fault: &Fault) -> String {
    match (&fault.cause, fault.code) {
        (Some(cause), ErrorCode::DiskFull) => cause.clone(),
        (Some(cause), _) if fault.message.starts_with("the daemon") => cause.clone(),
        _ => fault.to_string(),
    }
}

/// Only a bucket's faults may pass.
pub fn refusal(location: &str, fault: &Fault, may_pass: bool) -> StoreError {
    let variant = match fault.code {
        ErrorCode::DiskFull => StoreError::Full,
        ErrorCode::Unavailable if may_pass => StoreError::Transient,
        _ => StoreError::Failed,
    };
    variant(format!("cannot record a claim in {location}: {}", cause_of(fault)))
}
