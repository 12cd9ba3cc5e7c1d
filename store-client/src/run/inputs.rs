//! Executing in a temporary copy of a case's inputs, for programs that write beside them.

use std::collections::HashMap;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use rayon::prelude::*;
use walkdir::{DirEntry, WalkDir};

use super::output_folder;
use super::slot::inputs_in;
use super::staging::Staging;
use crate::error::{Error, Result};
use crate::project::{COST, Case, MANIFEST, REGRESSION};
use crate::system::files::{self, shown};
use crate::system::owned::Owned;

/// Longer than any file system's clock tick, so that a write always changes a copy's time.
pub const TICK: Duration = Duration::from_secs(3);

pub struct WorkingCopy {
    pub dir: Owned,
    /// When each copied file was last changed.
    pub times: HashMap<PathBuf, SystemTime>,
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
    /// Of a folder, or of the one file that is the case's deck.
    pub fn of(case: &Case, source: &Path, dir: Owned) -> Result<Self> {
        let (base, paths) =
            match source.parent().filter(|_| case.deck.as_deref() == Some(source) && source.is_file()) {
                Some(folder) => (folder, vec![source.to_owned()]),
                None => (source, inputs_in(case, source).map_err(|error| error.about("`inputs`"))?),
            };
        dir.remove()?;
        fs_err::create_dir(&dir)?;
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
            files::copy_new(path, &target)?;
            let file = fs_err::File::options().write(true).open(&*target)?.into_file();
            file.set_modified(metadata.modified()?.min(SystemTime::now() - TICK))?;
            file.set_permissions(PermissionsExt::from_mode(metadata.permissions().mode() & 0o777 | 0o200))?;
            Ok(Some((target.to_path_buf(), file.metadata()?.modified()?)))
        };
        let times = paths.par_iter().filter_map(|path| copy(path).transpose()).collect::<Result<_>>()?;
        Ok(Self { dir, times })
    }

    /// Brings each file that the command made or wrote to into `slot`. With `keep`, the copy stays whole.
    pub fn collect(&self, slot: &Owned, staging: &Staging, keep: bool) -> Result<()> {
        for entry in files::list(&self.dir)? {
            if self.times.get(entry.path()) == Some(&fs_err::symlink_metadata(entry.path())?.modified()?) {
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
        Ok(())
    }
}
