//! Commits, and every version of a file that they hold.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::{Path, PathBuf};

use super::Repo;
use crate::error::{Error, Result};

/// The paths of objects, by their ids.
pub type Versions = BTreeMap<String, Vec<PathBuf>>;

/// A commit, as a walk meets it.
pub struct Walked {
    pub id: String,
    tree: String,
    /// When it was committed, in seconds since 1970.
    pub time: i64,
    first_parent: Option<String>,
}

/// A branch or a tag, as a remote has it now.
pub struct RemoteRef {
    pub name: String,
    pub id: String,
}

/// A commit, as people know it.
#[derive(Clone, serde::Serialize)]
pub struct Revision {
    pub commit: String,
    pub date: String,
    pub subject: String,
}

#[derive(Clone, serde::Serialize)]
pub struct Commit {
    pub commit: String,
    pub author: String,
    pub date: String,
    pub subject: String,
}

impl Repo {
    pub fn describe(&self, commit: &str) -> Result<Commit> {
        let text =
            self.text(&["log", "-1", "--no-show-signature", "--format=%an%x00%as%x00%s", commit, "--"])?;
        let mut fields = text.splitn(3, '\0').map(str::to_owned);
        let mut next = || fields.next().unwrap_or_default();
        Ok(Commit { commit: commit.into(), author: next(), date: next(), subject: next() })
    }

    /// `bad` and those of its ancestors that none of `good` has, with the one that halves them best in front.
    pub fn suspects(&self, bad: &str, good: &[String]) -> Result<Vec<String>> {
        let start = ["rev-list", "--bisect-all", bad, "--not"];
        let listing = self
            .text(&Vec::from_iter(start.into_iter().chain(good.iter().map(String::as_str)).chain(["--"])))?;
        Ok(listing.lines().filter_map(|line| line.split(' ').next()).map(str::to_owned).collect())
    }

    /// The commits by which a file changed on this branch, oldest first, each with the path that it had then.
    pub fn log(&self, path: &Path) -> Result<Vec<(Revision, PathBuf)>> {
        let (mut log, mut place) = (Vec::new(), Some(("HEAD".to_owned(), path.to_owned())));
        while let Some((until, path)) = place.take() {
            let revisions = self.log_until(&until, &path)?;
            // Where it first appears, or now if that is yet to be committed.
            let range = match revisions.first() {
                Some(first) => self
                    .commit(&format!("{}^", first.commit))?
                    .map(|parent| vec![parent, first.commit.clone()]),
                None => log.is_empty().then(|| vec![until]),
            };
            if let Some(range) = range {
                let moves = self.moves(
                    &[&["diff"][..], &Vec::from_iter(range.iter().map(String::as_str))].concat(),
                    &path,
                )?;
                place =
                    moves.into_iter().find(|[_, to]| *to == path).map(|[from, _]| (range[0].clone(), from));
            }
            log.splice(..0, revisions.into_iter().map(|revision| (revision, path.clone())));
        }
        Ok(log)
    }

    /// Where each file that is named like `like` has gone unchanged in one of the commits since `commit`, in order.
    pub fn moves_since(&self, commit: &str, like: &Path) -> Result<Vec<[PathBuf; 2]>> {
        let committed =
            self.moves(&["log", "--reverse", "--topo-order", "--format=", &format!("{commit}..HEAD")], like)?;
        Ok([committed, self.moves(&["diff", "HEAD"], like)?].concat())
    }

    fn moves(&self, command: &[&str], like: &Path) -> Result<Vec<[PathBuf; 2]>> {
        let pathspec = format!(":(glob)**/{}", like.file_name().unwrap_or_default().display());
        let options = ["--name-status", "-z", "--find-renames=100%", "--diff-filter=R", "--", &pathspec];
        let output = self.run(&[command, &options].concat(), b"", &[0])?.stdout;
        let fields = Vec::from_iter(output.split(|&byte| byte == 0));
        Ok(fields.as_chunks().0.iter().map(|[_, from, to]| [self.path_of(from), self.path_of(to)]).collect())
    }

    fn log_until(&self, commit: &str, path: &Path) -> Result<Vec<Revision>> {
        let name = self.name_of(path)?;
        let log = [
            "--literal-pathspecs",
            "rev-list",
            "--first-parent",
            "--reverse",
            "--format=%H %cs %s",
            commit,
            "--",
            &name,
        ];
        let revision = |line: &str| {
            let mut fields = line.splitn(3, ' ').map(str::to_owned);
            Some(Revision {
                commit: fields.next()?,
                date: fields.next()?,
                subject: fields.next().unwrap_or_default(),
            })
        };
        Ok(self
            .text(&log)?
            .lines()
            .filter(|line| !line.starts_with("commit "))
            .filter_map(revision)
            .collect())
    }

    /// Whether any commit, stash or earlier state of a branch put `text` into the file.
    pub fn ever_held(&self, path: &Path, text: &str) -> Result<bool> {
        let (name, search) = (self.name_of(path)?, format!("-G{text}"));
        let log = [
            "--literal-pathspecs",
            "log",
            "--all",
            "--reflog",
            "-m",
            "-i",
            "-1",
            "--no-patch",
            "--format=%H",
            &search,
            "--",
            &name,
        ];
        Ok(!self.text(&log)?.is_empty())
    }

    /// What every ref and stash, and each of `more`, points at; with `ancestors`, all that leads there too.
    pub fn commits(&self, more: &[&str], ancestors: bool) -> Result<Vec<Walked>> {
        // Only the newest stash is a ref.
        let stashes = self.text(&["stash", "list", "--format=%H"])?;
        self.walk(&["--all"], &Vec::from_iter(more.iter().copied().chain(stashes.lines())), ancestors)
    }

    /// As `commits`, but only those that every clone sees: from the remotes' tips, or with no remote, from the
    /// branches and tags that a clone of this one would get.
    pub fn shared_commits(&self, remote_tips: &[&str], ancestors: bool) -> Result<Vec<Walked>> {
        let refs = if self.remotes()?.is_empty() { &["--branches", "--tags"][..] } else { &[] };
        if refs.is_empty() && remote_tips.is_empty() {
            Ok(Vec::new())
        } else {
            self.walk(refs, remote_tips, ancestors)
        }
    }

    /// The paths of each object that the index holds as a file called `name`.
    pub fn staged_versions_of(&self, name: &str) -> Result<Versions> {
        let output =
            self.run(&["ls-files", "--stage", "-z", "--", &format!(":(glob)**/{name}")], b"", &[0])?.stdout;
        let mut versions = Versions::new();
        // Each is `<mode> <id> <stage>\t<path>`. What `git add -N` stages is empty, and no version.
        let empty = self.text(&["hash-object", "--stdin"])?;
        for entry in output.split(|&byte| byte == 0) {
            let mut fields = entry.splitn(4, |byte| b" \t".contains(byte));
            if let (Some(id), Some(path)) =
                (fields.nth(1).filter(|id| *id != empty.as_bytes()), fields.nth(1))
            {
                versions.entry(String::from_utf8_lossy(id).into()).or_default().push(self.path_of(path));
            }
        }
        Ok(versions)
    }

    fn walk(&self, refs: &[&str], starts: &[&str], ancestors: bool) -> Result<Vec<Walked>> {
        let depth = if ancestors { "--do-walk" } else { "--no-walk" };
        // A replacement would hide the history that other clones still see.
        let walk =
            [&["--no-replace-objects", "rev-list", depth], refs, &["--stdin", "--format=%H %T %ct %P"]]
                .concat();
        let output = self.run(&walk, lines(starts).as_bytes(), &[0])?.stdout;
        let commit = |line: &str| {
            let mut fields = line.split_whitespace().map(str::to_owned);
            let (id, tree, time) = (fields.next()?, fields.next()?, fields.next()?.parse().ok()?);
            Some(Walked { id, tree, time, first_parent: fields.next() })
        };
        let output = String::from_utf8_lossy(&output);
        let commits: Option<_> =
            output.lines().filter(|line| !line.starts_with("commit ")).map(commit).collect();
        commits.ok_or_else(|| Error::new("`git rev-list` gave an answer that cannot be read"))
    }

    /// The paths of each object that is a file called `name` in any of `commits`.
    pub fn versions_of(&self, name: &str, commits: &[Walked]) -> Result<Versions> {
        let empty = self.text(&["hash-object", "-t", "tree", "--stdin"])?;
        let trees: HashMap<_, _> = commits.iter().map(|commit| (&commit.id, &commit.tree)).collect();
        // What a commit shares with a listed parent is found there, so only the oldest are read whole.
        let pair = |commit: &Walked| {
            let parent = commit.first_parent.as_ref().and_then(|parent| trees.get(parent).copied());
            format!("{} {}\n", parent.unwrap_or(&empty), commit.tree)
        };
        let pathspec = format!(":(glob)**/{name}");
        let diff = ["diff-tree", "--stdin", "-r", "-z", "--no-renames", "--diff-filter=d", "--", &pathspec];
        let output = self.run(&diff, String::from_iter(commits.iter().map(pair)).as_bytes(), &[0])?.stdout;
        let mut versions = Versions::new();
        for [change, path] in Vec::from_iter(output.split(|&byte| byte == 0)).as_chunks().0 {
            // It ends with `:<old mode> <new mode> <old id> <new id> <status>`.
            let change = String::from_utf8_lossy(change);
            let id = change
                .rsplit(' ')
                .nth(1)
                .ok_or_else(|| Error::new("`git diff-tree` gave an answer that cannot be read"))?;
            versions.entry(id.to_owned()).or_default().push(self.path_of(path));
        }
        Ok(versions)
    }

    /// The repository as its other working trees hold it.
    pub fn other_worktrees(&self) -> Result<Vec<Self>> {
        let listing = self.text(&["worktree", "list", "--porcelain"])?;
        let folders = listing.lines().filter_map(|line| line.strip_prefix("worktree ")).map(Path::new);
        let others = folders.filter(|folder| *folder != self.top && folder.join(".git").exists());
        others.filter_map(|folder| Self::around(folder).transpose()).collect()
    }

    pub fn remotes(&self) -> Result<Vec<String>> {
        Ok(self.text(&["remote"])?.lines().map(str::to_owned).collect())
    }

    /// Asks the remote itself.
    pub fn refs_of(&self, remote: &str) -> Result<Vec<RemoteRef>> {
        let listing = self.text(&["ls-remote", "--heads", "--tags", "--refs", "--", remote])?;
        let refs = listing.lines().filter_map(|line| line.split_once('\t'));
        Ok(refs.map(|(id, name)| RemoteRef { name: name.to_owned(), id: id.to_owned() }).collect())
    }

    /// Those of `ids` that this clone has no object for.
    pub fn lacking(&self, ids: &[&str]) -> Result<HashSet<String>> {
        let output = self.run(&["cat-file", "--batch-check"], lines(ids).as_bytes(), &[0])?.stdout;
        Ok(String::from_utf8_lossy(&output)
            .lines()
            .filter_map(|line| Some(line.strip_suffix(" missing")?.to_owned()))
            .collect())
    }
}

fn lines(items: &[&str]) -> String {
    items.iter().flat_map(|item| [item, "\n"]).collect()
}
