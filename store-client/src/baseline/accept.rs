//! `accept`: change a baseline with no credential.

use super::bump::{References, bump_for};
use super::current::{self, committed_files_stand, propose};
use super::fitness::require_fit;
use super::mint::{Origin, in_place_of_recording};
use crate::error::Result;
use crate::project::{Manifest, Natives};
use crate::run::{Built, ExtractFrom, Label, LastCheck, LockedCase, Runs};
use crate::verdict::{CaseReport, Layers, Side};

pub fn accept(held: &LockedCase, label: &Label, references: &References, force: bool) -> Result<CaseReport> {
    if let Some(twin) = held.case.twin(held.manifest.as_ref())? {
        return in_place_of_recording(held, twin, &Origin::Slot, label);
    }
    held.require_own_committed()?;
    // The extractor may have been mended since.
    let built =
        held.with_others(label, Runs::Whole, |label| held.rebuild(label, ExtractFrom::RestoredOutputs))?;
    let Built { slot, committed, .. } = &built;
    require_fit(held, &built, false, force)?;
    let mut next = held.next_manifest();
    next.catalog_hash = slot.record.catalog_hash.clone();
    let is_hidden = references.may_hide_a_move(held, &built)?
        && (next.native != slot.record.native || next.committed != committed.digests());
    let adopted = is_hidden || !matches_minted(held, &next, &built)?;
    if adopted {
        (next.committed, next.native, next.is_local) = (committed.digests(), Natives::new(), false);
        propose(held, &mut next, &built)?;
    }
    let bump = bump_for(held, references, &next, Some(slot))?;
    next.version = bump.map_or(next.version, |bump| bump.version);
    let changed = held.promote(&next, adopted.then_some(committed))?;
    LastCheck::settle(held.case)?;
    let message = match (changed, adopted) {
        (false, _) => "unchanged".to_owned(),
        (true, false) => {
            format!("its outputs match the minted baseline, which stays, at version {}", next.version)
        }
        (true, true) => format!(
            "accepted at version {}; commit it, and a maintainer can mint its native files",
            next.version
        ),
    };
    Ok(CaseReport::done(held.case, message, changed))
}

fn matches_minted(held: &LockedCase, current: &Manifest, built: &Built) -> Result<bool> {
    Ok(!current.native.is_empty()
        && committed_files_stand(held, current, built, &built.committed)?
        && current::compare(held, current, &Side::of_run(built), Layers::All)?.stands())
}
