//! What a run was made from, so that a slot can tell that the code has moved on.
//!
//! A commit stands for the files that are as it has them, and each other file is listed. So the record is
//! small, and it describes content: committing the same files changes nothing.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use basemint_proto::Digest;
use serde::{Deserialize, Serialize};

use super::survey::{Stamp, Survey};
use crate::error::Result;
use crate::project::Case;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Sources {
    #[default]
    Unknown,
    /// Its files were not executed here, but replayed or handed in.
    Elsewhere,
    Executed(Snapshot),
}

/// Paths start at the project's folder.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Snapshot {
    settings: Digest,
    commit: Option<String>,
    /// `None` for one that was absent.
    files: BTreeMap<String, Option<Stamp>>,
    /// Files that the run itself wrote, which are therefore no sources.
    written: BTreeSet<String>,
}

pub struct Pending(Snapshot);

impl Sources {
    pub fn before_run(case: &Case) -> Result<Pending> {
        let survey = Survey::of(case.project)?;
        let shared = survey.loose().iter().filter(|path| bears_on(case, path)).cloned();
        let files =
            shared.chain(survey.own_files(case)).map(|path| (name_of(case, &path), survey.stamp(&path)));
        let (settings, commit) = (settings(case), survey.commit.clone());
        Ok(Pending(Snapshot { settings, commit, files: files.collect(), written: BTreeSet::new() }))
    }

    /// What has changed since the run, if anything.
    pub fn change(&self, case: &Case) -> Result<Option<String>> {
        let snapshot = match self {
            Self::Unknown => return Ok(Some("the code may have changed".into())),
            Self::Elsewhere => return Ok(None),
            Self::Executed(snapshot) => snapshot,
        };
        if snapshot.settings != settings(case) {
            return Ok(Some("`execute`, `env` or `inputs` has changed".into()));
        }
        let survey = Survey::of(case.project)?;
        let mut changed = survey.own_files(case);
        if let Some(commit) = &snapshot.commit {
            let Some(since) = survey.changes_since(commit)? else {
                return Ok(Some(format!("the commit {commit:.12} has gone, so the code may have changed")));
            };
            // Where any file counts, a new one is more often a report than code, which takes a change elsewhere.
            let new = since.added.iter().filter(|_| case.suite.execution_paths.is_some());
            changed.extend(since.changed.iter().chain(new).filter(|path| bears_on(case, path)).cloned());
        }
        let is_listed = |name: &String| snapshot.files.contains_key(name) || snapshot.written.contains(name);
        let unlisted = changed.iter().map(|path| name_of(case, path)).find(|name| !is_listed(name));
        let listed = snapshot
            .files
            .iter()
            .find(|(name, stamp)| !survey.still_has(&case.project.resolve(name), stamp.as_ref()));
        Ok(listed.map(|(name, _)| name.clone()).or(unlisted).map(|name| format!("{name} has changed")))
    }
}

impl Pending {
    /// A file that git does not track, and that changed while the command ran, is taken for its output.
    pub fn after_run(self, case: &Case) -> Sources {
        let (Self(mut snapshot), Ok(survey)) = (self, Survey::of(case.project)) else {
            return Sources::Unknown;
        };
        let inputs = case.inputs_dir();
        let may_be_output = |path: &PathBuf| {
            // With `inputs`, the command writes into a copy of them.
            !survey.is_tracked(path) && inputs.as_ref().is_none_or(|inputs| !path.starts_with(inputs))
        };
        let listed = snapshot.files.keys().map(|name| case.project.resolve(name));
        for path in Vec::from_iter(listed.chain(survey.own_files(case)).filter(may_be_output)) {
            let name = name_of(case, &path);
            if !survey.still_has(&path, snapshot.files.get(&name).and_then(Option::as_ref)) {
                snapshot.files.remove(&name);
                snapshot.written.insert(name);
            }
        }
        Sources::Executed(snapshot)
    }
}

fn settings(case: &Case) -> Digest {
    Digest::of(serde_json::json!([case.execute, case.env, case.inputs]).to_string().as_bytes())
}

fn name_of(case: &Case, path: &Path) -> String {
    pathdiff::diff_paths(path, &case.project.dir).unwrap_or_default().to_string_lossy().into_owned()
}

/// For a file outside every case's folder.
fn bears_on(case: &Case, path: &Path) -> bool {
    let name = name_of(case, path);
    match &case.suite.execution_paths {
        // git reports a submodule as one path, whichever of its files changed.
        Some(patterns) => patterns.matches(&name) || patterns.reaches_into(&name),
        None => !case.suite.extraction_paths.matches(&name),
    }
}
