//! A ledger that several daemons share in a bucket, which they collect while all of them take writes.
//!
//! A blob whose claim was acknowledged is never deleted. The daemons never talk to each other.
//!
//! A writer, be it an upload, a confirmation or a pin:
//!
//! 1. Appends its record to the [`Log`], with `If-None-Match: *`. A client with no daemon puts it into `inbox/`.
//! 2. Reads `lease.json`. If that names its blob, it waits until the lease has changed, or has ended.
//! 3. Only then uploads the blob, or looks whether it is there, and answers.
//!
//! A collector, for each batch of blobs:
//!
//! 1. Takes the lease with `If-Match`. It names the blobs, and ends after twice `retention.lease`.
//! 2. Reads `inbox/`, and then the log to its end, and spares what is now wanted.
//! 3. Sends each `DELETE` once, presigned to expire after `retention.lease`.
//! 4. Frees the lease, but only if every `DELETE` was answered.
//!
//! This assumes that the bucket's conditions are atomic, that reads and listings show every acknowledged write, and
//! that it finishes a `DELETE` within `retention.lease` of accepting it. The lease goes by the bucket's clock. Grace
//! and trash periods go by daemons' clocks, which S3 holds to within 15 minutes. `tests/simulation` checks all this.

mod first_release;
mod lease;
mod loose;
mod probe;
mod s3;
mod shelf;
mod snapshot;
mod turn;

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    time::Duration,
};

use basemint_proto::{BlobInfo, BlobPage, Digest, ErrorCode};
use bytes::Bytes;
use parking_lot::Mutex;

use self::{first_release::OldLedger, lease::Leases, turn::Turns};
pub use self::{probe::Support, s3::S3};
use crate::{
    Journal, Ledger, Line, Lines, Log, Mark, Objects, Outline, Owner, Rows,
    fault::{Fault, Result},
    log,
};

const FORMAT_KEY: &str = "format";
const FORMAT: &str = "basemintd 2";
/// Says that a daemon has written without conditions, so that the log may lack an entry.
const UNGUARDED_KEY: &str = "unguarded";
/// Each account's usage, by which a new daemon takes writes before it has read the ledger.
const OUTLINE_KEY: &str = "outline.json";

/// A bucket: its records, as [`Objects`], and its blobs. A request of a kind that it refuses fails as `Unsafe`.
pub trait Service: Objects {
    /// False unless the object is there with this version. Of those who try at once, one at most succeeds.
    fn replace(&self, key: &str, version: &str, bytes: Bytes) -> Result<bool>;

    /// A Unix second that the bucket's own clock has reached.
    fn now(&self) -> Result<i64>;

    fn pause(&self, time: Duration);

    /// One page of the blobs, ascending.
    fn blobs_after(&self, after: Option<&Digest>) -> Result<BlobPage>;

    fn sizes(&self, digests: &[Digest]) -> Result<Vec<Option<u64>>>;

    /// Sends one request for each, which the bucket refuses outside `window`, and never sends it again. After `Ok`
    /// it has answered them all.
    fn delete_within(&self, targets: &[Target], window: Window) -> Result<()>;
}

#[derive(Clone, Copy, Debug)]
pub enum Target<'a> {
    Blob(Digest),
    Record(&'a str),
}

/// In seconds of the bucket's clock.
#[derive(Clone, Copy, Debug)]
pub struct Window {
    pub opens: i64,
    pub lasts: u64,
}

/// One daemon's part in a bucket's ledger: its [`Journal`], and its [`Shelf`](crate::Shelf).
pub struct SharedBucket {
    service: Arc<dyn Service>,
    /// No other process has it.
    name: String,
    log: Log,
    old: OldLedger,
    leases: Leases,
    turns: Turns,
    /// Whether its records go to the inbox.
    is_guest: bool,
    is_prepared: AtomicBool,
    gathering: Mutex<()>,
    support: Mutex<Option<Support>>,
    /// The outline as it was last saved, and the mark up to which no snapshot is needed.
    saved: Mutex<(Option<Mark>, snapshot::Saved)>,
}

impl SharedBucket {
    /// Sends nothing yet. A deletion may take `lease` to reach the bucket, and the bucket as long again over it.
    pub fn new(service: Arc<dyn Service>, name: String, lease: Duration) -> Self {
        Self {
            log: Log::new(service.clone()),
            old: OldLedger::new(service.clone()),
            leases: Leases::new(service.clone(), name.clone(), lease),
            turns: Turns::new(service.clone(), name.clone()),
            service,
            name,
            is_guest: false,
            is_prepared: AtomicBool::new(false),
            gathering: Mutex::default(),
            support: Mutex::default(),
            saved: Mutex::default(),
        }
    }

    /// For a client that only claims, in a bucket that daemons keep. Its key need neither list nor delete.
    pub fn guest(service: Arc<dyn Service>) -> Self {
        Self { is_guest: true, ..Self::new(service, String::new(), Duration::ZERO) }
    }

    /// Whether this version has written to the bucket. It refuses one that a later version has.
    pub fn is_joined(&self) -> Result<bool> {
        match self.service.read(FORMAT_KEY)?.map(|format| String::from_utf8_lossy(&format.bytes).trim().to_owned()) {
            Some(other) if other != FORMAT => Err(Fault::new(
                ErrorCode::Unsafe,
                format!("the bucket's `.basemint/{FORMAT_KEY}` says {other:?}, and this version knows only {FORMAT:?}"),
            )
            .with_hint("run the version of basemint that wrote it, or a later one")),
            format => Ok(format.is_some()),
        }
    }

    /// Before the first write: finds out what the bucket can do, and brings it to this format.
    pub fn prepare(&self) -> Result<Support> {
        let mut known = self.support.lock();
        if let Some(support) = *known {
            return Ok(support);
        }
        let is_joined = self.is_joined()?;
        let support = probe::probe(&*self.service, &self.name)?;
        if !support.creates_once {
            self.service.write(UNGUARDED_KEY, self.name.clone().into())?;
        }
        self.leases.provide()?;
        if !is_joined {
            self.old.seal()?;
            self.service.write(FORMAT_KEY, format!("{FORMAT}\n").into())?;
        }
        if let Some(outline) = self.outline()?.filter(|outline| !first_release::has(&outline.mark)) {
            self.log.suggest_end(outline.mark.piece);
        }
        self.is_prepared.store(true, Relaxed);
        Ok(*known.insert(support))
    }

    /// The keys of the records that are not in the log.
    fn loose(&self, thorough: bool) -> Result<Vec<String>> {
        Ok([self.old.latecomers(thorough)?, loose::in_the_inbox(&*self.service)?].concat())
    }

    /// `None` until it is prepared.
    pub fn support(&self) -> Option<Support> {
        self.is_prepared.load(Relaxed).then(|| *self.support.lock())?
    }

    /// Reads what the others have written, and saves what spares a new daemon from reading it all.
    pub fn keep_up(&self, ledger: &Ledger, may_write: bool) -> Result<()> {
        if may_write {
            self.prepare()?;
            self.gather(ledger)?;
        }
        let (outline, lines) = ledger.view(|view| {
            let usage =
                view.accounts()?.into_iter().map(|(account, state)| (account, state.usage.bytes)).collect();
            let progress = view.progress()?;
            Ok((progress.mark.map(|mark| Outline { mark, usage }), progress.lines))
        })?;
        let Some(outline) = outline.filter(|_| may_write) else { return Ok(()) };
        let mut saved = self.saved.lock();
        if saved.0 != Some(outline.mark) {
            self.service
                .write(OUTLINE_KEY, serde_json::to_vec(&outline).expect("its keys are strings").into())?;
            saved.0 = Some(outline.mark);
        }
        snapshot::save_if_due(
            &*self.service,
            ledger,
            &self.name,
            snapshot::reach(&outline.mark, lines),
            &mut saved.1,
        )
    }

    /// Saves a snapshot now, unless the view is in doubt.
    pub fn save_snapshot(&self, ledger: &Ledger) -> Result<()> {
        snapshot::save(&*self.service, ledger, &self.name).map(drop)
    }
}

impl Journal for SharedBucket {
    fn append(&self, lines: &[u8]) -> Result<()> {
        if self.is_guest {
            return loose::write(&*self.service, lines);
        } else if self.prepare()?.creates_once {
            return self.turns.append(&self.log, lines);
        }
        // Two writers may take one number here. So the lines also go where nothing can replace them.
        loose::write(&*self.service, lines)?;
        self.log.append_with(lines, |number, entry| {
            let is_free = self.service.read(&log::key(number))?.is_none();
            is_free.then(|| self.service.write(&log::key(number), entry)).transpose().map(|_| is_free)
        })
    }

    fn read(&self, after: Option<&Mark>) -> Result<Option<Lines<'_>>> {
        if after.is_some_and(|mark| !first_release::has(mark)) {
            return self.log.read(after);
        }
        let Some((old, is_closed)) = self.old.read(after, self.is_prepared.load(Relaxed))? else {
            return Ok(None);
        };
        let new = if is_closed { self.log.read(None)? } else { None };
        Ok(Some(Box::new(old.chain(new.into_iter().flatten()))))
    }

    fn gather(&self, ledger: &Ledger) -> Result<()> {
        if self.support().is_none_or(|support| !support.creates_once) {
            return Ok(());
        }
        let _gathering = self.gathering.lock();
        loose::take_in(&*self.service, ledger, &self.loose(false)?)
    }

    fn note_loss(&self, mark: &Mark) -> Result<()> {
        // Segments may change places until they are listed, and unguarded writers do replace each other's entries.
        if first_release::has(mark) || !self.prepare()?.creates_once {
            return Ok(());
        }
        self.turns.append(&self.log, log::loss_of(mark).as_bytes())
    }

    fn describe_damage(&self, line: &Line, number: u64) -> String {
        if first_release::has(&line.mark) {
            self.old.describe_damage(&line.mark)
        } else {
            self.log.describe_damage(line, number)
        }
    }

    fn write_list(&self, owner: &Owner, blobs: &[BlobInfo]) -> Result<Digest> {
        self.log.write_list(owner, blobs)
    }

    fn read_list(&self, owner: &Owner, list: &Digest) -> Result<Option<Vec<BlobInfo>>> {
        self.log.read_list(owner, list)
    }

    fn is_shared(&self) -> bool {
        true
    }

    fn outwait_deletions(&self, digests: &[Digest]) -> Result<()> {
        self.leases.outwait(digests)
    }

    fn restore_view(&self, rows: &dyn Rows) -> Result<()> {
        self.is_joined()?;
        snapshot::restore(&*self.service, rows, self)
    }

    fn outline(&self) -> Result<Option<Outline>> {
        Ok(self.service.read(OUTLINE_KEY)?.and_then(|object| serde_json::from_slice(&object.bytes).ok()))
    }
}
