//! `accept`: change a baseline with no credential.

use super::bump::{References, bump_for};
use super::fitness::require_fit;
use crate::error::Result;
use crate::project::{Bundle, Manifest, Natives, integrity};
use crate::run::{Built, ExtractFrom, Label, LockedCase};
use crate::verdict::{CaseReport, Criteria, all_stand};

pub fn accept(held: &LockedCase, label: &Label, references: &References, force: bool) -> Result<CaseReport> {
    held.require_own_bundle()?;
    // The extractor may have been mended since.
    let built = held.rebuild(label, ExtractFrom::RestoredOutputs)?;
    let Built { slot, bundle } = &built;
    require_fit(held, &built, false, force)?;
    let mut next = held.next_manifest();
    next.catalog_hash = slot.record.catalog_hash.clone();
    let adopted = !matches_minted(held, &next, &built)?;
    if adopted {
        (next.committed, next.native, next.proposed_native) =
            (bundle.digests(), Natives::new(), slot.record.native.clone());
    }
    let natives = if adopted { &next.proposed_native } else { &next.native };
    let bump = bump_for(held, references, &next, natives, Some(slot))?;
    next.version = bump.map_or(next.version, |bump| bump.version);
    let changed = held.promote(&next, adopted.then_some(bundle))?;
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

fn matches_minted(held: &LockedCase, current: &Manifest, Built { slot, bundle }: &Built) -> Result<bool> {
    let criteria = Criteria::of(held.case)?;
    Ok(!current.native.is_empty()
        && bundle_stands(held, current, bundle)?
        && all_stand(&criteria.natives(
            held.tools.blobs,
            &current.native,
            &slot.record.native,
            Some(slot),
        )?))
}

/// Whether the committed files in place are intact, and equivalent to `bundle`.
pub(super) fn bundle_stands(held: &LockedCase, current: &Manifest, bundle: &Bundle) -> Result<bool> {
    Ok(current.committed.keys().eq(bundle.files.keys())
        && integrity::drift(held.case, current)?.is_empty()
        && all_stand(&Criteria::of(held.case)?.against_committed(held.case, current, bundle)?))
}
