//! Feeds the view from the journal's lines.

use std::collections::{BTreeMap, HashMap};

use basemint_proto::{AccountName, Claim, Digest, MintSummary, PinSummary, RepositoryId, Tally, Verb};
use jiff::{SignedDuration, Timestamp};

use crate::{
    Batch, Event, Line, Owner, PinEvent, Record, Table, View,
    codec::encode,
    fault::Result,
    rules::Holding,
    view::{
        AccountState, Pin, Progress, account_key, claim_key, holding_key, newest_list, progress_key,
        trash_key,
    },
};

const ROWS_PER_BATCH: usize = 4096;
const MINTS_REMEMBERED: usize = 10;
/// Claims of one credential, commit and run are one mint, unless they are further apart than this.
const GAP_BETWEEN_MINTS: SignedDuration = SignedDuration::from_mins(30);

/// Changes to the view that are not written yet.
pub struct Replay<'a> {
    table: &'a dyn Table,
    view: &'a View<'a>,
    progress: Progress,
    holdings: HashMap<Vec<u8>, Holding>,
    /// Every account, and whether it has changed.
    accounts: BTreeMap<AccountName, (AccountState, bool)>,
    batch: Batch,
}

impl<'a> Replay<'a> {
    pub fn new(table: &'a dyn Table, view: &'a View<'a>, progress: Progress) -> Result<Self> {
        let accounts =
            view.accounts()?.into_iter().map(|(account, state)| (account, (state, false))).collect();
        Ok(Self { table, view, progress, holdings: HashMap::new(), accounts, batch: Batch::new() })
    }

    /// Returns the blob that the line says was deleted.
    pub fn apply_line(&mut self, line: &Line) -> Result<Option<Digest>> {
        let (number, record) = (self.progress.lines + 1, Record::decode(&line.text));
        let deleted = match record {
            Some(Record { event: Event::Delete { digest }, .. }) => Some(digest),
            _ => None,
        };
        if let Some(record) = record {
            self.apply(record)?;
        } else if self.progress.first_damage.is_none() {
            let damage = self.view.journal.describe_damage(line, number);
            tracing::error!(damage, "the ledger is damaged, so nothing will be collected");
            self.progress.first_damage = Some(damage);
        }
        (self.progress.mark, self.progress.lines) = (Some(line.mark), number);
        self.flush_if_full().map(|()| deleted)
    }

    fn apply(&mut self, Record { at, who, event }: Record) -> Result<()> {
        match event {
            Event::Claim { account, repository, digest, size, verb, commit, run, door: _ } => {
                let claim = Claim { at, account, who, verb, repository, commit, run };
                let was_held = self.apply_claim(&claim, &digest, size)?;
                if let Claim { verb: Verb::Mint, account, who, commit, run, .. } = claim {
                    let mints = &mut self.account(&account).recent_mints;
                    let mint = MintSummary { at, account, who, commit, run, added: Tally::default() };
                    note_mint(mints, mint, (!was_held).then_some(size));
                }
            }
            Event::Found { account, digest, size } => {
                if !self.any_account(&digest, Holding::explains_it)? {
                    let repository = RepositoryId::unknown();
                    let claim =
                        Claim { at, account, who, verb: Verb::Mint, repository, commit: None, run: None };
                    self.apply_claim(&claim, &digest, size)?;
                }
            }
            Event::Release { account, repository, digest } => {
                self.change(&account, &digest, |held| held.release(&repository))?;
            }
            Event::Pin(pin) => self.apply_pin(at, who, pin)?,
            Event::Trash { digest } => {
                self.change_everywhere(&digest, Holding::note_collected)?;
                // A claim that came as the collection ran must not leave the blob a date.
                if !self.any_account(&digest, Holding::is_held)? {
                    self.batch.insert(trash_key(&digest), Some(encode(&at.as_second())));
                }
            }
            Event::Delete { digest } => {
                self.change_everywhere(&digest, Holding::note_deleted)?;
                self.batch.insert(trash_key(&digest), None);
            }
        }
        Ok(())
    }

    /// Returns whether the account held the blob before.
    fn apply_claim(&mut self, claim: &Claim, digest: &Digest, size: u64) -> Result<bool> {
        let number = match &self.progress.last_claim {
            Some((number, last)) if last == claim => *number,
            last => {
                let number = last.as_ref().map_or(0, |(number, _)| number + 1);
                self.batch.insert(claim_key(number), Some(encode(claim)));
                self.progress.last_claim = Some((number, claim.clone()));
                number
            }
        };
        let Claim { account, repository, verb, at, .. } = claim;
        self.change(account, digest, |held| held.claim(repository, *verb, at.as_second(), size, number))
    }

    fn apply_pin(&mut self, at: Timestamp, who: String, pin: PinEvent) -> Result<()> {
        let PinEvent {
            account,
            repository,
            list,
            blobs,
            releases_own_mints_until,
            releases_mints_until,
            extends,
            policy,
        } = pin;
        let last = self.account(&account).pin_of(&repository).cloned();
        let missed = extends.is_some_and(|base| base != newest_list(last.as_ref()));
        let staying = last.filter(|_| missed);
        let (owner, until) =
            (Owner { account, repository }, releases_own_mints_until.map(Timestamp::as_second));
        let applied = self.apply_list(&owner, &list, until, staying.is_some())?;
        if !applied && self.view.journal.is_shared() {
            self.progress.last_unread_pin = Some(at.as_second());
        }
        if let Some(until) = releases_mints_until {
            self.change_all(&owner.account, |_, held| held.dispute(until.as_second()))?;
        }
        let applied = applied && staying.as_ref().is_none_or(|pin| pin.applied);
        let lists = staying.into_iter().flat_map(|pin| pin.lists).chain([list]).collect();
        self.account(&owner.account).repositories.entry(owner.repository).or_default().pin =
            Some(Pin { summary: PinSummary { at, who, blobs, policy }, lists, applied });
        Ok(())
    }

    /// A large pin takes several batches. Applying it twice changes nothing, so a crash between them is safe.
    /// Returns whether its list could be read. That of a superseded pin is gone, and does not matter.
    fn apply_list(
        &mut self,
        owner: &Owner,
        list: &Digest,
        until: Option<i64>,
        only_adds: bool,
    ) -> Result<bool> {
        let (Owner { account, repository }, blobs) = (owner, self.view.journal.read_list(owner, list)?);
        self.change_all(account, |digest, held| {
            let stays = match &blobs {
                Some(blobs) if !only_adds => blobs.binary_search_by_key(digest, |blob| blob.digest).is_ok(),
                _ => held.is_pinned_by(repository),
            };
            held.repin(repository, stays.then_some(0), until);
        })?;
        for blob in blobs.iter().flatten() {
            self.change(account, &blob.digest, |held| held.repin(repository, Some(blob.size), until))?;
            self.flush_if_full()?;
        }
        Ok(blobs.is_some())
    }

    /// Edits all that the account holds.
    fn change_all(&mut self, account: &AccountName, edit: impl Fn(&Digest, &mut Holding)) -> Result<()> {
        self.flush()?;
        let view = self.view;
        view.for_each_holding(account, |digest, holding| {
            if holding.is_held() {
                self.change_known(account, &digest, &holding, |held| edit(&digest, held));
            }
            self.table.check_open().and_then(|()| self.flush_if_full())
        })
    }

    fn change_everywhere(&mut self, digest: &Digest, edit: fn(&mut Holding)) -> Result<()> {
        let accounts = Vec::from_iter(self.accounts.keys().cloned());
        accounts.iter().try_for_each(|account| self.change(account, digest, edit).map(drop))
    }

    fn any_account(&self, digest: &Digest, test: fn(&Holding) -> bool) -> Result<bool> {
        self.accounts
            .keys()
            .try_fold(false, |found, account| Ok(found || test(&self.holding(account, digest)?)))
    }

    fn holding(&self, account: &AccountName, digest: &Digest) -> Result<Holding> {
        match self.holdings.get(&holding_key(account, digest)) {
            Some(holding) => Ok(holding.clone()),
            None => self.view.holding(account, digest),
        }
    }

    /// Returns whether the blob was held before.
    fn change(
        &mut self,
        account: &AccountName,
        digest: &Digest,
        edit: impl FnOnce(&mut Holding),
    ) -> Result<bool> {
        let before = self.holding(account, digest)?;
        if self.change_known(account, digest, &before, edit) && !before.is_held() {
            // Whoever wants it takes it out of the trash. Most blobs were never there, and need no row for that.
            let key = trash_key(digest);
            if self.batch.contains_key(&key) || self.view.trashed_at(digest)?.is_some() {
                self.batch.insert(key, None);
            }
        }
        Ok(before.is_held())
    }

    /// Edits a holding, and keeps the account's usage in step. Returns whether the blob is held afterwards.
    fn change_known(
        &mut self,
        account: &AccountName,
        digest: &Digest,
        before: &Holding,
        edit: impl FnOnce(&mut Holding),
    ) -> bool {
        let mut after = before.clone();
        edit(&mut after);
        let is_held = after.is_held();
        if after != *before {
            let state = self.account(account);
            tally(state, before, Tally::subtract);
            tally(state, &after, Tally::add);
            self.holdings.insert(holding_key(account, digest), after);
        }
        is_held
    }

    fn account(&mut self, account: &AccountName) -> &mut AccountState {
        let (state, changed) = self.accounts.entry(account.clone()).or_default();
        *changed = true;
        state
    }

    fn flush_if_full(&mut self) -> Result<()> {
        if self.holdings.len() + self.batch.len() >= ROWS_PER_BATCH { self.flush() } else { Ok(()) }
    }

    pub fn flush(&mut self) -> Result<()> {
        self.table.check_open()?;
        let mut batch = std::mem::take(&mut self.batch);
        batch.extend(self.holdings.drain().map(|(key, holding)| (key, Some(encode(&holding)))));
        for (account, (state, changed)) in &mut self.accounts {
            batch.extend(std::mem::take(changed).then(|| (account_key(account), Some(encode(state)))));
        }
        batch.insert(progress_key(), Some(encode(&self.progress)));
        self.view.rows.apply(batch)
    }
}

/// Applies `count` to each usage that `holding` is part of.
fn tally(state: &mut AccountState, holding: &Holding, count: fn(&mut Tally, u64)) {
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
