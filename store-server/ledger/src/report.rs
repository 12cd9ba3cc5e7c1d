//! Reports on what is stored, and for whom.

use std::cmp::Reverse;

use basemint_proto::{
    AccountName, AccountStatus, BlobInfo, BlobRecord, BlobState, Claim, Digest, MintSummary, RepositoryStatus,
};

use crate::{
    Found, Keeping, Ledger, Owner, Record, View,
    fault::Result,
    rules::Holding,
    view::{AccountState, lost_pin},
};

const MINTS_SHOWN: usize = 20;

#[derive(Default)]
pub struct Usage {
    pub accounts: Vec<AccountStatus>,
    /// Newest first.
    pub recent_mints: Vec<MintSummary>,
    pub warnings: Vec<String>,
}

/// By the recent view. It never fails, since a report is needed most when something is wrong.
pub fn usage(ledger: &Ledger, quota_of: impl Fn(&AccountName) -> Option<u64>) -> Usage {
    let known = ledger.recent_view(|view| {
        let accounts = view.accounts()?;
        Ok((view.doubts(&accounts)?, accounts))
    });
    let (warnings, accounts) = known.unwrap_or_else(|fault| {
        (vec![format!("usage by account is not known, because {}", fault.message)], Vec::new())
    });
    let mut recent_mints: Vec<_> =
        accounts.iter().flat_map(|(_, state)| state.recent_mints.iter().rev().cloned()).collect();
    recent_mints.sort_by_key(|mint| Reverse(mint.at));
    recent_mints.truncate(MINTS_SHOWN);
    let accounts = accounts.into_iter().map(|(account, state)| AccountStatus {
        quota_bytes: quota_of(&account),
        account,
        usage: state.usage,
        // What a retirement leaves is a pin of nothing, by no policy.
        pin: (state.pins().map(|(_, pin)| &pin.summary))
            .filter(|pin| pin.blobs > 0 || pin.policy.is_some())
            .max_by_key(|pin| pin.at)
            .cloned(),
        repositories: repositories(state),
    });
    Usage { accounts: accounts.collect(), recent_mints, warnings }
}

pub fn lookup(Keeping { ledger, shelf, .. }: Keeping, digests: &[Digest]) -> Result<Vec<BlobRecord>> {
    ledger.gather()?;
    let found = shelf.peek(digests)?;
    ledger.view(|view| {
        let accounts = view.accounts()?;
        let describe = |(digest, found): (&Digest, &Option<Found>)| {
            let holdings = view.holdings_of_blob(&accounts, digest)?;
            let those_that = |test: fn(&Holding) -> bool| {
                let passing = accounts.iter().zip(&holdings).filter(|(_, holding)| test(holding));
                passing.map(|((account, _), _)| account.clone()).collect()
            };
            let state = match found {
                None => BlobState::Missing,
                Some(found) if found.place.is_trash(view.trashed_at(digest)?) => BlobState::Trashed,
                Some(_) => BlobState::Stored,
            };
            Ok(BlobRecord {
                digest: *digest,
                state,
                size: found.map(|found| found.blob.size),
                pinned_by: those_that(Holding::is_pinned),
                claimed_by: those_that(Holding::is_claimed),
                claims: claims(view, &holdings)?,
            })
        };
        digests.iter().zip(&found).map(describe).collect()
    })
}

/// Those that no claim would explain, if the store had them.
pub fn unexplained(ledger: &Ledger, digests: &[Digest]) -> Result<Vec<Digest>> {
    ledger.view(|view| {
        let (accounts, mut unexplained) = (view.accounts()?, Vec::new());
        for digest in digests {
            let holdings = view.holdings_of_blob(&accounts, digest)?;
            unexplained.extend((!holdings.iter().any(Holding::explains_it)).then_some(digest));
        }
        Ok(unexplained)
    })
}

/// The blobs that `store copy` has claimed for an account, and that nobody pins, but for those of unknown origin.
pub fn unpinned_copies(ledger: &Ledger, account: &AccountName) -> Result<Vec<BlobInfo>> {
    ledger.view(|view| {
        let mut copies = Vec::new();
        view.for_each_holding(account, |digest, holding| {
            let is_listed = holding.is_a_mere_copy() && !holding.is_pinned();
            copies.extend(is_listed.then_some(BlobInfo { digest, size: holding.size }));
            Ok(())
        })?;
        Ok(copies)
    })
}

/// Blobs that an account claims or pins, and that the store lacks.
pub fn held_but_absent(Keeping { ledger, shelf, .. }: Keeping) -> Result<Vec<Digest>> {
    let mut absent = Vec::new();
    for (account, _) in ledger.view(|view| view.accounts())? {
        let mut after = None;
        while let rows @ [.., (last, _)] =
            &ledger.view(|view| view.holdings_after(&account, after.as_ref()))?[..]
        {
            let held = Vec::from_iter(
                rows.iter().filter_map(|(digest, holding)| holding.is_held().then_some(*digest)),
            );
            let found = held.iter().zip(shelf.peek(&held)?);
            absent.extend(found.filter_map(|(digest, found)| found.is_none().then_some(*digest)));
            after = Some(*last);
        }
    }
    absent.sort_unstable();
    absent.dedup();
    Ok(absent)
}

/// Rereads the journal and the pins, holding up no writer. The view hides damage to them until the day that it
/// is lost.
pub fn damage_to_records(ledger: &Ledger) -> Result<Option<String>> {
    for (number, line) in (1..).zip(ledger.journal.read(None)?.into_iter().flatten()) {
        let line = ledger.table.check_open().and(line)?;
        if Record::decode(&line.text).is_none() {
            return Ok(Some(ledger.journal.describe_damage(&line, number)));
        }
    }
    let _pinning = ledger.pinning.lock();
    for (owner, list) in lists_in_force(ledger)? {
        if ledger.journal.read_list(&owner, &list)?.is_none() {
            return Ok(Some(lost_pin(&owner.account, &owner.repository)));
        }
    }
    Ok(None)
}

pub(crate) fn lists_in_force(ledger: &Ledger) -> Result<Vec<(Owner, Digest)>> {
    let mut lists = Vec::new();
    for (account, state) in ledger.view(|view| view.accounts())? {
        for (repository, pin) in state.pins() {
            let owner = Owner { account: account.clone(), repository: repository.clone() };
            lists.extend(pin.lists.iter().map(|list| (owner.clone(), *list)));
        }
    }
    Ok(lists)
}

fn repositories(account: AccountState) -> Vec<RepositoryStatus> {
    let holding = account.repositories.into_iter().filter(|(_, state)| state.usage.blobs > 0);
    holding
        .map(|(repository, state)| RepositoryStatus {
            repository,
            usage: state.usage,
            pin: state.pin.map(|pin| pin.summary),
        })
        .collect()
}

fn claims(view: &View, holdings: &[Holding]) -> Result<Vec<Claim>> {
    let mut numbers: Vec<u64> = holdings.iter().flat_map(Holding::notable_claims).collect();
    numbers.sort_unstable();
    numbers.dedup();
    numbers.into_iter().filter_map(|number| view.claim(number).transpose()).collect()
}
