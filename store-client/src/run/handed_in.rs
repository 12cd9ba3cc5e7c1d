//! Tells the inputs from the outputs in a folder where the user's own job ran.

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use super::slot::decks_read_by;
use super::staging::staged_names;
use crate::error::{Error, Result};
use crate::git::Repo;
use crate::project::{Case, Decks, Manifest, Project};
use crate::system::files::{self, shown};

pub struct HandedIn<'a> {
    case: &'a Case<'a>,
    folder: &'a Path,
    inputs: Option<PathBuf>,
    /// Its own deck, and those that it names.
    reads: BTreeSet<PathBuf>,
    decks: Decks,
    /// The names of its baseline's files.
    recorded: BTreeSet<&'a str>,
}

#[derive(PartialEq)]
pub enum Role {
    Input,
    /// Its deck, which the baseline has too. It is compared, but does not show that the job ran.
    RecordedDeck,
    Output,
}

impl<'a> HandedIn<'a> {
    pub fn new(case: &'a Case<'a>, manifest: Option<&'a Manifest>, folder: &'a Path) -> Result<Self> {
        Ok(Self {
            case,
            folder,
            inputs: case.inputs_dir(),
            reads: case.deck.as_ref().map(|_| decks_read_by(case)).transpose()?.unwrap_or_default(),
            decks: Decks::of(case.project, case.suite),
            recorded: manifest.into_iter().flat_map(Manifest::file_names).collect(),
        })
    }

    pub fn is_recorded(&self, name: &Path) -> bool {
        name.to_str().is_some_and(|name| self.recorded.contains(name))
    }

    /// Of the file `name`. An error if it shows that the job had other inputs than the case has now.
    pub fn role_of(&self, name: &Path) -> Result<Role> {
        let path = self.folder.join(name);
        let is_staged = staged_names(self.case).iter().any(|staged| name.starts_with(staged));
        // A folder's files may lie here, or the file or folder itself.
        let whole =
            |source: &PathBuf| Some(source.with_file_name(name)).filter(|file| file.starts_with(source));
        let places =
            self.inputs.iter().chain(&self.reads).flat_map(|source| [Some(source.join(name)), whole(source)]);
        let originals = Vec::from_iter(places.flatten().filter(|original| original.is_file()));
        let is_foreign =
            |file: &PathBuf| self.decks.holding(file) == Some(file) && !self.reads.contains(file);
        if !self.is_recorded(name) && (is_staged || originals.iter().chain([&path]).any(is_foreign)) {
            return Ok(Role::Input);
        }
        for original in &originals {
            let is_deck = self.reads.contains(original);
            // Where the job ran among the originals, only git knows what was there before.
            let is_unchanged = match fs_err::canonicalize(original)? == path {
                true => is_deck || as_committed(self.case.project)?.contains(&path),
                false => files::same_bytes(original, &path)?,
            };
            if is_unchanged {
                return Ok(if is_deck && self.is_recorded(name) { Role::RecordedDeck } else { Role::Input });
            }
        }
        originals
            .first()
            .map_or(Ok(()), |original| self.require_written(name, original))
            .map(|()| Role::Output)
    }

    /// For a file that differs from the input `original`: the job wrote to it, or it is another version.
    fn require_written(&self, name: &Path, original: &PathBuf) -> Result<()> {
        let (path, time) = (self.folder.join(name), |path: &Path| fs_err::metadata(path)?.modified());
        let goes_unseen = self.reads.contains(original) && !self.case.is_native(&name.to_string_lossy());
        if self.is_recorded(name) || !goes_unseen && time(original)? <= time(&path)? {
            return Ok(());
        }
        Err(Error::new(format!("{} is not the case's input {} as that is now", shown(&path), shown(original)))
            .hint("run the job again; if it wrote that file itself, remove the file, or `touch` it to make it an output"))
    }
}

/// The files that are as the last commit has them.
fn as_committed(project: &Project) -> Result<&'static HashSet<PathBuf>> {
    static FILES: OnceLock<Result<HashSet<PathBuf>>> = OnceLock::new();
    let ask = || {
        let Some(repo) = Repo::around(&project.dir)? else { return Ok(HashSet::new()) };
        let Some(commit) = repo.commit("HEAD")? else { return Ok(HashSet::new()) };
        let mut files = HashSet::from_iter(repo.files_at(&commit, &repo.top)?);
        repo.changes_since(&commit)?.iter().for_each(|change| _ = files.remove(&change.path));
        Ok(files)
    };
    FILES.get_or_init(ask).as_ref().map_err(Clone::clone)
}
