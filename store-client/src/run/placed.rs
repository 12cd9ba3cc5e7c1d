//! A copy of a file that is put where `execute` runs, and whether the command has written to it.

use std::fs::Metadata;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use basemint_blobs::hash_file;
use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::system::files;

/// Longer than any file system's clock tick, so that a write always changes a copy's time.
const TICK: Duration = Duration::from_secs(3);

#[derive(Clone, Serialize, Deserialize)]
pub struct Placed {
    source: PathBuf,
    modified: SystemTime,
    size: u64,
    status: (u64, i64, i64),
}

fn status(file: &Metadata) -> (u64, i64, i64) {
    (file.ino(), file.ctime(), file.ctime_nsec())
}

impl Placed {
    /// The copy can be written to, and is no newer than `time`.
    pub fn copy(source: &Path, target: &Path, time: SystemTime) -> Result<Self> {
        files::copy_new(source, target)?;
        let file = fs_err::File::options().write(true).open(target)?.into_file();
        file.set_modified(time.min(SystemTime::now() - TICK))?;
        file.set_permissions(PermissionsExt::from_mode(fs_err::metadata(source)?.mode() & 0o777 | 0o200))?;
        let copy = file.metadata()?;
        Ok(Self {
            source: source.to_owned(),
            modified: copy.modified()?,
            size: copy.len(),
            status: status(&copy),
        })
    }

    /// A program may put the time back after a write, but not the status. That also changes with a link or a
    /// `chmod`, and may differ from node to node, so then the bytes decide.
    pub fn is_untouched_at(&self, path: &Path) -> bool {
        let digest = |path| hash_file(path).ok().map(|blob| blob.digest);
        path.symlink_metadata().is_ok_and(|file| {
            file.modified().is_ok_and(|time| time == self.modified)
                && file.len() == self.size
                && (status(&file) == self.status
                    || digest(path).is_some_and(|now| Some(now) == digest(&self.source)))
        })
    }
}
