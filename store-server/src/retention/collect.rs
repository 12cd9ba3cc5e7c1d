//! Collection: from `blobs/` to the trash, and from there, much later, away.

use basemint_blobs::durable::{self, if_exists};
use basemint_proto::{BlobInfo, Digest, ErrorCode, GcReport, GcRequest, MAX_DIGESTS_PER_REQUEST};
use jiff::Timestamp;

use super::{
    Event, Record,
    rules::{Fate, fate},
};
use crate::{
    data_dir::{DAMAGED, TRASH, names_in},
    failpoint::failpoint,
    fault::{Fault, Result},
    vault::{Vault, Verification},
};

/// Small enough that writers get the ledger in between, and that a full disk has room for the records.
const BLOBS_PER_STEP: usize = 1024;

struct Collection<'a> {
    vault: &'a Vault,
    who: &'a str,
    request: GcRequest,
    now: Timestamp,
    report: GcReport,
}

impl Vault {
    pub fn collect(&self, who: &str, request: GcRequest, now: Timestamp) -> Result<GcReport> {
        let _collecting = self
            .collecting
            .try_lock()
            .ok_or_else(|| Fault::unavailable("a collection is already running"))?;
        if let Some(shared) = self.shared() {
            return self.collect_bucket(shared, who, request, now);
        }
        let report = GcReport { dry_run: !request.confirm, ..GcReport::default() };
        let mut collection = Collection { vault: self, who, request, now, report };
        let outcome = collection.run();
        self.trash_tally.lock().take();
        self.space.restock();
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
        vault.space.make_room()?;
        // Refuses on a doubt even if there is nothing to collect.
        vault.fates(&[])?;
        // The trash first, since that is what frees space.
        for digests in names_in::<Digest>(&vault.dir.join(TRASH))?.chunks(BLOBS_PER_STEP) {
            self.sweep_trash(digests)?;
        }
        for shard in 0..=u8::MAX {
            for digests in vault.blobs.shard(shard)?.chunks(BLOBS_PER_STEP) {
                self.sweep_blobs(digests)?;
            }
        }
        if self.request.confirm {
            for digest in names_in(&vault.dir.join(DAMAGED))? {
                if vault.is_collectable(&digest)? {
                    if_exists(fs_err::remove_file(vault.damage_marker(&digest)))?;
                }
            }
        }
        Ok(())
    }

    fn sweep_blobs(&mut self, digests: &[Digest]) -> Result<()> {
        let vault = self.vault;
        let mut unwanted = Vec::new();
        for (digest, fate) in digests.iter().zip(vault.fates(digests)?) {
            let Some(size) = vault.blobs.size_of(digest)? else { continue };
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
            durable::sync_path(&vault.dir.join(TRASH))?;
        }
        Ok(())
    }

    /// A writer claims first and takes the digest's lock second. So either this sees the claim, or the
    /// writer finds the blob in the trash and restores it.
    fn move_to_trash(&self, digest: &Digest) -> Result<bool> {
        let vault = self.vault;
        failpoint("lock the unwanted blob")?;
        let _lock = vault.locks.lock(digest)?;
        if !vault.is_collectable(digest)? {
            return Ok(false);
        }
        vault.hot.forget(digest);
        vault.index.remove(digest)?;
        failpoint("trash the blob")?;
        let path = vault.blobs.path_of(digest);
        // A reader may have quarantined it since the listing.
        if path.try_exists()? {
            fs_err::rename(path, vault.trash_path(digest))?;
        }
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
                && let Some(file) = if_exists(fs_err::metadata(vault.trash_path(digest)))?
            {
                expired.push(BlobInfo { digest: *digest, size: file.len() });
            }
        }
        self.delete(&expired)
    }

    /// A crash between a claim and its restore leaves a wanted blob in the trash.
    fn rescue(&self, digest: &Digest) -> Result<()> {
        if self.request.confirm {
            let lock = self.vault.locks.lock(digest)?;
            if self.vault.settle_locked(&lock, Verification::Rehash)?.is_some() {
                if_exists(fs_err::remove_file(self.vault.trash_path(digest)))?;
            }
        }
        Ok(())
    }

    fn delete(&mut self, blobs: &[BlobInfo]) -> Result<()> {
        let vault = self.vault;
        let mut events = Vec::new();
        for BlobInfo { digest, size } in blobs {
            if self.request.confirm {
                failpoint("delete the blob")?;
                let _lock = vault.locks.lock(digest)?;
                if !vault.is_collectable(digest)?
                    || if_exists(fs_err::remove_file(vault.trash_path(digest)))?.is_none()
                {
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
        self.vault.ledger.append(&self.vault.index, records, None)
    }
}
