//! File-system steps that several parts share.

use std::fs::Permissions;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

pub use basemint_blobs::durable::if_exists;
use basemint_compare::formats::Wrapping;
use basemint_config::client::RelPath;
use basemint_proto::Digest;
use fs_err::File;
use tempfile::NamedTempFile;
use walkdir::{DirEntry, WalkDir};

use super::interrupt::{self, Cleanup};
use crate::error::{Error, Result};

/// How the file starts that git has in place of one that Git LFS tracks.
pub const LFS_POINTER: &[u8] = b"version https://git-lfs.github.com/spec/";

/// `path` as the user would type it: relative to the working directory where it is below it.
pub fn shown(path: &Path) -> String {
    let here = std::env::current_dir().unwrap_or_default();
    let short = path.strip_prefix(here).ok().filter(|short| !short.as_os_str().is_empty());
    short.unwrap_or(path).display().to_string()
}

/// The bytes of a regular file that is no larger than `limit`, or `None` if it is absent.
pub fn read_limited(path: &Path, limit: u64) -> Result<Option<Vec<u8>>> {
    let Some(metadata) = if_exists(fs_err::metadata(path))? else { return Ok(None) };
    if !metadata.is_file() {
        return Err(Error::new(format!("{} is not a regular file", shown(path))));
    }
    if metadata.len() > limit {
        return Err(Error::new(format!("{} is larger than the limit of {} MiB", shown(path), limit >> 20)));
    }
    let mut bytes = Vec::with_capacity(metadata.len() as usize + 1);
    File::open(path)?.take(limit).read_to_end(&mut bytes)?;
    Ok(Some(bytes))
}

/// A checkout is untrusted, and a link in it would turn our writes and deletions on other folders.
pub fn refuse_symlink(path: &Path) -> Result<()> {
    if path.is_symlink() {
        return Err(Error::new(format!("{} is a symlink", shown(path)))
            .hint("replace it with the real file or folder: basemint follows no link inside a case"));
    }
    Ok(())
}

/// All but the folders below `root`, sorted. Links are listed, not followed. An absent root is empty.
pub fn list(root: &Path) -> Result<Vec<DirEntry>> {
    if !root.try_exists()? {
        return Ok(Vec::new());
    }
    let entries = WalkDir::new(root).min_depth(1).sort_by_file_name().into_iter();
    let entries = entries.filter(|entry| !entry.as_ref().is_ok_and(|entry| entry.file_type().is_dir()));
    Ok(entries.collect::<Result<_, _>>()?)
}

/// The path of an entry of a walk, from where the walk began.
pub fn below_root(entry: &DirEntry) -> PathBuf {
    let parts = entry.path().components();
    parts.clone().skip(parts.count() - entry.depth()).collect()
}

pub fn rel_path(entry: &DirEntry) -> Result<RelPath> {
    let name = RelPath::try_from(below_root(entry).as_path());
    name.map_err(|error| Error::from(error).about(shown(entry.path())).hint("give the file another name"))
}

/// Creates a file and its folders. An existing file or link is an error, never written through.
pub fn create_new(path: &Path) -> io::Result<File> {
    with_folder(path, || File::create_new(path))
}

/// Has `make` put something at `path`, whose folders are made if it misses them.
pub fn with_folder<T>(path: &Path, make: impl Fn() -> io::Result<T>) -> io::Result<T> {
    match (make(), path.parent()) {
        (Err(error), Some(folder)) if error.kind() == io::ErrorKind::NotFound => {
            fs_err::create_dir_all(folder).and_then(|()| make())
        }
        (made, _) => made,
    }
}

/// Copies bytes but not permissions, by reflink where the file system can.
pub fn copy_new(from: &Path, to: &Path) -> Result<()> {
    let copied = io::copy(File::open(from)?.file_mut(), create_new(to)?.file_mut());
    Ok(copied.map(drop).map_err(|error| cannot_write(to, &error))?)
}

pub fn write_new(path: &Path, bytes: &[u8]) -> io::Result<()> {
    create_new(path)?.write_all(bytes)
}

/// A file that is still being written. It is removed unless it is finished, on Ctrl-C too.
pub struct Partial {
    file: NamedTempFile,
    on_interrupt: Cleanup,
}

impl Partial {
    pub const PREFIX: &str = ".basemint-";

    pub fn beside(path: &Path, mode: u32) -> io::Result<Self> {
        let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
        let mut builder = tempfile::Builder::new();
        builder.prefix(Self::PREFIX).permissions(Permissions::from_mode(mode));
        interrupt::uninterrupted(|| {
            let file = builder.tempfile_in(folder).map_err(|error| {
                io::Error::new(error.kind(), format!("cannot write in {}: {}", shown(folder), error.kind()))
            })?;
            Ok(Self { on_interrupt: Cleanup::of(file.path()), file })
        })
    }

    pub fn file(&self) -> &std::fs::File {
        self.file.as_file()
    }

    pub fn path(&self) -> &Path {
        self.file.path()
    }

    pub fn into_parts(self) -> (NamedTempFile, Cleanup) {
        (self.file, self.on_interrupt)
    }
}

pub fn cannot_write(path: &Path, cause: &io::Error) -> io::Error {
    io::Error::new(cause.kind(), format!("cannot write {}: {cause}", shown(path)))
}

pub fn only_line_ends_differ(bytes: &[u8], digest: Digest) -> bool {
    let unix = String::from_utf8_lossy(bytes).replace("\r\n", "\n");
    [unix.replace('\n', "\r\n"), unix].iter().any(|text| Digest::of(text.as_bytes()) == digest)
}

/// A file's content, which may have been compressed.
pub struct Content<'a> {
    pub wrapping: Option<Wrapping>,
    pub bytes: Box<dyn Read + 'a>,
}

impl<'a> Content<'a> {
    pub fn open(path: &Path) -> io::Result<Self> {
        Self::of(BufReader::new(File::open(path)?))
    }

    pub fn of(mut reader: impl BufRead + 'a) -> io::Result<Self> {
        let wrapping = Wrapping::of(reader.fill_buf()?);
        let bytes = match wrapping {
            Some(wrapping) => wrapping.reader(reader)?,
            None => Box::new(reader),
        };
        Ok(Self { wrapping, bytes })
    }
}

/// Whether reading a [`Content`] failed on its compression, which is for the comparison to report.
pub fn is_bad_compression(error: &io::Error) -> bool {
    matches!(error.kind(), io::ErrorKind::InvalidInput | io::ErrorKind::UnexpectedEof)
}

pub fn same_bytes(one: &Path, other: &Path) -> io::Result<bool> {
    let open = |path| File::open(path).map(|file| BufReader::with_capacity(1 << 18, file));
    let (mut one, mut other) = (open(one)?, open(other)?);
    loop {
        let (left, right) = (one.fill_buf()?, other.fill_buf()?);
        let shared = left.len().min(right.len());
        if shared == 0 || left[..shared] != right[..shared] {
            return Ok(left.is_empty() && right.is_empty());
        }
        one.consume(shared);
        other.consume(shared);
    }
}
