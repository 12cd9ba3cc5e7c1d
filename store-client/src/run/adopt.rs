//! Slots from files that no `execute` of ours has just written. Those files are only read.

use std::path::Path;

use basemint_config::client::RelPath;
use rayon::prelude::*;

use super::handed_in::{HandedIn, Role};
use super::inputs;
use super::locked_case::{Built, ExtractFrom, Extracted, LockedCase};
use super::output_folder::Companion;
use super::redact::OUTPUT_DIR;
use super::slot::{Edits, Label, Record, Slot, original_in};
use crate::error::{Error, Result};
use crate::project::{self, REGRESSION, catalog, is_reserved, output_name};
use crate::system::files::{self, shown};
use crate::system::owned::SLOT_MARKER;

/// Takes the files of `source` as if `execute` had written them.
pub fn adopt(held: &LockedCase, source: &Path, label: &Label) -> Result<Built> {
    let (source, target) = (fs_err::canonicalize(source)?, held.slots.path_of(label));
    if source == target {
        return copy_of(held, label, Extracted::Again);
    }
    if source.starts_with(target) {
        return Err(Error::new(format!("{} is inside the very slot that it would fill", shown(&source)))
            .hint("name another with --label"));
    }
    let (slot, _) = filled_from(held, &source, label, Extracted::Again)?;
    held.build(slot)
}

/// For a slot whose files are the user's, since they were changed or put there by hand.
pub fn copy_of(held: &LockedCase, label: &Label, extracted: Extracted) -> Result<Built> {
    let (slot, edits) = filled_from(held, &held.slots.path_of(label), &label.of_copy(), extracted)?;
    held.build(Slot { label: label.clone(), edited: edits.first().cloned(), ..slot })
}

fn filled_from(
    held: &LockedCase,
    source: &Path,
    label: &Label,
    extracted: Extracted,
) -> Result<(Slot, Edits)> {
    let record = Record::read(&source.join(SLOT_MARKER))?;
    if Companion::Work.of(source).exists() || record.as_ref().is_some_and(|record| record.crashed) {
        return Err(Error::new(format!(
            "the run in {} did not finish, so its files cannot be used",
            shown(source)
        )));
    }
    let (mut slot, edits) = match &record {
        Some(record) => filled_from_slot(held, source, record, label)?,
        None => (filled_from_folder(held, source, label)?, Edits::default()),
    };
    slot.record.folders.push((OUTPUT_DIR.into(), source.to_string_lossy().into_owned()));
    slot.capture(held.case)?;
    let mut taken = Vec::from_iter(&edits.extracted);
    match record.as_ref().filter(|_| extracted == Extracted::AsOnDisk) {
        Some(record) => {
            let was_extracted = |name: &&RelPath| {
                project::extracted(name).is_ok_and(|name| record.native.contains_key(&name))
            };
            taken.extend(
                record
                    .on_disk
                    .keys()
                    .filter(|name| held.case.is_committed(name.as_str()) || was_extracted(name)),
            );
            taken.retain(|name| !edits.executed.contains(*name));
        }
        None => {
            held.extract(&mut slot, ExtractFrom::NativesAlone)?;
            if taken.is_empty() {
                return Ok((slot, edits));
            }
            slot.open()?;
        }
    }
    let ((), changed) =
        slot.guarding_natives(|| taken.iter().try_for_each(|name| copy_over(source, &slot, name)))?;
    slot.capture_extracted(held.case, &changed)?;
    slot.find_leaks()?;
    slot.note_files(held.case)?;
    slot.close()?;
    Ok((slot, edits))
}

fn filled_from_folder(held: &LockedCase, source: &Path, label: &Label) -> Result<Slot> {
    let mut entries = inputs::files_below(source)?;
    // Climate REF's slots are laid out like ours, under a marker of their own.
    let is_committed = |path: &Path| path.starts_with(REGRESSION) && source.join(SLOT_MARKER).exists();
    let is_output = |path: &Path| !is_reserved(path) && !is_committed(path);
    entries.retain(|entry| entry.file_type().is_file() && is_output(&files::below_root(entry)));
    if entries.is_empty() {
        return Err(Error::new(format!("{} holds no files", shown(source))));
    }
    let (handed_in, mut inputs, mut outputs) =
        (HandedIn::new(held.case, held.manifest.as_ref(), source)?, Vec::new(), Vec::new());
    let mut has_run = false;
    for name in entries.iter().map(files::below_root) {
        let role = handed_in.role_of(&name)?;
        has_run |= role == Role::Output;
        if role == Role::Input { &mut inputs } else { &mut outputs }.push(name);
    }
    for name in inputs.iter().filter(|name| handed_in.is_recorded(name)) {
        held.tools.printer.warn(&format!(
            "{}: {} is the same as an input, so nothing shows that the job wrote it; keep old results out of `inputs`",
            held.case.id,
            name.display()
        ));
    }
    if !has_run {
        return Err(Error::new(format!("{} holds no files but the case's inputs", shown(source)))
            .hint("if its job has run, name the folder of its outputs"));
    }
    if let Some(first) = inputs.first() {
        let others = if inputs.len() > 1 { format!(" and {} more", inputs.len() - 1) } else { String::new() };
        held.tools.printer.note(&format!(
            "{}: passed over the input {}{others}",
            held.case.id,
            first.display()
        ));
    }
    let slot = held.begin(label, "adopt", catalog::hash(held.case)?)?;
    outputs.par_iter().try_for_each(|name| files::copy_new(&source.join(name), &slot.dir.join(name)))?;
    Ok(slot)
}

/// The native files that are as they were captured, and beside them those that are not.
fn filled_from_slot(
    held: &LockedCase,
    source: &Path,
    record: &Record,
    label: &Label,
) -> Result<(Slot, Edits)> {
    let edits = Edits::of(source, record, Some(held.case))?;
    let mut slot = held.begin(label, "adopt", record.catalog_hash.clone())?;
    (slot.record.replayed, slot.record.member) = (record.replayed, record.member);
    if edits.first().is_none() {
        slot.record.sources = record.sources.clone();
    }
    slot.record.folders.extend(record.folders.iter().cloned());
    for leak in &record.leaks {
        for path in [original_in(source, record, &leak.file), source.join(output_name(leak.file.as_str()))] {
            slot.secrets.recall(leak, &path)?;
        }
    }
    let mut untouched = record.native.clone();
    untouched.retain(|name, _| !edits.executed.contains(name));
    slot.fill(held.case, &untouched, &|name| original_in(source, record, name))?;
    slot.redact_again(held.case)?;
    edits.executed.iter().try_for_each(|name| copy_over(source, &slot, name))?;
    Ok((slot, edits))
}

/// Makes the slot's file `name` as `source` has it, or lacks it.
fn copy_over(source: &Path, slot: &Slot, name: &RelPath) -> Result<()> {
    name.parents().chain([name.as_str()]).try_for_each(|part| files::refuse_symlink(&source.join(part)))?;
    name.parents().try_for_each(|folder| files::refuse_symlink(&slot.dir.join(folder)))?;
    slot.dir.join(name).remove()?;
    if source.join(name).is_file() {
        files::copy_new(&source.join(name), &slot.dir.join(name))
    } else {
        Ok(())
    }
}
