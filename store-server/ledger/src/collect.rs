//! Collection: from the store to the trash, and from there, much later, away.

use basemint_proto::{BlobInfo, Digest, ErrorCode, GcReport, GcRequest, MAX_DIGESTS_PER_REQUEST};
use jiff::Timestamp;

use crate::{
    Event, Found, Keeping, Place, Record,
    fault::{Fault, Result},
    rules::{Fate, fate},
};

/// Small enough that writers get their turn in between, and that a full disk has room for the records.
const BLOBS_PER_STEP: usize = 256;

pub fn collect(keeping: Keeping, who: &str, request: GcRequest, now: Timestamp) -> Result<GcReport> {
    let Keeping { ledger, shelf, .. } = keeping;
    let _collecting =
        ledger.collecting.try_lock().ok_or_else(|| Fault::unavailable("a collection is already running"))?;
    let collection = Collection { keeping, who, request, now };
    if request.confirm { shelf.begin_collecting(ledger) } else { ledger.gather() }?;
    // Refuses on a doubt even if there is nothing to collect.
    collection.standings(&[])?;
    let mut report = GcReport { dry_run: !request.confirm, ..GcReport::default() };
    shelf.walk(&mut |found| collection.sweep(found, &mut report))?;
    if request.confirm {
        shelf.end_collecting(ledger, &|digests| collection.those(digests, Standing::is_unwanted))?;
    }
    Ok(report)
}

/// What the ledger says of one blob.
#[derive(Clone, Copy)]
struct Standing {
    fate: Fate,
    trashed_at: Option<i64>,
    /// Whether it may leave the trash for good, if it is there.
    is_due: bool,
}

impl Standing {
    fn is_unwanted(self) -> bool {
        self.fate == Fate::Collectable
    }

    fn may_be_deleted(self) -> bool {
        self.is_unwanted() && self.is_due
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Step {
    Keep(Fate),
    /// A crash between a claim and its restore leaves a wanted blob in the trash.
    BringBack,
    Trash,
    /// It was held again and given up again, all while its file lay in the trash. Its time there starts anew.
    Date,
    Wait,
    Delete,
}

fn step(place: Place, standing: Standing) -> Step {
    match (standing.fate, place.is_trash(standing.trashed_at)) {
        (Fate::Collectable, false) => Step::Trash,
        (Fate::Collectable, true) if standing.is_due => Step::Delete,
        (Fate::Collectable, true) if standing.trashed_at.is_none() => Step::Date,
        (Fate::Collectable, true) => Step::Wait,
        _ if place == Place::Trash => Step::BringBack,
        (fate, _) => Step::Keep(fate),
    }
}

struct Collection<'a> {
    keeping: Keeping<'a>,
    who: &'a str,
    request: GcRequest,
    now: Timestamp,
}

impl Collection<'_> {
    /// Fails while anything is in doubt: what is not known cannot be called unwanted.
    fn standings(&self, digests: &[Digest]) -> Result<Vec<Standing>> {
        let Keeping { ledger, shelf, trash, .. } = self.keeping;
        let cutoff = self.now.as_second().saturating_sub_unsigned(trash.as_secs());
        ledger.table.check_open()?;
        ledger.view(|view| {
            let accounts = view.accounts()?;
            if let Some(doubt) = view.doubts(&accounts)?.first() {
                return Err(Fault::new(ErrorCode::Unsafe, format!("nothing is collected while {doubt}"))
                    .with_hint("docs/daemon/operations.md says how to mend the ledger and the pins"));
            }
            let last_unread_pin = view.progress()?.last_unread_pin;
            let standing = |digest| {
                let fate = fate(&view.holdings_of_blob(&accounts, digest)?, shelf.has_unseen_writers());
                let trashed_at = view.trashed_at(digest)?.map(|at| at.max(last_unread_pin.unwrap_or(at)));
                Ok(Standing {
                    fate,
                    trashed_at,
                    is_due: self.request.empty_trash || trashed_at.is_some_and(|at| at <= cutoff),
                })
            };
            digests.iter().map(standing).collect()
        })
    }

    fn those(&self, digests: &[Digest], test: fn(Standing) -> bool) -> Result<Vec<Digest>> {
        let standings = digests.iter().zip(self.standings(digests)?);
        Ok(standings.filter_map(|(digest, standing)| test(standing).then_some(*digest)).collect())
    }

    fn sweep(&self, found: &[Found], report: &mut GcReport) -> Result<()> {
        let [mut wanted, mut unwanted, mut undated, mut due] = [const { Vec::new() }; 4];
        let digests = Vec::from_iter(found.iter().map(|found| found.blob.digest));
        for (Found { blob, place }, standing) in found.iter().zip(self.standings(&digests)?) {
            match step(*place, standing) {
                Step::Keep(Fate::Held) => report.held.add(blob.size),
                Step::Keep(_) => report.never_claimed.add(blob.size),
                Step::BringBack => wanted.push(*blob),
                Step::Trash => unwanted.push(*blob),
                Step::Date => undated.push(*blob),
                Step::Wait => {}
                Step::Delete => due.push(*blob),
            }
        }
        if self.request.confirm && !wanted.is_empty() {
            self.keeping.shelf.bring_back(&digests_of(&wanted))?;
        }
        due.chunks(BLOBS_PER_STEP).try_for_each(|blobs| self.delete(blobs, report))?;
        self.record(&undated, |digest| Event::Trash { digest })?;
        unwanted.chunks(BLOBS_PER_STEP).try_for_each(|blobs| self.trash(blobs, report))
    }

    fn trash(&self, blobs: &[BlobInfo], report: &mut GcReport) -> Result<()> {
        // Record before move, so that nothing is in the trash with an older date than its own.
        self.record(blobs, |digest| Event::Trash { digest })?;
        let (trashed, saved) = self.act(blobs, |digests| {
            self.keeping.shelf.trash(digests, &|digests| self.those(digests, Standing::is_unwanted))
        })?;
        saved.iter().for_each(|blob| report.held.add(blob.size));
        trashed.iter().for_each(|blob| report.trashed.add(blob.size));
        let room = MAX_DIGESTS_PER_REQUEST - report.trashed_blobs.len();
        report.trashed_blobs.extend(trashed.iter().take(room));
        if self.request.empty_trash && !trashed.is_empty() { self.delete(&trashed, report) } else { Ok(()) }
    }

    fn delete(&self, blobs: &[BlobInfo], report: &mut GcReport) -> Result<()> {
        let (deleted, _) = self.act(blobs, |digests| {
            self.keeping.shelf.delete(digests, &|digests| self.those(digests, Standing::may_be_deleted))
        })?;
        deleted.iter().for_each(|blob| report.deleted.add(blob.size));
        self.record(&deleted, |digest| Event::Delete { digest })
    }

    /// Those that `act` took, and the rest. A dry run pretends that it took all.
    fn act(
        &self,
        blobs: &[BlobInfo],
        act: impl Fn(&[Digest]) -> Result<Vec<Digest>>,
    ) -> Result<(Vec<BlobInfo>, Vec<BlobInfo>)> {
        let digests = digests_of(blobs);
        let taken = if self.request.confirm { act(&digests)? } else { digests };
        Ok(blobs.iter().partition(|blob| taken.contains(&blob.digest)))
    }

    fn record(&self, blobs: &[BlobInfo], event: fn(Digest) -> Event) -> Result<()> {
        let record =
            |blob: &BlobInfo| Record { at: self.now, who: self.who.into(), event: event(blob.digest) };
        self.keeping.ledger.append(blobs.iter().filter(|_| self.request.confirm).map(record))
    }
}

fn digests_of(blobs: &[BlobInfo]) -> Vec<Digest> {
    blobs.iter().map(|blob| blob.digest).collect()
}

#[cfg(test)]
mod tests {
    use super::{Fate::*, Place::*, *};

    #[test]
    fn steps() {
        for (case, place, fate, trashed_at, is_due, want) in [
            ("held", Stored, Held, None, true, Step::Keep(Held)),
            ("a stranger's", Either, NeverClaimed, Some(1), true, Step::Keep(NeverClaimed)),
            ("given up", Stored, Collectable, None, false, Step::Trash),
            ("read out of the trash long ago", Stored, Collectable, Some(1), true, Step::Trash),
            ("given up in a bucket", Either, Collectable, None, true, Step::Trash),
            ("young in a bucket's trash", Either, Collectable, Some(1), false, Step::Wait),
            ("old in a bucket's trash", Either, Collectable, Some(1), true, Step::Delete),
            ("in the trash with no date", Trash, Collectable, None, false, Step::Date),
            ("in the trash, and wanted", Trash, Held, None, true, Step::BringBack),
            ("in the trash, and never claimed", Trash, NeverClaimed, None, true, Step::BringBack),
        ] {
            assert_eq!(step(place, Standing { fate, trashed_at, is_due }), want, "{case}");
        }
    }
}
