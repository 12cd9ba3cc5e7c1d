//! How a slot's files differ from its record. The files win.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use basemint_blobs::hash_file;
use basemint_config::client::RelPath;
use basemint_proto::Digest;
use rayon::prelude::*;

use super::folder::original_in;
use super::record::Record;
use crate::error::Result;
use crate::files;
use crate::owned::SLOT_MARKER;
use crate::project::{Case, REGRESSION, SUMMARY, is_reserved};

/// The files that were changed, added or removed since basemint left the slot.
#[derive(Default)]
pub struct Edits {
    /// Those that stand for what `execute` wrote.
    pub executed: BTreeSet<RelPath>,
    /// Those that `extract` wrote.
    pub extracted: BTreeSet<RelPath>,
}

impl Edits {
    /// With a `case`, files that no baseline of it would take do not count.
    pub fn of(slot: &Path, record: &Record, case: Option<&Case>) -> Result<Self> {
        let entries = files::list(slot)?;
        let present =
            entries.iter().filter(|entry| !is_reserved(&files::below_root(entry))).map(files::rel_path);
        let present = present.collect::<Result<BTreeSet<_>>>()?;
        let has = |path: &Path, digest: Digest| {
            path.is_file() && hash_file(path).is_ok_and(|blob| blob.digest == digest)
        };
        let is_edited = |name: &&RelPath| {
            let (path, original) = (slot.join(name), original_in(slot, record, name));
            let native = record.native.get(*name).map(|blob| blob.digest);
            let as_left = match (record.on_disk.get(*name), case) {
                (Some(Some(digest)), _) => present.contains(*name) && has(&path, *digest),
                (Some(None), None) => true,
                (_, Some(case)) if native.is_none() && !case.is_native(name.as_str()) => true,
                _ => !present.contains(*name),
            };
            let is_checked = original == path && record.on_disk.get(*name) == Some(&native);
            !as_left || native.is_some_and(|digest| !is_checked && !has(&original, digest))
        };
        let names =
            BTreeSet::from_iter(present.iter().chain(record.on_disk.keys()).chain(record.native.keys()));
        let (extracted, executed) = names.into_par_iter().filter(is_edited).cloned().partition(|name| {
            matches!(record.on_disk.get(name), Some(Some(_))) && !record.native.contains_key(name)
        });
        Ok(Self { executed, extracted })
    }

    pub fn first(&self) -> Option<&RelPath> {
        self.executed.first().or(self.extracted.first())
    }
}

/// If `dir` is a slot: its native files and its bundle, with paths hidden in those that are as they were left.
pub fn files_of_slot(dir: &Path) -> Result<Option<BTreeMap<PathBuf, PathBuf>>> {
    let Some(record) = Record::read(&dir.join(SLOT_MARKER))? else { return Ok(None) };
    let natives = record.native.keys().map(|name| (name.as_str().into(), original_in(dir, &record, name)));
    let mut bundle = files::list(&dir.join(REGRESSION))?;
    // The built-in summary, which no command wrote, gives no verdict beside the native files.
    bundle.retain(|entry| entry.file_name() != SUMMARY || dir.join(files::below_root(entry)).exists());
    let bundle = bundle
        .iter()
        .map(|entry| (Path::new(REGRESSION).join(files::below_root(entry)), entry.path().to_owned()));
    let mut listing = BTreeMap::from_iter(natives.chain(bundle));
    let Edits { executed, extracted } = Edits::of(dir, &record, None)?;
    for name in executed.union(&extracted) {
        let committed = Path::new(REGRESSION).join(name);
        let was_committed = listing.remove(&committed).is_some();
        listing.remove(Path::new(name.as_str()));
        let names = [
            was_committed.then_some(committed),
            (executed.contains(name) || !was_committed).then(|| name.as_str().into()),
        ];
        if dir.join(name).symlink_metadata().is_ok() {
            listing.extend(names.into_iter().flatten().map(|listed| (listed, dir.join(name))));
        }
    }
    Ok(Some(listing))
}
