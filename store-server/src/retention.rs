//! The backend's ledger, under this daemon's settings.

use std::sync::Arc;

use basemint_config::server::ServerConfig;
use basemint_ledger::{Claimant, Keeping, Ledger, report};
use basemint_proto::{
    AccountName, BlobRecord, Digest, GcReport, GcRequest, PinReport, PinRequest, ReleaseReport,
    RetireRequest, ScrubStatus, Status,
};
use jiff::Timestamp;

use crate::{
    backend::{Backend, Local},
    fault::Result,
};

pub struct Retention {
    config: Arc<ServerConfig>,
    backend: Arc<dyn Backend>,
    ledger: Ledger,
    local: Arc<Local>,
}

impl Retention {
    pub fn new(local: Arc<Local>, backend: Arc<dyn Backend>, config: Arc<ServerConfig>) -> Self {
        Self { ledger: Ledger::new(backend.journal(), local.index.clone()), config, backend, local }
    }

    pub fn ledger(&self) -> &Ledger {
        &self.ledger
    }

    pub fn keeping(&self) -> Keeping<'_> {
        let periods = &self.config.retention;
        Keeping {
            ledger: &self.ledger,
            shelf: self.backend.shelf(),
            grace: periods.grace.0,
            trash: periods.trash.0,
        }
    }

    /// These are how a full disk is freed, so they may use up the ballast.
    fn with_room(&self, dry_run: bool) -> Result<Keeping<'_>> {
        if !dry_run {
            self.local.space.make_room()?;
        }
        Ok(self.keeping())
    }

    pub fn pin(&self, by: &Claimant, request: PinRequest, now: Timestamp) -> Result<PinReport> {
        basemint_ledger::pin(self.with_room(request.dry_run)?, by, request, now)
    }

    pub fn retire(&self, by: &Claimant, request: RetireRequest, now: Timestamp) -> Result<PinReport> {
        basemint_ledger::retire(self.with_room(request.dry_run)?, by, request, now)
    }

    pub fn release(&self, by: &Claimant, digests: &[Digest], now: Timestamp) -> Result<ReleaseReport> {
        basemint_ledger::release(self.with_room(false)?.ledger, by, digests, now)
    }

    pub fn collect(&self, who: &str, request: GcRequest, now: Timestamp) -> Result<GcReport> {
        // Even a dry run may have to write the view.
        let report = basemint_ledger::collect(self.with_room(false)?, who, request, now);
        self.local.space.restock();
        report.and_then(|report| self.ledger.catch_up().and_then(|()| self.forget_deleted()).map(|()| report))
    }

    /// About once a second.
    pub fn keep_up(&self) -> Result<()> {
        self.backend.keep_up(&self.ledger).and_then(|()| self.forget_deleted())
    }

    fn forget_deleted(&self) -> Result<()> {
        self.ledger.take_deleted().iter().try_for_each(|digest| self.backend.forget(digest))
    }

    pub fn lookup(&self, digests: &[Digest]) -> Result<Vec<BlobRecord>> {
        report::lookup(self.keeping(), digests)
    }

    pub fn status(&self, scrub: ScrubStatus) -> Result<Status> {
        let quota_of = |account: &AccountName| self.config.quota_of(account).map(|quota| quota.as_u64());
        let report::Usage { accounts, recent_mints, mut warnings } = report::usage(&self.ledger, quota_of);
        warnings.extend(self.backend.warnings());
        if self.local.space.check_room_for(0).is_err() {
            warnings.push("free disk is below the reserve, so uploads are refused".into());
        }
        if !scrub.damaged.is_empty() {
            warnings.push(format!("damaged blobs that wait for repair: {}", scrub.damaged.len()));
        }
        let failure = scrub.last.as_ref().and_then(|pass| pass.failure.as_ref());
        warnings.extend(failure.map(|failure| format!("the last scrub failed: {failure}")));
        Ok(Status {
            version: env!("CARGO_PKG_VERSION").into(),
            read_only: self.config.read_only,
            is_cache: self.backend.fetches().is_some(),
            stored: self.local.index.totals()?,
            trash: self.backend.trash_tally()?,
            free_bytes: self.local.space.free()?,
            accounts,
            recent_mints,
            scrub,
            warnings,
        })
    }
}
