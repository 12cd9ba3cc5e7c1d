//! Collection in a bucket. The trash is a date in the ledger: an object stays under its key until it is deleted.

use basemint_blobs::Store;
use basemint_proto::{BlobInfo, ErrorCode, GcReport, GcRequest, MAX_DIGESTS_PER_REQUEST};
use jiff::Timestamp;

use super::{
    PIN_FOLDER, Shared, pin_key,
    presence::Collecting,
    segment::{Segment, first_gap},
};
use crate::{
    backend::Bucket,
    fault::{Fault, Result},
    retention::Retention,
    retention::{Event, Record, rules::Fate},
};

const DELETIONS_PER_STEP: usize = 64;

impl Retention {
    pub(in crate::retention) fn collect_bucket(
        &self,
        shared: &Shared,
        bucket: &Bucket,
        who: &str,
        request: GcRequest,
        now: Timestamp,
    ) -> Result<GcReport> {
        // The bulk of it first, so that writers are not kept out meanwhile.
        self.catch_up()?;
        let mut leave = request.confirm.then(|| shared.begin_collecting()).transpose()?;
        self.check_whole_ledger(shared)?;
        self.fates(&[])?;

        let cutoff = now.as_second().saturating_sub_unsigned(self.config.retention.trash.0.as_secs());
        let (mut report, mut after) = (GcReport { dry_run: !request.confirm, ..GcReport::default() }, None);
        let record = |blobs: &[BlobInfo], event: fn(&BlobInfo) -> Event| {
            let records = blobs.iter().map(|blob| Record { at: now, who: who.into(), event: event(blob) });
            self.ledger.append(&self.local.index, records, None)
        };
        loop {
            let page = shared.bucket.call(shared.bucket.bucket.list(after.as_ref()))?;
            let [trashed, expired] = self.sort_out(&page.blobs, request.empty_trash, cutoff, &mut report)?;
            if let Some(leave) = &mut leave {
                leave.renew()?;
                record(&trashed, |blob| Event::Trash { digest: blob.digest })?;
                self.delete_from(shared, bucket, leave, &expired)?;
                record(&expired, |blob| Event::Delete { digest: blob.digest })?;
            }
            after = page.next;
            if after.is_none() {
                leave.map(|mut leave| self.delete_old_pins(shared, &mut leave)).transpose()?;
                return Ok(report);
            }
        }
    }

    /// Reads every segment that is not here yet. Fails if the bucket has lost one.
    fn check_whole_ledger(&self, shared: &Shared) -> Result<()> {
        let copied = self.ledger.copied_segments();
        let listed = shared.segments_from(0)?;
        self.ledger.copy_segments(&self.local.index, &listed)?;
        let lost =
            copied.iter().find(|segment| listed.binary_search(segment).is_err()).map(Segment::to_string);
        let Some(name) = lost.or(first_gap(&listed).map(Segment::start_of)) else { return Ok(()) };
        Err(Fault::new(
            ErrorCode::Unsafe,
            format!("nothing is collected while the bucket lacks segment {name} of the ledger"),
        )
        .with_hint("docs/s3-and-lfs.md says how to mend it"))
    }

    /// Those that go to the trash, and those that go for good.
    fn sort_out(
        &self,
        blobs: &[BlobInfo],
        empty_trash: bool,
        cutoff: i64,
        report: &mut GcReport,
    ) -> Result<[Vec<BlobInfo>; 2]> {
        let digests = Vec::from_iter(blobs.iter().map(|blob| blob.digest));
        let dates: Vec<_> =
            self.view(|view| digests.iter().map(|digest| view.trashed_at(digest)).collect())?;
        let (mut trashed, mut expired) = (Vec::new(), Vec::new());
        for ((blob, fate), date) in blobs.iter().zip(self.fates(&digests)?).zip(dates) {
            match fate {
                Fate::Held => report.held.add(blob.size),
                Fate::NeverClaimed => report.never_claimed.add(blob.size),
                Fate::Collectable => {
                    trashed.extend(date.is_none().then_some(*blob));
                    expired.extend((empty_trash || date.is_some_and(|date| date <= cutoff)).then_some(*blob));
                }
            }
        }
        trashed.iter().for_each(|blob| report.trashed.add(blob.size));
        expired.iter().for_each(|blob| report.deleted.add(blob.size));
        let room = MAX_DIGESTS_PER_REQUEST - report.trashed_blobs.len();
        report.trashed_blobs.extend(trashed.iter().take(room));
        Ok([trashed, expired])
    }

    fn delete_from(
        &self,
        shared: &Shared,
        bucket: &Bucket,
        leave: &mut Collecting,
        blobs: &[BlobInfo],
    ) -> Result<()> {
        for blobs in blobs.chunks(DELETIONS_PER_STEP) {
            self.local.index.check_open()?;
            leave.renew()?;
            shared.bucket.call_each(blobs, |blob| async move {
                shared.bucket.bucket.delete(&blob.digest.to_string()).await
            })?;
            blobs.iter().try_for_each(|blob| bucket.forget(&blob.digest))?;
        }
        Ok(())
    }

    fn delete_old_pins(&self, shared: &Shared, leave: &mut Collecting) -> Result<()> {
        let projects = self.view(|view| view.projects())?;
        let current: Vec<_> = projects
            .iter()
            .flat_map(|(project, state)| {
                state.pins().map(|(repository, pin)| pin_key(project, repository, &pin.list))
            })
            .collect();
        for object in shared.bucket.list(PIN_FOLDER, "")? {
            let key = format!("{PIN_FOLDER}/{}", object.name);
            if !current.contains(&key) {
                leave.renew()?;
                shared.bucket.delete(&key)?;
            }
        }
        Ok(())
    }
}
