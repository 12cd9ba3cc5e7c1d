//! The committed files: small, canonical text that goes to git.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use basemint_compare::ensemble::Overview;
use basemint_compare::json::{self, Value};
use basemint_config::client::RelPath;
use basemint_proto::Digest;

use super::manifest::{Digests, Manifest};
use super::{Case, REGRESSION};
use crate::error::{Error, Result};
use crate::system::files;

pub const SUMMARY: &str = "summary.json";
/// What an ensemble commits in its place.
pub const OVERVIEW: &str = "ensemble.json";
pub const MAX_FILE_BYTES: u64 = 64 << 20;

#[derive(Clone)]
pub struct CommittedFile {
    pub bytes: Vec<u8>,
    /// JSON before its rounding, which could flip a verdict.
    pub unrounded: Option<Vec<u8>>,
}

impl CommittedFile {
    pub fn exact(&self) -> &[u8] {
        self.unrounded.as_ref().unwrap_or(&self.bytes)
    }
}

#[derive(Clone)]
pub struct CommittedFiles {
    pub files: BTreeMap<RelPath, CommittedFile>,
    /// Its one file is the built-in summary.
    pub is_summary: bool,
    pub warnings: Vec<String>,
}

impl CommittedFiles {
    /// Those of the files that `manifest` names that the case's folder holds.
    pub fn on_disk(case: &Case, manifest: &Manifest) -> Result<Self> {
        let read = |path: PathBuf| files::read_limited(&path, MAX_FILE_BYTES);
        Ok(Self::recorded(case, manifest, Self::paths(case, manifest).map(read).collect::<Result<_>>()?))
    }

    pub fn paths(case: &Case, manifest: &Manifest) -> impl Iterator<Item = PathBuf> {
        manifest.committed.keys().map(|name| case.dir.join(REGRESSION).join(name))
    }

    /// `contents` are those of its `paths`.
    pub fn recorded(case: &Case, manifest: &Manifest, contents: Vec<Option<Vec<u8>>>) -> Self {
        let file = |(name, bytes): (&RelPath, Option<_>)| {
            Some((name.clone(), CommittedFile { bytes: bytes?, unrounded: None }))
        };
        Self {
            files: manifest.committed.keys().zip(contents).filter_map(file).collect(),
            is_summary: case.committed().is_none()
                && manifest.committed.keys().all(|name| name.as_str() == SUMMARY),
            warnings: Vec::new(),
        }
    }

    /// The built-in summary, if that is what it holds.
    pub fn summary(&self) -> Result<Option<Value>> {
        let file = self.files.get(SUMMARY).filter(|_| self.is_summary);
        file.map(|file| json::parse(&file.bytes).map_err(|error| Error::caused_by(&error).about(SUMMARY)))
            .transpose()
    }

    /// Only an ensemble's are asked.
    pub fn overview(&self) -> Result<Overview> {
        let file = self.files.get(OVERVIEW).map_or(&[][..], |file| &file.bytes);
        Overview::parse(file).map_err(|error| {
            Error::caused_by(&error)
                .about(format!("{REGRESSION}/{OVERVIEW} is missing or damaged"))
                .hint("restore it from git")
        })
    }

    pub fn digests(&self) -> Digests {
        self.files.iter().map(|(name, file)| (name.clone(), Digest::of(&file.bytes))).collect()
    }

    /// Into a folder that holds none of its files yet.
    pub fn write(&self, folder: &Path) -> Result<()> {
        Ok(self
            .files
            .iter()
            .try_for_each(|(name, file)| files::write_new(&folder.join(name), &file.bytes))?)
    }
}
