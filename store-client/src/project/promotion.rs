//! Replaces a case's committed files and its manifest, all or none.
//!
//! All of it is first staged and synced in `output/.promoting/`. Then the files go in one by one, and the
//! manifest last. Whoever finds that folder after a kill or a power cut does the same steps again.

use std::path::Path;

use basemint_blobs::durable::sync_path;
use basemint_config::client::RelPath;
use basemint_proto::Digest;

use super::committed::CommittedFiles;
use super::manifest::Manifest;
use super::{Case, MANIFEST, OUTPUT, REGRESSION, integrity};
use crate::error::{Error, Result};
use crate::system::files::{self, if_exists, shown};
use crate::system::interrupt::uninterrupted;
use crate::system::owned::Owned;
use crate::terminal::{Printer, abridged};

pub const PROMOTING: &str = ".promoting";
/// In the staging folder: the digest of the manifest that is being replaced. It is written last.
const EARLIER: &str = "earlier";

/// Refuses a `regression/` whose files are not basemint's to replace. It comes before any slow work.
pub fn require_own_committed(case: &Case, current: &Manifest) -> Result<()> {
    own_files(case, current, None).map(drop)
}

/// Whether promoting `next` would change any tracked file.
pub fn would_change(case: &Case, current: Option<&Manifest>, next: &Manifest) -> Result<bool> {
    Ok(digest_of(current) != digest_of(Some(next)) || !integrity::drift(case, next)?.is_empty())
}

/// Makes `next` the baseline, in place of `current`. `committed` holds its committed files, unless they are those in place.
/// Returns whether anything changed.
pub fn promote(
    case: &Case,
    current: Option<&Manifest>,
    next: &Manifest,
    committed: Option<&CommittedFiles>,
) -> Result<bool> {
    if !would_change(case, current, next)? {
        return Ok(false);
    }
    if digest_of(Manifest::load(case)?.as_ref()) != digest_of(current) {
        return Err(Error::new(format!("{} was changed meanwhile", shown(&case.dir.join(MANIFEST))))
            .hint("look at that change, and try again; the run is still in its slot"));
    }
    let earlier = current.cloned().unwrap_or_else(|| Manifest::new(case.suite.manifest_schema));
    let staging = staging(case);
    let stage = || -> Result<()> {
        own_files(case, &earlier, Some(next))?;
        files::write_new(&staging.join(MANIFEST), &next.to_bytes())?;
        committed.map(|committed| committed.write(&staging.join(REGRESSION))).transpose()?;
        // Bytes before names, or a power cut could leave empty files where the baseline was.
        walkdir::WalkDir::new(&staging).into_iter().try_for_each(|entry| sync_path(entry?.path()))?;
        staging.join(EARLIER).replace(digest_of(current).to_string().as_bytes())?;
        Ok(sync_path(&staging)?)
    };
    stage().inspect_err(|_| drop(staging.remove()))?;
    uninterrupted(|| finish(case, &earlier, next))?;
    Ok(true)
}

/// Takes a baseline away, and nothing else in its folder. Repeating it is safe.
pub fn remove(case: &Case, manifest: &Manifest) -> Result<()> {
    for (_, path) in own_files(case, manifest, None)? {
        path.remove()?;
        path.remove_empty_parents(&case.dir);
    }
    Ok(Owned::by_format(case.dir.join(MANIFEST)).remove()?)
}

pub fn was_cut_off(case: &Case) -> bool {
    staging(case).exists()
}

fn staging(case: &Case) -> Owned {
    Owned::by_reserved_name(case.dir.join(OUTPUT).join(PROMOTING))
}

fn digest_of(manifest: Option<&Manifest>) -> Digest {
    Digest::of(&manifest.map(Manifest::to_bytes).unwrap_or_default())
}

/// Each path in `regression/` that going from `earlier` to `next` may write or remove.
fn own_files(case: &Case, earlier: &Manifest, next: Option<&Manifest>) -> Result<Vec<(RelPath, Owned)>> {
    let (folder, manifests) = (case.dir.join(REGRESSION), Vec::from_iter([earlier].into_iter().chain(next)));
    files::refuse_symlink(&folder)?;
    if folder.exists() && !folder.is_dir() {
        return Err(in_the_way(&[folder]));
    }
    let (mut own, mut others) = (Vec::new(), Vec::new());
    for entry in files::list(&folder)? {
        let name = files::rel_path(&entry)?;
        let is_taken = |manifest: &&Manifest| {
            let below = format!("{name}/");
            integrity::belongs(case, manifest, &name)
                || name.parents().any(|folder| manifest.committed.contains_key(folder))
                || manifest.committed.keys().any(|listed| listed.as_str().starts_with(&below))
        };
        if manifests.iter().any(is_taken) {
            files::refuse_symlink(entry.path())?;
            let digests = Vec::from_iter(
                manifests.iter().filter_map(|manifest| manifest.committed.get(&name).copied()),
            );
            match Owned::by_digest(entry.path().to_owned(), &digests)? {
                Some(path) => own.push((name, path)),
                None => others.push(entry.into_path()),
            }
        }
    }
    if others.is_empty() { Ok(own) } else { Err(in_the_way(&others)) }
}

fn in_the_way(paths: &[impl AsRef<Path>]) -> Error {
    let details = abridged(paths.iter().skip(1).map(|path| format!("so is {}", shown(path.as_ref()))));
    let first = paths.first().map(|path| shown(path.as_ref())).unwrap_or_default();
    Error {
        details,
        ..Error::new(format!(
            "{first} is in the way of the baseline, and no manifest shows that basemint wrote it"
        ))
    }
    .hint("move it out of regression/; or, if it is a baseline's, restore it and its manifest.json from git")
}

/// Repeating it is safe.
fn finish(case: &Case, earlier: &Manifest, next: &Manifest) -> Result<()> {
    let (staging, folder) = (staging(case), case.dir.join(REGRESSION));
    let staged = files::list(&staging.join(REGRESSION))?;
    if !staged.is_empty() {
        for (_, path) in own_files(case, earlier, Some(next))?
            .iter()
            .filter(|(name, _)| !next.committed.contains_key(name))
        {
            path.remove()?;
            path.remove_empty_parents(&folder);
        }
    }
    for entry in staged {
        let (name, copy) = (files::rel_path(&entry)?, staging.join("copy"));
        let digests = Vec::from_iter(
            [earlier, next].iter().filter_map(|manifest| manifest.committed.get(&name).copied()),
        );
        let place = Owned::by_digest(folder.join(&name), &digests)?
            .ok_or_else(|| in_the_way(&[folder.join(&name)]))?;
        // The staged file stays, for the next try. A link takes no room on a full disk.
        copy.remove()?;
        if fs_err::hard_link(entry.path(), &copy).is_err() {
            copy.replace(&fs_err::read(entry.path())?)?;
        }
        copy.move_to(&place)?;
        place.parent().map(sync_path).transpose()?;
    }
    staging.join(MANIFEST).move_to(&Owned::by_format(case.dir.join(MANIFEST)))?;
    sync_path(&case.dir)?;
    Ok(staging.remove()?)
}

/// Finishes a promotion that was cut off half way, and drops one that has left no trace. The caller holds the lock.
pub fn recover(case: &Case, printer: &Printer) -> Result<()> {
    let staging = staging(case);
    files::refuse_symlink(&staging)?;
    if !staging.exists() {
        return Ok(());
    }
    let current = Manifest::load(case)?;
    let follows = if_exists(fs_err::read(staging.join(EARLIER)))?
        == Some(digest_of(current.as_ref()).to_string().into_bytes());
    let earlier = current.unwrap_or_else(|| Manifest::new(case.suite.manifest_schema));
    match files::if_exists(fs_err::read(staging.join(MANIFEST)))? {
        Some(next) if follows && !integrity::drift(case, &earlier)?.is_empty() => {
            let next = Manifest::parse(&next)?;
            uninterrupted(|| finish(case, &earlier, &next))?;
            printer.note(&format!(
                "{}: finished recording version {}, which was cut off",
                case.id, next.version
            ));
            Ok(())
        }
        _ => Ok(staging.remove()?),
    }
}
