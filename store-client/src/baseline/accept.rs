//! `accept`: change a baseline with no credential.

use super::judge::{Standard, all_stand};
use super::{Built, Bundle, Label, Manifest, Natives, References, Workshop, integrity};
use crate::error::Result;
use crate::report::CaseReport;

impl Workshop<'_> {
    pub fn accept(&self, label: &Label, references: &References, force: bool) -> Result<CaseReport> {
        self.require_own_bundle()?;
        let built = self.existing(label)?;
        let Built { slot, bundle } = &built;
        self.require_fit(&built, false, force)?;
        let mut next = self.next_manifest();
        next.catalog_hash = slot.record.catalog_hash.clone();
        let adopted = !self.matches_minted(&next, &built)?;
        if adopted {
            (next.committed, next.native, next.proposed_native) =
                (bundle.digests(), Natives::new(), slot.record.native.clone());
        }
        let natives = if adopted { &next.proposed_native } else { &next.native };
        let bump = self.bump_for(references, &next, natives, Some(slot))?;
        next.version = bump.map_or(next.version, |bump| bump.version);
        let changed = self.promote(&next, adopted.then_some(bundle))?;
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
        Ok(CaseReport::done(self.case, message, changed))
    }

    fn matches_minted(&self, current: &Manifest, Built { slot, bundle }: &Built) -> Result<bool> {
        let standard = Standard::of(self.case)?;
        Ok(!current.native.is_empty()
            && self.bundle_stands(current, bundle)?
            && all_stand(&standard.natives(
                self.tools.blobs,
                &current.native,
                &slot.record.native,
                Some(slot),
            )?))
    }

    /// Whether the committed files in place are intact, and equivalent to `bundle`.
    pub(super) fn bundle_stands(&self, current: &Manifest, bundle: &Bundle) -> Result<bool> {
        Ok(current.committed.keys().eq(bundle.files.keys())
            && integrity::drift(self.case, current)?.is_empty()
            && all_stand(&Standard::of(self.case)?.against_committed(self.case, current, bundle)?))
    }
}
