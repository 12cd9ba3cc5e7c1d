//! A ledger that several daemons share in a bucket, which they collect while all of them take writes.
//!
//! docs/buckets.md states the protocol, and `tests/simulation` checks it.

mod first_release;
mod lease;
mod probe;
mod s3;
mod shelf;
mod snapshot;

use std::{sync::Arc, time::Duration};

use basemint_proto::{BlobInfo, BlobPage, Digest, ErrorCode};
use bytes::Bytes;
use parking_lot::Mutex;

use self::{first_release::OldLedger, lease::Leases};
pub use self::{probe::Support, s3::S3};
use crate::{
    Journal, Ledger, Lines, Log, Mark, Objects, Outline, Owner, Rows,
    fault::{Fault, Result},
    log,
};

const FORMAT_KEY: &str = "format";
const FORMAT: &str = "basemintd 2";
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
            service,
            name,
            support: Mutex::default(),
            saved: Mutex::default(),
        }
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
        if !self.is_joined()? {
            self.old.seal()?;
            self.service.write(FORMAT_KEY, format!("{FORMAT}\n").into())?;
        }
        let support = probe::probe(&*self.service, &self.name)?;
        if let Some(outline) = self.outline()?.filter(|outline| !first_release::has(&outline.mark)) {
            self.log.suggest_end(outline.mark.piece);
        }
        Ok(*known.insert(support))
    }

    /// `None` until it is prepared.
    pub fn support(&self) -> Option<Support> {
        *self.support.try_lock()?
    }

    /// Reads what the others have written, and saves what spares a new daemon from reading it all.
    pub fn keep_up(&self, ledger: &Ledger, may_write: bool) -> Result<()> {
        let (outline, lines) = ledger.view(|view| {
            let usage =
                view.projects()?.into_iter().map(|(project, state)| (project, state.usage.bytes)).collect();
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
        if self.prepare()?.creates_once {
            return self.log.append(lines);
        }
        // Two writers may take one number here. So the lines also go where nothing can replace them.
        self.old.append(lines)?;
        self.log.append_with(lines, |number, entry| {
            let is_free = self.service.read(&log::key(number))?.is_none();
            is_free.then(|| self.service.write(&log::key(number), entry)).transpose().map(|_| is_free)
        })
    }

    fn read(&self, after: Option<&Mark>) -> Result<Option<Lines<'_>>> {
        if after.is_some_and(|mark| !first_release::has(mark)) {
            return self.log.read(after);
        }
        let (old, new) = (self.old.read(after)?, self.log.read(None)?);
        Ok(old.zip(new).map(|(old, new)| Box::new(old.chain(new)) as Lines))
    }

    fn describe_damage(&self, mark: &Mark, number: u64) -> String {
        if first_release::has(mark) {
            self.old.describe_damage(mark)
        } else {
            self.log.describe_damage(mark, number)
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
