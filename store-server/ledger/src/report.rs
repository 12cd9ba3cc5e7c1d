//! Reports on what is stored, and for whom.

use std::cmp::Reverse;

use basemint_proto::{
    BlobInfo, BlobRecord, BlobState, Claim, Digest, MintSummary, ProjectName, ProjectStatus, RepositoryStatus,
};

use crate::{
    Found, Keeping, Ledger, Owner, Record, View,
    fault::Result,
    rules::Holding,
    view::{ProjectState, lost_pin},
};

const MINTS_SHOWN: usize = 20;

#[derive(Default)]
pub struct Usage {
    pub projects: Vec<ProjectStatus>,
    /// Newest first.
    pub recent_mints: Vec<MintSummary>,
    pub warnings: Vec<String>,
}

/// By the recent view. It never fails, since a report is needed most when something is wrong.
pub fn usage(ledger: &Ledger, quota_of: impl Fn(&ProjectName) -> Option<u64>) -> Usage {
    let known = ledger.recent_view(|view| {
        let projects = view.projects()?;
        Ok((view.doubts(&projects)?, projects))
    });
    let (warnings, projects) = known.unwrap_or_else(|fault| {
        (vec![format!("usage by project is not known, because {}", fault.message)], Vec::new())
    });
    let mut recent_mints: Vec<_> =
        projects.iter().flat_map(|(_, state)| state.recent_mints.iter().rev().cloned()).collect();
    recent_mints.sort_by_key(|mint| Reverse(mint.at));
    recent_mints.truncate(MINTS_SHOWN);
    let projects = projects.into_iter().map(|(project, state)| ProjectStatus {
        quota_bytes: quota_of(&project),
        project,
        usage: state.usage,
        // What a retirement leaves is a pin of nothing, by no policy.
        pin: (state.pins().map(|(_, pin)| &pin.summary))
            .filter(|pin| pin.blobs > 0 || pin.policy.is_some())
            .max_by_key(|pin| pin.at)
            .cloned(),
        repositories: repositories(state),
    });
    Usage { projects: projects.collect(), recent_mints, warnings }
}

pub fn lookup(Keeping { ledger, shelf, .. }: Keeping, digests: &[Digest]) -> Result<Vec<BlobRecord>> {
    ledger.gather()?;
    let found = shelf.peek(digests)?;
    ledger.view(|view| {
        let projects = view.projects()?;
        let describe = |(digest, found): (&Digest, &Option<Found>)| {
            let holdings = view.holdings_of_blob(&projects, digest)?;
            let those_that = |test: fn(&Holding) -> bool| {
                let passing = projects.iter().zip(&holdings).filter(|(_, holding)| test(holding));
                passing.map(|((project, _), _)| project.clone()).collect()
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

/// Those that no claim would account for, if the store had them.
pub fn unaccounted(ledger: &Ledger, digests: &[Digest]) -> Result<Vec<Digest>> {
    ledger.view(|view| {
        let (projects, mut unaccounted) = (view.projects()?, Vec::new());
        for digest in digests {
            let holdings = view.holdings_of_blob(&projects, digest)?;
            unaccounted.extend((!holdings.iter().any(Holding::accounts_for_it)).then_some(digest));
        }
        Ok(unaccounted)
    })
}

/// The blobs that `store copy` has claimed for a project, and that nobody pins, but for those of unknown origin.
pub fn unpinned_copies(ledger: &Ledger, project: &ProjectName) -> Result<Vec<BlobInfo>> {
    ledger.view(|view| {
        let mut copies = Vec::new();
        view.for_each_holding(project, |digest, holding| {
            let is_listed = holding.is_a_mere_copy() && !holding.is_pinned();
            copies.extend(is_listed.then_some(BlobInfo { digest, size: holding.size }));
            Ok(())
        })?;
        Ok(copies)
    })
}

/// Blobs that a project claims or pins, and that the store lacks.
pub fn held_but_absent(Keeping { ledger, shelf, .. }: Keeping) -> Result<Vec<Digest>> {
    let mut absent = Vec::new();
    for (project, _) in ledger.view(|view| view.projects())? {
        let mut after = None;
        while let rows @ [.., (last, _)] =
            &ledger.view(|view| view.holdings_after(&project, after.as_ref()))?[..]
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
            return Ok(Some(lost_pin(&owner.project, &owner.repository)));
        }
    }
    Ok(None)
}

pub(crate) fn lists_in_force(ledger: &Ledger) -> Result<Vec<(Owner, Digest)>> {
    let mut lists = Vec::new();
    for (project, state) in ledger.view(|view| view.projects())? {
        for (repository, pin) in state.pins() {
            let owner = Owner { project: project.clone(), repository: repository.clone() };
            lists.extend(pin.lists.iter().map(|list| (owner.clone(), *list)));
        }
    }
    Ok(lists)
}

fn repositories(project: ProjectState) -> Vec<RepositoryStatus> {
    let holding = project.repositories.into_iter().filter(|(_, state)| state.usage.blobs > 0);
    holding
        .map(|(repository, state)| RepositoryStatus {
            repository,
            usage: state.usage,
            pin: state.pin.map(|pin| pin.summary),
        })
        .collect()
}

fn claims(view: &View, holdings: &[Holding]) -> Result<Vec<Claim>> {
    let mut accounts: Vec<u64> = holdings.iter().flat_map(Holding::notable_claims).collect();
    accounts.sort_unstable();
    accounts.dedup();
    accounts.into_iter().filter_map(|number| view.account(number).transpose()).collect()
}
