//! Feeds the view from the ledger, from wherever it left off.

use std::collections::{BTreeSet, HashMap, hash_map::Entry};

use basemint_proto::{Digest, MintSummary, PinSummary, ProjectName, RepositoryId, Tally, Verb};
use jiff::{SignedDuration, Timestamp};
use rocksdb::WriteBatch;

use super::{
    Event, Record, View,
    ledger::LedgerFile,
    pin_file::PinFiles,
    rules::Holding,
    view::{KEYS, PROGRESS, Pin, Progress, ProjectState, holding_key, project_key, trash_key},
};
use crate::{
    fault::Result,
    index::{Db, Index, encode},
};

const ROWS_PER_BATCH: usize = 4096;
const MINTS_REMEMBERED: usize = 10;
/// Claims of one credential, commit and run are one mint, unless they are further apart than this.
const GAP_BETWEEN_MINTS: SignedDuration = SignedDuration::from_mins(30);

pub(super) fn catch_up(index: &Index, db: &Db, ledger: &mut LedgerFile) -> Result<()> {
    if !ledger.view_checked {
        if !is_reusable(&View::new(db, ledger))? {
            clear(db)?;
        }
        ledger.view_checked = true;
    }
    let view = View::new(db, ledger);
    let progress = view.progress()?;
    if progress.offset == ledger.end {
        return Ok(());
    }
    let lines = ledger.lines_from(progress.offset)?;
    let mut replay = Replay::new(index, &view, progress);
    for line in lines {
        replay.apply_line(&line?)?;
    }
    replay.flush()
}

pub(super) fn clear(db: &Db) -> Result<()> {
    let mut batch = WriteBatch::default();
    batch.delete_range(KEYS.start, KEYS.end);
    db.write(batch)
}

fn is_reusable(view: &View) -> Result<bool> {
    let progress = view.progress()?;
    if let Some((offset, sha256)) = progress.last_line {
        let line = view.ledger.lines_from(offset)?.next().transpose()?;
        if line.is_none_or(|line| *Digest::of(&line).as_bytes() != sha256) {
            tracing::warn!("the ledger is not the one that the index last saw, so it is read again");
            return Ok(false);
        }
    }
    // The operator may have mended what was in doubt.
    Ok(view.doubts(&view.projects()?)?.is_empty())
}

/// Changes to the view that are not written yet.
struct Replay<'a> {
    index: &'a Index,
    view: &'a View<'a>,
    progress: Progress,
    holdings: HashMap<Vec<u8>, Holding>,
    projects: HashMap<ProjectName, ProjectState>,
    batch: WriteBatch,
}

impl<'a> Replay<'a> {
    fn new(index: &'a Index, view: &'a View<'a>, progress: Progress) -> Self {
        let (holdings, projects, batch) = Default::default();
        Self { index, view, progress, holdings, projects, batch }
    }

    fn apply_line(&mut self, line: &[u8]) -> Result<()> {
        let (offset, number) = (self.progress.offset, self.progress.lines + 1);
        if let Some(record) = Record::decode(line) {
            self.apply(record, offset)?;
        } else if self.progress.first_damaged_line.is_none() {
            tracing::error!(line = number, "the ledger is damaged, so nothing will be collected");
            self.progress.first_damaged_line = Some(number);
        }
        self.progress.offset += line.len() as u64;
        self.progress.lines = number;
        self.progress.last_line = Some((offset, *Digest::of(line).as_bytes()));
        self.flush_if_full()
    }

    fn apply(&mut self, Record { at, who, event }: Record, offset: u64) -> Result<()> {
        match event {
            Event::Claim { project, repository, digest, size, verb, commit, run, door: _ } => {
                let was_held = self.change(&project, &digest, |held| {
                    held.claim(&repository, verb, at.as_second(), size, offset)
                })?;
                if verb == Verb::Mint {
                    let mints = &mut self.project(&project)?.recent_mints;
                    let mint = MintSummary { at, project, who, commit, run, added: Tally::default() };
                    note_mint(mints, mint, (!was_held).then_some(size));
                }
            }
            Event::Release { project, repository, digest } => {
                self.change(&project, &digest, |held| held.release(&repository))?;
            }
            Event::Pin {
                project,
                repository,
                list,
                blobs,
                releases_own_mints_until,
                releases_mints_until,
                policy,
            } => {
                let until = releases_own_mints_until.map(Timestamp::as_second);
                let applied = self.apply_pin(&project, &repository, &list, until)?;
                if let Some(until) = releases_mints_until {
                    self.change_all(&project, |_, held| held.dispute(until.as_second()))?;
                }
                self.project(&project)?.repositories.entry(repository).or_default().pin =
                    Some(Pin { summary: PinSummary { at, who, blobs, policy }, list, applied });
            }
            Event::Trash { digest } => {
                let written = self.view.projects()?.into_iter().map(|(project, _)| project);
                for project in BTreeSet::from_iter(written.chain(self.projects.keys().cloned())) {
                    self.change(&project, &digest, Holding::note_collected)?;
                }
                self.batch.put(trash_key(&digest), encode(&at.as_second()));
            }
            Event::Delete { digest } => self.batch.delete(trash_key(&digest)),
        }
        Ok(())
    }

    /// A large pin takes several batches. Applying it twice changes nothing, so a crash between them is safe.
    /// Returns whether its list could be read. That of a superseded pin is gone, and does not matter.
    fn apply_pin(
        &mut self,
        project: &ProjectName,
        repository: &RepositoryId,
        list: &Digest,
        until: Option<i64>,
    ) -> Result<bool> {
        let blobs = PinFiles::of(&self.view.ledger.pins, project, repository).read(list)?;
        self.change_all(project, |digest, held| {
            let stays = match &blobs {
                Some(blobs) => blobs.binary_search_by_key(digest, |blob| blob.digest).is_ok(),
                None => held.is_pinned_by(repository),
            };
            held.repin(repository, stays.then_some(0), until);
        })?;
        for blob in blobs.iter().flatten() {
            self.change(project, &blob.digest, |held| held.repin(repository, Some(blob.size), until))?;
            self.flush_if_full()?;
        }
        Ok(blobs.is_some())
    }

    /// Edits all that the project holds.
    fn change_all(&mut self, project: &ProjectName, edit: impl Fn(&Digest, &mut Holding)) -> Result<()> {
        self.flush()?;
        let view = self.view;
        view.for_each_holding(project, |digest, holding| {
            if holding.is_held() {
                self.change(project, &digest, |held| edit(&digest, held))?;
            }
            self.flush_if_full()
        })
    }

    /// Edits a holding, and keeps the project's usage in step. Returns whether the blob was held before.
    fn change(
        &mut self,
        project: &ProjectName,
        digest: &Digest,
        edit: impl FnOnce(&mut Holding),
    ) -> Result<bool> {
        let key = holding_key(project, digest);
        let before = match self.holdings.get(&key) {
            Some(holding) => holding.clone(),
            None => self.view.holding(project, digest)?,
        };
        let mut after = before.clone();
        edit(&mut after);
        if after != before {
            let state = self.project(project)?;
            tally(state, &before, Tally::subtract);
            tally(state, &after, Tally::add);
            // A bucket's trash is only this date, so here a wanted blob leaves it.
            if after.is_held() && self.view.ledger.is_copy {
                self.batch.delete(trash_key(digest));
            }
            self.holdings.insert(key, after);
        }
        Ok(before.is_held())
    }

    fn project(&mut self, project: &ProjectName) -> Result<&mut ProjectState> {
        Ok(match self.projects.entry(project.clone()) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(slot) => slot.insert(self.view.project(project)?),
        })
    }

    fn flush_if_full(&mut self) -> Result<()> {
        if self.holdings.len() + self.batch.len() >= ROWS_PER_BATCH { self.flush() } else { Ok(()) }
    }

    fn flush(&mut self) -> Result<()> {
        self.index.check_open()?;
        let mut batch = std::mem::take(&mut self.batch);
        self.holdings.drain().for_each(|(key, holding)| batch.put(key, encode(&holding)));
        self.projects.drain().for_each(|(project, state)| batch.put(project_key(&project), encode(&state)));
        batch.put(PROGRESS, encode(&self.progress));
        self.view.db.write(batch)
    }
}

/// Applies `count` to each usage that `holding` is part of.
fn tally(state: &mut ProjectState, holding: &Holding, count: fn(&mut Tally, u64)) {
    if holding.is_held() {
        count(&mut state.usage, holding.size);
    }
    for repository in holding.repositories() {
        count(&mut state.repositories.entry(repository.clone()).or_default().usage, holding.size);
    }
}

fn note_mint(mints: &mut Vec<MintSummary>, mut mint: MintSummary, added: Option<u64>) {
    let continues = |earlier: &MintSummary| {
        (&earlier.who, &earlier.commit, &earlier.run) == (&mint.who, &mint.commit, &mint.run)
            && mint.at.duration_since(earlier.at) <= GAP_BETWEEN_MINTS
    };
    if let Some(position) = mints.iter().rposition(continues) {
        mint.added = mints.remove(position).added;
    }
    added.into_iter().for_each(|size| mint.added.add(size));
    mints.push(mint);
    if mints.len() > MINTS_REMEMBERED {
        mints.remove(0);
    }
}
