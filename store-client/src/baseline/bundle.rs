//! The committed bundle: small, canonical text that goes to git.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use basemint_compare::json::{self, Charset, Value};
use basemint_config::client::RelPath;
use basemint_proto::Digest;

use super::placeholders::is_json;
use super::redact::Redactor;
use super::slot::Slot;
use super::{Digests, Manifest, summary};
use crate::error::{Error, Result};
use crate::files::{self, shown};
use crate::git::Repo;
use crate::project::{Case, REGRESSION};

pub const MAX_FILE_BYTES: u64 = 64 << 20;

#[derive(Clone)]
pub struct CommittedFile {
    pub bytes: Vec<u8>,
    /// JSON before its rounding, which could flip a verdict.
    pub unrounded: Option<Vec<u8>>,
}

impl CommittedFile {
    pub fn from_json(mut value: Value, figures: u8) -> Self {
        let unrounded = Some(json::write(&value, Charset::Utf8).into_bytes());
        value.round(figures.into());
        Self { bytes: json::write(&value, Charset::Utf8).into_bytes(), unrounded }
    }

    pub fn exact(&self) -> &[u8] {
        self.unrounded.as_ref().unwrap_or(&self.bytes)
    }
}

#[derive(Clone)]
pub struct Bundle {
    pub files: BTreeMap<RelPath, CommittedFile>,
    /// Its one file is the built-in summary.
    pub is_summary: bool,
    pub warnings: Vec<String>,
}

impl Bundle {
    /// From the slot's files as they are now. It runs no command and writes nothing.
    pub fn derive(case: &Case, slot: &Slot) -> Result<Self> {
        let placeholders = slot.placeholders(case)?;
        let Some(committed) = &case.suite.committed else {
            // A binary file's attributes can hold a path too.
            return summary::derive(case, slot)?.redacted(|name| placeholders.paths_alone(name));
        };
        let outputs = slot.outputs()?;
        if let [pattern, ..] = committed.unmatched(outputs.iter().map(RelPath::as_str))[..] {
            let writer = if case.suite.extract.is_some() { "`extract`" } else { "`execute`" };
            return Err(Error::failed(format!("no output matches `{pattern}`, which `committed` names"))
                .hint(format!(
                    "make {writer} write it into $BASEMINT_OUTPUT_DIR; the outputs are in {}",
                    shown(&slot.dir)
                )));
        }
        let mut files = BTreeMap::new();
        for name in outputs.into_iter().filter(|name| committed.matches(name.as_str())) {
            let redactor = placeholders.redactor(name.as_str());
            let file =
                read(&slot.regular_file(&name)?, name.as_str(), &redactor, case.suite.significant_figures)?;
            files.insert(name, file);
        }
        Ok(Self { files, is_summary: false, warnings: Vec::new() })
    }

    pub fn redacted<'a>(&'a self, redactor: impl Fn(&'a str) -> Redactor<'a>) -> Result<Self> {
        let mut files = BTreeMap::new();
        for (name, file) in &self.files {
            let redactor = redactor(name.as_str());
            let unrounded = file.unrounded.clone().map(|bytes| redactor.bytes(bytes)).transpose()?;
            files.insert(
                name.clone(),
                CommittedFile { bytes: redactor.bytes(file.bytes.clone())?, unrounded },
            );
        }
        Ok(Self { files, is_summary: self.is_summary, warnings: self.warnings.clone() })
    }

    /// Those of the files that `manifest` names that the case's folder holds.
    pub fn on_disk(case: &Case, manifest: &Manifest) -> Result<Self> {
        let read = |path: PathBuf| files::read_limited(&path, MAX_FILE_BYTES);
        Ok(Self::recorded(case, manifest, paths(case, manifest).map(read).collect::<Result<_>>()?))
    }

    pub fn at_commit(repo: &Repo, commit: &str, case: &Case, manifest: &Manifest) -> Result<Self> {
        Ok(Self::recorded(case, manifest, repo.read(commit, &Vec::from_iter(paths(case, manifest)))?))
    }

    fn recorded(case: &Case, manifest: &Manifest, contents: Vec<Option<Vec<u8>>>) -> Self {
        let file = |(name, bytes): (&RelPath, Option<_>)| {
            Some((name.clone(), CommittedFile { bytes: bytes?, unrounded: None }))
        };
        Self {
            files: manifest.committed.keys().zip(contents).filter_map(file).collect(),
            is_summary: case.suite.committed.is_none()
                && manifest.committed.keys().all(|name| name.as_str() == summary::SUMMARY),
            warnings: Vec::new(),
        }
    }

    /// The built-in summary, if that is what it holds.
    pub fn summary(&self) -> Result<Option<Value>> {
        let file = self.files.get(summary::SUMMARY).filter(|_| self.is_summary);
        file.map(|file| {
            json::parse(&file.bytes).map_err(|error| Error::caused_by(&error).about(summary::SUMMARY))
        })
        .transpose()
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

fn paths(case: &Case, manifest: &Manifest) -> impl Iterator<Item = PathBuf> {
    manifest.committed.keys().map(|name| case.dir.join(REGRESSION).join(name))
}

/// The committed form of the output `name`, whose bytes are at `path`.
fn read(path: &Path, name: &str, redactor: &Redactor, figures: u8) -> Result<CommittedFile> {
    let too_large = |error: Error| error.hint("keep large outputs out of `committed`: the store takes them");
    let bytes = files::read_limited(path, MAX_FILE_BYTES).map_err(too_large)?;
    let bytes = bytes.ok_or_else(|| Error::new(format!("{} has vanished", shown(path))))?;
    if !is_json(name) {
        return Ok(CommittedFile { bytes: redactor.bytes(bytes)?, unrounded: None });
    }
    let value = json::parse(&bytes).map_err(|error| {
        Error::new(format!("{}: not valid JSON: {error}", shown(path)))
            .hint("mend the command that writes it")
    })?;
    Ok(CommittedFile::from_json(redactor.json(value)?, figures))
}
