//! Replaces a case's committed files and its manifest, all or none.
//!
//! All of it is first staged and synced in `output/.promoting/`. Then the files go in one by one, and the
//! manifest last. Whoever finds that folder after a kill or a power cut does the same steps again.

use std::path::Path;

use basemint_blobs::durable::sync_path;
use basemint_config::client::RelPath;
use basemint_proto::Digest;

use super::output_folder::PROMOTING;
use super::{Bundle, Manifest, Slots, Workshop, integrity};
use crate::error::{Error, Result};
use crate::files::{self, if_exists, shown};
use crate::interrupt::uninterrupted;
use crate::owned::Owned;
use crate::project::{Case, MANIFEST, OUTPUT, REGRESSION};
use crate::report::{Printer, abridged};

/// In the staging folder: the digest of the manifest that is being replaced. It is written last.
const EARLIER: &str = "earlier";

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

    /// Refuses a `regression/` whose files are not basemint's to replace. It comes before any slow work.
    pub fn require_own_bundle(&self) -> Result<()> {
        own_files(self.case, &self.next_manifest(), None).map(drop)
    }

    /// Makes `manifest` the baseline. `bundle` holds its committed files, unless they are those in place.
    /// Returns whether anything changed.
    pub fn promote(&self, manifest: &Manifest, bundle: Option<&Bundle>) -> Result<bool> {
        if !self.would_change(manifest)? {
            return Ok(false);
        }
        let earlier = digest_of(self.manifest.as_ref());
        if digest_of(Manifest::load(self.case)?.as_ref()) != earlier {
            return Err(Error::new(format!(
                "{} was changed meanwhile",
                shown(&self.case.dir.join(MANIFEST))
            ))
            .hint("look at that change, and try again; the run is still in its slot"));
        }
        let staging = staging(self.case);
        let stage = || -> Result<()> {
            own_files(self.case, &self.next_manifest(), Some(manifest))?;
            files::write_new(&staging.join(MANIFEST), &manifest.to_bytes())?;
            bundle.map(|bundle| bundle.write(&staging.join(REGRESSION))).transpose()?;
            // Bytes before names, or a power cut could leave empty files where the baseline was.
            walkdir::WalkDir::new(&staging).into_iter().try_for_each(|entry| sync_path(entry?.path()))?;
            staging.join(EARLIER).replace(earlier.to_string().as_bytes())?;
            Ok(sync_path(&staging)?)
        };
        stage().inspect_err(|_| drop(staging.remove()))?;
        uninterrupted(|| finish(self.case, &self.next_manifest(), manifest))?;
        Ok(true)
    }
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

/// Finishes a promotion that was cut off half way, and drops one that has left no trace.
pub(super) fn recover(case: &Case, _held: &Slots, printer: &Printer) -> Result<()> {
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

/// For every verb, before it reads a baseline.
pub fn recover_all(cases: &[Case], printer: &Printer) -> Result<()> {
    for case in cases.iter().filter(|case| staging(case).exists()) {
        recover(case, &Slots::lock(case, printer)?, printer).map_err(|error| error.about(&case.id))?;
    }
    Ok(())
}
