//! Every delete and overwrite goes through [`Owned`], which only a proof can make.

#![allow(clippy::disallowed_methods, reason = "this is the one place for them")]

use std::io::{self, Write};
use std::ops::Deref;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use basemint_blobs::hash_file;
use basemint_proto::Digest;

use super::files::{self, Partial, if_exists, shown};
use crate::error::{Error, Result};

/// The file that marks a folder as a slot.
pub const SLOT_MARKER: &str = ".source.json";
/// In a slot's work folder, while its marker is away: which folder the slot is. That is in the file's name, which
/// a power cut cannot leave half written, and in 0.1.0 was its content.
const FOLDER_MARKER: &str = "folder";
const MAX_BYTES: u64 = 64 << 20;

/// A path that holds nothing of the user's.
#[derive(Clone, Debug)]
pub struct Owned(PathBuf);

impl Owned {
    /// A file that is absent, or has one of `digests`, whatever git made of its line ends.
    pub fn by_digest(path: PathBuf, digests: &[Digest]) -> Result<Option<Self>> {
        let Some(metadata) = if_exists(fs_err::symlink_metadata(&path))? else { return Ok(Some(Self(path))) };
        if !metadata.is_file() || digests.is_empty() || metadata.len() > 2 * MAX_BYTES {
            return Ok(None);
        }
        let is_proven = digests.contains(&hash_file(&path)?.digest) || {
            let bytes = fs_err::read(&path)?;
            digests.iter().any(|digest| files::only_line_ends_differ(&bytes, *digest))
        };
        Ok(is_proven.then_some(Self(path)))
    }

    /// A regular file in the store at `root`, reached through no link, under the name of a blob that the store's
    /// ledger says was stored and given up.
    pub fn by_ledger(path: PathBuf, root: &Path) -> io::Result<Option<Self>> {
        let is_proven = if_exists(fs_err::symlink_metadata(&path))?.is_some_and(|file| file.is_file())
            && !path.ancestors().take_while(|folder| *folder != root).any(Path::is_symlink);
        Ok(is_proven.then_some(Self(path)))
    }

    /// Such a file whose sha256 is `digest`, whatever the ledger says: a blob.
    pub fn by_content(path: PathBuf, root: &Path, digest: &Digest) -> io::Result<Option<Self>> {
        let Some(file) = Self::by_ledger(path, root)? else { return Ok(None) };
        Ok(if_exists(hash_file(&file))?.is_some_and(|found| found.digest == *digest).then_some(file))
    }

    /// A slot with all in it: one that is marked, or holds no file. `work` is its work folder.
    pub fn by_marker(slot: PathBuf, work: &Path) -> Result<Option<Self>> {
        files::refuse_symlink(&slot)?;
        let is_proven = match if_exists(fs_err::metadata(&slot))? {
            Some(metadata) => metadata.is_dir() && (is_marked(&slot, work) || files::list(&slot)?.is_empty()),
            None => true,
        };
        Ok(is_proven.then_some(Self(slot)))
    }

    /// A name that the manual keeps for basemint: its cache, its logins, a store's names, and its hidden files in `output/`.
    pub fn by_reserved_name(path: PathBuf) -> Self {
        Self(path)
    }

    /// A file that was just read as one of basemint's own formats, or found absent.
    pub fn by_format(path: PathBuf) -> Self {
        Self(path)
    }

    /// A file that the command line names as the one to write.
    pub fn by_request(path: &Path) -> Self {
        Self(path.to_owned())
    }

    /// What lies in an owned folder is owned too.
    pub fn join(&self, name: impl AsRef<Path>) -> Self {
        Self(self.0.join(name))
    }

    /// Makes the work folder `self` vouch for the folder that `slot` now is, and for no later one of its name.
    pub fn vouch_for(&self, slot: &Self) -> io::Result<()> {
        let voucher = self.join(voucher_for(&identity(slot).unwrap_or_default()));
        if voucher.symlink_metadata().is_ok() {
            return Ok(());
        }
        let is_voucher = |entry: &fs_err::DirEntry| {
            entry.file_name().as_encoded_bytes().starts_with(FOLDER_MARKER.as_bytes())
        };
        match if_exists(fs_err::read_dir(&**self))?.and_then(|entries| entries.flatten().find(is_voucher)) {
            Some(earlier) => fs_err::rename(earlier.path(), &voucher),
            None => files::create_new(&voucher).map(drop),
        }
    }

    /// Removes a file, a link or a whole folder, if it is there.
    pub fn remove(&self) -> io::Result<()> {
        match if_exists(fs_err::symlink_metadata(self))? {
            Some(metadata) if metadata.is_dir() => fs_err::remove_dir_all(self),
            Some(_) => fs_err::remove_file(self),
            None => Ok(()),
        }
    }

    /// It fails on a folder, and if the file is gone.
    pub fn remove_file(&self) -> io::Result<()> {
        fs_err::remove_file(self)
    }

    /// Removes the folders below `root` that held this file and now hold nothing.
    pub fn remove_empty_parents(&self, root: &Path) {
        let parents = self.ancestors().skip(1);
        // It fails at the first folder that is still in use.
        let _ = parents.take_while(|parent| *parent != root).try_for_each(std::fs::remove_dir);
    }

    /// Renames, creating the folders that `to` needs.
    pub fn move_to(&self, to: &Self) -> io::Result<()> {
        files::with_folder(to, || fs_err::rename(self, to))
    }

    /// Replaces the file at once, so that it never holds part of `bytes`.
    pub fn replace(&self, bytes: &[u8]) -> io::Result<()> {
        self.replace_with_mode(bytes, 0o666)
    }

    pub fn replace_with_mode(&self, bytes: &[u8], mode: u32) -> io::Result<()> {
        let partial = self.successor(bytes, mode)?;
        partial.file().sync_all().map_err(|error| files::cannot_write(self, &error))?;
        self.replace_with(partial)
    }

    /// As `replace`, but a power cut may leave it blank. It is for what the next run makes anew.
    pub fn replace_unsynced(&self, bytes: &[u8]) -> io::Result<()> {
        self.replace_with(self.successor(bytes, 0o666)?)
    }

    fn successor(&self, bytes: &[u8], mode: u32) -> io::Result<Partial> {
        let partial = files::with_folder(self, || Partial::beside(self, mode))?;
        partial.file().write_all(bytes).map_err(|error| files::cannot_write(self, &error))?;
        Ok(partial)
    }

    pub fn replace_with(&self, partial: Partial) -> io::Result<()> {
        let (file, _until_it_is_in_place) = partial.into_parts();
        file.persist(self).map(drop).map_err(|failure| files::cannot_write(self, &failure.error))
    }

    /// Opens the file itself, for a device, a pipe, or a job summary that the runner already holds.
    pub fn open_in_place(&self) -> io::Result<fs_err::File> {
        self.parent().map(fs_err::create_dir_all).transpose()?;
        fs_err::File::create(&self.0)
    }
}

impl Deref for Owned {
    type Target = Path;

    fn deref(&self) -> &Path {
        &self.0
    }
}

impl AsRef<Path> for Owned {
    fn as_ref(&self) -> &Path {
        &self.0
    }
}

/// Writes a file that must not exist yet, whole or not at all.
pub fn create_whole(path: &Path, bytes: &[u8]) -> Result<()> {
    let absent = Owned::by_digest(path.to_owned(), &[])?;
    let absent = absent.ok_or_else(|| Error::new(format!("{} already exists", shown(path))))?;
    Ok(absent.replace(bytes)?)
}

/// Whether basemint made the folder `slot`, whose work folder is `work`.
pub fn is_marked(slot: &Path, work: &Path) -> bool {
    // Climate REF's slots have a file of this name too, which lacks that key.
    // A power cut can blank the marker of a slot that has a log.
    let is_ours = |record: Vec<u8>| {
        String::from_utf8_lossy(&record).contains("\"replayed\":")
            || record.iter().all(|byte| *byte == 0) && work.with_extension("log").is_file()
    };
    let vouches = || {
        identity(slot).is_some_and(|folder| {
            work.join(voucher_for(&folder)).exists()
                || std::fs::read_to_string(work.join(FOLDER_MARKER)).is_ok_and(|named| named == folder)
        })
    };
    files::read_limited(&slot.join(SLOT_MARKER), MAX_BYTES).ok().flatten().is_some_and(is_ours) || vouches()
}

fn voucher_for(identity: &str) -> String {
    format!("{FOLDER_MARKER}-{}", identity.trim_end().replace(' ', "-"))
}

/// An inode's number is soon used again, so its time of birth goes with it.
pub fn identity(folder: &Path) -> Option<String> {
    let metadata = std::fs::symlink_metadata(folder).ok()?;
    let born = metadata.created().ok().and_then(|time| time.duration_since(std::time::UNIX_EPOCH).ok());
    Some(format!("{} {}\n", metadata.ino(), born.unwrap_or_default().as_nanos()))
}

/// Removes a `Partial`'s file, as far as it can.
pub fn discard_partial(path: &Path) {
    let _ = Owned::by_reserved_name(path.into()).remove();
}
