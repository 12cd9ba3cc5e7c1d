//! Runs `git`, in batches.

use std::collections::{HashMap, HashSet};
use std::io::{BufRead, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

use crate::error::{Error, Result};
use crate::system::files::{self, shown};

/// To look up a path, git goes through its whole folder or index. For more than these, one listing is quicker.
const FEW_PATHS: usize = 64;

pub struct Repo {
    pub top: PathBuf,
}

/// A file that differs between a commit and the working tree.
pub struct Change {
    pub path: PathBuf,
    pub tracked: bool,
    pub deleted: bool,
}

impl Repo {
    /// The repository that holds `dir`, if any.
    pub fn around(dir: &Path) -> Result<Option<Self>> {
        if !dir.ancestors().any(|folder| folder.join(".git").exists()) {
            return Ok(None);
        }
        let top = Self { top: dir.to_owned() }.text(&["rev-parse", "--show-toplevel"])?;
        Ok(Some(Self { top: fs_err::canonicalize(top)? }))
    }

    /// `path` as git names it.
    pub fn name_of(&self, path: &Path) -> Result<String> {
        let mut between = path.ancestors().take_while(|folder| *folder != self.top);
        match path.strip_prefix(&self.top) {
            Ok(name) if !between.any(|folder| folder.join(".git").exists()) => {
                Ok(name.to_string_lossy().into_owned())
            }
            _ => Err(Error::new(format!(
                "{} is not part of the git repository at {}",
                shown(path),
                self.top.display()
            ))
            .hint("keep basemint.toml in the same repository as its suites, not across a submodule")),
        }
    }

    pub fn commit(&self, revision: &str) -> Result<Option<String>> {
        self.answer(&[
            "rev-parse",
            "--quiet",
            "--verify",
            "--end-of-options",
            &format!("{revision}^{{commit}}"),
        ])
    }

    pub fn merge_base(&self, [one, other]: [&str; 2]) -> Result<Option<String>> {
        self.answer(&["merge-base", one, other])
    }

    pub fn is_shallow(&self) -> Result<bool> {
        Ok(self.text(&["rev-parse", "--is-shallow-repository"])? == "true")
    }

    /// The files of `commit` below `folder`.
    pub fn files_at(&self, commit: &str, folder: &Path) -> Result<Vec<PathBuf>> {
        let folder = format!("./{}", self.name_of(folder)?);
        let listing = ["--literal-pathspecs", "ls-tree", "-r", "-z", "--name-only", commit, "--", &folder];
        Ok(self.paths(&self.run(&listing, b"", &[0])?.stdout))
    }

    /// The working tree's files, but for the ignored ones.
    pub fn files(&self) -> Result<Vec<PathBuf>> {
        Ok(self.paths(
            &self.run(&["ls-files", "-z", "--cached", "--others", "--exclude-standard"], b"", &[0])?.stdout,
        ))
    }

    /// A submodule is one path.
    pub fn all_tracked(&self) -> Result<Vec<PathBuf>> {
        Ok(self.paths(&self.run(&["ls-files", "-z"], b"", &[0])?.stdout))
    }

    /// The files called `name` that git tracks, in any folder.
    pub fn tracked(&self, name: &str) -> Result<Vec<PathBuf>> {
        Ok(self.paths(&self.run(&["ls-files", "-z", "--", &format!(":(glob)**/{name}")], b"", &[0])?.stdout))
    }

    pub fn changes_since(&self, commit: &str) -> Result<Vec<Change>> {
        let diff =
            ["diff", "--name-status", "-z", "--no-renames", "--ignore-submodules=untracked", commit, "--"];
        let diff = self.run(&diff, b"", &[0])?.stdout;
        let fields: Vec<_> = diff.split(|&byte| byte == 0).collect();
        let tracked = fields.as_chunks().0.iter().map(|[status, name]| Change {
            path: self.path_of(name),
            tracked: true,
            deleted: *status == b"D",
        });
        let untracked =
            self.paths(&self.run(&["ls-files", "-z", "--others", "--exclude-standard"], b"", &[0])?.stdout);
        Ok(tracked
            .chain(untracked.into_iter().map(|path| Change { path, tracked: false, deleted: false }))
            .collect())
    }

    /// Those of `paths` that `git add` would pass over.
    pub fn ignored(&self, paths: &[PathBuf]) -> Result<Vec<PathBuf>> {
        let (mut check, mut tracked) = (vec!["check-ignore", "-z", "--stdin"], HashSet::new());
        if paths.len() > FEW_PATHS {
            check.push("--no-index");
            tracked.extend(self.all_tracked()?);
        }
        let untracked = paths.iter().filter(|path| !tracked.contains(*path));
        let names: Vec<_> = untracked.filter_map(|path| path.strip_prefix(&self.top).ok()).collect();
        let input: String = names.iter().map(|name| format!("./{}\0", name.display())).collect();
        Ok(self.paths(&self.run(&check, input.as_bytes(), &[0, 1])?.stdout))
    }

    /// The content of each of `paths` in `commit`, or `None` where it has no such file.
    pub fn read(&self, commit: &str, paths: &[PathBuf]) -> Result<Vec<Option<Vec<u8>>>> {
        let names = paths.iter().map(|path| Ok(format!("{commit}:{}", self.name_of(path)?)));
        let names = names.collect::<Result<Vec<_>>>()?;
        if paths.len() <= FEW_PATHS {
            return self.objects(&names);
        }
        let common =
            paths[0].ancestors().skip(1).find(|folder| paths.iter().all(|path| path.starts_with(folder)));
        let ids = self.ids_at(commit, common.unwrap_or(&self.top))?;
        let present =
            paths.iter().zip(&names).filter_map(|(path, name)| Some((ids.get(path)?.clone(), name.clone())));
        let (present, names): (Vec<_>, Vec<_>) = present.unzip();
        let mut contents = self.objects_called(&present, &names)?.into_iter();
        Ok(paths.iter().map(|path| ids.get(path).and_then(|_| contents.next()?)).collect())
    }

    /// The object of each file of `commit` below `folder`.
    fn ids_at(&self, commit: &str, folder: &Path) -> Result<HashMap<PathBuf, String>> {
        let folder = format!("./{}", self.name_of(folder)?);
        let listing =
            self.run(&["--literal-pathspecs", "ls-tree", "-r", "-z", commit, "--", &folder], b"", &[0])?;
        // Each is `<mode> <type> <id>\t<path>`.
        let entry = |entry: &[u8]| {
            let (about, path) = entry.split_at(entry.iter().position(|&byte| byte == b'\t')?);
            let id = std::str::from_utf8(about).ok()?.split_once(" blob ")?.1;
            Some((self.path_of(&path[1..]), id.to_owned()))
        };
        Ok(listing.stdout.split(|&byte| byte == 0).filter_map(entry).collect())
    }

    /// The content of each blob, or `None` where a name is not one's.
    pub fn objects(&self, names: &[String]) -> Result<Vec<Option<Vec<u8>>>> {
        self.objects_called(names, names)
    }

    /// `names` are for errors.
    fn objects_called(&self, ids: &[String], names: &[String]) -> Result<Vec<Option<Vec<u8>>>> {
        let input: String = ids.iter().flat_map(|id| [id, "\n"]).collect();
        let output = self.run(&["cat-file", "--batch"], input.as_bytes(), &[0])?.stdout;
        let mut rest = output.as_slice();
        let objects: Option<_> = names.iter().map(|_| next_object(&mut rest)).collect();
        let objects: Vec<_> =
            objects.ok_or_else(|| Error::new("`git cat-file` gave an answer that cannot be read"))?;
        let content = |(name, bytes): (&String, Option<Vec<u8>>)| match bytes {
            Some(pointer) if pointer.starts_with(files::LFS_POINTER) => self.behind(name, &pointer).map(Some),
            bytes => Ok(bytes),
        };
        names.iter().zip(objects).map(content).collect()
    }

    /// The file that a Git LFS pointer stands for.
    fn behind(&self, name: &str, pointer: &[u8]) -> Result<Vec<u8>> {
        let content = self.run(&["lfs", "smudge"], pointer, &[0]).ok().map(|output| output.stdout);
        content.filter(|content| !content.starts_with(files::LFS_POINTER)).ok_or_else(|| {
            Error::new(format!("Git LFS holds {name}, and cannot give it here"))
                .hint("install git-lfs and run `git lfs fetch --all`; `-filter` in .gitattributes keeps later baselines out of it")
        })
    }

    fn paths(&self, listing: &[u8]) -> Vec<PathBuf> {
        listing
            .split(|&byte| byte == 0)
            .filter(|name| !name.is_empty())
            .map(|name| self.path_of(name))
            .collect()
    }

    pub(super) fn path_of(&self, name: &[u8]) -> PathBuf {
        use std::os::unix::ffi::OsStrExt;
        self.top.join(std::ffi::OsStr::from_bytes(name))
    }

    /// The one line that a query prints, or `None` where it exits 1 to say that there is none.
    pub(super) fn answer(&self, args: &[&str]) -> Result<Option<String>> {
        let output = self.run(args, b"", &[0, 1])?;
        Ok(output.status.success().then(|| String::from_utf8_lossy(&output.stdout).trim_end().to_owned()))
    }

    pub(super) fn text(&self, args: &[&str]) -> Result<String> {
        Ok(String::from_utf8_lossy(&self.run(args, b"", &[0])?.stdout).trim_end_matches('\n').to_owned())
    }

    pub(super) fn run(&self, args: &[&str], input: &[u8], good_codes: &[i32]) -> Result<Output> {
        let mut command = Command::new("git");
        command
            .args(args)
            .current_dir(&self.top)
            .env("GIT_OPTIONAL_LOCKS", "0")
            .env("GIT_TERMINAL_PROMPT", "0");
        // A hook's settings are for the folder that git started it in.
        for variable in ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_PREFIX"] {
            command.env_remove(variable);
        }
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.spawn().map_err(|error| {
            Error::new(format!("cannot run git: {error}")).hint("install git, and put it on the PATH")
        })?;
        let stdin = child.stdin.take();
        let output = std::thread::scope(|scope| {
            // From another thread, or both sides would wait on full pipes. A failed write shows in git's status.
            scope.spawn(move || stdin.map(|mut stdin| stdin.write_all(input)));
            child.wait_with_output()
        })?;
        if output.status.code().is_some_and(|code| good_codes.contains(&code)) {
            return Ok(output);
        }
        let details = String::from_utf8_lossy(&output.stderr).lines().map(str::to_owned).collect();
        Err(Error { details, ..Error::new(format!("`git {}` failed", args.join(" "))) })
    }
}

/// One reply of `git cat-file --batch`: `<id> <type> <size>` and the content, or `<name> missing`.
fn next_object(rest: &mut &[u8]) -> Option<Option<Vec<u8>>> {
    let mut header = String::new();
    rest.read_line(&mut header).ok()?;
    let (start, last) = header.trim_end().rsplit_once(' ')?;
    if last == "missing" {
        return Some(None);
    }
    let (content, after) = rest.split_at_checked(last.parse().ok()?)?;
    *rest = after.get(1..)?;
    Some(start.ends_with(" blob").then(|| content.to_vec()))
}
