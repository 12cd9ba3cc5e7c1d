//! The project as it stood at the merge base, which the gate and version bumps compare with.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use basemint_config::client::{FILE_NAME, ProjectConfig, RelPath, normalise};
use basemint_proto::Digest;

use super::base::{default_branch, missing_base, usual_base};
use super::{Change, Repo};
use crate::error::{Error, Result};
use crate::project::{
    Case, CommittedFiles, MANIFEST, Manifest, Project, REGRESSION, Retired, Retirement, StoredInputs,
    in_the_past, tie,
};
use crate::system::files;

pub struct History {
    pub repo: Repo,
    /// As the user named it.
    pub base_name: String,
    base_flag: OnceLock<String>,
    base: String,
    tip: String,
    /// Sorted by path.
    pub changes: Vec<Change>,
    /// The base's own `basemint.toml`, where it has one that can be read.
    base_project: Option<Project>,
    /// Why the base's `basemint.toml` could not be used.
    pub config_problem: Option<String>,
}

/// The committed files that `manifest` gave `case` at `commit`.
pub fn committed_at(repo: &Repo, commit: &str, case: &Case, manifest: &Manifest) -> Result<CommittedFiles> {
    let committed = CommittedFiles::recorded(
        case,
        manifest,
        repo.read(commit, &Vec::from_iter(CommittedFiles::paths(case, manifest)))?,
    );
    let is_other = |(name, digest): &(&RelPath, &Digest)| {
        committed.files.get(*name).is_some_and(|file| {
            Digest::of(&file.bytes) != **digest && !files::only_line_ends_differ(&file.bytes, **digest)
        })
    };
    match manifest.committed.iter().find(is_other) {
        Some((name, _)) => Err(Error::new(format!(
            "git holds another {REGRESSION}/{name} at {commit:.10} than that commit's manifest names"
        ))
        .hint("if a filter of git's changed it, mark it `-filter` in .gitattributes")),
        None => Ok(committed),
    }
}

/// One case across the merge base and the working tree.
pub struct Past<'a> {
    pub head: Option<Case<'a>>,
    /// The case under the base's settings. Where the base has none for it, under the head's.
    pub base: Case<'a>,
    pub base_manifest: Result<Option<Manifest>>,
    /// At the base branch's tip, which may be ahead of the merge base.
    pub tip_manifest: Option<Manifest>,
    /// This branch's own record that the case has ended.
    pub retirement: Option<&'a Retirement>,
}

impl<'a> Past<'a> {
    /// The head's, unless only the base has the case.
    pub fn case(&self) -> &Case<'a> {
        self.head.as_ref().unwrap_or(&self.base)
    }

    /// The case that it was `same_as` on the base.
    pub fn base_twin(&self) -> Option<&Case<'a>> {
        let is_stand_in =
            self.head.as_ref().is_some_and(|head| std::ptr::eq(head.project, self.base.project));
        self.base.ties.same_as.as_deref().filter(|_| !is_stand_in && self.valid_base_manifest().is_none())
    }

    pub fn valid_base_manifest(&self) -> Option<&Manifest> {
        self.base_manifest.as_ref().ok()?.as_ref()
    }
}

impl History {
    /// Against `base`, or the default base branch. Either must exist.
    pub fn against(project: &Project, base: Option<&str>) -> Result<Self> {
        let repo = Repo::around(&project.dir)?.ok_or_else(|| {
            Error::new(format!(
                "{} is not in a git repository, so it has no base to compare with",
                project.dir.display()
            ))
            .hint("use `basemint check` to compare with the baselines on disk")
        })?;
        let name = base.map_or_else(|| usual_base(&repo), |base| Ok(base.to_owned()))?;
        let Some(tip) = repo.commit(&name)? else { return Err(missing_base(&repo, &name)?) };
        Self::open(project, repo, &name, tip)
    }

    /// As `against`, but with no `base` given and no default branch, against HEAD.
    /// `None` outside a repository, and before its first commit.
    pub fn against_nearest(project: &Project, base: Option<&str>) -> Result<Option<Self>> {
        if base.is_some() {
            return Self::against(project, base).map(Some);
        }
        let Some(repo) = Repo::around(&project.dir)? else { return Ok(None) };
        for name in [usual_base(&repo)?, "HEAD".to_owned()] {
            if let Some(tip) = repo.commit(&name)? {
                return Self::open(project, repo, &name, tip).map(Some);
            }
        }
        Ok(None)
    }

    fn open(project: &Project, repo: Repo, name: &str, tip: String) -> Result<Self> {
        let Some(base) = repo.merge_base([&tip, "HEAD"])? else {
            let error = Error::new(format!("HEAD and `{name}` have no merge base"));
            return Err(if repo.is_shallow()? {
                Error::new(format!("{error} in this shallow clone"))
                    .hint("run `git fetch --unshallow`; in GitHub Actions, check out with `fetch-depth: 0`")
            } else {
                error.hint("name the branch that this one started from with --base")
            });
        };
        let mut changes = repo.changes_since(&base)?;
        changes.sort_by(|one, other| one.path.cmp(&other.path));
        let mut history = Self {
            repo,
            base_name: name.into(),
            base_flag: OnceLock::new(),
            base,
            tip,
            changes,
            base_project: None,
            config_problem: None,
        };
        history.read_base_project(project)?;
        Ok(history)
    }

    fn read_base_project(&mut self, head: &Project) -> Result<()> {
        // Moving the file must not shake off the base's rules.
        let moved = self.changes.iter().filter(|change| change.deleted && change.path.ends_with(FILE_NAME));
        let files: Vec<_> =
            [&head.file].into_iter().chain(moved.map(|change| &change.path)).cloned().collect();
        let contents = self.repo.read(&self.base, &files)?;
        if let Some((file, bytes)) =
            files.into_iter().zip(contents).find_map(|(file, bytes)| Some((file, bytes?)))
        {
            let dir = file.parent().unwrap_or(&head.dir).to_owned();
            let read = |name: &str| {
                let path = Path::new("/").join(normalise(&dir.join(name).to_string_lossy()));
                self.at_base(&path).map_err(|error| error.message)
            };
            match ProjectConfig::parse("the base's basemint.toml", &bytes, &read) {
                Ok(config) => {
                    let retired = Retired::parse(&self.at_base(&Retired::path(&dir))?.unwrap_or_default());
                    let stored =
                        StoredInputs::parse(&self.at_base(&StoredInputs::path(&dir))?.unwrap_or_default());
                    let relative = |change: &Change| {
                        Some(pathdiff::diff_paths(&change.path, &dir)?.to_string_lossy().into_owned())
                    };
                    let changed_since = self.changes.iter().filter_map(relative).collect();
                    self.base_project = Some(Project {
                        dir,
                        file,
                        config,
                        retired: retired.unwrap_or_default(),
                        stored: stored.unwrap_or_default(),
                        changed_since,
                        converter: head.converter.clone(),
                        mentions: Default::default(),
                        ids: Default::default(),
                    });
                }
                Err(error) => {
                    self.config_problem = Some(format!("{error}; the head's settings stand in for it"))
                }
            }
        }
        Ok(())
    }

    /// The union of `cases` and the base's cases.
    pub fn pair<'a>(&'a self, project: &'a Project, cases: Vec<Case<'a>>) -> Result<Vec<Past<'a>>> {
        let mut pairs = pair_up(cases, self.base_cases(self.base_project.as_ref().unwrap_or(project))?);
        self.follow_moves(&mut pairs)?;
        let files: Vec<_> = pairs.iter().map(|(_, base)| base.dir.join(MANIFEST)).collect();
        let at_base = self.repo.read(&self.base, &files)?;
        let at_tip =
            if self.tip == self.base { at_base.clone() } else { self.repo.read(&self.tip, &files)? };
        let parse = |bytes: Option<Vec<u8>>| bytes.map(|bytes| Manifest::parse(&bytes)).transpose();
        let past = pairs.into_iter().zip(at_base).zip(at_tip).map(|(((head, base), at_base), at_tip)| Past {
            retirement: project.retired.0.get(&base.id).filter(|record| self.is_new(&base.id, record)),
            head,
            base,
            base_manifest: parse(at_base),
            tip_manifest: parse(at_tip).ok().flatten(),
        });
        let ended_earlier = |past: &Past| {
            past.head.is_none()
                && matches!(past.base_manifest, Ok(None))
                && project.retired.0.contains_key(&past.base.id)
                && (past.retirement.is_none() || past.base.ties.same_as.is_none())
        };
        Ok(past.filter(|past| !ended_earlier(past)).collect())
    }

    fn is_new(&self, id: &str, record: &Retirement) -> bool {
        self.base_project.as_ref().is_none_or(|base| base.retired.0.get(id) != Some(record))
    }

    /// Pairs each case that the base lacks with the one whose manifest was moved to it, if any.
    fn follow_moves<'a>(&self, pairs: &mut Vec<(Option<Case<'a>>, Case<'a>)>) -> Result<()> {
        let manifest = |case: &Case| case.dir.join(MANIFEST);
        let was_deleted = |path: &Path| self.change_of(path).is_some_and(|change| change.deleted);
        let gone = Vec::from_iter((0..pairs.len()).filter(|&at| {
            was_deleted(&manifest(&pairs[at].1))
                && pairs[at].0.as_ref().is_none_or(|head| !manifest(head).exists())
        }));
        if gone.is_empty() {
            return Ok(());
        }
        let earlier =
            self.repo.read(&self.base, &Vec::from_iter(pairs.iter().map(|(_, base)| manifest(base))))?;
        let new = (0..pairs.len()).filter(|&at| earlier[at].is_none());
        let mut new = Vec::from_iter(new.filter_map(|at| {
            let path = manifest(pairs[at].0.as_ref()?);
            Some((at, std::fs::read(&path).ok()?, path))
        }));
        let (moves, mut left) = (self.repo.moves_since(&self.base, MANIFEST.as_ref())?, Vec::new());
        for old in gone {
            let place =
                moves.iter().fold(
                    manifest(&pairs[old].1),
                    |place, [from, to]| if *from == place { to.clone() } else { place },
                );
            let alike =
                Vec::from_iter((0..new.len()).filter(|&nth| Some(&new[nth].1) == earlier[old].as_ref()));
            // Cases with the same results have the same manifest, which git too would pair at random.
            let found = match alike[..] {
                [_, _, ..] => {
                    self.likest(&pairs[old].1, alike.iter().map(|&nth| (nth, new[nth].2.with_file_name(""))))?
                }
                _ => new.iter().position(|(_, _, path)| *path == place).or(alike.first().copied()),
            };
            if let Some(found) = found {
                let at = new.remove(found).0;
                pairs[at].1 = pairs[old].1.clone();
                left.push(old);
            }
        }
        // One that is still declared stays, as a case that has lost its baseline.
        left.retain(|&old| pairs[old].0.is_none());
        left.into_iter().rev().for_each(|old| drop(pairs.remove(old)));
        Ok(())
    }

    /// Which of `folders` has the most of the files that `case` had, or else its name.
    fn likest(&self, case: &Case, folders: impl Iterator<Item = (usize, PathBuf)>) -> Result<Option<usize>> {
        let paths = self.repo.files_at(&self.base, &case.dir)?;
        let files = Vec::from_iter(paths.iter().zip(self.repo.read(&self.base, &paths)?));
        let likeness = |(_, folder): &(usize, PathBuf)| {
            let is_there = |(path, bytes): &&(&PathBuf, Option<Vec<u8>>)| {
                path.strip_prefix(&case.dir).is_ok_and(|name| std::fs::read(folder.join(name)).ok() == *bytes)
            };
            std::cmp::Reverse((
                files.iter().filter(is_there).count(),
                folder.file_name() == case.dir.file_name(),
            ))
        };
        Ok(folders.min_by_key(likeness).map(|(nth, _)| nth))
    }

    fn change_of(&self, path: &Path) -> Option<&Change> {
        Some(&self.changes[self.changes.binary_search_by(|change| change.path.as_path().cmp(path)).ok()?])
    }

    /// The commit that the branch is compared with.
    pub fn base(&self) -> &str {
        &self.base
    }

    /// What a verb on someone else's machine needs, to work against the same base.
    pub fn base_flag(&self) -> &str {
        self.base_flag.get_or_init(|| match default_branch(&self.repo) {
            Ok(default) if default == self.base_name => String::new(),
            _ => format!(" --base {}", shlex::try_quote(&self.base_name).unwrap_or_default()),
        })
    }

    /// Whether `project`'s settings are other than at the merge base.
    pub fn has_other_settings(&self, project: &Project) -> bool {
        let rule_files = project.config.rule_files.iter().map(|name| project.resolve(name));
        rule_files.chain([project.file.clone()]).any(|path| self.change_of(&path).is_some())
    }

    fn base_cases<'a>(&self, project: &'a Project) -> Result<Vec<Case<'a>>> {
        let mut cases = project.cases_from(|suite| {
            let root = project.root_of(suite);
            let below_root = |path: &PathBuf| RelPath::try_from(path.strip_prefix(&root).ok()?).ok();
            Ok(in_the_past(
                project,
                suite,
                self.repo.files_at(&self.base, &root)?.iter().filter_map(below_root),
            ))
        })?;
        tie(&mut cases, false)?;
        Ok(cases)
    }

    /// Whether the file at `head` now is not what `base` was at the merge base.
    pub fn differs(&self, base: &Path, head: &Path) -> Result<bool> {
        if base == head {
            return Ok(self.change_of(head).is_some());
        }
        Ok(self.at_base(base)? != std::fs::read(head).ok())
    }

    /// The committed files that `manifest` gave `case` at the merge base.
    pub fn committed_at_base(&self, case: &Case, manifest: &Manifest) -> Result<CommittedFiles> {
        committed_at(&self.repo, &self.base, case, manifest)
    }

    /// A file's content at the merge base.
    pub fn at_base(&self, path: &Path) -> Result<Option<Vec<u8>>> {
        Ok(self.repo.read(&self.base, &[path.to_owned()])?.pop().flatten())
    }
}

/// A case is the same case if its folder is, or else if its id is: either may change alone.
fn pair_up<'a>(head: Vec<Case<'a>>, base: Vec<Case<'a>>) -> Vec<(Option<Case<'a>>, Case<'a>)> {
    let mut by_dir: BTreeMap<_, _> = base.into_iter().map(|case| (case.dir.clone(), case)).collect();
    let same_dir: Vec<_> = head.iter().map(|case| by_dir.remove(&case.dir)).collect();
    let mut by_id: BTreeMap<_, _> = by_dir.into_values().map(|case| (case.id.clone(), case)).collect();
    let mut pairs = Vec::new();
    for (case, base) in head.into_iter().zip(same_dir) {
        let base = base.or_else(|| by_id.remove(&case.id)).unwrap_or_else(|| case.clone());
        pairs.push((Some(case), base));
    }
    pairs.extend(by_id.into_values().map(|base| (None, base)));
    pairs
}
