//! What to tell whoever has collected, and got less space back than they hoped.

use basemint_proto::GcReport;

use crate::error::Result;
use crate::store::Keeper;
use crate::terminal::{abridged, count};

/// How to free what was kept.
pub fn next_steps(keeper: &Keeper, report: &GcReport) -> Result<Vec<String>> {
    let (accounts, mut steps) = (keeper.accounts()?, Vec::new());
    let (unknown, known): (Vec<_>, Vec<_>) = accounts
        .iter()
        .flat_map(|account| &account.repositories)
        .partition(|held| held.repository.is_unknown());
    if report.trashed.blobs + report.deleted.blobs == 0 {
        let holding_back = known.iter().filter_map(|held| {
            let id = &held.repository;
            let Some(pin) = &held.pin else {
                return Some(format!(
                    "`{id}` has never pinned, so all its mints stay: run `basemint store pin` in its folder or a full clone"
                ));
            };
            let unnamed = held.usage.blobs.checked_sub(pin.blobs).filter(|blobs| *blobs > 0)?;
            let unnamed = count(unnamed, "blob");
            Some(format!(
                "`{id}` has minted {unnamed} beside its pin: pin again once the grace period has passed"
            ))
        });
        steps.extend(abridged(Vec::from_iter(holding_back).into_iter()));
        steps.extend((known.len() > 1).then(|| {
            "`basemint store status` lists who holds what, and `basemint store release --all --repository ID` gives \
             up an id that is no longer in use"
                .into()
        }));
    }
    let Keeper::Folder(folder) = keeper else { return Ok(steps) };
    if report.never_claimed.blobs > 0 || !unknown.is_empty() {
        steps.push(
            "blobs of unknown origin are kept, such as those that an older client or `cp` stored; once every \
             repository that uses this directory has run `basemint store pin`, `basemint store release --all \
             --repository unknown` gives up those that are older than the grace period"
                .into(),
        );
    }
    if let copies @ [_, ..] = &folder.release_copies(true)?[..] {
        steps.push(format!(
            "`store copy` stored {} that nobody pins; once every repository that uses this directory has pinned, \
             `basemint store release --copies` gives those up",
            count(copies.len(), "blob")
        ));
    }
    Ok(steps)
}
