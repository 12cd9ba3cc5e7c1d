//! How a run stands to the baseline in place.

use crate::error::{Exit, Result};
use crate::project::{CommittedFiles, Manifest, integrity};
use crate::run::{Built, Label, LockedCase};
use crate::store::Trust;
use crate::verdict::{Criteria, Layers, RunReport, Side, compare_runs};

pub fn compare(held: &LockedCase, current: &Manifest, new: &Side, layers: Layers) -> Result<RunReport> {
    let committed = CommittedFiles::on_disk(held.case, current)?;
    let criteria = Criteria::of(held.case, held.tools.blobs).only(layers);
    compare_runs(&Side::of_manifest(current, None).with(&committed), new, &criteria)
}

/// Whether the committed files in place are intact, and equivalent to `committed`, which goes with `built`.
pub fn committed_files_stand(
    held: &LockedCase,
    current: &Manifest,
    built: &Built,
    committed: &CommittedFiles,
) -> Result<bool> {
    // What an ensemble commits is new with each of its members, so only those can tell.
    let layers = if current.is_ensemble() { Layers::All } else { Layers::Committed };
    Ok(current.committed.keys().eq(committed.files.keys())
        && integrity::drift(held.case, current)?.is_empty()
        && compare(held, current, &Side::of_run(built).with(committed), layers)?.stands()
        && (!current.is_ensemble() || replays(held, current)?))
}

/// A change of the extractor may be too small for an ensemble to tell, and still fail its replay.
fn replays(held: &LockedCase, current: &Manifest) -> Result<bool> {
    if held.case.suite.extract.is_none() {
        return Ok(true);
    }
    let label = Label::own(".kept");
    let replayed = held.replay(&label, current);
    let stands = replayed
        .and_then(|built| Ok(compare(held, current, &Side::of_run(&built), Layers::Derived)?.stands()));
    held.slots.discard(&label)?;
    match stands {
        Err(error) if error.exit == Exit::Failed => Ok(false),
        stands => stands,
    }
}

/// Makes `manifest` name the run's native files, and keeps them in the cache, where `check` finds them.
pub fn propose(held: &LockedCase, manifest: &mut Manifest, Built { slot, .. }: &Built) -> Result<()> {
    let (cache, originals) = (&held.tools.blobs.cache, slot.originals());
    for blob in cache.lacking(originals.keys().copied(), Trust::Hash)? {
        cache.insert(&blob, fs_err::File::open(&originals[&blob])?)?;
    }
    manifest.proposed_native = slot.record.native.clone();
    Ok(())
}
