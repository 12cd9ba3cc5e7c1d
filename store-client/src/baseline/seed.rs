//! `run` and `build`: a slot's committed files become the baseline only where there is none, or on demand.

use super::current::{self, propose};
use super::fitness::require_fit;
use crate::error::{Error, Result};
use crate::project::{Case, Manifest};
use crate::run::{Built, LockedCase};
use crate::system::files::shown;
use crate::terminal::count;
use crate::verdict::{CaseReport, Layers, Side, bounds};

/// For a verb that rewrites the baseline: what to report instead, if the case is frozen.
pub fn unless_frozen(held: &LockedCase) -> Result<Option<CaseReport>> {
    if let Some(running) = &held.case.stands_in_for {
        let own = held.case.with_variant(running)?;
        return Err(Error::new(format!("it is only the closest baseline to {running}, which runs here"))
            .hint(format!(
                "record one of its own with {}, or with no credential {}",
                own.command("mint"),
                own.command("run")
            )));
    }
    match held.case.frozen && held.manifest.is_some() {
        true if held.case.named => Err(Error::new("it is frozen, so no verb rewrites its baseline")
            .hint("remove `frozen` from basemint.toml first, in a pull request of its own")),
        frozen => Ok(frozen.then(|| CaseReport::skipped(held.case, "it is frozen"))),
    }
}

/// Makes a slot with `build`. With `regenerate`, its committed files replace those in place.
pub fn seed(
    held: &LockedCase,
    build: impl FnOnce() -> Result<Built>,
    regenerate: bool,
    force: bool,
) -> Result<CaseReport> {
    if regenerate && let Some(report) = unless_frozen(held)? {
        return Ok(report);
    }
    if let Some(twin) = held.case.twin(held.manifest.as_ref())? {
        let built = build()?;
        bounds::require(held.case, &built)?;
        let (slot, check) = (shown(&built.slot.dir), held.case.command("check"));
        let message = format!("wrote {slot}; it takes no baseline, and {check} compares it with {}", twin.id);
        return Ok(CaseReport { cost: built.cost(), ..CaseReport::done(held.case, message, false) });
    }
    let kept = held.manifest.as_ref().filter(|_| !regenerate);
    if kept.is_none() {
        held.require_own_committed()?;
    }
    let built = build()?;
    let report = match kept {
        Some(current) => {
            bounds::require(held.case, &built)?;
            CaseReport::done(held.case, leave_alone(held, current, &built)?, false)
        }
        None => seed_committed(held, &built, force)?,
    };
    Ok(CaseReport { cost: built.cost(), ..report })
}

fn seed_committed(held: &LockedCase, built: &Built, force: bool) -> Result<CaseReport> {
    let (case, Built { slot, committed, .. }) = (held.case, built);
    let mut manifest = held.next_manifest();
    require_fit(held, built, false, force)?;
    (manifest.committed, manifest.catalog_hash) = (committed.digests(), slot.record.catalog_hash.clone());
    let has_more = slot.record.native.keys().any(|name| !committed.files.contains_key(name));
    if manifest.native.is_empty()
        && (has_more || committed.is_summary || !manifest.proposed_native.is_empty())
    {
        manifest.is_local = !manifest.awaits_mint();
        propose(held, &mut manifest, built)?;
    }
    let changed = held.promote(&manifest, Some(committed))?;
    let files = count(manifest.committed.len(), "committed file");
    let message = if changed {
        format!("recorded {files} at version {}", manifest.version)
    } else {
        "unchanged".into()
    };
    let mut report = CaseReport::done(case, message, changed);
    report.warnings = held.manifest.iter().flat_map(|earlier| warnings(case, earlier, built)).collect();
    Ok(report)
}

fn leave_alone(held: &LockedCase, current: &Manifest, built: &Built) -> Result<String> {
    let aside = if current::compare(held, current, &Side::of_run(built), Layers::Committed)?.stands() {
        String::new()
    } else {
        format!(", and differs: see {}", held.case.command("check"))
    };
    Ok(format!("wrote {}; the baseline is left as it was{aside}", shown(&built.slot.dir)))
}

fn warnings(case: &Case, earlier: &Manifest, built: &Built) -> Vec<String> {
    let stale = !earlier.native.is_empty() && earlier.native != built.slot.record.native;
    let stale = stale.then(|| {
        format!("the manifest's `native` is now stale; store this run's files with {}", case.command("mint"))
    });
    let unbumped = (earlier.committed != built.committed.digests()).then(|| {
        let accept = case.command(&built.slot.label.after("accept"));
        format!("the version was not bumped; if the gate asks for that, run {accept}")
    });
    stale.into_iter().chain(unbumped).collect()
}
