//! `mint`: store the native files, and only then let the manifest name them.

use std::collections::BTreeMap;
use std::path::PathBuf;

use basemint_compare::{Rules, Status};
use basemint_config::client::RelPath;
use basemint_proto::BlobInfo;

use super::bump::{Bump, COMMITTED_CHANGED, NATIVES_CHANGED, References, bump_for};
use super::current::{self, committed_files_stand};
use super::fitness::require_fit;
use super::kept::{Kept, files_of};
use crate::error::{Error, Exit, Result};
use crate::project::{Case, CommittedFiles, MEMBERS, Manifest, Naming, Natives, output_name, promotion};
use crate::run::{Built, ExtractFrom, Fit, Label, LastCheck, LockedCase, Runs};
use crate::store::{BlobFile, Trust};
use crate::terminal::{bytes, count};
use crate::verdict::{CaseReport, Criteria, Layers, Outcome, Outputs, Side, Twins, compare_runs};

#[derive(Clone, PartialEq)]
pub enum Origin {
    Execute,
    Replay,
    Slot,
    /// A folder of results for each run. Their paths may hold `$BASEMINT_CASE_DIR`.
    Folders(Vec<String>),
}

impl Origin {
    /// The slot that it fills or reads, unless the user names one.
    pub fn label(&self) -> Label {
        Label::own(match self {
            Self::Replay => Label::REPLAY,
            Self::Folders(_) => Label::FROM_DIR,
            Self::Execute | Self::Slot => Label::DEFAULT,
        })
    }

    /// How a case's baseline is chosen among its platforms'. None where all are taken, since nothing runs here.
    pub fn fit(&self) -> Option<Fit> {
        match self {
            Self::Replay => None,
            Self::Slot => Some(Fit::Closest),
            Self::Execute | Self::Folders(_) => Some(Fit::Exact),
        }
    }
}

#[derive(Clone)]
pub struct MintOptions {
    pub origin: Origin,
    pub label: Label,
    pub bump_version: bool,
    pub dry_run: bool,
    /// Store this run's files even where the stored ones are equivalent.
    pub exact: bool,
    /// Record a run that looks stale or broken.
    pub force: bool,
    /// Make it a named baseline.
    pub naming: Option<Naming>,
}

/// A baseline that is not yet recorded.
struct Draft {
    manifest: Manifest,
    /// `None` where the committed files in place stay.
    committed: Option<CommittedFiles>,
}

pub fn mint(held: &LockedCase, options: &MintOptions, references: &References) -> Result<CaseReport> {
    if let Some(twin) = held.case.twin(held.manifest.as_ref())?.filter(|_| options.naming.is_none()) {
        return in_place_of_recording(held, twin, &options.origin, &options.label);
    }
    held.require_own_committed()?;
    let current = held.next_manifest();
    let built = match &options.origin {
        Origin::Folders(paths) => held.adopt_all(paths, &options.label, Runs::Whole)?,
        Origin::Execute => held.execute_all(&options.label, ExtractFrom::NativesAlone, Runs::Whole)?,
        Origin::Slot => held.with_others(&options.label, Runs::Whole, |label| {
            held.rebuild(label, ExtractFrom::NativesAlone)
        })?,
        Origin::Replay if current.native.is_empty() => {
            return CaseReport::skipped_unless_named(held.case, "it has no native files to replay", "mint");
        }
        Origin::Replay => held.replay(&options.label, &current)?,
    };
    let naming = options.naming.clone().or(current.naming.clone());
    require_fit(held, &built, naming.is_some(), options.force)?;
    if built.slot.record.native.is_empty() {
        return Err(Error::failed("no output matches `native`, so there is nothing to store").hint(format!(
            "widen `native`, or record the committed files alone with {}",
            held.case.command("accept")
        )));
    }
    let exact = options.exact || references.may_hide_a_move(held, &built)?;
    let keepable = if exact || held.case.ensemble.is_some() {
        Kept::default()
    } else {
        equivalent_blobs(held, &current, &built)?
    };
    let rederive = exact || options.bump_version && options.origin == Origin::Replay;
    let mut draft = draft_of(held, rederive, &built, &keepable)?;
    if let Some(bump) = change_of(held, references, &draft, &built)? {
        if !options.bump_version {
            return refusal(held, bump, &current, &built);
        }
        let only_noise = differing_by_noise_alone(held, &keepable, &built)?;
        if only_noise != keepable {
            draft = draft_of(held, rederive, &built, &only_noise)?;
        }
        draft.manifest.version = bump.version;
    }
    let (mut next, committed) = (draft.manifest, draft.committed);
    next.catalog_hash = built.slot.record.catalog_hash.clone().filter(|_| naming.is_none());
    next.naming = naming;

    let files =
        Vec::from_iter(next.native.iter().map(|(name, blob)| (*blob, source_of(held, &built, name, blob))));
    if options.dry_run {
        return preview(held, &next, &files);
    }
    held.tools.blobs.upload_natives(&held.case.id, &current.native, &next.native, &files)?;
    let changed = held.promote(&next, committed.as_ref())?;
    if options.origin != Origin::Replay {
        LastCheck::settle(held.case)?;
    }
    // Runs that were there before this mint stay.
    if options.origin != Origin::Slot {
        held.release(&options.label)?;
    }
    let message = if changed { format!("minted {}", describe(&next)) } else { "unchanged".into() };
    Ok(CaseReport { cost: built.cost(), ..CaseReport::done(held.case, message, changed) })
}

/// A `same_as` case has nothing to record. But its run shows whether the new baselines bear it out.
pub(super) fn in_place_of_recording(
    held: &LockedCase,
    twin: &Case,
    origin: &Origin,
    label: &Label,
) -> Result<CaseReport> {
    let (built, outputs) = match origin {
        Origin::Replay => return CaseReport::of_twin(held.case, twin),
        Origin::Execute => (held.execute(label, ExtractFrom::AllOutputs)?, Outputs::Execute),
        Origin::Slot => (held.rebuild(label, ExtractFrom::RestoredOutputs)?, Outputs::Slot),
        Origin::Folders(paths) => (held.adopt_all(paths, label, Runs::Any)?, Outputs::Folders(paths)),
    };
    let report = Twins::of(held, &built, twin).compare(outputs, label)?;
    Ok(CaseReport { message: format!("nothing to record; {}", report.message), cost: built.cost(), ..report })
}

/// The baseline that `built` gives, with the stored blobs of `keepable` in place of its own if they will do.
fn draft_of(held: &LockedCase, rederive: bool, built: &Built, keepable: &Kept) -> Result<Draft> {
    let current = held.next_manifest();
    // An ensemble is kept whole, or not at all.
    let may_stay =
        !rederive && current.native.contains_key(MEMBERS) && current.native != built.slot.record.native;
    if may_stay && committed_files_stand(held, &current, built, &built.committed)? {
        return Ok(Draft { manifest: current, committed: None });
    }
    let (native, committed) = keeping(held, keepable, built)?
        .unwrap_or_else(|| (built.slot.record.native.clone(), built.committed.clone()));
    // The last digits of an extraction differ between machines, which is no reason to rewrite it.
    let same_data = current.native.is_empty() || current.native == native;
    let committed = (rederive || !same_data || !committed_files_stand(held, &current, built, &committed)?)
        .then_some(committed);
    let mut manifest = current;
    manifest.committed = committed.as_ref().map_or(manifest.committed, CommittedFiles::digests);
    (manifest.native, manifest.proposed_native) = (native, Natives::new());
    Ok(Draft { manifest, committed })
}

/// A change since the base, or else since the baseline in place, which the branch may have bumped already.
fn change_of(
    held: &LockedCase,
    references: &References,
    draft: &Draft,
    built: &Built,
) -> Result<Option<Bump>> {
    let (next, slot) = (&draft.manifest, Some(&built.slot));
    let bump = bump_for(held, references, next, slot)?;
    let (None, Some(current)) = (&bump, &held.manifest) else { return Ok(bump) };
    let further = |cause, natives| Ok(Some(Bump { version: current.version, cause, natives }));
    if let Some(committed) = draft.committed.as_ref().filter(|_| next.committed != current.committed)
        && !committed_files_stand(held, current, built, committed)?
    {
        return further(COMMITTED_CHANGED, Vec::new());
    }
    let (old, new) = (Side::of_manifest(current, None), Side::of_manifest(next, slot));
    let mut report = compare_runs(&old, &new, &Criteria::of(held.case, held.tools.blobs))?;
    // What was only proposed is often not at hand. The base has been compared, or the version bumped.
    report.files.retain(|file| file.status != Status::NotCompared);
    if report.stands() { Ok(None) } else { further(NATIVES_CHANGED, report.files) }
}

/// The stored blobs that are equivalent to the new files, can be fetched, and hold nothing to redact.
fn equivalent_blobs(held: &LockedCase, current: &Manifest, fresh: &Built) -> Result<Kept> {
    let (blobs, new) = (held.tools.blobs, &fresh.slot.record.native);
    let criteria = Criteria::of(held.case, blobs);
    let reports =
        compare_runs(&Side::of_natives(&current.native, None), &Side::of_run(fresh), &criteria)?.files;
    let equivalent = reports.iter().filter(|report| match report.status {
        Status::Equivalent => {
            !report.moved && files_of(report, 1).iter().any(|name| new.contains_key(name.as_str()))
        }
        // It may share a part with one that is only equivalent.
        Status::Identical => files_of(report, 0).len() > 1,
        _ => false,
    });
    let stored: Vec<_> = equivalent
        .flat_map(|report| files_of(report, 0))
        .filter_map(|name| current.native.get_key_value(name.as_str()))
        .collect();
    if stored.iter().all(|(name, blob)| new.get(*name) == Some(blob)) {
        return Ok(Kept::default());
    }
    // Files that the rules ignore were not fetched to be compared.
    let lacking = blobs.fetch(
        stored.iter().filter(|(name, blob)| new.get(*name) != Some(blob)).map(|(_, blob)| **blob),
        Trust::Hash,
    )?;
    let (placeholders, mut keepable) = (fresh.slot.placeholders(held.case), Natives::new());
    for (name, blob) in stored.into_iter().filter(|(_, blob)| !lacking.contains(&blob.digest)) {
        let file = [(name.clone(), source_of(held, fresh, name, blob))];
        if !placeholders.redactor(output_name(name.as_str())).changes(&file[0].1)?
            && fresh.slot.secrets.find(&file)?.is_empty()
        {
            keepable.insert(name.clone(), *blob);
        }
    }
    Ok(Kept::whole_outputs(keepable, &reports))
}

/// A new version records this run, also in what the case's rules ignore or tolerate.
fn differing_by_noise_alone(held: &LockedCase, keepable: &Kept, fresh: &Built) -> Result<Kept> {
    let own = Criteria::of(held.case, held.tools.blobs);
    let mut kept = keepable.blobs.clone();
    kept.retain(|name, _| !own.rules.ignores_file(output_name(name.as_str())));
    let defaults = Criteria { rules: Rules::default(), ..own };
    let reports = compare_runs(&Side::of_natives(&kept, None), &Side::of_run(fresh), &defaults)?.files;
    Ok(Kept::whole_outputs(kept, &reports))
}

/// The native set with the blobs of `stored` kept, and the committed files derived from exactly that set.
/// Drift cannot add up, since the comparison is always with the kept one.
fn keeping(held: &LockedCase, stored: &Kept, fresh: &Built) -> Result<Option<(Natives, CommittedFiles)>> {
    if stored.blobs.is_empty() {
        return Ok(None);
    }
    let chosen = stored.within(&fresh.slot.record.native);
    let label = Label::own(".kept");
    let rederived =
        held.materialise(&label, &chosen, None, &|name| source_of(held, fresh, name, &chosen[name]));
    let criteria = Criteria::of(held.case, held.tools.blobs).only(Layers::Derived);
    let outcome = rederived.and_then(|built| {
        let (replayed, recorded) = (Side::of_run(&built), Side::of_natives(&chosen, Some(&fresh.slot)));
        let stands = compare_runs(&replayed, &Side::of_run(fresh), &criteria)?.stands()
            && compare_runs(&recorded, &replayed, &criteria)?.stands();
        Ok(stands.then_some(built.committed))
    });
    held.slots.discard(&label)?;
    match outcome {
        Ok(committed) => Ok(committed.map(|committed| (chosen, committed))),
        // The extractor may need something that only the new files have.
        Err(error) if error.exit == Exit::Failed => Ok(None),
        Err(error) => Err(error),
    }
}

fn source_of(held: &LockedCase, built: &Built, name: &RelPath, blob: &BlobInfo) -> PathBuf {
    built.slot.holding(name, blob).unwrap_or_else(|| held.tools.blobs.cache.path_of(&blob.digest))
}

fn refusal(held: &LockedCase, bump: Bump, current: &Manifest, built: &Built) -> Result<CaseReport> {
    let message = match bump.version > current.version {
        true => format!("not minted: {}, which takes version {}", bump.cause, bump.version),
        false => format!("not minted: {} since version {} was recorded", bump.cause, bump.version),
    };
    let layers = if current.outputs().is_empty() { Layers::Committed } else { Layers::All };
    let report = current::compare(held, current, &Side::of_run(built), layers)?;
    let files = if report.stands() && !bump.natives.is_empty() { bump.natives } else { report.files };
    let again = held.case.command(&format!("mint --bump-version --from-slot {}", built.slot.label));
    Ok(CaseReport {
        status: Outcome::Failed,
        message,
        hint: Some(format!("if that is intended, run {again}")),
        ..CaseReport::compared(&held.case.id, files)
    })
}

pub(super) fn preview(held: &LockedCase, next: &Manifest, files: &[BlobFile]) -> Result<CaseReport> {
    let sizes: BTreeMap<_, _> = files.iter().map(|(blob, _)| (blob.digest, blob.size)).collect();
    let missing = held.tools.blobs.remote()?.missing(&Vec::from_iter(sizes.keys().copied()))?;
    let upload = format!(
        "{} ({})",
        count(missing.len(), "blob"),
        bytes(missing.iter().filter_map(|digest| sizes.get(digest)).sum())
    );
    let change = if promotion::would_change(held.case, held.manifest.as_ref(), next)? {
        format!("mint {}", describe(next))
    } else {
        "change no file".into()
    };
    Ok(CaseReport::done(held.case, format!("would upload {upload}, and {change}"), false))
}

pub(super) fn describe(manifest: &Manifest) -> String {
    let size = bytes(manifest.native.values().map(|blob| blob.size).sum());
    let (native, committed) = (count(manifest.native.len(), "native file"), manifest.committed.len());
    format!("version {}: {native} ({size}), {committed} committed", manifest.version)
}
