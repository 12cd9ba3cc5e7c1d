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
use crate::project::{Case, EXTRACTED, HIDDEN_REGRESSION, REGRESSION, SUMMARY, is_extracted};
use crate::system::files;
use crate::system::owned::SLOT_MARKER;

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
        let present = BTreeSet::from_iter(record.outputs_in(slot)?);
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
        let names = BTreeSet::from_iter(
            present
                .iter()
                .chain(record.on_disk.keys())
                .chain(record.native.keys().filter(|name| !is_extracted(name))),
        );
        let (extracted, executed) = names.into_par_iter().filter(is_edited).cloned().partition(|name| {
            matches!(record.on_disk.get(name), Some(Some(_))) && !record.native.contains_key(name)
        });
        Ok(Self { executed, extracted })
    }

    pub fn first(&self) -> Option<&RelPath> {
        self.executed.first().or(self.extracted.first())
    }
}

/// If `dir` is a slot: its native files and its committed files, with paths hidden in those that are as they were left.
pub fn files_of_slot(dir: &Path) -> Result<Option<BTreeMap<PathBuf, PathBuf>>> {
    let Some(record) = Record::read(&dir.join(SLOT_MARKER))? else { return Ok(None) };
    let natives = record.native.keys().map(|name| (name.as_str().into(), original_in(dir, &record, name)));
    let mut listing: BTreeMap<PathBuf, _> = natives.collect();
    // The built-in summary, which no command wrote, gives no verdict beside the native files.
    let is_an_outputs =
        |path: &Path| !path.ends_with(SUMMARY) || dir.join(PathBuf::from_iter(path.iter().skip(1))).exists();
    let committed = files::list(dir)?.into_iter().map(|entry| (files::below_root(&entry), entry.into_path()));
    listing.extend(committed.filter(|(name, _)| record.is_committed(name) && is_an_outputs(name)));
    let Edits { executed, extracted } = Edits::of(dir, &record, None)?;
    for name in executed.union(&extracted) {
        let is_its_form =
            |path: &PathBuf| listing.contains_key(path) && (record.is_committed(path) || is_extracted(path));
        let mut names =
            Vec::from([REGRESSION, HIDDEN_REGRESSION, EXTRACTED].map(|folder| Path::new(folder).join(name)));
        names.retain(is_its_form);
        names.extend((executed.contains(name) || names.is_empty()).then(|| name.as_str().into()));
        for listed in names {
            match dir.join(name).symlink_metadata() {
                Ok(_) => listing.insert(listed, dir.join(name)),
                Err(_) => listing.remove(&listed),
            };
        }
    }
    Ok(Some(listing))
}
