//! Which cases a suite has: the marked folders below its root, the declared ones, and its decks.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use basemint_config::client::{RelPath, Suite};
use basemint_config::closest;
use walkdir::{DirEntry, WalkDir};

use super::case::lineage;
use super::decks::{Decks, Listing};
use super::{CATALOG, Case, MANIFEST, OUTPUT, Project, REGRESSION};
use crate::error::{Error, Result};
use crate::system::files::{self, shown};

/// The file in a case's `output/` that is locked while a slot is in use.
pub const SLOTS_LOCK: &str = ".lock";

/// The cases of the base's `suite`, from the files that git had below its root. Its decks are today's and those that
/// have gone since, for git need not hold them. The base's faults are not the branch's, and are passed over.
pub fn in_the_past<'a>(
    project: &'a Project,
    suite: &'a Suite,
    paths: impl IntoIterator<Item = RelPath>,
) -> Vec<Case<'a>> {
    let changed =
        project.changed_since.iter().filter(|_| suite.cases.is_some()).map(|name| project.resolve(name));
    let gone = Vec::from_iter(changed.filter(|path| !path.exists()));
    let decks = Decks::of(project, suite).list(&gone).unwrap_or_default().decks;
    cases_of(project, suite, &project.root_of(suite), &names_among(paths, suite, &decks), &decks)
}

pub fn on_disk<'a>(project: &'a Project, suite: &'a Suite) -> Result<Vec<Case<'a>>> {
    let root = project.root_of(suite);
    let root = files::if_exists(fs_err::canonicalize(&root))?.unwrap_or(root);
    let Listing { decks, unmatched, faults } = Decks::of(project, suite).list(&[])?;
    faults.into_iter().next().map_or(Ok(()), Err)?;
    let names = names_on_disk(&root, suite, &decks)?;
    let cases = cases_of(project, suite, &root, &names, &decks);
    match unmatched.first() {
        None => require_no_slip(project, suite, &names, &cases, &decks)
            .map_err(|error| error.about(shown(&project.file)))?,
        // Its baselines can still be fetched and replayed. Each fails as it is executed.
        Some(_) if cases.iter().any(|case| case.lacks_deck() && case.dir.join(MANIFEST).exists()) => {}
        Some(glob) => {
            return Err(Error::new(format!("{}: `{glob}` in `cases` matches nothing", shown(&project.file)))
                .hint("it starts at the folder of basemint.toml; `*` stays within a folder, and `**` crosses folders"));
        }
    }
    Ok(cases)
}

fn cases_of<'a>(
    project: &'a Project,
    suite: &'a Suite,
    root: &Path,
    names: &[RelPath],
    decks: &BTreeMap<RelPath, PathBuf>,
) -> Vec<Case<'a>> {
    let deck_of = |name: &RelPath| decks.get(lineage(name.as_str())[0]).cloned();
    names.iter().map(|name| Case::new(project, suite, root, name, deck_of(name))).collect()
}

/// A table that is meant for no case would leave one untuned without a word.
fn require_no_slip(
    project: &Project,
    suite: &Suite,
    names: &[RelPath],
    cases: &[Case],
    decks: &BTreeMap<RelPath, PathBuf>,
) -> Result<()> {
    let all = || names.iter().flat_map(|name| lineage(name.as_str()));
    if !decks.is_empty() {
        let kept = BTreeSet::from_iter(all());
        let is_retired =
            |name: &RelPath| project.retired.0.contains_key(&super::case::id_of(suite, name.as_str()));
        if let Some((name, deck)) =
            decks.iter().find(|(name, _)| !kept.contains(name.as_str()) && !is_retired(name))
        {
            return Err(Error::new(format!(
                "{} would be the case `{name}`, among another's outputs",
                shown(deck)
            ))
            .hint("rename it, or leave it out of `cases` with a `!` pattern"));
        }
    }
    // A platform's variant exists only once it is minted.
    let may_come = |pattern: &str| suite.variant_command.is_some() && pattern.contains('@');
    if let Some(pattern) = suite.tables.unmatched(all()).into_iter().find(|pattern| !may_come(pattern)) {
        return Err(Error::new(format!("[suite.case.\"{pattern}\"] matches no case")).hint(
            "mend or remove it; a pattern is of names below `root`, with no extension and no suite's `name`",
        ));
    }
    let is_idle = |(name, case): &(&RelPath, &Case)| {
        case.lacks_deck()
            && lineage(name.as_str()).iter().any(|name| suite.tables.named.contains_key(*name))
            && !case.dir.join(MANIFEST).exists()
            && !lineage(&case.id).iter().any(|id| project.retired.0.contains_key(*id))
    };
    let Some((name, _)) = names.iter().zip(cases).find(is_idle) else { return Ok(()) };
    let name = lineage(name.as_str())[0];
    let meant =
        closest(name, decks.keys().map(RelPath::as_str)).map(|meant| format!("did you mean `{meant}`? "));
    Err(Error::new(format!("[suite.case.\"{name}\"] is for a case that `cases` does not give")).hint(
        format!(
            "{}Delete that table, or for a case with no input file give it an `execute` of its own",
            meant.unwrap_or_default()
        ),
    ))
}

/// The cases that a listing of the files below a root shows, the declared ones, and those of `decks`.
fn names_among(
    paths: impl IntoIterator<Item = RelPath>,
    suite: &Suite,
    decks: &BTreeMap<RelPath, PathBuf>,
) -> Vec<RelPath> {
    let marker = |path: RelPath| {
        let (folder, name) = path.as_str().rsplit_once('/')?;
        let folder =
            [MANIFEST, CATALOG].contains(&name).then(|| RelPath::try_from(folder.to_owned()).ok())??;
        Some((folder, name == MANIFEST))
    };
    let marked: Vec<_> = paths.into_iter().filter_map(marker).collect();
    let all: BTreeSet<RelPath> = marked
        .iter()
        .map(|(folder, _)| folder)
        .chain(suite.tables.named.keys())
        .chain(decks.keys())
        .cloned()
        .collect();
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

fn names_on_disk(root: &Path, suite: &Suite, decks: &BTreeMap<RelPath, PathBuf>) -> Result<Vec<RelPath>> {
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
    let names = names_among(markers, suite, decks);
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
