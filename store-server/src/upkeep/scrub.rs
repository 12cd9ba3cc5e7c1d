//! Rereads every blob, so that damage is found while a good copy still exists somewhere.

use std::{
    collections::BTreeSet,
    io,
    sync::Arc,
    time::{Duration, Instant},
};

use basemint_blobs::durable;
use basemint_ledger::report;
use basemint_proto::{Digest, ScrubPass};
use jiff::Timestamp;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use super::Repairer;
use crate::{
    backend::{Audit, Finding},
    data_dir::SCRUB,
    fault::{Fault, Result},
    signal::Signal,
    vault::Vault,
};

/// No background pass begins this soon after start-up, when indexing may need the disk.
const QUIET_START: Duration = Duration::from_secs(600);
const SAVE_EVERY: Duration = Duration::from_secs(60);

/// The content of `scrub.json`. It lets a long pass outlive a restart.
#[derive(Clone, Default, Serialize, Deserialize)]
struct Progress {
    last: Option<ScrubPass>,
    running: Option<ScrubPass>,
    next_shard: u16,
    /// A pass that someone is waiting for is not throttled.
    #[serde(skip)]
    requested: bool,
}

pub struct Scrubber {
    vault: Arc<Vault>,
    repairer: Arc<Repairer>,
    progress: Mutex<Progress>,
    wake: Signal,
}

impl Scrubber {
    pub fn new(vault: Arc<Vault>, repairer: Arc<Repairer>) -> Self {
        // Without the file, the next pass merely comes early.
        let saved =
            std::fs::read(vault.dir().join(SCRUB)).ok().and_then(|json| serde_json::from_slice(&json).ok());
        let mut progress: Progress = saved.unwrap_or_default();
        progress.running.take_if(|_| !vault.config().scrub.background);
        Self { vault, repairer, progress: Mutex::new(progress), wake: Signal::default() }
    }

    /// The running pass, and the last that ended.
    pub fn passes(&self) -> (Option<ScrubPass>, Option<ScrubPass>) {
        let progress = self.progress.lock();
        (progress.running.clone(), progress.last.clone())
    }

    /// A background pass is started again, since what it checked may have been checked days ago.
    pub fn request(&self) {
        let mut progress = self.progress.lock();
        if !progress.requested {
            (progress.running, progress.next_shard, progress.requested) = (Some(new_pass()), 0, true);
            self.wake.raise();
        }
    }

    pub fn run(&self) {
        let settings = &self.vault.config().scrub;
        let quiet_until = Instant::now() + QUIET_START.min(settings.every.0);
        while self.vault.check_open().is_ok() {
            let mut progress = self.progress.lock();
            let until_due = time_until_due(&progress, settings.every.0, Timestamp::now());
            let wait = until_due.max(quiet_until.saturating_duration_since(Instant::now()));
            if progress.requested || (settings.background && wait.is_zero()) {
                if progress.running.is_none() {
                    (progress.running, progress.next_shard) = (Some(new_pass()), 0);
                }
                let start = progress.clone();
                drop(progress);
                Pass::new(self, start).run();
            } else {
                drop(progress);
                self.wake.wait(if settings.background { wait } else { settings.every.0 });
            }
        }
    }

    fn save(&self) {
        let json = serde_json::to_vec_pretty(&*self.progress.lock()).map_err(io::Error::other);
        if let Err(error) = json.and_then(|json| durable::replace(self.vault.dir().root(), SCRUB, &json)) {
            tracing::warn!(%error, "cannot save the scrub's progress");
        }
    }
}

fn new_pass() -> ScrubPass {
    ScrubPass { started: crate::now(), ..ScrubPass::default() }
}

fn time_until_due(progress: &Progress, every: Duration, now: Timestamp) -> Duration {
    let finished =
        progress.last.as_ref().and_then(|pass| pass.finished).filter(|_| progress.running.is_none());
    let since = |finished| now.duration_since(finished).try_into().unwrap_or(Duration::ZERO);
    finished.map_or(Duration::ZERO, |finished| every.saturating_sub(since(finished)))
}

struct Pass<'a> {
    scrubber: &'a Scrubber,
    vault: &'a Vault,
    report: ScrubPass,
    next_shard: u16,
    requested: bool,
    /// Time that the rate demands and that has not been waited yet.
    owed: Duration,
    saved: Instant,
}

impl<'a> Pass<'a> {
    fn new(scrubber: &'a Scrubber, start: Progress) -> Self {
        let Progress { running, next_shard, requested, .. } = start;
        let report = running.unwrap_or_default();
        Self {
            scrubber,
            vault: &scrubber.vault,
            report,
            next_shard,
            requested,
            owed: Duration::ZERO,
            saved: Instant::now(),
        }
    }

    fn run(mut self) {
        let outcome = self.vault.backend().scrub(&mut self).and_then(|()| self.check_records());
        if self.vault.check_open().is_err() {
            return;
        }
        if let Err(fault) = outcome {
            self.report.failure = Some(fault.message);
        }
        self.report.finished = Some(crate::now());
        let mut progress = self.scrubber.progress.lock();
        if progress.requested == self.requested {
            let ScrubPass { checked, damaged, unreadable, repaired, absent, ref failure, .. } = self.report;
            tracing::info!(blobs = checked.blobs, damaged, unreadable, repaired, absent, failure, "scrubbed");
            *progress = Progress { last: Some(self.report), ..Progress::default() };
            drop(progress);
            self.scrubber.save();
        }
    }

    fn check_records(&mut self) -> Result<()> {
        let held = BTreeSet::from_iter(report::held_but_absent(self.vault.retention().keeping())?);
        let marked = BTreeSet::from_iter(self.vault.local().damage.marked()?);
        for digest in held.union(&marked) {
            self.go_on()?;
            if !self.repair(digest) && held.contains(digest) {
                self.report.absent += 1;
            }
        }
        self.report.failure = report::damage_to_records(self.vault.ledger())?;
        Ok(())
    }

    fn repair(&mut self, digest: &Digest) -> bool {
        let repaired = self.scrubber.repairer.repair(self.vault, digest);
        self.report.repaired += u64::from(repaired);
        repaired
    }

    /// Publishes the progress so far. Fails if the daemon is stopping, or a request has replaced this pass.
    fn go_on(&self) -> Result<()> {
        self.vault.check_open()?;
        let mut progress = self.scrubber.progress.lock();
        if progress.requested != self.requested {
            return Err(Fault::unavailable("the pass was replaced"));
        }
        (progress.running, progress.next_shard) = (Some(self.report.clone()), self.next_shard);
        Ok(())
    }
}

impl Audit for Pass<'_> {
    fn is_requested(&self) -> bool {
        self.requested
    }

    fn shard(&self) -> Option<u8> {
        self.next_shard.try_into().ok()
    }

    fn end_shard(&mut self) -> Result<()> {
        self.next_shard += 1;
        self.go_on()?;
        if self.saved.elapsed() > SAVE_EVERY {
            self.scrubber.save();
            self.saved = Instant::now();
        }
        Ok(())
    }

    fn throttle(&mut self, bytes: u64) -> Result<()> {
        if !self.requested {
            let rate = self.vault.config().scrub.rate.as_u64();
            self.owed += Duration::from_secs_f64(bytes as f64 / rate as f64);
            if self.owed >= Duration::from_millis(10) {
                self.scrubber.wake.wait(std::mem::take(&mut self.owed));
            }
        }
        self.go_on()
    }

    fn note(&mut self, digest: &Digest, finding: Finding) -> Result<()> {
        self.go_on()?;
        match finding {
            Finding::Read(size) => {
                self.report.checked.add(size);
                return Ok(());
            }
            Finding::Damaged => self.report.damaged += 1,
            Finding::Unreadable(error) => {
                tracing::error!(%digest, %error, "cannot check a blob");
                self.report.unreadable += 1;
            }
        }
        self.repair(digest);
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pass_is_due_one_period_after_the_last_ended() {
        let at = |second| Timestamp::from_second(second).unwrap();
        let ended = Some(ScrubPass { finished: Some(at(100)), ..ScrubPass::default() });
        for (case, last, running, now, wait) in [
            ("never scrubbed", None, None, 0, 0),
            ("scrubbed lately", ended.clone(), None, 110, 50),
            ("overdue", ended.clone(), None, 500, 0),
            ("the clock stepped back", ended.clone(), None, 0, 60),
            ("interrupted", ended, Some(ScrubPass::default()), 110, 0),
        ] {
            let progress = Progress { last, running, ..Progress::default() };
            assert_eq!(time_until_due(&progress, Duration::from_secs(60), at(now)).as_secs(), wait, "{case}");
        }
    }
}
