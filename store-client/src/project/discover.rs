//! Which folders below a suite's root are cases.

use std::collections::BTreeSet;
use std::path::Path;

use basemint_config::client::{RelPath, Suite};
use walkdir::{DirEntry, WalkDir};

use super::case::lineage;
use super::{CATALOG, MANIFEST, OUTPUT, REGRESSION};
use crate::error::Result;
use crate::files;

/// The file in a case's `output/` that is locked while a slot is in use.
pub const SLOTS_LOCK: &str = ".lock";

/// The cases that a listing of the files below a root shows, and the declared ones.
pub fn names_among(paths: impl IntoIterator<Item = RelPath>, suite: &Suite) -> Vec<RelPath> {
    let marker = |path: RelPath| {
        let (folder, name) = path.as_str().rsplit_once('/')?;
        let folder =
            [MANIFEST, CATALOG].contains(&name).then(|| RelPath::try_from(folder.to_owned()).ok())??;
        Some((folder, name == MANIFEST))
    };
    let marked: Vec<_> = paths.into_iter().filter_map(marker).collect();
    let all: BTreeSet<RelPath> =
        marked.iter().map(|(folder, _)| folder).chain(suite.cases.keys()).cloned().collect();
    // An output may itself be called manifest.json, which does not make its folder a case.
    let among_outputs = |name: &RelPath| {
        let mut folders = name.parents().chain([name.as_str()]).filter_map(|folder| folder.rsplit_once('/'));
        folders.any(|(case, folder)| [OUTPUT, REGRESSION].contains(&folder) && all.contains(case))
    };
    let recorded = marked.iter().filter(|(_, is_manifest)| *is_manifest).map(|(folder, _)| folder.as_str());
    with_variants(all.iter().filter(|name| !among_outputs(name)), &recorded.collect(), suite)
}

/// Adds each matrix's variants. A case gives way to its variants, unless it has a baseline of its own.
fn with_variants<'a>(
    names: impl Iterator<Item = &'a RelPath>,
    recorded: &BTreeSet<&str>,
    suite: &Suite,
) -> Vec<RelPath> {
    let mut all = BTreeSet::new();
    for name in names {
        let plain = lineage(name.as_str()).len() == 1;
        let variants = Vec::from_iter(suite.matrix_of(name.as_str()).0.keys().filter(|_| plain));
        all.extend(variants.iter().filter_map(|variant| RelPath::try_from(format!("{name}@{variant}")).ok()));
        all.extend((variants.is_empty() || recorded.contains(name.as_str())).then(|| name.clone()));
    }
    if suite.variant_command.is_some() {
        let stems: BTreeSet<_> =
            recorded.iter().filter_map(|name| lineage(name).into_iter().nth_back(1)).collect();
        all.retain(|name| recorded.contains(name.as_str()) || !stems.contains(name.as_str()));
    }
    all.into_iter().collect()
}

pub fn names_on_disk(root: &Path, suite: &Suite) -> Result<Vec<RelPath>> {
    let mut markers = Vec::new();
    if root.try_exists()? {
        for entry in WalkDir::new(root).min_depth(1).into_iter().filter_entry(may_hold_cases) {
            let entry = entry?;
            if [MANIFEST, CATALOG].iter().any(|marker| entry.file_name() == *marker) {
                markers.push(files::rel_path(&entry)?);
            } else if entry.path_is_symlink() && entry.path().join(MANIFEST).exists() {
                // Passing over it would leave a baseline unchecked without a word.
                files::refuse_symlink(entry.path())?;
            }
        }
    }
    let names = names_among(markers, suite);
    for name in &names {
        for folder in name.parents().chain([name.as_str()]) {
            files::refuse_symlink(&root.join(folder))?;
        }
    }
    Ok(names)
}

/// Slots can be huge, and outlive their case when a branch is switched.
fn may_hold_cases(entry: &DirEntry) -> bool {
    let is_slots = entry.file_name() == OUTPUT && entry.path().join(SLOTS_LOCK).exists();
    !is_slots && entry.file_name() != ".git"
}
