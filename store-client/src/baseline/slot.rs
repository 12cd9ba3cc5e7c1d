//! A slot on disk: `output/<label>/`.
//!
//! While a command may be running in it, its record and captured files wait in `output/.<label>.work/`,
//! out of the command's sight. So that folder with no record in it marks a run that did not finish.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::sync::Arc;

use basemint_config::client::RelPath;
use basemint_proto::BlobInfo;

use super::Natives;
use super::cost::Cost;
use super::record::Record;
use super::summary::SUMMARY;
use crate::error::{Error, Result};
use crate::files::{self, if_exists};
use crate::interrupt::uninterrupted;
use crate::project::{Case, OUTPUT, REGRESSION, SLOTS_LOCK};
use crate::report::{CaseReport, Printer};

pub const RECORD: &str = ".source.json";
/// Native files by digest, where the file in the slot has other bytes than those that were captured.
const CAPTURED: &str = ".captured";
/// In the work folder: what `extract` must not see.
const SET_ASIDE: &str = "aside";

/// Whether a path in a slot is basemint's own, and so no output.
pub fn is_reserved(path: &Path) -> bool {
    [REGRESSION, RECORD, CAPTURED].iter().any(|reserved| path.starts_with(reserved))
}

#[derive(Clone, Debug, PartialEq)]
pub struct Label(String);

impl FromStr for Label {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let plain = text.starts_with(char::is_alphanumeric)
            && text.chars().all(|c| c.is_alphanumeric() || "-_.@+".contains(c));
        (plain && text.len() <= 100)
            .then(|| Self(text.to_owned()))
            .ok_or("a label is up to 100 letters, digits and `-_.@+`, and starts with a letter or a digit")
    }
}

impl std::fmt::Display for Label {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.pad(&self.0)
    }
}

impl Label {
    pub const DEFAULT: &str = "latest";

    /// `verb`, and the flag that points it at this slot where it needs one.
    pub fn after(&self, verb: &str) -> String {
        if self.0 == Self::DEFAULT { verb.to_owned() } else { format!("{verb} --label {self}") }
    }

    /// For one of several runs that no later verb reads.
    pub fn numbered(nth: usize) -> Self {
        Self(format!(".run-{nth}"))
    }

    /// One that basemint itself chooses.
    pub fn own(name: &'static str) -> Self {
        Self(name.to_owned())
    }
}

/// A case's slots, held against other processes.
#[derive(Clone)]
pub struct Slots {
    dir: PathBuf,
    _lock: Arc<std::fs::File>,
}

impl Slots {
    pub fn lock(case: &Case, printer: &Printer) -> Result<Self> {
        let dir = case.dir.join(OUTPUT);
        let (lock, ignore) = (dir.join(SLOTS_LOCK), dir.join(".gitignore"));
        [&dir, &lock, &ignore].into_iter().try_for_each(|path| files::refuse_symlink(path))?;
        fs_err::create_dir_all(&dir)?;
        let lock = fs_err::File::create(lock)?.into_file();
        // Some cluster file systems have no locks. That must not keep a lone process from working.
        if let Err(std::fs::TryLockError::WouldBlock) = lock.try_lock() {
            printer.note(&format!("{}: waiting for another basemint to finish with it", case.id));
            lock.lock()?;
        }
        if !ignore.exists() {
            fs_err::write(ignore, "*\n")?;
        }
        Ok(Self { dir, _lock: lock.into() })
    }

    /// For a verb that reads a slot: what to report instead, if there is none.
    pub fn unless_absent(case: &Case, label: &Label) -> Result<Option<CaseReport>> {
        let absent = !case.dir.join(OUTPUT).join(&label.0).is_dir();
        let report = || {
            CaseReport::skipped_unless_named(case, &format!("it has no slot `{label}`"), &label.after("run"))
        };
        absent.then(report).transpose()
    }

    /// A path that no slot has, on the case's file system, and that git ignores.
    pub fn scratch(&self, name: &str) -> PathBuf {
        self.dir.join(format!(".{name}"))
    }

    fn slot(&self, label: &Label, record: Record) -> Result<Slot> {
        let (dir, work) = (self.dir.join(&label.0), self.scratch(&format!("{label}.work")));
        [&dir, &work].into_iter().try_for_each(|path| files::refuse_symlink(path))?;
        Ok(Slot {
            dir,
            work,
            log: self.scratch(&format!("{label}.log")),
            label: label.clone(),
            record,
            written_in: None,
            cost: Cost::default(),
        })
    }

    /// An empty slot, which counts as unfinished until its native files are recorded.
    pub fn begin(&self, label: &Label, record: Record) -> Result<Slot> {
        let slot = self.slot(label, record)?;
        fs_err::create_dir_all(&slot.work)?;
        for stale in [RECORD, CAPTURED, SET_ASIDE] {
            files::remove(&slot.work.join(stale))?;
        }
        files::remove(&slot.dir)?;
        files::remove(&slot.log)?;
        fs_err::create_dir(&slot.dir)?;
        Ok(slot)
    }

    pub fn discard(&self, label: &Label) -> Result<()> {
        let slot = self.slot(label, Record::executed())?;
        Ok([slot.dir, slot.work, slot.log].iter().try_for_each(|path| files::remove(path))?)
    }

    /// An existing slot, and whether it has a record of its native files. One filled by other means has none.
    pub fn reopen(&self, case: &Case, label: &Label) -> Result<(Slot, bool)> {
        let mut slot = self.slot(label, Record::executed())?;
        if slot.work.exists() && !slot.work.join(RECORD).exists() {
            return Err(Error::new(format!(
                "the run in the slot `{label}` did not finish, so its files cannot be used"
            ))
            .hint(format!("run {} again", case.command(&label.after("run")))));
        }
        if slot.work.exists() {
            slot.close()?;
        }
        files::refuse_symlink(&slot.dir.join(CAPTURED))?;
        let record = Record::read(&slot.dir.join(RECORD))?;
        let recorded = record.is_some();
        slot.record = record.unwrap_or(slot.record);
        Ok((slot, recorded))
    }

    /// An existing slot whose native files are on record.
    pub fn finished(&self, case: &Case, label: &Label) -> Result<Slot> {
        let (slot, recorded) = self.reopen(case, label)?;
        recorded.then_some(slot).ok_or_else(|| {
            Error::new(format!("the slot `{label}` has no record of its files"))
                .hint(format!("run {} first", case.command(&label.after("build"))))
        })
    }

    /// Any slot whose native files are exactly `natives`.
    pub fn with_natives(&self, case: &Case, natives: &Natives) -> Result<Option<Slot>> {
        let labels = fs_err::read_dir(&self.dir)?
            .flatten()
            .filter_map(|entry| entry.file_name().to_str()?.parse().ok());
        Ok(labels
            .filter_map(|label| self.finished(case, &label).ok())
            .find(|slot| slot.record.native == *natives))
    }
}

pub struct Slot {
    pub dir: PathBuf,
    work: PathBuf,
    pub log: PathBuf,
    pub label: Label,
    pub record: Record,
    /// Another folder that its files were in when they were written, and may mention.
    pub written_in: Option<PathBuf>,
    /// Of the commands that this process ran for it.
    pub cost: Cost,
}

impl Slot {
    /// The files and links that commands wrote, sorted.
    pub fn outputs(&self) -> Result<Vec<RelPath>> {
        files::refuse_symlink(&self.dir)?;
        let entries = files::list(&self.dir)?;
        entries.iter().filter(|entry| !is_reserved(&files::below_root(entry))).map(files::rel_path).collect()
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
    pub fn captured(&self, name: &str) -> PathBuf {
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
        files::move_to(&self.dir.join(name), &self.work.join(SET_ASIDE).join(name))?;
        files::remove_empty_parents(&self.dir, name);
        Ok(())
    }

    /// From here on the native files can be used, whatever becomes of the extraction.
    pub fn save_record(&self) -> Result<()> {
        Ok(files::write_whole(&self.work.join(RECORD), &self.record.to_bytes(&self.label), 0o666)?)
    }

    /// Readies a closed slot for a command.
    pub fn open(&self) -> Result<()> {
        uninterrupted(|| {
            fs_err::create_dir(&self.work)?;
            self.save_record()?;
            if_exists(fs_err::rename(self.dir.join(CAPTURED), self.work.join(CAPTURED)))?;
            files::remove(&self.dir.join(RECORD))?;
            Ok(files::remove(&self.log)?)
        })
    }

    /// Opens a slot that was filled by other means. If `record` fails, it can be tried again.
    pub fn open_unrecorded(&mut self, record: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        uninterrupted(|| {
            fs_err::create_dir(&self.work)?;
            record(self).inspect_err(|_| drop(files::remove(&self.work)))?;
            Ok(files::remove(&self.dir.join(CAPTURED))?)
        })
    }

    /// Brings back all that waited in the work folder. Repeating it after a crash is safe.
    pub fn close(&self) -> Result<()> {
        for entry in files::list(&self.work.join(SET_ASIDE))? {
            let place = self.dir.join(files::below_root(&entry));
            if place.symlink_metadata().is_err() {
                files::move_to(entry.path(), &place)?;
            }
        }
        if !files::list(&self.work.join(CAPTURED))?.is_empty() {
            files::remove(&self.dir.join(CAPTURED))?;
            files::move_to(&self.work.join(CAPTURED), &self.dir.join(CAPTURED))?;
        }
        uninterrupted(|| {
            files::move_to(&self.work.join(RECORD), &self.dir.join(RECORD))?;
            Ok(files::remove(&self.work)?)
        })
    }
}

pub(super) fn original_in(slot: &Path, record: &Record, name: &RelPath) -> PathBuf {
    let captured = record.native.get(name).map(|blob| slot.join(CAPTURED).join(blob.digest.to_string()));
    captured.filter(|path| path.is_file()).unwrap_or_else(|| slot.join(name))
}

/// If `dir` is a slot: its native files as they were captured, and its bundle. Paths in them are hidden.
pub fn files_of_slot(dir: &Path) -> Result<Option<BTreeMap<PathBuf, PathBuf>>> {
    let Some(record) = Record::read(&dir.join(RECORD))? else { return Ok(None) };
    let natives = record.native.keys().map(|name| (name.as_str().into(), original_in(dir, &record, name)));
    let mut bundle = files::list(&dir.join(REGRESSION))?;
    // The built-in summary, which no command wrote, gives no verdict beside the native files.
    bundle.retain(|entry| entry.file_name() != SUMMARY || dir.join(files::below_root(entry)).exists());
    let bundle = bundle
        .iter()
        .map(|entry| (Path::new(REGRESSION).join(files::below_root(entry)), entry.path().to_owned()));
    Ok(Some(natives.chain(bundle).collect()))
}
