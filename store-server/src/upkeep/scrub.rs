//! Rereads every blob, so that damage is found while a good copy still exists somewhere.

use std::{
    collections::BTreeSet,
    io::{self, Read},
    sync::Arc,
    time::{Duration, Instant},
};

use basemint_blobs::{
    Condition,
    durable::{self, if_exists},
};
use basemint_proto::{BlobState, Digest, Hasher, ScrubPass};
use jiff::Timestamp;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use super::{Repairer, Signal};
use crate::{
    data_dir::{DAMAGED, SCRUB, names_in},
    fault::{Fault, Result},
    origin::{BlockingBucket, PARALLEL},
    vault::{Vault, Verification},
};

/// No background pass begins this soon after start-up, when indexing may need the disk.
const QUIET_START: Duration = Duration::from_secs(600);
const SAVE_EVERY: Duration = Duration::from_secs(60);
const CHUNK_SIZE: u64 = 256 * 1024;
/// What opening a file counts as, so that the rate also holds back a store of tiny blobs.
const COST_OF_A_FILE: u64 = 4096;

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
            std::fs::read(vault.dir.join(SCRUB)).ok().and_then(|json| serde_json::from_slice(&json).ok());
        let mut progress: Progress = saved.unwrap_or_default();
        progress.running.take_if(|_| !vault.config.scrub.background);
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
        let settings = &self.vault.config.scrub;
        let quiet_until = Instant::now() + QUIET_START.min(settings.every.0);
        while self.vault.index.check_open().is_ok() {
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
        if let Err(error) = json.and_then(|json| durable::replace(self.vault.dir.root(), SCRUB, &json)) {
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
}

impl<'a> Pass<'a> {
    fn new(scrubber: &'a Scrubber, start: Progress) -> Self {
        let Progress { running, next_shard, requested, .. } = start;
        let report = running.unwrap_or_default();
        Self { scrubber, vault: &scrubber.vault, report, next_shard, requested, owed: Duration::ZERO }
    }

    fn run(mut self) {
        // Each daemon of a bucket would pay to download it all, so that waits to be asked for.
        let checked = match self.vault.shared().filter(|_| self.requested) {
            Some(shared) => self.check_bucket(&shared.bucket),
            None => self.check_blobs(),
        };
        let outcome = checked.and_then(|()| self.check_records());
        if self.vault.index.check_open().is_err() {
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

    fn check_blobs(&mut self) -> Result<()> {
        let mut saved = Instant::now();
        while let Ok(shard) = u8::try_from(self.next_shard) {
            let mut digests = BTreeSet::from_iter(self.vault.blobs.shard(shard)?);
            digests.extend(self.vault.index.shard(shard)?);
            for digest in digests {
                if let Err(error) = self.check_blob(&digest) {
                    self.go_on()?;
                    tracing::error!(%digest, %error, "cannot check a blob");
                    self.report.unreadable += 1;
                    self.repair(&digest);
                }
            }
            self.next_shard += 1;
            self.go_on()?;
            if saved.elapsed() > SAVE_EVERY {
                self.scrubber.save();
                saved = Instant::now();
            }
        }
        Ok(())
    }

    fn check_bucket(&mut self, shared: &BlockingBucket) -> Result<()> {
        self.vault.catch_up()?;
        let mut after = None;
        loop {
            let page = self.vault.list(after.as_ref())?;
            for blobs in page.blobs.chunks(PARALLEL) {
                let conditions = shared.call_each(blobs, |blob| shared.bucket.verify(&blob.digest))?;
                for (blob, condition) in blobs.iter().zip(conditions) {
                    self.report.checked.add(blob.size);
                    self.vault.note_condition(&blob.digest, condition);
                    if condition == Condition::Damaged {
                        self.report.damaged += 1;
                        self.repair(&blob.digest);
                    }
                }
                self.go_on()?;
            }
            after = page.next;
            if after.is_none() {
                return Ok(());
            }
        }
    }

    fn check_blob(&mut self, digest: &Digest) -> Result<()> {
        // Without the lock, which a throttled read of a large blob would keep from writers for hours.
        let hashed = self.hash(digest)?;
        if let Some(hasher) = hashed.clone() {
            self.report.checked.add(hasher.size());
            if hasher.finish() == *digest {
                return Ok(());
            }
        } else if self.vault.index.entry(digest)?.is_none()
            || self.vault.peek(digest)?.0 != BlobState::Missing
        {
            // Collected since the listing.
            return self.vault.index.check_open();
        }
        // A cache drops its damaged copy, and that is all.
        if self.vault.settle(digest, Verification::Rehash)?.is_none() && self.vault.origin.is_none() {
            self.report.damaged += 1;
            self.repair(digest);
        }
        Ok(())
    }

    fn hash(&mut self, digest: &Digest) -> Result<Option<Hasher>> {
        self.throttle(COST_OF_A_FILE)?;
        let Some(mut file) = if_exists(fs_err::File::open(self.vault.blobs.path_of(digest)))? else {
            return Ok(None);
        };
        // The copy that matters is the one on the disk, not the one in the page cache.
        rustix::fs::fadvise(file.file(), 0, None, rustix::fs::Advice::DontNeed).map_err(io::Error::from)?;
        let (mut hasher, mut chunk) = (Hasher::new(), Vec::with_capacity(CHUNK_SIZE as usize));
        while (&mut file).take(CHUNK_SIZE).read_to_end(&mut chunk)? > 0 {
            hasher.update(&chunk);
            self.throttle(chunk.len() as u64)?;
            chunk.clear();
        }
        Ok(Some(hasher))
    }

    fn check_records(&mut self) -> Result<()> {
        let held = BTreeSet::from_iter(self.vault.held_but_absent()?);
        let marked = BTreeSet::from_iter(names_in(&self.vault.dir.join(DAMAGED))?);
        for digest in held.union(&marked) {
            self.go_on()?;
            if !self.repair(digest) && held.contains(digest) {
                self.report.absent += 1;
            }
        }
        self.report.failure = self.vault.damage_to_records()?;
        Ok(())
    }

    fn repair(&mut self, digest: &Digest) -> bool {
        let repaired = self.scrubber.repairer.repair(self.vault, digest);
        self.report.repaired += u64::from(repaired);
        repaired
    }

    fn throttle(&mut self, bytes: u64) -> Result<()> {
        if !self.requested {
            self.owed += Duration::from_secs_f64(bytes as f64 / self.vault.config.scrub.rate.as_u64() as f64);
            if self.owed >= Duration::from_millis(10) {
                self.scrubber.wake.wait(std::mem::take(&mut self.owed));
            }
        }
        self.go_on()
    }

    /// Publishes the progress so far. Fails if the daemon is stopping, or a request has replaced this pass.
    fn go_on(&self) -> Result<()> {
        self.vault.index.check_open()?;
        let mut progress = self.scrubber.progress.lock();
        if progress.requested != self.requested {
            return Err(Fault::unavailable("the pass was replaced"));
        }
        (progress.running, progress.next_shard) = (Some(self.report.clone()), self.next_shard);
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
