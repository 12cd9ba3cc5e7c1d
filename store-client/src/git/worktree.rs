//! A checkout of other commits, which leaves the user's own as it is.

use std::path::{Path, PathBuf};

use super::Repo;
use crate::error::Result;
use crate::system::interrupt::{Cleanup, uninterrupted};
use crate::system::owned::Owned;

/// The user's hooks are for the user's checkout.
const NO_HOOKS: [&str; 2] = ["-c", "core.hooksPath=/dev/null"];

/// It goes when it is dropped, or on Ctrl-C.
pub struct Worktree<'r> {
    of: &'r Repo,
    repo: Repo,
    /// Holds the checkout, and whatever else its user puts there.
    pub scratch: Owned,
    /// Git's record of it.
    record: Option<Owned>,
    cleanups: Vec<Cleanup>,
}

impl<'r> Worktree<'r> {
    /// In a new folder below `parent`.
    pub fn new(of: &'r Repo, parent: &Path) -> Result<Self> {
        fs_err::create_dir_all(parent)?;
        uninterrupted(|| {
            let scratch =
                tempfile::Builder::new().prefix("bisect-").tempdir_in(fs_err::canonicalize(parent)?)?.keep();
            let repo = Repo { top: scratch.join(of.top.file_name().unwrap_or("checkout".as_ref())) };
            let cleanups = vec![Cleanup::of(&scratch)];
            let mut made =
                Self { of, repo, scratch: Owned::by_reserved_name(scratch), record: None, cleanups };
            let add = [
                "worktree",
                "add",
                "--quiet",
                "--detach",
                "--no-checkout",
                &made.repo.top.to_string_lossy(),
                "HEAD",
            ];
            of.text(&[&NO_HOOKS[..], &add].concat())?;
            let record = PathBuf::from(made.repo.text(&["rev-parse", "--absolute-git-dir"])?);
            // Never the repository itself, whatever git was told to answer.
            if record.parent().is_some_and(|parent| parent.ends_with("worktrees")) {
                made.cleanups.push(Cleanup::of(&record));
                made.record = Some(Owned::by_reserved_name(record));
            }
            Ok(made)
        })
    }

    /// Where it has this path of the user's checkout.
    pub fn own(&self, path: &Path) -> Result<Owned> {
        Ok(Owned::by_reserved_name(self.repo.top.join(self.of.name_of(path)?)))
    }

    /// Leaves nothing of the commit before, since a program that was built from that one would answer for this.
    pub fn check_out(&self, commit: &str) -> Result<()> {
        let git = |args: &[&str]| self.repo.text(&[&NO_HOOKS[..], args].concat()).map(drop);
        git(&["checkout", "--quiet", "--force", "--detach", "--no-recurse-submodules", commit])?;
        git(&["clean", "--quiet", "-ffdx"])?;
        if !self.repo.top.join(".gitmodules").exists() {
            return Ok(());
        }
        // The user's checkouts of submodules serve, so that neither the network nor their settings are touched.
        let listing = ["config", "--file", ".gitmodules", "--null", "--get-regexp", r"^submodule\..*\.path$"];
        let mut settings = vec!["submodule.active=.".to_owned()];
        for entry in self.repo.answer(&listing)?.unwrap_or_default().split('\0') {
            let Some((name, path)) = entry.split_once(".path\n") else { continue };
            let local = self.of.top.join(path);
            settings.push(match local.join(".git").exists() {
                true => format!("{name}.url={}", local.display()),
                false => format!("{name}.update=none"),
            });
        }
        let settings = settings.iter().flat_map(|setting| ["-c", setting]);
        let update = ["-c", "protocol.file.allow=always", "submodule", "--quiet", "update", "--force"];
        git(&Vec::from_iter(settings.chain(update)))?;
        git(&["submodule", "--quiet", "foreach", "git clean --quiet -ffdx"])
    }
}

impl Drop for Worktree<'_> {
    fn drop(&mut self) {
        // What is left lies in the cache, and git forgets it in time.
        [&self.scratch].into_iter().chain(&self.record).for_each(|folder| drop(folder.remove()));
    }
}
