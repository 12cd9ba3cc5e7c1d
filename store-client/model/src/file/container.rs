//! The files that belong together: a run's outputs, or an archive's members. A file that names another finds
//! it here, and nowhere else.

use std::collections::BTreeMap;
use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use super::{Input, Source};
use crate::budget::Budget;
use crate::error::ReadError;

#[derive(Clone)]
pub enum Stored {
    At(PathBuf),
    Open(Source),
    /// It is listed, and cannot be had.
    Lacking(ReadError),
}

/// Names are paths with slashes. Clones share the list.
#[derive(Clone, Default)]
pub struct Container {
    files: Arc<BTreeMap<String, Stored>>,
    /// The format that all its files have, whatever their names.
    pub format: Option<&'static str>,
    /// How many archives it lies within.
    pub depth: usize,
    /// What its files may unpack to, together with the archives around them.
    pub room: Option<Arc<Budget>>,
}

impl Container {
    pub fn new(files: BTreeMap<String, Stored>) -> Self {
        Self { files: files.into(), ..Self::default() }
    }

    /// The same, with another version of one file.
    #[must_use]
    pub fn with(&self, name: &str, stored: Stored) -> Self {
        let mut other = self.clone();
        Arc::make_mut(&mut other.files).insert(name.into(), stored);
        other
    }

    pub fn has(&self, name: &str) -> bool {
        self.files.contains_key(name)
    }

    /// Those that start with `prefix`, sorted.
    pub fn names<'c>(&'c self, prefix: &'c str) -> impl Iterator<Item = &'c str> {
        let from = (std::ops::Bound::Included(prefix), std::ops::Bound::Unbounded);
        self.files
            .range::<str, _>(from)
            .map(|(name, _)| name.as_str())
            .take_while(move |name| name.starts_with(prefix))
    }

    pub fn open(&self, name: &str) -> Result<Source, ReadError> {
        let source = match self.files.get(name) {
            Some(Stored::At(path)) => Source::open(Input::Path(path))?,
            Some(Stored::Open(source)) => source.clone(),
            Some(Stored::Lacking(cause)) => return Err(cause.clone()),
            None => return Err(absent(name)),
        };
        Ok(source.placed(self, name))
    }

    /// The file that `path` stands for, where the file `from` says so.
    pub fn resolve(&self, from: &str, path: &str) -> Result<String, ReadError> {
        // The folder that the run was written to is gone by now, and may be a placeholder.
        if path.starts_with(['/', '<']) {
            let mut endings = path.match_indices('/').map(|(at, _)| &path[at + 1..]);
            return endings.find(|name| self.has(name)).map(Into::into).ok_or_else(|| absent(path));
        }
        joined(from, path).filter(|name| self.has(name)).ok_or_else(|| absent(path))
    }
}

/// `path`, taken from the folder of the file `from`. None if it leads out of the topmost one.
pub fn joined(from: &str, path: &str) -> Option<String> {
    let mut names = Vec::from_iter(from.split('/'));
    names.pop();
    for name in path.split('/').filter(|name| !["", "."].contains(name)) {
        if name == ".." {
            names.pop()?;
        } else {
            names.push(name);
        }
    }
    Some(names.join("/"))
}

pub(crate) fn absent(path: &str) -> ReadError {
    ReadError::new(format!(
        "it refers to `{path}`, which is not among the outputs; write that file there too, and let `native` take it"
    ))
}

impl fmt::Debug for Container {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.debug_list().entries(self.files.keys()).finish()
    }
}
