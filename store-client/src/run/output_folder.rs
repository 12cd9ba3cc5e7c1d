//! A case's `output/`, which basemint may share with the user: what in it is basemint's, and git's view of it.

use std::path::{Path, PathBuf};
use std::sync::Mutex;

use crate::error::{Error, Result};
use crate::git::Repo;
use crate::project::{OUTPUT, PROMOTING, SLOTS_LOCK};
use crate::system::files::{self, if_exists, shown};
use crate::system::owned::{self, Owned};

pub(super) const LAST_CHECK: &str = ".last-check.json";
pub(super) const REVIEW_PAGE: &str = ".review.html";
const IGNORE: &str = ".gitignore";
const IGNORE_ALL: &str = "*\n";
/// Where the user keeps files too, which git must go on seeing. Each slot adds a line.
const IGNORE_OWN: &str =
    "# Written by basemint.\n/.gitignore\n/.lock\n/.promoting/\n/.*.log\n/.*.work/\n/.*.inputs/\n";

/// It follows [`IGNORE_OWN`], by which such a file is known.
const IGNORE_JOBS: &str = "/.*.job/\n";

/// The hidden files that go with a slot.
#[derive(Clone, Copy)]
pub enum Companion {
    Log,
    Work,
    Inputs,
    /// The ticket of its job in a queue.
    Job,
}

impl Companion {
    fn ending(self) -> &'static str {
        match self {
            Self::Log => ".log",
            Self::Work => ".work",
            Self::Inputs => ".inputs",
            Self::Job => ".job",
        }
    }

    /// If `path` is one of this kind.
    pub fn slot_of(self, path: &Path) -> Option<PathBuf> {
        Some(path.with_file_name(path.file_name()?.to_str()?.strip_prefix('.')?.strip_suffix(self.ending())?))
    }

    pub fn of(self, slot: &Path) -> Owned {
        let name = format!(".{}{}", slot.file_name().unwrap_or_default().display(), self.ending());
        Owned::by_reserved_name(slot.with_file_name(name))
    }
}

/// Whether `path` lies directly in a case's `output/`, and basemint put it there.
pub fn is_own(path: &Path) -> bool {
    let in_output = |folder: &Path| folder.ends_with(OUTPUT) && folder.join(SLOTS_LOCK).exists();
    if !path.parent().is_some_and(in_output) {
        return false;
    }
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let companions = [Companion::Log, Companion::Work, Companion::Inputs, Companion::Job];
    [SLOTS_LOCK, IGNORE, PROMOTING, LAST_CHECK, REVIEW_PAGE].contains(&&*name)
        || name.starts_with('.') && companions.iter().any(|companion| name.ends_with(companion.ending()))
        || owned::is_marked(path, &Companion::Work.of(path))
}

/// One of the names above, which git then passes over.
pub(super) fn own_file(output: &Path, name: &str) -> Result<Owned> {
    let path = output.join(name);
    [output, &path].into_iter().try_for_each(files::refuse_symlink)?;
    ignore(output, Some(format!("/{name}\n")))?;
    Ok(Owned::by_reserved_name(path))
}

/// Makes git pass over basemint's files in `output`, and over `slot` if one is given.
pub fn keep_out_of_git(output: &Path, slot: Option<&Path>) -> Result<()> {
    let line = slot.and_then(Path::file_name).map(|name| format!("/{}/\n", name.display()));
    match (ignore(output, line)?, slot) {
        (false, Some(slot)) => require_ignored(&output.join(IGNORE), slot),
        _ => Ok(()),
    }
}

/// Adds `line` to its `.gitignore`. False if that is the user's.
fn ignore(output: &Path, line: Option<String>) -> Result<bool> {
    // An ensemble's members begin at once.
    static EDITING: Mutex<()> = Mutex::new(());
    let (_editing, path) = (EDITING.lock(), output.join(IGNORE));
    files::refuse_symlink(&path)?;
    let present = String::from_utf8_lossy(&if_exists(fs_err::read(&path))?.unwrap_or_default()).into_owned();
    let mut text = match &*present {
        IGNORE_ALL => return Ok(true),
        "" if fs_err::read_dir(output)?.flatten().all(|entry| is_own(&entry.path())) => IGNORE_ALL,
        "" => IGNORE_OWN,
        ours if ours.starts_with(IGNORE_OWN) && ours.ends_with('\n') => ours,
        _ => return Ok(false),
    }
    .to_owned();
    for line in line.iter().flat_map(|line| [IGNORE_JOBS, line]) {
        if text != IGNORE_ALL && !text.contains(&format!("\n{line}")) {
            text.push_str(line);
        }
    }
    if text != present {
        Owned::by_format(path).replace(text.as_bytes())?;
    }
    Ok(true)
}

/// The user's own `.gitignore` stays as it is, so it has to do the job.
fn require_ignored(ignore: &Path, slot: &Path) -> Result<()> {
    let Some(repo) = Repo::around(ignore.parent().unwrap_or(ignore))? else { return Ok(()) };
    let paths = [slot.join(owned::SLOT_MARKER), slot.join("file"), Companion::Log.of(slot).to_path_buf()];
    if repo.ignored(&paths)?.len() == paths.len() {
        return Ok(());
    }
    Err(Error::new(format!(
        "{} is not basemint's, and would let git take in the slot {}",
        shown(ignore),
        shown(slot)
    ))
    .hint(format!("add the lines `/{}/` and `/.*` to it", slot.file_name().unwrap_or_default().display())))
}
