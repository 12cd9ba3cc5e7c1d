//! What goes into a bundle.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use basemint_proto::BlobInfo;

use super::Index;
use super::write::pack;
use crate::error::{Error, Result};
use crate::project::{Case, Manifest, Natives, stored_inputs_of};
use crate::run::{Label, LockedCase, Secrets, Slot, Tools};
use crate::store::Trust;
use crate::verdict::CaseReport;

#[derive(Clone, Copy, PartialEq)]
pub enum Contents<'a> {
    /// Each case's proposed files, or else its minted ones, and the stored inputs.
    Baselines,
    Proposed,
    Slot(&'a Label),
}

/// A case's files, and where they are unless the store has them.
type Packed = (Natives, Option<BTreeMap<BlobInfo, PathBuf>>);

pub fn create(path: &Path, tools: &Tools, cases: &[Case], contents: Contents) -> Result<Index> {
    let (blobs, printer) = (tools.blobs, tools.printer);
    let (mut index, mut sources, mut minted) = (Index::default(), BTreeMap::new(), Vec::new());
    for case in cases {
        let (natives, in_slot) = choose(case, tools, contents).map_err(|error| error.about(&case.id))?;
        if natives.is_empty() {
            continue;
        }
        match in_slot {
            Some(files) => sources.extend(files),
            None => minted.extend(natives.values().copied()),
        }
        index.cases.insert(case.id.clone(), natives);
    }
    // A proposal is for a maintainer, who has the inputs.
    for (name, input) in stored_inputs_of(cases).into_iter().filter(|_| contents == Contents::Baselines) {
        let blob = blobs
            .fetch_input(input, Trust::Hash)
            .map_err(|error| error.about(format!("the input {name}")))?;
        sources.insert(blob, blobs.cache.path_of(&blob.digest));
        index.inputs.insert(name.clone(), blob);
    }
    if index.blobs().is_empty() {
        let (lack, verb) = match contents {
            Contents::Slot(label) => (format!("a slot `{label}` with native files"), label.after("run")),
            Contents::Proposed => ("proposed native files".into(), "accept".into()),
            Contents::Baselines => ("native files".into(), "accept` or `basemint mint".into()),
        };
        return Err(Error::new(format!("there is nothing to pack: no chosen case has {lack}"))
            .hint(format!("run `basemint {verb}` first")));
    }
    blobs.fetch(minted.iter().copied(), Trust::Hash)?.refuse()?;
    sources.extend(minted.into_iter().map(|blob| (blob, blobs.cache.path_of(&blob.digest))));
    let secrets = Secrets::of_environment(cases);
    for (case, natives) in &index.cases {
        let files = Vec::from_iter(natives.iter().map(|(name, blob)| (name.clone(), sources[blob].clone())));
        secrets.refuse(&secrets.find(&files)?).map_err(|error| error.about(case))?;
    }
    let bar = printer.bytes_bar("packing", Some(sources.keys().map(|blob| blob.size).sum()));
    pack(path, &index, &sources, &bar)?;
    Ok(index)
}

fn choose(case: &Case, tools: &Tools, contents: Contents) -> Result<Packed> {
    let pack = |slot: Slot| -> Result<Packed> {
        slot.secrets.refuse(&slot.record.leaks)?;
        Ok((slot.record.native.clone(), Some(slot.originals())))
    };
    if let Contents::Slot(label) = contents {
        if CaseReport::unless_slot(case, label)?.is_some() {
            return Ok(Packed::default());
        }
        return pack(LockedCase::open(tools, case, "bundle")?.as_it_is(label)?.slot);
    }
    let Some(manifest) = Manifest::load(case)? else { return Ok(Packed::default()) };
    if manifest.proposed_native.is_empty() {
        return Ok(if contents == Contents::Proposed { Packed::default() } else { (manifest.native, None) });
    }
    let held = LockedCase::open(tools, case, "bundle")?;
    let mut details = Vec::new();
    for label in held.slots.labels_with(&manifest.proposed_native)? {
        let slot = held.as_it_is(&label)?.slot;
        // A `redact` rule that came after the acceptance changes them too.
        let changed =
            manifest.proposed_native.iter().find(|(name, blob)| slot.record.native.get(*name) != Some(blob));
        match changed.map(|(name, _)| name).or(slot.edited.as_ref()) {
            Some(name) => details.push(format!("{name} has changed in the slot `{label}`")),
            None => return pack(slot),
        }
    }
    Err(Error { details, ..Error::new("no slot here holds the files that were accepted") }.hint(format!(
        "pack it where it was accepted, or run {} and {} again",
        case.command("run"),
        case.command("accept")
    )))
}
