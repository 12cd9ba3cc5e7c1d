//! What one machine sees of a run's files. A shared file system may show them to another later, or only in part.

use std::collections::BTreeMap;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};
use walkdir::{DirEntry, WalkDir};

use crate::system::files::shown;

/// Two machines may see a time rounded otherwise. A working copy's files are older than this.
const SLACK_SECONDS: i64 = 1;

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
struct Entry {
    size: u64,
    changed: i64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Listing {
    pub roots: Vec<PathBuf>,
    files: BTreeMap<String, Entry>,
}

impl Listing {
    /// Of all but the folders among and below `roots`.
    pub fn of(roots: Vec<PathBuf>) -> Self {
        // NFS keeps a deleted file that is still open under such a name.
        let counts = |entry: &DirEntry| {
            !entry.file_type().is_dir() && !entry.file_name().as_encoded_bytes().starts_with(b".nfs")
        };
        let note = |entry: DirEntry| {
            // Opening a file makes NFS ask its server.
            let opened =
                entry.file_type().is_file().then(|| std::fs::File::open(entry.path()).ok()).flatten();
            let file = opened.map_or_else(|| entry.path().symlink_metadata(), |file| file.metadata()).ok()?;
            Some((
                entry.path().to_string_lossy().into_owned(),
                Entry { size: file.len(), changed: file.mtime() },
            ))
        };
        let entries = roots.iter().flat_map(|root| WalkDir::new(root).follow_root_links(false)).flatten();
        Self { files: entries.filter(counts).filter_map(note).collect(), roots }
    }

    fn first_difference(&self, seen: &Self) -> Option<String> {
        let lack = self.files.iter().find_map(|(name, wanted)| match seen.files.get(name) {
            None => Some((name, "is missing")),
            Some(seen) if seen.size != wanted.size => Some((name, "has another size")),
            Some(seen) if (seen.changed - wanted.changed).abs() > SLACK_SECONDS => {
                Some((name, "has another time"))
            }
            Some(_) => None,
        });
        let extra =
            || Some((seen.files.keys().find(|name| !self.files.contains_key(*name))?, "is one too many"));
        lack.or_else(extra).map(|(name, how)| format!("{} {how}", shown(name.as_ref())))
    }

    /// Waits for this machine to see the same. Says what it lacks after `delay`.
    pub fn arrival(&self, delay: Duration) -> Result<(), String> {
        let start = Instant::now();
        while let Some(difference) = self.first_difference(&Self::of(self.roots.clone())) {
            if start.elapsed() > delay {
                return Err(format!("after {delay:?}, {difference}"));
            }
            std::thread::sleep(super::pause_after(start.elapsed()));
        }
        Ok(())
    }
}
