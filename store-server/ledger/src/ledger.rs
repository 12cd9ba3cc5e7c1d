//! A journal and its view: records go in, and questions are answered.
//!
//! Writing takes no view unless a quota applies, so a long read of the journal holds up no other writer.

use std::{
    sync::{
        Arc, OnceLock,
        atomic::{AtomicBool, AtomicU64, Ordering::Relaxed},
    },
    time::{Duration, Instant},
};

use basemint_proto::{AccountName, BlobInfo, Digest, ErrorCode, RepositoryId, Verb};
use bytesize::ByteSize;
use jiff::Timestamp;
use parking_lot::{Mutex, MutexGuard};

use crate::{
    Door, Event, Journal, KEYS, Outline, Record, Table, View,
    fault::{Fault, Result},
    quota::{Admitted, Charge, advance, check_quota, surely_fits},
    replay::Replay,
    rules::Holding,
    view::Progress,
};

const LONG_VIEW: Duration = Duration::from_secs(1);
const DELETIONS_REMEMBERED: usize = 100_000;

/// Who writes, and why: all that a claim records beside the blob.
#[derive(Clone, Debug)]
pub struct Claimant {
    pub account: AccountName,
    pub repository: RepositoryId,
    pub who: String,
    pub door: Door,
    pub verb: Verb,
    pub commit: Option<String>,
    pub run: Option<String>,
}

impl Claimant {
    pub fn record(&self, BlobInfo { digest, size }: BlobInfo, at: Timestamp) -> Record {
        let Self { account, repository, who, door, verb, commit, run } = self.clone();
        Record { at, who, event: Event::Claim { account, repository, digest, size, door, verb, commit, run } }
    }

    /// That it has met the blob in the store.
    pub fn meeting(&self, BlobInfo { digest, size }: BlobInfo, at: Timestamp) -> Record {
        Record {
            at,
            who: self.who.clone(),
            event: Event::Found { account: self.account.clone(), digest, size },
        }
    }
}

/// Its locks are taken in this order: `pinning`, `writing`, `viewing`, the table's.
pub struct Ledger {
    pub(crate) journal: Arc<dyn Journal>,
    pub(crate) table: Arc<dyn Table>,
    queue: Mutex<Vec<Arc<Append>>>,
    writing: Mutex<()>,
    viewing: Mutex<()>,
    /// Whether the view has been at the journal's end since it was last emptied.
    is_loaded: AtomicBool,
    /// Since when someone has held `viewing`.
    viewed_since: Mutex<Option<Instant>>,
    /// Whether a view that an earlier run left has been checked for doubts.
    is_checked: AtomicBool,
    outline: Mutex<Option<Outline>>,
    deleted: Mutex<Vec<Digest>>,
    /// One pin or release at a time, since each reports on the state that it changes.
    pub(crate) pinning: Mutex<()>,
    pub(crate) collecting: Mutex<()>,
    appends: AtomicU64,
    syncs: AtomicU64,
}

struct Append {
    lines: Vec<u8>,
    charge: Option<Charge>,
    outcome: OnceLock<Result<()>>,
}

/// Appends that share a sync. None waits for ever, even if their writer panics.
struct Group(Vec<Arc<Append>>);

impl Drop for Group {
    fn drop(&mut self) {
        for append in &self.0 {
            append.outcome.get_or_init(|| Err(Fault::new(ErrorCode::Internal, "the claim was not recorded")));
        }
    }
}

impl Ledger {
    pub fn new(journal: Arc<dyn Journal>, table: Arc<dyn Table>) -> Self {
        let (queue, writing, viewing, is_loaded, is_checked, outline) = Default::default();
        let (viewed_since, deleted, pinning, collecting, appends, syncs) = Default::default();
        Self {
            journal,
            table,
            queue,
            writing,
            viewing,
            is_loaded,
            viewed_since,
            is_checked,
            outline,
            deleted,
            pinning,
            collecting,
            appends,
            syncs,
        }
    }

    /// After `Ok` the claims survive a power cut, and no collection takes a copy that is found or made from now on.
    pub fn claim(
        &self,
        claimant: &Claimant,
        blobs: &[BlobInfo],
        quota: Option<ByteSize>,
        at: Timestamp,
    ) -> Result<()> {
        if blobs.is_empty() {
            return Ok(());
        }
        let charge =
            quota.map(|quota| Charge { account: claimant.account.clone(), quota, blobs: blobs.to_vec() });
        // Outside the queue, where it would hold up the writers who need no view.
        if charge.as_ref().is_some_and(|charge| !self.is_view_at_hand() && !self.fits_outline(&[charge])) {
            self.catch_up()?;
        }
        self.enqueue(blobs.iter().map(|blob| claimant.record(*blob, at)), charge)?;
        self.journal.outwait_deletions(&Vec::from_iter(blobs.iter().map(|blob| blob.digest)))
    }

    /// Before a claim on blobs that are there already, so that it cannot pass for the reason why a stranger's are.
    pub fn note_found(&self, claimant: &Claimant, blobs: &[BlobInfo], at: Timestamp) -> Result<()> {
        // A record too many changes nothing, so the view only spares lines.
        let unexplained = |view: &View| {
            let (accounts, mut found) = (view.accounts()?, Vec::new());
            for blob in blobs {
                let holdings = view.holdings_of_blob(&accounts, &blob.digest)?;
                found.extend((!holdings.iter().any(Holding::explains_it)).then_some(*blob));
            }
            Ok(found)
        };
        let is_worth_asking = !blobs.is_empty() && (self.is_view_at_hand() || !self.journal.is_shared());
        let found = is_worth_asking.then(|| self.recent_view(unexplained).ok()).flatten();
        self.append(found.as_deref().unwrap_or(blobs).iter().map(|blob| claimant.meeting(*blob, at)))
    }

    /// Refuses early what [`Self::claim`] would refuse.
    pub fn check_quota(&self, account: &AccountName, blob: BlobInfo, quota: ByteSize) -> Result<()> {
        let charge = Charge { account: account.clone(), quota, blobs: vec![blob] };
        let judge = |view: &View| check_quota(view, &charge, &mut Admitted::new());
        let fits = match self.is_view_at_hand() {
            true => matches!(self.recent_view(judge), Ok(Ok(()))),
            false => self.fits_outline(&[&charge]),
        };
        if fits { Ok(()) } else { self.view(judge)? }
    }

    /// After `Ok` the records survive a power cut.
    pub fn append(&self, records: impl IntoIterator<Item = Record>) -> Result<()> {
        self.enqueue(records, None)
    }

    /// The first in the queue writes for all who have joined it by the time that the journal is free, so
    /// concurrent writers share one sync.
    fn enqueue(&self, records: impl IntoIterator<Item = Record>, charge: Option<Charge>) -> Result<()> {
        let lines: Vec<u8> = records.into_iter().flat_map(|record| record.encode()).collect();
        if lines.is_empty() {
            return Ok(());
        }
        let append = Arc::new(Append { lines, charge, outcome: OnceLock::new() });
        let mut queue = self.queue.lock();
        let is_first = queue.is_empty();
        queue.push(append.clone());
        drop(queue);
        if is_first {
            let _writing = self.writing.lock();
            let group = Group(std::mem::take(&mut *self.queue.lock()));
            self.commit(&group.0);
        }
        append.outcome.wait().clone()
    }

    fn commit(&self, group: &[Arc<Append>]) {
        // Under the lock for writing, so that writers cannot each take the last of a quota.
        let charges = Vec::from_iter(group.iter().filter_map(|append| append.charge.as_ref()));
        let mut verdicts =
            self.judge(&charges).unwrap_or_else(|fault| vec![Err(fault); charges.len()]).into_iter();
        let verdict =
            |append: &Arc<Append>| append.charge.as_ref().and_then(|_| verdicts.next()).unwrap_or(Ok(()));
        let verdicts = Vec::from_iter(group.iter().map(verdict));

        let admitted = group.iter().zip(&verdicts).filter(|(_, verdict)| verdict.is_ok());
        let lines: Vec<&[u8]> = admitted.map(|(append, _)| &append.lines[..]).collect();
        let mut written = Ok(());
        if !lines.is_empty() {
            written = self.journal.append(&lines.concat());
            self.appends.fetch_add(lines.len() as u64, Relaxed);
            self.syncs.fetch_add(1, Relaxed);
        }
        for (append, verdict) in group.iter().zip(verdicts) {
            append.outcome.get_or_init(|| verdict.and(written.clone()));
        }
    }

    fn judge(&self, charges: &[&Charge]) -> Result<Vec<Result<()>>> {
        if charges.is_empty() || (!self.is_view_at_hand() && self.fits_outline(charges)) {
            return Ok(vec![Ok(()); charges.len()]);
        }
        self.view(|view| {
            let mut admitted = Admitted::new();
            charges.iter().map(|charge| check_quota(view, charge, &mut admitted)).collect()
        })
    }

    /// Not while it is being loaded, nor while a large pin goes through it.
    fn is_view_at_hand(&self) -> bool {
        let is_held_up = self.viewing.is_locked()
            && self.viewed_since.lock().is_some_and(|since| since.elapsed() > LONG_VIEW);
        self.is_loaded.load(Relaxed) && !is_held_up
    }

    /// Whether the charges fit whatever the view would say. A fault is left for the view to meet.
    fn fits_outline(&self, charges: &[&Charge]) -> bool {
        let mut known = self.outline.lock();
        let Some(mut outline) = known.take().or_else(|| self.journal.outline().ok()?) else { return false };
        if !advance(&mut outline, &*self.journal).unwrap_or(false) {
            return false;
        }
        let mut outline = known.insert(outline).clone();
        charges.iter().all(|charge| surely_fits(&mut outline, charge))
    }

    /// Takes in the records that others have left for the journal.
    pub(crate) fn gather(&self) -> Result<()> {
        self.journal.gather(self)
    }

    pub fn catch_up(&self) -> Result<()> {
        self.view(|_| Ok(()))
    }

    /// Runs `query` on a view that has every acknowledged record. It may run twice.
    pub fn view<T>(&self, mut query: impl FnMut(&View) -> Result<T>) -> Result<T> {
        self.with_view(true, |view, _| query(view))
    }

    /// Like [`Self::view`], but it sends no request, and so may lack the latest records of a shared journal.
    pub fn recent_view<T>(&self, mut query: impl FnMut(&View) -> Result<T>) -> Result<T> {
        let is_shared = self.journal.is_shared();
        if is_shared && !self.is_loaded.load(Relaxed) {
            return Err(Fault::unavailable("the ledger is still being read"));
        }
        self.with_view(!is_shared, |view, _| query(view))
    }

    /// The view stands still until `query` ends, or takes the lock out of its second argument.
    pub(crate) fn with_view<T>(
        &self,
        catch_up: bool,
        mut query: impl FnMut(&View, &mut Option<MutexGuard<()>>) -> Result<T>,
    ) -> Result<T> {
        // Whoever has it may be waiting for a bucket that does not answer.
        let viewing = if catch_up { Some(self.viewing.lock()) } else { self.viewing.try_lock_for(LONG_VIEW) };
        let (mut viewing, mut answer) =
            (Some(viewing.ok_or_else(|| Fault::unavailable("the ledger is being read"))?), None);
        *self.viewed_since.lock() = Some(Instant::now());
        let interrupted = || Fault::unavailable("the index is being rebuilt");
        self.table.run(&mut |rows| {
            viewing.as_ref().ok_or_else(interrupted)?;
            let view = View { rows, journal: &*self.journal };
            if catch_up {
                self.feed(&view)?;
            }
            query(&view, &mut viewing).map(|found| answer = Some(found))
        })?;
        answer.ok_or_else(interrupted)
    }

    fn feed(&self, view: &View) -> Result<()> {
        let mut progress = view.progress()?;
        // The operator may have mended what an earlier run was in doubt of.
        let is_stale = !self.is_checked.load(Relaxed)
            && (progress.mark.is_none() || !view.doubts(&view.accounts()?)?.is_empty());
        let mut lines = match progress.mark {
            Some(mark) if !is_stale => self.journal.read(Some(&mark))?,
            _ => None,
        };
        if lines.is_none() {
            if let Some(mark) = progress.mark.filter(|_| !is_stale) {
                tracing::warn!("the ledger is not the one that was last read, so it is read again");
                self.journal.note_loss(&mark)?;
            }
            progress = self.start_afresh(view)?;
            lines = self.journal.read(progress.mark.as_ref())?;
        }
        self.is_checked.store(true, Relaxed);

        let mut lines =
            lines.ok_or_else(|| Fault::unavailable("the ledger changed as it was read"))?.peekable();
        if lines.peek().is_some() {
            let mut replay = Replay::new(&*self.table, view, progress)?;
            for line in lines {
                if let Some(digest) = replay.apply_line(&line?)?.filter(|_| self.journal.is_shared()) {
                    let mut deleted = self.deleted.lock();
                    let has_room = deleted.len() < DELETIONS_REMEMBERED;
                    deleted.extend(has_room.then_some(digest));
                }
            }
            replay.flush()?;
        }
        self.is_loaded.store(true, Relaxed);
        self.outline.try_lock().map(|mut outline| outline.take());
        Ok(())
    }

    fn start_afresh(&self, view: &View) -> Result<Progress> {
        if !view.is_empty()? {
            self.is_loaded.store(false, Relaxed);
            view.rows.clear(KEYS)?;
        }
        self.journal.restore_view(view.rows)?;
        view.progress()
    }

    /// Blobs that a shared journal says were deleted, since the last call. A cache may drop them.
    pub fn take_deleted(&self) -> Vec<Digest> {
        std::mem::take(&mut self.deleted.lock())
    }

    /// The appends so far, and the syncs that they shared.
    pub fn appends_and_syncs(&self) -> (u64, u64) {
        (self.appends.load(Relaxed), self.syncs.load(Relaxed))
    }

    /// How many writers wait for the next sync.
    pub fn waiting(&self) -> usize {
        self.queue.lock().len()
    }
}
