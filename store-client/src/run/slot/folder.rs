//! A slot on disk: `output/<label>/`.
//!
//! While a command may be running in it, its record and captured files wait in `output/.<label>.work/`,
//! out of the command's sight. So that folder with no record in it marks a run that did not finish.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use basemint_config::client::RelPath;
use basemint_proto::BlobInfo;

use super::label::Label;
use super::record::Record;
use crate::error::{Error, Result};
use crate::project::{CAPTURED, Case, output_name};
use crate::run::cost::Cost;
use crate::run::output_folder::Companion;
use crate::run::redact::Placeholders;
use crate::run::secrets::Secrets;
use crate::system::files;
use crate::system::interrupt::uninterrupted;
use crate::system::owned::{Owned, SLOT_MARKER};

/// In the work folder: what `extract` must not see.
const SET_ASIDE: &str = "aside";

pub struct Slot {
    pub dir: Owned,
    pub work: Owned,
    pub log: Owned,
    /// As the user knows it.
    pub label: Label,
    pub record: Record,
    /// A file that was changed by hand in the slot that this one is a copy of.
    pub edited: Option<RelPath>,
    pub secrets: Secrets,
    /// Of the commands that this process ran for it.
    pub cost: Cost,
}

impl Slot {
    pub fn new(dir: Owned, label: Label, record: Record, secrets: Secrets) -> Self {
        let (work, log) = (Companion::Work.of(&dir), Companion::Log.of(&dir));
        Self { dir, work, log, label, record, edited: None, secrets, cost: Cost::default() }
    }

    /// Leaves it open, and without a file. At each step its marker or its work folder proves it basemint's.
    pub fn empty(&self) -> Result<()> {
        self.work.vouch_for(&self.dir)?;
        for stale in [SLOT_MARKER, CAPTURED, SET_ASIDE] {
            self.work.join(stale).remove()?;
        }
        self.dir.remove()?;
        self.log.remove()?;
        fs_err::create_dir(&self.dir)?;
        Ok(self.work.vouch_for(&self.dir)?)
    }

    pub fn discard(&self) -> Result<()> {
        self.work.vouch_for(&self.dir)?;
        Ok([&self.dir, &self.log, &self.work].into_iter().try_for_each(Owned::remove)?)
    }

    pub fn placeholders<'a>(&self, case: &'a Case) -> Placeholders<'a> {
        Placeholders::new(case, Some(&self.dir), &self.record.folders)
    }

    /// The files and links that commands wrote, sorted.
    pub fn outputs(&self) -> Result<Vec<RelPath>> {
        files::refuse_symlink(&self.dir)?;
        self.record.outputs_in(&self.dir)
    }

    /// Where each output that is a file lies, as it was captured.
    pub fn readable_outputs(&self) -> Result<Vec<(String, PathBuf)>> {
        let outputs = self.outputs()?.into_iter().filter(|name| self.regular_file(name).is_ok());
        Ok(outputs.map(|name| (name.to_string(), self.original(&name))).collect())
    }

    pub fn remove_committed(&mut self) -> Result<()> {
        for name in files::list(&self.dir)?.iter().map(files::below_root) {
            if self.record.is_committed(&name) {
                self.dir.join(&name).remove()?;
                self.dir.join(&name).remove_empty_parents(&self.dir);
            }
        }
        self.record.committed = Some(BTreeSet::new());
        Ok(())
    }

    /// Where an output's bytes are. A link counts only if it leads to a file inside the slot.
    pub fn regular_file(&self, name: &RelPath) -> Result<PathBuf> {
        let target = std::fs::canonicalize(self.dir.join(name)).ok();
        target.filter(|target| target.starts_with(&self.dir) && target.is_file()).ok_or_else(|| {
            Error::new(format!(
                "the output {name} is not a regular file, nor a symlink to one inside the slot"
            ))
            .hint(format!("write a copy, or leave it out: native = [\"**/*\", \"!{name}\"]"))
        })
    }

    /// Where the captured bytes of a native file go, or are, while the slot is open.
    pub fn captured(&self, name: &str) -> Owned {
        self.work.join(CAPTURED).join(name)
    }

    /// Where a native file is with the bytes that were captured, once the slot is closed.
    pub fn original(&self, name: &RelPath) -> PathBuf {
        original_in(&self.dir, &self.record, name)
    }

    pub fn originals(&self) -> BTreeMap<BlobInfo, PathBuf> {
        self.record.native.iter().map(|(name, blob)| (*blob, self.original(name))).collect()
    }

    /// As `original`, if the native file `name` is `blob`.
    pub fn holding(&self, name: &RelPath, blob: &BlobInfo) -> Option<PathBuf> {
        (self.record.native.get(name) == Some(blob)).then(|| self.original(name))
    }

    pub fn set_aside(&self, name: &RelPath) -> Result<()> {
        let path = self.dir.join(name);
        path.move_to(&self.work.join(SET_ASIDE).join(name))?;
        path.remove_empty_parents(&self.dir);
        Ok(())
    }

    pub fn bring_back(&self) -> Result<()> {
        let aside = self.work.join(SET_ASIDE);
        for name in files::list(&aside)?.iter().map(files::below_root) {
            if self.dir.join(&name).symlink_metadata().is_err() {
                aside.join(&name).move_to(&self.dir.join(&name))?;
            }
        }
        Ok(())
    }

    /// From here on the native files can be used, whatever becomes of the extraction.
    pub fn save_record(&self) -> Result<()> {
        let folder = if self.work.exists() { &self.work } else { &self.dir };
        self.write_marker(folder, &self.record)
    }

    /// Outputs are not synced, so a power cut spoils a slot in any case, and their digests tell. What must outlast
    /// it is the proof that the slot is basemint's, and where there is a log, a blank marker gives that.
    fn write_marker(&self, folder: &Owned, record: &Record) -> Result<()> {
        let (marker, bytes) = (folder.join(SLOT_MARKER), record.to_bytes(&self.label)?);
        Ok(if self.log.is_file() { marker.replace_unsynced(&bytes) } else { marker.replace(&bytes) }?)
    }

    pub fn mark_crashed(&self) -> Result<()> {
        files::refuse_symlink(&self.dir)?;
        self.write_marker(&self.dir, &Record { crashed: true, ..Record::default() })
    }

    /// Readies a closed slot for a command.
    pub fn open(&self) -> Result<()> {
        files::refuse_symlink(&self.dir.join(CAPTURED))?;
        uninterrupted(|| {
            let begun = self.work.vouch_for(&self.dir).map_err(Error::from).and_then(|()| self.save_record());
            // On a full disk, the finished run must not come to look like an unfinished one.
            begun.inspect_err(|_| drop(self.work.remove()))?;
            files::if_exists(self.dir.join(CAPTURED).move_to(&self.work.join(CAPTURED)))?;
            Ok(self.dir.join(SLOT_MARKER).remove()?)
        })
    }

    /// Brings back the record and the captured files. Repeating it after a crash is safe.
    pub fn close(&self) -> Result<()> {
        self.save_record()?;
        if !files::list(&self.work.join(CAPTURED))?.is_empty() {
            self.dir.join(CAPTURED).remove()?;
            self.work.join(CAPTURED).move_to(&self.dir.join(CAPTURED))?;
        }
        uninterrupted(|| {
            self.work.join(SLOT_MARKER).move_to(&self.dir.join(SLOT_MARKER))?;
            Ok(self.work.remove()?)
        })
    }
}

pub fn original_in(slot: &Path, record: &Record, name: &RelPath) -> PathBuf {
    let captured = record.native.get(name).map(|blob| slot.join(CAPTURED).join(blob.digest.to_string()));
    captured.filter(|path| path.is_file()).unwrap_or_else(|| slot.join(output_name(name.as_str())))
}
