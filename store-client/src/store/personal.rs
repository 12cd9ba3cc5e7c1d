//! The folders that have a store's layout and another job: a user's own, for all their projects, and a daemon's.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use basemint_blobs::{DAEMONS_MARKER, STAGING};

use super::Location;
use crate::system::folders;

/// Where they are by default. So they are also known under `sudo`, in a backup, and after XDG's variables change.
const USUAL_PLACES: [&str; 2] = [".local/share/basemint/store", ".cache/basemint"];

impl Location {
    /// Whether it is a personal store or a cache, however its path is spelled.
    pub fn is_personal(&self) -> bool {
        let Self::Directory(path) = self else { return false };
        self.spellings().any(|path| USUAL_PLACES.iter().any(|place| path.ends_with(place)))
            || [folders::private_store(), folders::cache()]
                .iter()
                .flatten()
                .any(|own| is_same_folder(own, path))
    }

    pub fn is_cache(&self) -> bool {
        self.spellings().any(|path| {
            path.ends_with(USUAL_PLACES[1])
                || path.join(super::lineage::FOLDER).exists()
                || folders::cache().is_ok_and(|own| is_same_folder(&own, &path))
        })
    }

    /// Whether it is the `blobs/` of a daemon's data directory, or a backup of one. The first release left no marker.
    pub fn is_a_daemons(&self) -> bool {
        self.spellings().any(|path| {
            path.join(DAEMONS_MARKER).exists()
                || path.ends_with("blobs") && path.with_file_name("FORMAT").exists()
        })
    }

    /// Whether it is a data directory itself, and no client has used it as a store.
    pub fn is_a_data_directory(&self) -> bool {
        self.spellings().any(|path| {
            ["FORMAT", "claims.jsonl"].iter().all(|name| path.join(name).exists())
                && !path.join(STAGING).exists()
        })
    }

    /// A directory's path as it was given, and without links.
    fn spellings(&self) -> impl Iterator<Item = PathBuf> {
        let given = if let Self::Directory(path) = self { Some(path.clone()) } else { None };
        given.into_iter().flat_map(|path| std::fs::canonicalize(&path).into_iter().chain([path]))
    }

    pub fn is_same_store(&self, other: &Self) -> bool {
        self == other
            || matches!((self, other), (Self::Directory(one), Self::Directory(other)) if is_same_folder(one, other))
    }
}

/// Through links and bind mounts too, and before it exists.
fn is_same_folder(one: &Path, other: &Path) -> bool {
    let inode = |path: &Path| std::fs::metadata(path).ok().map(|metadata| (metadata.dev(), metadata.ino()));
    one == other || inode(one).is_some_and(|one| Some(one) == inode(other))
}
