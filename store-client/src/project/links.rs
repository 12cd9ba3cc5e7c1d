//! Where a case's links lead.

use std::path::{Path, PathBuf};

use basemint_config::client::normalise;
use walkdir::WalkDir;

use super::OUTPUT;

/// As many as the kernel follows.
const MOST_HOPS: usize = 40;

/// Each place that a link in `folder` leads to or through, whether it is still there or not.
pub fn link_targets(folder: &Path) -> Vec<PathBuf> {
    let entries = WalkDir::new(folder)
        .into_iter()
        .filter_entry(|entry| entry.depth() != 1 || entry.file_name() != OUTPUT);
    let links = entries.flatten().filter(|entry| entry.path_is_symlink());
    let hop = |link: &PathBuf| {
        let target = link.with_file_name(std::fs::read_link(link).ok()?);
        Some(Path::new("/").join(normalise(&target.to_string_lossy())))
    };
    let places =
        |link: PathBuf| std::iter::successors(hop(&link), hop).take(MOST_HOPS).chain(link.canonicalize());
    links.flat_map(|link| places(link.into_path())).collect()
}
