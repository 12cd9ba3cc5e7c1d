//! A case's slots, `output/<label>/`: making, finding and holding them.

use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use super::edits::Edits;
use super::folder::Slot;
use super::label::Label;
use super::record::Record;
use super::spans::Spans;
use super::survey::Survey;
use crate::error::{Error, Result};
use crate::project::{Case, Natives, OUTPUT, Project, SLOTS_LOCK};
use crate::run::Secrets;
use crate::run::command::{self, queue::Job};
use crate::run::output_folder::{self, Companion};
use crate::system::files::{self, shown};
use crate::system::owned::{Owned, SLOT_MARKER};
use crate::system::turns::aside;
use crate::terminal::Printer;

/// Held against other processes.
#[derive(Clone)]
pub struct Slots {
    dir: PathBuf,
    secrets: Secrets,
    _lock: Arc<std::fs::File>,
}

/// When the project's slots were executed, as this process first found them.
pub fn runs_of(project: &Project) -> &'static Spans {
    static RUNS: OnceLock<Spans> = OnceLock::new();
    RUNS.get_or_init(|| {
        let cases = Survey::of(project).into_iter().flat_map(Survey::case_folders);
        let entries = cases.flat_map(|folder| std::fs::read_dir(folder.join(OUTPUT))).flatten().flatten();
        let slots = entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()));
        slots.filter_map(|slot| Record::read(&slot.path().join(SLOT_MARKER)).ok()??.sources.span()).collect()
    })
}

impl Slots {
    pub fn lock(case: &Case, printer: &Printer) -> Result<Self> {
        let dir = case.dir.join(OUTPUT);
        let lock = dir.join(SLOTS_LOCK);
        [&dir, &lock].into_iter().try_for_each(|path| files::refuse_symlink(path))?;
        fs_err::create_dir_all(&dir)?;
        let lock = fs_err::File::options().create(true).append(true).open(lock)?.into_file();
        // Some cluster file systems have no locks. That must not keep a lone process from working.
        if let Err(std::fs::TryLockError::WouldBlock) = lock.try_lock() {
            printer.note(&format!("{}: waiting for another basemint to finish with it", case.id));
            aside(|| lock.lock())?;
        }
        output_folder::keep_out_of_git(&dir, None)?;
        Ok(Self { dir, secrets: Secrets::of_environment([case]), _lock: lock.into() })
    }

    pub fn path_of(&self, label: &Label) -> PathBuf {
        self.dir.join(label.as_str())
    }

    /// `None` if the folder is the user's.
    fn own(&self, label: &Label, record: Record) -> Result<Option<Slot>> {
        let (path, work) = (self.path_of(label), Companion::Work.of(&self.path_of(label)));
        files::refuse_symlink(&work)?;
        Ok(Owned::by_marker(path, &work)?
            .map(|dir| Slot::new(dir, label.clone(), record, self.secrets.clone())))
    }

    /// An empty slot, which counts as unfinished until its native files are recorded.
    pub fn begin(&self, label: &Label, record: Record) -> Result<Slot> {
        let path = self.path_of(label);
        Job::withdraw_from(&path)?;
        // Its command may also have outlived a slot that was removed by hand.
        if Companion::Work.of(&path).exists() || !path.exists() && command::was_in_use(&path) {
            command::end_survivors(&path, &Companion::Work.of(&path))?;
        }
        let Some(slot) = self.own(label, record)? else {
            let first = files::list(&path)?.first().map_or(path.clone(), |entry| entry.path().to_owned());
            return Err(Error::new(format!(
                "{} is in the way of the slot `{label}`, and basemint did not write it",
                shown(&first)
            ))
            .hint(format!("move {} away, or choose another slot with --label", shown(&path))));
        };
        output_folder::keep_out_of_git(&self.dir, Some(&path))?;
        slot.empty()?;
        Ok(slot)
    }

    /// A slot in which a job runs, or has run, as it is.
    pub fn in_use(&self, label: &Label, record: Record) -> Result<Option<Slot>> {
        Ok(self.own(label, record)?.filter(|slot| slot.work.exists() && !slot.dir.join(SLOT_MARKER).exists()))
    }

    /// Ends the jobs that an earlier basemint has left in any of them.
    pub fn withdraw_jobs(&self) -> Result<()> {
        let entries = fs_err::read_dir(&self.dir)?.flatten();
        let slots = Vec::from_iter(entries.filter_map(|entry| Companion::Job.slot_of(&entry.path())));
        slots.iter().try_for_each(|slot| Job::withdraw_from(slot))
    }

    pub fn discard(&self, label: &Label) -> Result<()> {
        Job::withdraw_from(&self.path_of(label))?;
        self.own(label, Record::default())?.map_or(Ok(()), |slot| slot.discard())
    }

    /// The slot, if basemint made it and its files are still those of its record.
    pub fn as_recorded(&self, case: &Case, label: &Label) -> Result<Option<Slot>> {
        let Some(mut slot) = self.recovered(case, label)? else { return Ok(None) };
        let Some(record) = Record::read(&slot.dir.join(SLOT_MARKER))? else { return Ok(None) };
        let edits = Edits::of(&slot.dir, &record, Some(case))?;
        slot.record = record;
        Ok((edits.first().is_none() && !slot.record.crashed).then_some(slot))
    }

    /// Closes a slot whose extraction was cut off.
    fn recovered(&self, case: &Case, label: &Label) -> Result<Option<Slot>> {
        let (path, work) = (self.path_of(label), Companion::Work.of(&self.path_of(label)));
        if !work.exists() {
            return self.own(label, Record::default());
        }
        if let Some(job) = Job::of(&path)?.filter(Job::is_awaited) {
            return Err(Error::new(format!("the slot `{label}` waits for {}", job.title()))
                .hint("the command that submitted it picks it up again"));
        }
        command::end_survivors(&path, &work)?;
        let record = Record::read(&work.join(SLOT_MARKER))?;
        let Some(mut slot) = record.map(|record| self.own(label, record)).transpose()?.flatten() else {
            return Err(Error::new(format!(
                "the run in the slot `{label}` did not finish, so its files cannot be used"
            ))
            .hint(format!("run {} again", case.command(&label.after("run")))));
        };
        let before = std::mem::take(&mut slot.record.on_disk);
        slot.bring_back()?;
        slot.note_files(case)?;
        // The extractor may have added files. But a native file that has changed may be a rerun by hand.
        slot.record
            .on_disk
            .extend(before.into_iter().filter(|(name, _)| slot.record.native.contains_key(name)));
        slot.close()?;
        Ok(Some(slot))
    }

    /// The slots whose records say that their native files are exactly `natives`.
    pub fn labels_with(&self, natives: &Natives) -> Result<Vec<Label>> {
        let has_them = |entry: &fs_err::DirEntry| {
            let record = Record::read(&entry.path().join(SLOT_MARKER)).ok().flatten();
            record.is_some_and(|record| record.native == *natives)
        };
        let entries = fs_err::read_dir(&self.dir)?.flatten().filter(has_them);
        Ok(entries.map(|entry| Label::own(&entry.file_name().to_string_lossy())).collect())
    }

    /// Any of those whose files are still so.
    pub fn with_natives(&self, case: &Case, natives: &Natives) -> Result<Option<Slot>> {
        Ok(self.labels_with(natives)?.iter().find_map(|label| self.as_recorded(case, label).ok()?))
    }
}
