//! Collection: from `blobs/` to the trash, and from there, much later, away.

use basemint_proto::{BlobInfo, Digest, ErrorCode, GcReport, GcRequest, MAX_DIGESTS_PER_REQUEST};
use jiff::Timestamp;

use super::{
    Event, Record,
    rules::{Fate, fate},
};
use crate::{
    backend::{Disk, Swept},
    failpoint::failpoint,
    fault::{Fault, Result},
    retention::Retention,
};

/// Small enough that writers get the ledger in between, and that a full disk has room for the records.
const BLOBS_PER_STEP: usize = 1024;

struct Collection<'a> {
    vault: &'a Retention,
    disk: &'a Disk,
    who: &'a str,
    request: GcRequest,
    now: Timestamp,
    report: GcReport,
}

impl Retention {
    pub fn collect(&self, who: &str, request: GcRequest, now: Timestamp) -> Result<GcReport> {
        let _collecting = self
            .collecting
            .try_lock()
            .ok_or_else(|| Fault::unavailable("a collection is already running"))?;
        let report = GcReport { dry_run: !request.confirm, ..GcReport::default() };
        let disk = match (self.backend.swept(), &self.shared) {
            (Swept::Disk(disk), _) => disk,
            (Swept::Bucket(bucket), Some(shared)) => {
                return self.collect_bucket(shared, bucket, who, request, now);
            }
            _ => return Ok(report),
        };
        let mut collection = Collection { vault: self, disk, who, request, now, report };
        let outcome = collection.run();
        self.local.space.restock();
        outcome.map(|()| collection.report)
    }

    /// Fails while anything is in doubt: what is not known cannot be called unwanted.
    pub(super) fn fates(&self, digests: &[Digest]) -> Result<Vec<Fate>> {
        self.view(|view| {
            let projects = view.projects()?;
            if let Some(doubt) = view.doubts(&projects)?.first() {
                return Err(Fault::new(ErrorCode::Unsafe, format!("nothing is collected while {doubt}"))
                    .with_hint("docs/operations.md says how to mend the ledger and the pins"));
            }
            digests.iter().map(|digest| Ok(fate(view.holdings_of_blob(&projects, digest)?.iter()))).collect()
        })
    }

    fn is_collectable(&self, digest: &Digest) -> Result<bool> {
        Ok(self.fates(&[*digest])? == [Fate::Collectable])
    }
}

impl Collection<'_> {
    fn run(&mut self) -> Result<()> {
        let vault = self.vault;
        vault.local.space.make_room()?;
        // Refuses on a doubt even if there is nothing to collect.
        vault.fates(&[])?;
        // The trash first, since that is what frees space.
        for digests in self.disk.bin().digests()?.chunks(BLOBS_PER_STEP) {
            self.sweep_trash(digests)?;
        }
        for shard in 0..=u8::MAX {
            for digests in vault.local.files.blobs().shard(shard)?.chunks(BLOBS_PER_STEP) {
                self.sweep_blobs(digests)?;
            }
        }
        if self.request.confirm {
            for digest in vault.local.damage.marked()? {
                if vault.is_collectable(&digest)? {
                    vault.local.damage.unmark(&digest);
                }
            }
        }
        Ok(())
    }

    fn sweep_blobs(&mut self, digests: &[Digest]) -> Result<()> {
        let vault = self.vault;
        let mut unwanted = Vec::new();
        for (digest, fate) in digests.iter().zip(vault.fates(digests)?) {
            let Some(size) = vault.local.files.blobs().size_of(digest)? else { continue };
            match fate {
                Fate::Held => self.report.held.add(size),
                Fate::NeverClaimed => self.report.never_claimed.add(size),
                Fate::Collectable => unwanted.push(BlobInfo { digest: *digest, size }),
            }
        }
        // Record before move, so that nothing is in the trash with an older date than its own.
        self.record(unwanted.iter().map(|blob| Event::Trash { digest: blob.digest }))?;
        let mut trashed = Vec::new();
        for blob in unwanted {
            if self.request.confirm && !self.move_to_trash(&blob.digest)? {
                self.report.held.add(blob.size);
                continue;
            }
            self.report.trashed.add(blob.size);
            trashed.push(blob);
        }
        let room = MAX_DIGESTS_PER_REQUEST - self.report.trashed_blobs.len();
        self.report.trashed_blobs.extend(trashed.iter().take(room));
        if self.request.empty_trash {
            self.delete(&trashed)?;
        } else if self.request.confirm && !trashed.is_empty() {
            self.disk.bin().sync()?;
        }
        Ok(())
    }

    /// A writer claims first and takes the digest's lock second. So either this sees the claim, or the
    /// writer finds the blob in the trash and restores it.
    fn move_to_trash(&self, digest: &Digest) -> Result<bool> {
        let vault = self.vault;
        failpoint("lock the unwanted blob")?;
        let lock = vault.local.files.lock(digest)?;
        if !vault.is_collectable(digest)? {
            return Ok(false);
        }
        self.disk.move_to_trash(&lock)?;
        Ok(true)
    }

    fn sweep_trash(&mut self, digests: &[Digest]) -> Result<()> {
        let vault = self.vault;
        let dates: Vec<_> =
            vault.view(|view| digests.iter().map(|digest| view.trashed_at(digest)).collect())?;
        let cutoff = self.now.as_second().saturating_sub_unsigned(vault.config.retention.trash.0.as_secs());
        let mut expired = Vec::new();
        for ((digest, fate), date) in digests.iter().zip(vault.fates(digests)?).zip(dates) {
            if fate != Fate::Collectable {
                self.rescue(digest)?;
            } else if (self.request.empty_trash || date.is_some_and(|date| date <= cutoff))
                && let Some(size) = self.disk.bin().size_of(digest)?
            {
                expired.push(BlobInfo { digest: *digest, size });
            }
        }
        self.delete(&expired)
    }

    /// A crash between a claim and its restore leaves a wanted blob in the trash.
    fn rescue(&self, digest: &Digest) -> Result<()> {
        if self.request.confirm {
            self.disk.rescue(digest)?;
        }
        Ok(())
    }

    fn delete(&mut self, blobs: &[BlobInfo]) -> Result<()> {
        let vault = self.vault;
        let mut events = Vec::new();
        for BlobInfo { digest, size } in blobs {
            if self.request.confirm {
                failpoint("delete the blob")?;
                let _lock = vault.local.files.lock(digest)?;
                if !vault.is_collectable(digest)? || !self.disk.bin().delete(digest)? {
                    continue;
                }
            }
            self.report.deleted.add(*size);
            events.push(Event::Delete { digest: *digest });
        }
        self.record(events)
    }

    fn record(&self, events: impl IntoIterator<Item = Event>) -> Result<()> {
        if !self.request.confirm {
            return Ok(());
        }
        let records = events.into_iter().map(|event| Record { at: self.now, who: self.who.into(), event });
        self.vault.append(records, None)
    }
}
