//! A stash in `staging/`. That is emptied at each start, so the names are only in memory.

use std::{
    collections::BTreeMap,
    io,
    ops::{Bound, Range},
    path::{Path, PathBuf},
    sync::Arc,
    time::SystemTime,
};

use basemint_blobs::bucket::Listed;
use parking_lot::Mutex;
use tempfile::{NamedTempFile, TempPath};

use super::{Stash, open_range};
use crate::{fault::Result, uploads::pour};

pub struct DiskStash {
    staging: PathBuf,
    kept: Mutex<BTreeMap<String, Kept>>,
}

/// Its file is deleted when the last holder lets go, which takes time, and so must happen without the lock.
#[derive(Clone)]
struct Kept {
    file: Option<Arc<TempPath>>,
    range: Range<u64>,
    at: SystemTime,
}

impl DiskStash {
    pub fn new(staging: &Path) -> Self {
        Self { staging: staging.to_owned(), kept: Mutex::default() }
    }

    fn keep(&self, name: &str, file: Option<Arc<TempPath>>, range: Range<u64>) {
        let replaced = self.kept.lock().insert(name.into(), Kept { file, range, at: SystemTime::now() });
        drop(replaced);
    }
}

impl Stash for DiskStash {
    /// A second name for the file keeps its bytes for nothing. Where there can be none, they are copied.
    fn put(&self, file: &Path, ranges: &[(String, Range<u64>)]) -> Result<()> {
        let link = tempfile::Builder::new().make_in(&self.staging, |link| std::fs::hard_link(file, link));
        let link = link.ok().map(|link| Arc::new(link.into_temp_path()));
        for (name, range) in ranges {
            if link.is_some() {
                self.keep(name, link.clone(), range.clone());
            } else {
                let mut copy = NamedTempFile::new_in(&self.staging)?;
                let size = io::copy(&mut open_range(file, range.clone())?, &mut copy)?;
                self.keep(name, Some(copy.into_temp_path().into()), 0..size);
            }
        }
        Ok(())
    }

    fn mark(&self, name: &str) -> Result<()> {
        self.keep(name, None, 0..0);
        Ok(())
    }

    fn list(&self, folder: &str, after: &str, each: &mut dyn FnMut(Listed)) -> Result<()> {
        let folder = format!("{folder}/");
        for (name, kept) in
            self.kept.lock().range((Bound::Excluded(format!("{folder}{after}")), Bound::Unbounded))
        {
            let Some(name) = name.strip_prefix(&folder) else { break };
            each(Listed {
                name: name.into(),
                size: kept.range.end - kept.range.start,
                modified: kept.at,
                tag: Default::default(),
            });
        }
        Ok(())
    }

    fn read(&self, names: &[(String, u64)], write: &mut dyn FnMut(&[u8]) -> Result<()>) -> Result<bool> {
        for (name, skip) in names {
            let Some(Kept { file, range, .. }) = self.kept.lock().get(name).cloned() else {
                return Ok(false);
            };
            if let Some(file) = file {
                pour(open_range(&file, range.start + skip..range.end)?, write)?;
            }
        }
        Ok(true)
    }

    fn delete(&self, names: &[String]) -> Result<()> {
        for name in names {
            let deleted = self.kept.lock().remove(name);
            drop(deleted);
        }
        Ok(())
    }

    fn now(&self) -> Result<SystemTime> {
        Ok(SystemTime::now())
    }
}
