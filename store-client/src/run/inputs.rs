//! Executing in a temporary copy of a case's inputs, for programs that write beside them.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use walkdir::{DirEntry, WalkDir};

use super::output_folder;
use super::placed::Placed;
use super::slot::inputs_in;
use super::staging::Staging;
use crate::error::{Error, Result};
use crate::project::{COST, Case, MANIFEST, REGRESSION};
use crate::system::files::{self, shown};
use crate::system::owned::Owned;

pub struct WorkingCopy {
    /// Holds the copy as deep as the project holds the inputs, so that what is written to `..` is seen.
    pub holder: Owned,
    pub dir: Owned,
    pub copied: Copied,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Copied {
    /// The copy's path in its holder.
    place: PathBuf,
    files: HashMap<PathBuf, Placed>,
}

/// Whether `path` is a baseline's own file or folder, and so no input.
pub fn is_baseline(path: &Path) -> bool {
    let beside_manifest = || {
        std::fs::read(path.with_file_name(MANIFEST))
            .is_ok_and(|bytes| String::from_utf8_lossy(&bytes).contains("test_case_version"))
    };
    [MANIFEST, REGRESSION, COST].iter().any(|name| path.ends_with(name)) && beside_manifest()
}

/// Whether `path` is git's or basemint's, with all below it.
pub fn is_bookkeeping(path: &Path) -> bool {
    path.ends_with(".git") || output_folder::is_own(path) || is_baseline(path)
}

/// The files below `source` that are no slot's or baseline's. Links are followed, so nothing is written through one.
pub fn files_below(source: &Path) -> Result<Vec<DirEntry>> {
    chosen_below(source, |_| true)
}

pub fn chosen_below(source: &Path, is_chosen: impl Fn(&Path) -> bool) -> Result<Vec<DirEntry>> {
    if !source.is_dir() {
        return Err(Error::new(format!("{} is not a folder", shown(source))));
    }
    let entries = WalkDir::new(source).min_depth(1).follow_links(true).into_iter();
    Ok(entries
        .filter_entry(|entry| is_chosen(entry.path()) && !is_bookkeeping(entry.path()))
        .collect::<Result<_, _>>()?)
}

impl WorkingCopy {
    pub fn at(holder: Owned, copied: Copied) -> Self {
        Self { dir: holder.join(&copied.place), holder, copied }
    }

    /// Of a folder, or of the one file that is the case's deck.
    pub fn of(case: &Case, source: &Path, holder: Owned) -> Result<Self> {
        let (base, paths) =
            match source.parent().filter(|_| case.deck.as_deref() == Some(source) && source.is_file()) {
                Some(folder) => (folder, vec![source.to_owned()]),
                None => (source, inputs_in(case, source).map_err(|error| error.about("`inputs`"))?),
            };
        let place = base.strip_prefix(&case.project.dir).ok().filter(|place| *place != Path::new(""));
        let place = place.unwrap_or(Path::new("copy")).to_owned();
        let dir = holder.join(&place);
        holder.remove()?;
        fs_err::create_dir_all(&dir)?;
        let copy = |path: &PathBuf| -> Result<_> {
            let name = path.strip_prefix(base).map_err(|error| Error::caused_by(&error))?;
            let (target, metadata) = (dir.join(name), fs_err::metadata(path)?);
            if !metadata.is_file() {
                // A program may expect an empty folder to write into.
                return Ok(metadata
                    .is_dir()
                    .then(|| fs_err::create_dir_all(&target))
                    .transpose()
                    .map(|_| None)?);
            }
            Ok(Some((target.to_path_buf(), Placed::copy(path, &target, metadata.modified()?)?)))
        };
        let files = paths.par_iter().filter_map(|path| copy(path).transpose()).collect::<Result<_>>()?;
        Ok(Self::at(holder, Copied { place, files }))
    }

    /// Brings each file that the command made or wrote to into `slot`. With `keep`, the copy stays whole.
    pub fn collect(&self, slot: &Owned, staging: &Staging, keep: bool) -> Result<()> {
        for entry in files::list(&self.dir)? {
            if self.copied.files.get(entry.path()).is_some_and(|file| file.is_untouched_at(entry.path())) {
                continue;
            }
            let name = files::below_root(&entry);
            // Python's bytecode is no result, and holds the path and the time of the copy.
            if staging.is_untouched(&name) || name.iter().any(|part| part == "__pycache__") {
                continue;
            }
            let target = slot.join(&name);
            if target.symlink_metadata().is_ok() {
                return Err(Error::new(format!(
                    "`execute` wrote {} both beside its inputs and into $BASEMINT_OUTPUT_DIR",
                    name.display()
                )));
            }
            if keep && entry.file_type().is_file() {
                files::copy_new(entry.path(), &target)?;
            } else {
                self.dir.join(&name).move_to(&target)?;
            }
        }
        self.require_nothing_outside()
    }

    fn require_nothing_outside(&self) -> Result<()> {
        let entries = WalkDir::new(&self.holder).sort_by_file_name().into_iter();
        let mut outside = entries.filter_entry(|entry| entry.path() != &*self.dir).flatten();
        let Some(file) = outside.find(|entry| entry.file_type().is_file()) else { return Ok(()) };
        let name = pathdiff::diff_paths(file.path(), &*self.dir).unwrap_or_default();
        Err(Error::failed(format!("`execute` wrote {}, outside the copy of its `inputs`", name.display())).hint(
            "set `inputs` to a folder that holds that place too, and `cd` from there; or write into $BASEMINT_OUTPUT_DIR",
        ))
    }
}
