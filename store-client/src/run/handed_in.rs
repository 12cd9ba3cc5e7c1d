//! Tells the inputs from the outputs in a folder where the user's own job ran.

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use super::slot::decks_read_by;
use super::staging::staged_names;
use crate::error::Result;
use crate::files;
use crate::git::Repo;
use crate::project::{Case, Decks, Manifest, Project};

pub struct HandedIn<'a> {
    case: &'a Case<'a>,
    folder: &'a Path,
    /// Its `inputs`, and the decks that it reads.
    originals: Vec<PathBuf>,
    decks: Decks,
    /// What its baseline has is compared, even if it is an input's copy.
    outputs: BTreeSet<&'a str>,
}

impl<'a> HandedIn<'a> {
    pub fn new(case: &'a Case<'a>, manifest: Option<&'a Manifest>, folder: &'a Path) -> Result<Self> {
        let read = case.deck.as_ref().map(|_| decks_read_by(case)).transpose()?.unwrap_or_default();
        Ok(Self {
            case,
            folder,
            originals: case
                .inputs_dir()
                .into_iter()
                .chain(read)
                .filter_map(|path| path.canonicalize().ok())
                .collect(),
            decks: Decks::of(case.project, case.suite),
            outputs: manifest.into_iter().flat_map(Manifest::file_names).collect(),
        })
    }

    /// Whether the file `name` is one that a working copy would have left behind.
    pub fn is_input(&self, name: &Path) -> Result<bool> {
        let path = self.folder.join(name);
        if name.to_str().is_some_and(|name| self.outputs.contains(name)) {
            return Ok(false);
        }
        if self.decks.holding(&path) == Some(&path)
            || staged_names(self.case).iter().any(|staged| name.starts_with(staged))
        {
            return Ok(true);
        }
        // A folder's files may lie here, or the file or folder itself.
        let whole = |original: &PathBuf| {
            Some(original.with_file_name(name)).filter(|copy| copy.starts_with(original))
        };
        let originals =
            self.originals.iter().flat_map(|original| [Some(original.join(name)), whole(original)]).flatten();
        for original in originals.filter(|original| original.is_file()) {
            // Where the job ran among the originals, only git knows what was there before.
            let is_unchanged = match original == path {
                true => as_committed(self.case.project)?.contains(&path),
                false => files::same_bytes(&original, &path)?,
            };
            if is_unchanged {
                return Ok(true);
            }
        }
        Ok(false)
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
