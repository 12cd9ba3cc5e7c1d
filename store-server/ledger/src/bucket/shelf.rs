//! A bucket's blobs, for pins and the collector. An object stays under its key until it is deleted.

use basemint_proto::{BlobInfo, Digest, ErrorCode};

use super::{SharedBucket, UNGUARDED_KEY, loose, probe::probe};
use crate::{
    Found, Ledger, Place, Shelf, StillUnwanted,
    fault::{Fault, Result},
};

impl Shelf for SharedBucket {
    fn peek(&self, digests: &[Digest]) -> Result<Vec<Option<Found>>> {
        let found = |(digest, size): (&Digest, Option<u64>)| {
            Some(Found { blob: BlobInfo { digest: *digest, size: size? }, place: Place::Either })
        };
        Ok(digests.iter().zip(self.service.sizes(digests)?).map(found).collect())
    }

    fn bring_back(&self, digests: &[Digest]) -> Result<Vec<Option<u64>>> {
        self.service.sizes(digests)
    }

    fn walk(&self, visit: &mut dyn FnMut(&[Found]) -> Result<()>) -> Result<()> {
        let mut after = None;
        loop {
            let page = self.service.blobs_after(after.as_ref())?;
            visit(&Vec::from_iter(page.blobs.into_iter().map(|blob| Found { blob, place: Place::Either })))?;
            after = page.next;
            if after.is_none() {
                return Ok(());
            }
        }
    }

    fn trash(&self, digests: &[Digest], still_unwanted: StillUnwanted) -> Result<Vec<Digest>> {
        still_unwanted(digests)
    }

    fn delete(&self, digests: &[Digest], still_unwanted: StillUnwanted) -> Result<Vec<Digest>> {
        let unclaimed = |digests: &[Digest]| {
            still_unwanted(&loose::unnamed(&*self.service, &self.loose(false)?, digests)?)
        };
        self.old.keep_out(&self.name, || self.leases.delete(digests, &unclaimed))
    }

    fn has_unseen_writers(&self) -> bool {
        true
    }

    fn begin_collecting(&self, ledger: &Ledger) -> Result<()> {
        // Anew, since the bucket or its policy may have changed. A daemon that writes as if it had not may lose a number.
        let writes_safely = self.prepare()?.creates_once;
        let lack = probe(&*self.service, &format!("{}-collecting", self.name))?.lack;
        if let Some(lack) = lack.or((!writes_safely).then_some("do what it did when this daemon started")) {
            let message = format!("nothing is collected, since the bucket does not {lack}");
            return Err(Fault::new(ErrorCode::Unsafe, message)
                .with_hint("docs/daemon/buckets.md says what collection needs of a bucket"));
        }
        if self.service.read(UNGUARDED_KEY)?.is_some() {
            let message = "nothing is collected, since a daemon has written the ledger without conditions, so a claim may be lost";
            return Err(Fault::new(ErrorCode::Unsafe, message).with_hint(
                "once every daemon's way to the bucket keeps `If-None-Match`, delete `.basemint/unguarded`",
            ));
        }
        self.old.require_no_writer()?;
        self.leases.provide()?;
        loose::take_in(&*self.service, ledger, &self.loose(true)?)
    }

    fn end_collecting(&self, ledger: &Ledger, _: StillUnwanted) -> Result<()> {
        self.log.drop_old_lists(ledger, self.service.now()?)
    }
}
