//! The names in a data directory, its format version, and the lock that keeps it to one daemon.

use std::{
    fs::TryLockError,
    io,
    path::{Path, PathBuf},
};

use anyhow::{Context, bail};
use basemint_blobs::durable::{self, if_exists};

const FORMAT_FILE: &str = "FORMAT";
const FORMAT: &str = "basemintd 1";

/// A file that is copied in here is verified and indexed when it is first asked for.
pub const BLOBS: &str = "blobs";
pub const LEDGER: &str = "claims.jsonl";
pub const PINS: &str = "pins";
pub const TOKENS: &str = "tokens";
pub const S3_SECRET: &str = "s3-secret";
pub const TRASH: &str = "trash";
/// Files whose bytes did not match their name, as `<sha256>.<time>`. Only the operator deletes them.
pub const QUARANTINE: &str = "quarantine";
pub const DAMAGED: &str = "damaged";
pub const STAGING: &str = "staging";
pub const INDEX: &str = "index";
pub const BALLAST: &str = "ballast";
pub const CACHE: &str = "cache.json";
pub const SCRUB: &str = "scrub.json";

#[derive(Clone, Debug)]
pub struct DataDir(PathBuf);

impl DataDir {
    /// Opens a data directory, or makes one. It may already hold `blobs/`, as a directory store.
    pub fn open_or_create(root: &Path) -> anyhow::Result<Self> {
        let dir = Self(root.to_owned());
        // Looked for first, so that another process that is making the directory is not taken for a stranger.
        let taken = [STAGING, INDEX, TRASH, PINS, DAMAGED, BALLAST, SCRUB].map(|name| dir.join(name));
        let taken = taken.iter().find(|path| path.exists());
        if !dir.has_format()? {
            if let Some(path) = taken {
                bail!(
                    "`{}` has no FORMAT file, yet holds `{}`, which the daemon would overwrite\n\
                     hint: give --data-dir a directory of its own, or restore FORMAT from a backup",
                    root.display(),
                    path.display()
                );
            }
            durable::create_dir_all(root)?;
            // Before FORMAT, so that a directory with FORMAT and no ledger is known to have lost it.
            fs_err::OpenOptions::new().create(true).append(true).open(dir.join(LEDGER))?.sync_all()?;
            durable::sync_path(root)?;
            durable::replace(root, FORMAT_FILE, format!("{FORMAT}\n").as_bytes())?;
        }
        Ok(dir)
    }

    pub fn open(root: &Path) -> anyhow::Result<Self> {
        let dir = Self(root.to_owned());
        if !dir.has_format()? {
            bail!(
                "`{}` is not a data directory: it has no FORMAT file\nhint: check --data-dir",
                root.display()
            );
        }
        Ok(dir)
    }

    fn has_format(&self) -> anyhow::Result<bool> {
        let path = self.join(FORMAT_FILE);
        match if_exists(fs_err::read_to_string(&path))?.as_deref().map(str::trim) {
            None => Ok(false),
            Some(FORMAT) => Ok(true),
            Some(other) => bail!(
                "`{}` says {other:?}, and this version knows only {FORMAT:?}\n\
                 hint: run the version of basemintd that wrote the directory, or a later one",
                path.display()
            ),
        }
    }

    pub fn root(&self) -> &Path {
        &self.0
    }

    pub fn join(&self, name: &str) -> PathBuf {
        self.0.join(name)
    }

    /// Held until the file is dropped or the process dies. It is on the directory itself, since a lock file
    /// can be deleted.
    pub fn lock(&self) -> anyhow::Result<fs_err::File> {
        let directory = fs_err::File::open(&self.0)?;
        match directory.file().try_lock() {
            Ok(()) => Ok(directory),
            Err(TryLockError::WouldBlock) => bail!(
                "another basemintd is serving `{}`\nhint: stop it first, or give this one another --data-dir",
                self.0.display()
            ),
            Err(TryLockError::Error(error)) => {
                Err(error).with_context(|| format!("cannot lock `{}`", self.0.display()))
            }
        }
    }
}

/// The entries of `dir` whose names parse as a `T`, ascending.
pub fn names_in<T: std::str::FromStr + Ord>(dir: &Path) -> io::Result<Vec<T>> {
    let mut names = Vec::new();
    for entry in if_exists(fs_err::read_dir(dir))?.into_iter().flatten() {
        names.extend(entry?.file_name().to_str().and_then(|name| name.parse().ok()));
    }
    names.sort_unstable();
    Ok(names)
}

/// Bytes that an unprivileged process can still write to the file system of `path`.
pub fn free_bytes(path: &Path) -> io::Result<u64> {
    let stats = rustix::fs::statvfs(path)?;
    Ok(stats.f_bavail.saturating_mul(stats.f_frsize))
}
