//! File operations that survive a power cut once they return.

use std::{
    io::{self, Write},
    path::Path,
};

use crate::staged::temporary_file;

/// Syncs a file's bytes, or a directory's names.
pub fn sync_path(path: &Path) -> io::Result<()> {
    fs_err::File::open(path)?.sync_all()
}

/// Creates `dir` and any missing ancestors.
pub fn create_dir_all(dir: &Path) -> io::Result<()> {
    let dir = std::path::absolute(dir)?;
    let absent: Vec<_> = dir.ancestors().take_while(|ancestor| !ancestor.exists()).collect();
    fs_err::create_dir_all(&dir)?;
    absent.iter().filter_map(|created| created.parent()).try_for_each(sync_path)
}

/// A crash leaves `dir/name` as it was, or with all of `contents`.
pub fn replace(dir: &Path, name: &str, contents: &[u8]) -> io::Result<()> {
    synced_temporary(dir, contents)?.persist(dir.join(name))?;
    sync_path(dir)
}

/// Like [`replace`], but fails with [`io::ErrorKind::AlreadyExists`] if the name is taken.
pub fn create_new(dir: &Path, name: &str, contents: &[u8]) -> io::Result<()> {
    use io::ErrorKind::{PermissionDenied, Unsupported};
    match synced_temporary(dir, contents)?.persist_noclobber(dir.join(name)) {
        // Some shared folders can neither link nor rename without replacing. A crash may leave a part there.
        Err(failure) if matches!(failure.error.kind(), PermissionDenied | Unsupported) => {
            let mut file = fs_err::File::create_new(dir.join(name))?;
            file.write_all(contents).and_then(|()| file.sync_all())?;
        }
        created => drop(created?),
    }
    sync_path(dir)
}

fn synced_temporary(dir: &Path, contents: &[u8]) -> io::Result<tempfile::NamedTempFile> {
    let mut file = temporary_file(dir, 0o644)?;
    file.write_all(contents)?;
    file.as_file().sync_all()?;
    Ok(file)
}

/// `None` where the path does not exist. Every other failure stays one: a fault must not pass for absence.
pub fn if_exists<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        other => other.map(Some),
    }
}
