//! The folders that hold the blobs of all of a user's projects, published or not.

use std::os::unix::fs::MetadataExt;
use std::path::Path;

use super::Location;
use crate::folders;

/// Where they are by default. So they are also known under `sudo`, in a backup, and after XDG's variables change.
const USUAL_PLACES: [&str; 2] = [".local/share/basemint/store", ".cache/basemint"];

impl Location {
    /// Whether it is a personal store or a cache, however its path is spelled.
    pub fn is_personal(&self) -> bool {
        let Self::Directory(path) = self else { return false };
        let real = std::fs::canonicalize(path).unwrap_or_else(|_| path.clone());
        USUAL_PLACES.iter().any(|place| path.ends_with(place) || real.ends_with(place))
            || [folders::private_store(), folders::cache()]
                .iter()
                .flatten()
                .any(|own| is_same_folder(own, path))
    }

    pub fn is_same_store(&self, other: &Self) -> bool {
        self == other
            || matches!((self, other), (Self::Directory(one), Self::Directory(other)) if is_same_folder(one, other))
    }
}

/// Through links and bind mounts too.
fn is_same_folder(one: &Path, other: &Path) -> bool {
    let inode = |path: &Path| std::fs::metadata(path).ok().map(|metadata| (metadata.dev(), metadata.ino()));
    inode(one).is_some_and(|one| Some(one) == inode(other))
}
