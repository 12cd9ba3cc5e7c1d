//! The blobs that a project's manifests and its record of inputs name, in the working tree and in git.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::time::Duration;

use basemint_proto::Digest;
use rayon::prelude::*;
use regex::bytes::Regex;

use crate::error::{Error, Result};
use crate::files::shown;
use crate::git::{Repo, Versions, Walked};
use crate::project::{MANIFEST, Manifest, Natives, Project, REGRESSION, StoredInputs};
use crate::terminal::{abridged, count};

/// Bounds the manifests that are in memory at once.
const MANIFESTS_PER_READ: usize = 512;

/// An object of git's, and its paths.
type Version = (String, Vec<PathBuf>);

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

/// Where a blob is named.
pub struct Mention {
    pub manifest: PathBuf,
    pub file: String,
    /// Not known where the manifest cannot be read.
    pub size: Option<u64>,
    pub in_working_tree: bool,
    /// The manifest is in this project's folder or suites, and not a neighbour's in the same repository.
    pub own: bool,
}

pub struct Needs<'a> {
    project: &'a Project,
    pub blobs: BTreeMap<Digest, Mention>,
    /// Those of `blobs` that every clone sees named.
    shared: HashSet<Digest>,
    read: HashSet<Version>,
    /// Each reason to think that `blobs` is not all.
    pub doubts: Vec<Error>,
}

impl<'a> Needs<'a> {
    fn none(project: &'a Project) -> Self {
        let (blobs, shared, read, doubts) = Default::default();
        Self { project, blobs, shared, read, doubts }
    }

    pub fn of_working_tree(project: &'a Project) -> Result<Self> {
        let mut needs = Self::none(project);
        for case in project.cases()? {
            let path = case.dir.join(MANIFEST);
            match Manifest::load(&case) {
                Ok(manifest) => manifest.iter().for_each(|manifest| needs.add(&manifest.native, &path, true)),
                Err(error) => needs.salvage(&std::fs::read(&path).unwrap_or_default(), &path, error),
            }
        }
        needs.add_inputs(&project.stored, &StoredInputs::path(&project.dir), true);
        Ok(needs)
    }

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

    /// Those that only this clone's own refs, stashes, indexes and working trees name.
    pub fn unshared(&self) -> Vec<Digest> {
        self.blobs.keys().filter(|digest| !self.shared.contains(digest)).copied().collect()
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

    /// For a file that only has a manifest's name, as many other kinds do.
    fn add_found(&mut self, manifest: Result<Manifest>, bytes: &[u8], path: &Path) {
        match manifest {
            Ok(manifest) => self.add(&manifest.native, path, false),
            Err(_)
                if !self.in_a_suite(path)
                    && !String::from_utf8_lossy(bytes).contains("test_case_version") => {}
            Err(error) => self.salvage(bytes, path, error),
        }
    }

    /// Of stored inputs. There are no `bytes` where the clone lacks them.
    fn add_record(&mut self, bytes: Option<&[u8]>, path: &Path, told: &str) {
        match bytes.ok_or_else(|| Error::new("this clone lacks the object")).and_then(StoredInputs::parse) {
            Ok(inputs) => self.add_inputs(&inputs, path, false),
            Err(error) => self.salvage(bytes.unwrap_or_default(), path, error.about(told)),
        }
    }

    fn add_inputs(&mut self, inputs: &StoredInputs, path: &Path, in_working_tree: bool) {
        let stored = inputs.0.iter().filter_map(|(name, input)| Some((name.clone(), input.blob()?)));
        self.add(&stored.collect(), path, in_working_tree);
    }

    fn add(&mut self, files: &Natives, path: &Path, in_working_tree: bool) {
        let own = path.starts_with(&self.project.dir) || self.in_a_suite(path);
        for (file, blob) in files {
            let (manifest, file) = (path.to_owned(), file.to_string());
            self.mention(
                blob.digest,
                Mention { manifest, file, size: Some(blob.size), in_working_tree, own },
            );
        }
    }

    /// The first stands, unless a later one tells more.
    fn mention(&mut self, digest: Digest, mention: Mention) {
        if self
            .blobs
            .get(&digest)
            .is_none_or(|earlier| (mention.own && !earlier.own) || earlier.size.is_none())
        {
            self.blobs.insert(digest, mention);
        }
    }

    /// Keeps all that looks like a digest, so that a forced pin or copy loses as little as it can.
    fn salvage(&mut self, bytes: &[u8], path: &Path, doubt: Error) {
        static DIGEST: LazyLock<Regex> =
            LazyLock::new(|| Regex::new("(?-u)[0-9a-f]{64}").expect("a constant pattern"));
        for digest in
            DIGEST.find_iter(bytes).filter_map(|found| str::from_utf8(found.as_bytes()).ok()?.parse().ok())
        {
            let mention = Mention {
                manifest: path.to_owned(),
                file: String::new(),
                size: None,
                in_working_tree: false,
                own: false,
            };
            self.blobs.entry(digest).or_insert(mention);
        }
        self.doubts.push(doubt);
    }

    fn in_a_suite(&self, manifest: &Path) -> bool {
        let mut below = self
            .project
            .config
            .suites
            .iter()
            .filter_map(|suite| manifest.strip_prefix(self.project.root_of(suite)).ok());
        below.any(|path| path.iter().count() > 1 && !path.iter().any(|part| part == REGRESSION))
    }

    /// One line for each of `digests` that is this project's own: the digest, and where it is named.
    pub fn describe(&self, digests: &[Digest]) -> Vec<String> {
        let line = |(digest, mention): (&Digest, &Mention)| {
            let age = if mention.in_working_tree { "" } else { "an earlier " };
            format!("{digest}  {} in {age}{}", mention.file, shown(&mention.manifest))
        };
        digests
            .iter()
            .filter_map(|digest| self.blobs.get_key_value(digest))
            .filter(|(_, mention)| mention.own)
            .map(line)
            .collect()
    }
}
