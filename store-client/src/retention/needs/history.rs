//! What git adds to a working tree's needs: commits, remotes, indexes and other working trees.

use std::collections::HashSet;
use std::path::PathBuf;
use std::time::Duration;

use rayon::prelude::*;

use super::Needs;
use crate::error::{Error, Result};
use crate::git::{Repo, Versions, Walked};
use crate::project::{MANIFEST, Manifest, Project, StoredInputs};
use crate::system::files::shown;
use crate::terminal::{abridged, count};

/// Bounds the manifests that are in memory at once.
const MANIFESTS_PER_READ: usize = 512;

/// An object of git's, and its paths.
pub type Version = (String, Vec<PathBuf>);

#[derive(Clone, Copy)]
pub enum Reach {
    AllHistory,
    /// Every branch head and tag, and the commits of this last while.
    Since(Duration),
}

impl std::fmt::Display for Reach {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Self::AllHistory => out.write_str("all history of all refs"),
            Self::Since(span) => write!(
                out,
                "branch heads, tags and the last {}",
                count(span.as_secs().div_ceil(86_400), "day")
            ),
        }
    }
}

impl<'a> Needs<'a> {
    /// All that the project's repository names. Outside git, that is the project's working tree.
    pub fn of_repository(project: &'a Project, reach: Reach) -> Result<Self> {
        let mut needs = Self::of_working_tree(project)?;
        let Some(repo) = Repo::around(&project.dir)? else {
            let mut others =
                project.dir.ancestors().flat_map(|dir| [".hg", ".svn", ".jj"].map(|name| dir.join(name)));
            needs.doubts.extend(others.find(|path| path.exists()).map(|path| {
                Error::new(format!("the history in {} cannot be read, since it is not git's", shown(&path)))
            }));
            return Ok(needs);
        };
        let remote_tips = needs.remote_tips(&repo)?;
        needs.add_history(&repo, reach, &remote_tips)?;
        needs.add_beside_cases(&repo)?;
        Ok(needs)
    }

    /// For a look at a store, which asks no remote.
    pub fn of_clone(project: &'a Project) -> Result<Self> {
        let mut needs = Self::of_working_tree(project)?;
        if let Some(repo) = Repo::around(&project.dir)? {
            needs.add_history(&repo, Reach::AllHistory, &[])?;
        }
        Ok(needs)
    }

    /// Adds the other manifests of this and of other working trees, and doubts a case whose history is not this repository's.
    fn add_beside_cases(&mut self, repo: &Repo) -> Result<()> {
        let own: HashSet<_> = self.project.cases()?.iter().map(|case| case.dir.join(MANIFEST)).collect();
        self.doubts.extend(own.iter().filter(|path| path.exists()).find_map(|path| repo.name_of(path).err()));
        let mut paths = [repo.tracked(MANIFEST)?, repo.tracked(StoredInputs::FILE_NAME)?].concat();
        for other in repo.other_worktrees()? {
            self.add_versions(&other, false, |name| other.staged_versions_of(name))?;
            paths.extend(
                other
                    .files()?
                    .into_iter()
                    .filter(|path| path.ends_with(MANIFEST) || path.ends_with(StoredInputs::FILE_NAME)),
            );
        }
        for path in paths.iter().filter(|path| !own.contains(*path) && path.is_file()) {
            let bytes = fs_err::read(path)?;
            match path.ends_with(MANIFEST) {
                true => self.add_found(
                    Manifest::parse(&bytes).map_err(|error| error.about(shown(path))),
                    &bytes,
                    path,
                ),
                false => self.add_record(Some(&bytes), path, &shown(path)),
            }
        }
        Ok(())
    }

    /// Adds the manifests of every folder, since a suite may have moved, and a neighbour may share the store's
    /// project. `remote_tips` count as refs.
    fn add_history(&mut self, repo: &Repo, reach: Reach, remote_tips: &[String]) -> Result<()> {
        if repo.is_shallow()? {
            self.doubts.push(
                Error::new("this clone is shallow, so it lacks part of the history")
                    .hint("run `git fetch --unshallow`; in GitHub Actions, check out with `fetch-depth: 0`"),
            );
        }
        let remote_tips = Vec::from_iter(remote_tips.iter().map(String::as_str));
        let within_reach = |walk: fn(&Repo, &[&str], bool) -> _| -> Result<Vec<Walked>> {
            let walk = |ancestors| -> Result<Vec<Walked>> { walk(repo, &remote_tips, ancestors) };
            let mut commits = walk(true)?;
            if let Reach::Since(span) = reach {
                let tips: HashSet<_> = walk(false)?.into_iter().map(|tip| tip.id).collect();
                let start = jiff::Timestamp::now().as_second().saturating_sub_unsigned(span.as_secs());
                commits.retain(|commit| commit.time >= start || tips.contains(&commit.id));
            }
            Ok(commits)
        };
        let (shared, mut own) = (within_reach(Repo::shared_commits)?, within_reach(Repo::commits)?);
        let ids: HashSet<_> = shared.iter().map(|commit| &commit.id).collect();
        own.retain(|commit| !ids.contains(&commit.id));
        self.add_versions(repo, true, |name| repo.versions_of(name, &shared))?;
        self.add_versions(repo, false, |name| repo.versions_of(name, &own))?;
        self.add_versions(repo, false, |name| repo.staged_versions_of(name))
    }

    /// Reads each object once, however many commits and indexes hold it.
    fn add_versions(
        &mut self,
        repo: &Repo,
        are_shared: bool,
        of: impl Fn(&str) -> Result<Versions>,
    ) -> Result<()> {
        let mut found = Self::none(self.project);
        let mut unread = |name| -> Result<Vec<_>> {
            Ok(of(name)?.into_iter().filter(|version| self.read.insert(version.clone())).collect())
        };
        found.add_records(repo, &unread(StoredInputs::FILE_NAME)?)?;
        found.add_manifests(repo, &unread(MANIFEST)?)?;
        self.shared.extend(found.blobs.keys().filter(|_| are_shared));
        self.doubts.extend(found.doubts);
        found.blobs.into_iter().for_each(|(digest, mention)| self.mention(digest, mention));
        Ok(())
    }

    fn add_records(&mut self, repo: &Repo, versions: &[Version]) -> Result<()> {
        for batch in versions.chunks(MANIFESTS_PER_READ) {
            let contents = repo.objects(&Vec::from_iter(batch.iter().map(|(id, _)| id.clone())))?;
            for ((id, paths), bytes) in batch.iter().zip(contents) {
                let Some(path) = paths.iter().max_by_key(|path| path.starts_with(&self.project.dir)) else {
                    continue;
                };
                self.add_record(
                    bytes.as_deref(),
                    path,
                    &format!("an earlier {} (git's object {id})", shown(path)),
                );
            }
        }
        Ok(())
    }

    fn add_manifests(&mut self, repo: &Repo, versions: &[Version]) -> Result<()> {
        for batch in versions.chunks(MANIFESTS_PER_READ) {
            let contents = repo.objects(&Vec::from_iter(batch.iter().map(|(id, _)| id.clone())))?;
            let parsed: Vec<_> =
                contents.par_iter().map(|bytes| bytes.as_deref().map(Manifest::parse)).collect();
            for (((id, paths), bytes), manifest) in batch.iter().zip(contents).zip(parsed) {
                let Some(path) = paths.iter().max_by_key(|path| self.in_a_suite(path)) else { continue };
                let manifest = manifest.unwrap_or_else(|| Err(Error::new("this clone lacks the object")));
                let manifest = manifest.map_err(|error| {
                    let error = error.about(format!("an earlier {}", shown(path)));
                    error.hint(format!("`git log --all --find-object={id}` shows its commits"))
                });
                self.add_found(manifest, &bytes.unwrap_or_default(), path);
            }
        }
        Ok(())
    }

    /// The remotes' branches and tags that this clone has. Any other is a doubt.
    fn remote_tips(&mut self, repo: &Repo) -> Result<Vec<String>> {
        let mut tips = Vec::new();
        for remote in repo.remotes()? {
            let refs = repo.refs_of(&remote).unwrap_or_else(|error| {
                let message = format!("cannot ask the remote `{remote}` for its branches and tags");
                self.doubts
                    .push(Error { message, ..error }.hint("make it reachable, or remove it from this clone"));
                Vec::new()
            });
            let lacking = repo.lacking(&Vec::from_iter(refs.iter().map(|tip| tip.id.as_str())))?;
            let (unfetched, fetched): (Vec<_>, Vec<_>) =
                refs.into_iter().partition(|tip| lacking.contains(&tip.id));
            tips.extend(fetched.into_iter().map(|tip| tip.id));
            if !unfetched.is_empty() {
                let error = Error::new(format!(
                    "the remote `{remote}` has {} that this clone has not fetched",
                    count(unfetched.len(), "ref")
                ));
                let fetch =
                    format!("run `git fetch --tags {remote} '+refs/heads/*:refs/remotes/{remote}/*'`");
                self.doubts.push(
                    Error { details: abridged(unfetched.into_iter().map(|tip| tip.name)), ..error }
                        .hint(fetch),
                );
            }
        }
        Ok(tips)
    }
}
