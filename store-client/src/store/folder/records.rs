//! The files of a directory's ledger.
//!
//! Each entry of the log leaves a mark, an empty file named by its number and its sha256. The first mark and the
//! last stay. They tell a writer where the log ends without a listing, and a collector that the log has lost its
//! end, or has been overwritten with another store's.

use std::io::{self, Write};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use basemint_blobs::{Staged, durable};
use basemint_ledger::fault::Result;
use basemint_ledger::{Listed, Log, Object, Objects};
use basemint_proto::Digest;
use bytes::Bytes;

use super::{HIDDEN, access};
use crate::system::files::{self, if_exists};
use crate::system::owned::Owned;

pub const LOG: &str = "log";
const MARKS: &str = "log/marks";
const BALLAST: &str = "ballast";
/// Room for the records that free a full disk.
const BALLAST_BYTES: usize = 1 << 20;

pub struct Records {
    root: PathBuf,
    /// The highest entry that a listing showed.
    listed_end: AtomicU64,
    needs_the_room: AtomicBool,
    started: Instant,
}

impl Records {
    pub fn new(root: &Path) -> Self {
        Self {
            root: root.into(),
            listed_end: 0.into(),
            needs_the_room: false.into(),
            started: Instant::now(),
        }
    }

    pub fn path(&self, key: &str) -> PathBuf {
        self.root.join(HIDDEN).join(key)
    }

    fn entry(&self, number: u64) -> PathBuf {
        self.path(LOG).join(Log::name_of(number))
    }

    pub fn preflight(&self) -> io::Result<()> {
        let log = self.path(LOG);
        let nearest = log.ancestors().take(2).find(|folder| folder.exists());
        nearest.map_or(Ok(()), |folder| Staged::create_in(folder).map(drop))
    }

    pub fn create_folder(&self, key: &str) -> io::Result<()> {
        let is_first = !self.path("").exists();
        access::create_folder(&self.root, &self.path(key))?;
        if is_first {
            // Two branches' entries would conflict.
            let _ = files::create_new(&self.path(".gitignore")).and_then(|mut file| file.write_all(b"*\n"));
            self.share(".gitignore");
        }
        Ok(())
    }

    pub fn share(&self, key: &str) {
        access::share_record(&self.root, &self.path(key));
    }

    /// As much as there is room for. It is random, since a file system may compress.
    fn lay_ballast(&self) {
        let mut ballast = vec![0; BALLAST_BYTES];
        fastrand::fill(&mut ballast);
        let _ = fs_err::File::create_new(self.path(BALLAST)).and_then(|mut file| file.write_all(&ballast));
        self.share(BALLAST);
    }

    pub fn without_ballast<T>(&self, work: impl FnOnce() -> T) -> T {
        self.needs_the_room.store(true, Relaxed);
        let _ = Owned::by_reserved_name(self.path(BALLAST)).remove_file();
        let outcome = work();
        self.lay_ballast();
        outcome
    }

    fn marks(&self) -> io::Result<Vec<(u64, Digest)>> {
        let mark = |name: String| {
            let (number, sum) = name.split_once('-')?;
            Some((number.parse::<u32>().ok()?.into(), sum.parse().ok()?))
        };
        let entries = if_exists(fs_err::read_dir(self.path(MARKS)))?.into_iter().flatten();
        entries
            .filter_map(|entry| entry.map(|entry| mark(entry.file_name().into_string().ok()?)).transpose())
            .collect()
    }

    /// An entry that cannot be read is an error, and no damage.
    fn is_true(&self, (number, sum): &(u64, Digest)) -> io::Result<bool> {
        let entry = if_exists(fs_err::read(self.entry(*number)))?;
        Ok(entry.is_some_and(|entry| Digest::of(&entry) == *sum || Log::is_given_up(&entry)))
    }

    /// It follows the entry's sync, so no power cut leaves a mark alone.
    fn leave_mark(&self, number: u64, sum: Digest) -> io::Result<()> {
        let key = |(number, sum): (u64, Digest)| format!("{MARKS}/{number}-{sum}");
        self.create_folder(MARKS)?;
        fs_err::File::create_new(self.path(&key((number, sum))))?;
        self.share(&key((number, sum)));
        if number == 1 && !self.needs_the_room.load(Relaxed) {
            self.lay_ballast();
        }
        for mark in self.marks()? {
            if (2..number).contains(&mark.0) && self.is_true(&mark)? {
                // In a sticky folder, another user's stays until that user's next write.
                let _ = Owned::by_reserved_name(self.path(&key(mark))).remove_file();
            }
        }
        Ok(())
    }

    /// Lists the whole log, so that no entry hides behind a gap. Returns one that is not what its mark says.
    pub fn survey(&self) -> io::Result<Option<PathBuf>> {
        self.list_end();
        for mark in self.marks()? {
            if !self.is_true(&mark)? {
                return Ok(Some(self.entry(mark.0)));
            }
        }
        Ok(None)
    }

    fn list_end(&self) -> u64 {
        let end = self.files_below(LOG).filter_map(|name| Log::number_of(&name)).max().unwrap_or(0);
        self.listed_end.fetch_max(end, Relaxed).max(end)
    }

    /// It follows no link.
    fn files_below(&self, key: &str) -> impl Iterator<Item = String> {
        let folder = self.path(key);
        let files = walkdir::WalkDir::new(&folder).follow_root_links(false).into_iter().flatten();
        let files = files.filter(|file| file.file_type().is_file());
        files.filter_map(move |file| Some(file.path().strip_prefix(&folder).ok()?.to_str()?.to_owned()))
    }

    fn folder_for<'a>(&self, key: &'a str) -> io::Result<(PathBuf, &'a str)> {
        let (folder, name) = key.rsplit_once('/').unwrap_or(("", key));
        self.create_folder(folder).map(|()| (self.path(folder), name))
    }
}

fn is_refusal(error: &io::Error) -> bool {
    error.kind() == io::ErrorKind::PermissionDenied
}

impl Objects for Records {
    fn read(&self, key: &str) -> Result<Option<Object>> {
        // No file here changes under its name.
        Ok(if_exists(fs_err::read(self.path(key)))?
            .map(|bytes| Object { bytes: bytes.into(), version: String::new() }))
    }

    fn write(&self, key: &str, bytes: Bytes) -> Result<()> {
        let (folder, name) = self.folder_for(key)?;
        match durable::replace(&folder, name, &bytes) {
            // In a sticky folder, another user has written the same.
            Err(error)
                if is_refusal(&error) && fs_err::read(self.path(key)).is_ok_and(|old| old == bytes) => {}
            written => written.map(|()| self.share(key))?,
        }
        Ok(())
    }

    fn create(&self, key: &str, bytes: Bytes) -> Result<bool> {
        let (folder, name) = self.folder_for(key)?;
        match durable::create_new(&folder, name, &bytes) {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => return Ok(false),
            created => created.map(|()| self.share(key))?,
        }
        // Without it the next writer only has further to look.
        let _ = key
            .split_once('/')
            .and_then(|(_, name)| Log::number_of(name))
            .map(|number| self.leave_mark(number, Digest::of(&bytes)));
        Ok(true)
    }

    fn delete(&self, key: &str) -> Result<()> {
        match if_exists(Owned::by_reserved_name(self.path(key)).remove_file()) {
            Err(error) if !is_refusal(&error) => Err(error.into()),
            _ => Ok(()),
        }
    }

    fn list(&self, folder: &str, after: &str) -> Result<Vec<Listed>> {
        let describe = |name: String| {
            let file = fs_err::metadata(self.path(folder).join(&name)).ok()?;
            Some(Listed { name, size: file.len(), version: String::new(), modified: file.mtime() })
        };
        let mut listed =
            Vec::from_iter(self.files_below(folder).filter(|name| **name > *after).filter_map(describe));
        listed.sort_by(|one, other| one.name.cmp(&other.name));
        Ok(listed)
    }

    /// Only the last, whether or not it is still there: its number must never be taken again.
    fn list_numbered(&self, _: &str, _: &str) -> Result<Vec<Listed>> {
        let marks = self.marks().unwrap_or_default();
        let marked = marks.iter().map(|mark| mark.0).max().unwrap_or(0);
        // The first mark stays, and so says nothing of the end.
        let mut end = marked.max(if marked > 1 { self.listed_end.load(Relaxed) } else { self.list_end() });
        while if_exists(fs_err::symlink_metadata(self.entry(end + 1)))?.is_some() {
            end += 1;
        }
        let last = Listed { name: Log::name_of(end), size: 0, version: String::new(), modified: 0 };
        Ok(Vec::from_iter((end > 0).then_some(last)))
    }

    fn uptime(&self) -> Duration {
        self.started.elapsed()
    }
}
