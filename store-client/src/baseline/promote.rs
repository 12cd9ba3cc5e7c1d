//! Replaces a case's `regression/` and manifest, both or neither.

use std::path::Path;

use basemint_blobs::durable::sync_path;

use super::{Bundle, Manifest, Workshop, integrity};
use crate::error::Result;
use crate::files::{self, if_exists};
use crate::interrupt::uninterrupted;
use crate::project::{MANIFEST, REGRESSION};

impl Workshop<'_> {
    /// The manifest that a promotion starts from.
    pub fn next_manifest(&self) -> Manifest {
        self.manifest.clone().unwrap_or_else(|| Manifest::new(self.case.suite.manifest_schema))
    }

    /// Whether promoting `manifest` would change any tracked file.
    pub fn would_change(&self, manifest: &Manifest) -> Result<bool> {
        let same_manifest =
            self.manifest.as_ref().is_some_and(|current| current.to_bytes() == manifest.to_bytes());
        Ok(!same_manifest || !integrity::drift(self.case, manifest)?.is_empty())
    }

    /// Makes `manifest` the baseline. `bundle` holds its committed files, unless they are those in place.
    /// Returns whether anything changed.
    pub fn promote(&self, manifest: &Manifest, bundle: Option<&Bundle>) -> Result<bool> {
        if !self.would_change(manifest)? {
            return Ok(false);
        }
        let staging = self.slots.scratch("promoting");
        files::remove(&staging)?;
        files::write_new(&staging.join(MANIFEST), &manifest.to_bytes())?;
        if let Some(bundle) = bundle {
            self.stage_bundle(bundle, &staging.join(REGRESSION))?;
        }
        // Bytes before names, or a power cut could leave empty files where the baseline was.
        files::list(&staging)?
            .iter()
            .filter(|entry| entry.file_type().is_file())
            .try_for_each(|entry| sync_path(entry.path()))?;
        uninterrupted(|| swap_in(&staging, &self.case.dir, bundle.is_some()))?;
        files::remove(&staging)?;
        Ok(true)
    }

    /// The bundle, and with it whatever else people keep in `regression/`.
    fn stage_bundle(&self, bundle: &Bundle, folder: &Path) -> Result<()> {
        bundle.write(folder)?;
        let earlier = self.next_manifest();
        for entry in files::list(&self.case.dir.join(REGRESSION))? {
            let name = files::rel_path(&entry)?;
            if !integrity::belongs(self.case, &earlier, &name) {
                let kept = folder.join(&name);
                kept.parent().map(fs_err::create_dir_all).transpose()?;
                fs_err::hard_link(entry.path(), &kept)
                    .or_else(|_| fs_err::copy(entry.path(), &kept).map(drop))?;
            }
        }
        Ok(())
    }
}

/// Only SIGKILL or a power cut can come between these renames. Then the bundle does not match the
/// manifest, which every verb reports, and the earlier one is still in `staging`.
fn swap_in(staging: &Path, case: &Path, with_bundle: bool) -> std::io::Result<()> {
    let replace_manifest = || fs_err::rename(staging.join(MANIFEST), case.join(MANIFEST));
    if !with_bundle {
        return replace_manifest();
    }
    let (live, earlier) = (case.join(REGRESSION), staging.join("earlier"));
    if_exists(fs_err::rename(&live, &earlier))?;
    let Err(error) = fs_err::rename(staging.join(REGRESSION), &live).and_then(|()| replace_manifest()) else {
        return Ok(());
    };
    files::remove(&live)?;
    if_exists(fs_err::rename(&earlier, &live))?;
    Err(error)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_failure_at_the_last_step_brings_the_earlier_bundle_back() {
        let folder = tempfile::tempdir().unwrap();
        let (staging, case) = (folder.path().join("staging"), folder.path().join("case"));
        files::write_new(&case.join("regression/m.json"), b"earlier").unwrap();
        // No manifest is staged, so its rename fails.
        files::write_new(&staging.join("regression/m.json"), b"new").unwrap();
        assert!(swap_in(&staging, &case, true).is_err());
        assert_eq!(std::fs::read(case.join("regression/m.json")).unwrap(), b"earlier");
    }
}
