//! The files of a project that could be a run's sources. A process looks once, however many cases it has.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use basemint_blobs::hash_file;
use basemint_proto::Digest;
use serde::{Deserialize, Serialize};
use walkdir::{DirEntry, WalkDir};

use super::among_decks::SharedInputs;
use crate::error::Result;
use crate::git::Repo;
use crate::project::{COST, Case, MANIFEST, Mentions, OUTPUT, Project, REGRESSION, StoredInputs};
use crate::run::inputs::is_bookkeeping;

/// Past these, a file is known by its size and time, so that data beside the code cost no run its time.
const LARGEST_HASHED: u64 = 16 << 20;
const ALL_HASHED: u64 = 256 << 20;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Stamp {
    Content(Digest),
    SizeAndTime(u64, i64, i64),
}

/// The files outside the cases' folders that differ from a commit.
#[derive(Default)]
pub struct Changes {
    pub changed: Vec<PathBuf>,
    /// Those that git has come to track.
    pub added: Vec<PathBuf>,
    untracked: Vec<PathBuf>,
}

type Paths = Arc<Vec<PathBuf>>;

pub struct Survey {
    repo: Option<Repo>,
    pub commit: Option<String>,
    dir: PathBuf,
    tracked: HashSet<PathBuf>,
    cases: HashSet<PathBuf>,
    pub mentions: Mentions,
    shared_inputs: SharedInputs,
    /// Settings, and what this process itself writes.
    no_sources: HashSet<PathBuf>,
    loose: OnceLock<Vec<PathBuf>>,
    recent: OnceLock<Vec<PathBuf>>,
    /// By a suite's address, and whether its case has a deck.
    bearing: Mutex<HashMap<(usize, bool), Paths>>,
    changes: Mutex<HashMap<String, Option<Arc<Changes>>>>,
    digests: Mutex<HashMap<PathBuf, (Stamp, Digest)>>,
    hashed: AtomicU64,
}

impl Survey {
    pub fn of(project: &Project) -> Result<&'static Self> {
        static SURVEY: OnceLock<Result<Survey>> = OnceLock::new();
        SURVEY.get_or_init(|| Self::new(project)).as_ref().map_err(Clone::clone)
    }

    fn new(project: &Project) -> Result<Self> {
        // Where git cannot answer, or passes over the project, the folder itself is read.
        let is_seen = |repo: &Repo| {
            repo.ignored(std::slice::from_ref(&project.file)).is_ok_and(|found| found.is_empty())
        };
        let repo = Repo::around(&project.dir).ok().flatten().filter(is_seen);
        let commit = repo.as_ref().map(|repo| repo.commit("HEAD")).transpose()?.flatten();
        let tracked =
            repo.as_ref().zip(commit.as_ref()).map(|(repo, commit)| repo.files_at(commit, &repo.top));
        let settings = project.config.rule_files.iter().map(|name| project.resolve(name));
        let arguments = std::env::args_os().filter_map(|argument| {
            std::fs::canonicalize(argument.to_str()?.rsplit('=').next()?).ok().filter(|path| is_report(path))
        });
        // Their digests are among a case's settings.
        let stored = project.stored.0.keys().map(|name| project.dir.join(name));
        Ok(Self {
            tracked: tracked.transpose()?.into_iter().flatten().collect(),
            cases: project.cases()?.into_iter().flat_map(|case| [case.dir, case.home]).collect(),
            mentions: Mentions::of(project),
            shared_inputs: SharedInputs::default(),
            no_sources: settings
                .chain([project.file.clone(), StoredInputs::path(&project.dir)])
                .chain(stored)
                .chain(arguments)
                .collect(),
            repo,
            commit,
            dir: project.dir.clone(),
            loose: OnceLock::new(),
            recent: OnceLock::new(),
            bearing: Mutex::default(),
            changes: Mutex::default(),
            digests: Mutex::default(),
            hashed: AtomicU64::new(0),
        })
    }

    pub fn case_folders(&self) -> impl Iterator<Item = &PathBuf> {
        self.cases.iter()
    }

    pub fn is_tracked(&self, path: &Path) -> bool {
        self.tracked.contains(path)
    }

    /// The files outside the cases' folders that `commit` does not stand for.
    pub fn loose(&self) -> &[PathBuf] {
        self.loose.get_or_init(|| {
            let changes = self.commit.as_ref().and_then(|commit| self.changes_since(commit).ok()?);
            let mut paths = match (changes, self.repo.as_ref().map(Repo::files)) {
                (Some(changes), _) => [&changes.changed[..], &changes.added, &changes.untracked].concat(),
                (None, Some(Ok(files))) => files,
                (None, _) => vec![self.dir.clone()],
            };
            // A submodule, or a repository within this one.
            let is_code = |entry: &DirEntry| {
                entry.depth() == 0 || !is_apart(entry) && !self.cases.contains(entry.path())
            };
            let folders =
                Vec::from_iter(paths.iter().filter(|path| path.is_dir() && !path.is_symlink()).cloned());
            paths.extend(folders.iter().flat_map(|folder| files(WalkDir::new(folder), is_code)));
            paths
                .retain(|path| self.is_shared(path) && (self.is_tracked(path) || !is_being_printed_to(path)));
            paths
        })
    }

    /// The tracked files outside the cases' folders that `is_recent` picks, the first time that it is asked.
    pub fn recent(&self, is_recent: impl Fn(&Path) -> bool) -> &[PathBuf] {
        self.recent.get_or_init(|| {
            self.tracked.iter().filter(|path| is_recent(path) && self.is_shared(path)).cloned().collect()
        })
    }

    /// What `find` gave for the first case of this kind, so that no case goes through all the others' decks.
    pub fn for_kind_of(&self, case: &Case, find: impl FnOnce() -> Vec<PathBuf>) -> Paths {
        let kind = (std::ptr::from_ref(case.suite).addr(), case.deck.is_some());
        let mut known = self.bearing.lock().unwrap_or_else(PoisonError::into_inner);
        known.entry(kind).or_insert_with(|| find().into()).clone()
    }

    /// All the tracked files outside the cases' folders.
    pub fn tracked(&self) -> impl Iterator<Item = &PathBuf> {
        self.tracked.iter().filter(|path| self.is_shared(path))
    }

    /// `None` if this clone lacks the commit.
    pub fn changes_since(&self, commit: &str) -> Result<Option<Arc<Changes>>> {
        let mut known = self.changes.lock().unwrap_or_else(PoisonError::into_inner);
        if !known.contains_key(commit) {
            known.insert(commit.to_owned(), self.ask_git(commit)?.map(Arc::new));
        }
        Ok(known[commit].clone())
    }

    fn ask_git(&self, commit: &str) -> Result<Option<Changes>> {
        let Some(repo) = &self.repo else { return Ok(None) };
        let Some(commit) = repo.commit(commit)? else { return Ok(None) };
        let (earlier, mut changes) =
            (BTreeSet::from_iter(repo.files_at(&commit, &repo.top)?), Changes::default());
        for change in repo.changes_since(&commit)?.into_iter().filter(|change| self.is_shared(&change.path)) {
            match (change.tracked, earlier.contains(&change.path)) {
                (true, true) => changes.changed.push(change.path),
                (true, false) => changes.added.push(change.path),
                (false, _) => changes.untracked.push(change.path),
            }
        }
        Ok(Some(changes))
    }

    fn is_shared(&self, path: &Path) -> bool {
        self.could_be_source(path)
            && !path.ancestors().any(|folder| self.cases.contains(folder) || is_bookkeeping(folder))
    }

    fn could_be_source(&self, path: &Path) -> bool {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let is_an_editors = name.ends_with('~') || name.starts_with('.') && name.ends_with(".swp");
        // CTest writes its logs while the cases run, and git does not always ignore a build's folder.
        let is_of_ctest = || {
            let mut folders = path.ancestors().filter(|folder| folder.ends_with("Testing/Temporary"));
            folders.any(|folder| {
                folder.parent().is_some_and(|logs| logs.with_file_name("CTestTestfile.cmake").exists())
            })
        };
        let is_a_blob = name.parse::<Digest>().is_ok();
        !(is_an_editors
            || is_a_blob
            || is_of_ctest()
            || name.starts_with(".git")
            || name == ".DS_Store"
            || self.no_sources.contains(path))
    }

    /// The files of a case's folder, its decks and its `inputs`, whatever git makes of them.
    pub fn own_files(&self, case: &Case) -> BTreeSet<PathBuf> {
        let is_its_own = |entry: &DirEntry| match entry.depth() {
            0 => true,
            1 if [OUTPUT, REGRESSION, MANIFEST, COST].iter().any(|name| entry.file_name() == *name) => false,
            _ => !self.cases.contains(entry.path()) && !is_bookkeeping(entry.path()),
        };
        let decks = self.mentions.read_by(case);
        let is_input = |entry: &DirEntry| entry.depth() == 0 || !is_bookkeeping(entry.path());
        let inputs = case.inputs_dir().and_then(|folder| self.inputs_in(case, &folder, &decks).ok());
        let inputs = inputs.into_iter().flatten().filter(|path| !path.is_dir());
        let inputs = inputs
            .chain(decks.iter().flat_map(|deck| files(WalkDir::new(deck).follow_links(true), is_input)));
        let own = files(WalkDir::new(&case.home), is_its_own).chain(inputs);
        own.filter(|path| self.could_be_source(path)).collect()
    }

    fn inputs_in(&self, case: &Case, folder: &Path, decks: &BTreeSet<PathBuf>) -> Result<Vec<PathBuf>> {
        self.shared_inputs.of(case, folder, decks, |path| self.cases.contains(path))
    }

    /// `None` unless it is a file.
    pub fn stamp(&self, path: &Path) -> Option<Stamp> {
        self.stamp_by(path, |size| {
            size <= LARGEST_HASHED && self.hashed.fetch_add(size, Relaxed) <= ALL_HASHED
        })
    }

    pub fn still_has(&self, path: &Path, stamp: Option<&Stamp>) -> bool {
        match stamp {
            Some(Stamp::Content(_)) => self.stamp_by(path, |size| size <= LARGEST_HASHED).as_ref() == stamp,
            _ => size_and_time(path).as_ref() == stamp,
        }
    }

    fn stamp_by(&self, path: &Path, hashes: impl Fn(u64) -> bool) -> Option<Stamp> {
        let outside @ Stamp::SizeAndTime(size, ..) = size_and_time(path)? else { return None };
        let digests = || self.digests.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, digest)) = digests().get(path).filter(|(known, _)| *known == outside) {
            return Some(Stamp::Content(*digest));
        }
        let Some(blob) = hashes(size).then(|| hash_file(path).ok()).flatten() else { return Some(outside) };
        digests().insert(path.to_owned(), (outside, blob.digest));
        Some(Stamp::Content(blob.digest))
    }
}

/// The case's own deck, and those that it names.
pub fn decks_read_by(case: &Case) -> Result<BTreeSet<PathBuf>> {
    let mentions = &Survey::of(case.project)?.mentions;
    Ok(mentions.read_by(case).into_iter().filter(|path| mentions.deck_holding(path).is_some()).collect())
}

/// The files and folders below `folder` that a working copy of it holds for `case`.
pub fn inputs_in(case: &Case, folder: &Path) -> Result<Vec<PathBuf>> {
    let survey = Survey::of(case.project)?;
    survey.inputs_in(case, folder, &survey.mentions.read_by(case))
}

fn files(walk: WalkDir, enters: impl FnMut(&DirEntry) -> bool) -> impl Iterator<Item = PathBuf> {
    let entries = walk.into_iter().filter_entry(enters).flatten();
    entries.filter(|entry| !entry.file_type().is_dir()).map(DirEntry::into_path)
}

fn size_and_time(path: &Path) -> Option<Stamp> {
    let metadata = std::fs::metadata(path).ok().filter(std::fs::Metadata::is_file)?;
    Some(Stamp::SizeAndTime(metadata.len(), metadata.mtime(), metadata.mtime_nsec()))
}

/// A hidden folder, a cache or a Python environment, which git would be told to pass over.
fn is_apart(entry: &DirEntry) -> bool {
    let is_tagged = || ["CACHEDIR.TAG", "pyvenv.cfg"].iter().any(|tag| entry.path().join(tag).exists());
    entry.file_type().is_dir() && (entry.file_name().as_encoded_bytes().starts_with(b".") || is_tagged())
}

fn is_report(path: &Path) -> bool {
    path.extension()
        .is_some_and(|extension| ["html", "xml", "md", "json"].iter().any(|known| extension == *known))
}

/// As after `> log`, or `| tee log`, which has just emptied it.
fn is_being_printed_to(path: &Path) -> bool {
    let Ok(file) = rustix::fs::stat(path) else { return false };
    let is_it = |stream: BorrowedFd| {
        rustix::fs::fstat(stream).is_ok_and(|open| (open.st_dev, open.st_ino) == (file.st_dev, file.st_ino))
    };
    file.st_size == 0 || is_it(std::io::stdout().as_fd()) || is_it(std::io::stderr().as_fd())
}
