//! What a run was made from, so that a slot can tell that the code has moved on.
//!
//! A commit stands for the files that are as it has them, and each other file is listed. So the record is
//! small, and it describes content: committing the same files changes nothing.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::time::SystemTime;

use basemint_config::client::Patterns;
use basemint_proto::{BlobInfo, Digest};
use serde::{Deserialize, Serialize};

use super::programs::{programs, programs_behind, repository_of};
use super::spans::{CLOCK_LAG, Span, Spans};
use super::survey::{Stamp, Survey};
use crate::error::Result;
use crate::project::{Case, Manifest, Natives};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Sources {
    #[default]
    Unknown,
    /// Its files were handed in.
    Elsewhere,
    /// The digest of the baseline's list of native files.
    Replayed(Digest),
    Executed(Snapshot),
}

/// Paths start at the project's folder.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Snapshot {
    settings: Digest,
    commit: Option<String>,
    /// `None` for one that was absent.
    files: BTreeMap<String, Option<Stamp>>,
    /// Those that were last changed while an earlier run went on, as a log beside the code is.
    maybe_written: BTreeSet<String>,
    span: Span,
    /// Once the run has ended: the programs in the repository that nothing above stands for, and that it did not build.
    #[serde(default)]
    programs: Option<BTreeMap<String, Stamp>>,
    /// Where each program that it did not build really lay, since a link may be turned to an older build.
    #[serde(default)]
    targets: BTreeMap<String, String>,
}

impl Snapshot {
    /// A program that was built is most often one that git ignores, or lies outside the repository.
    fn other_programs(&self, survey: &Survey, case: &Case) -> Vec<(String, PathBuf)> {
        let untracked =
            programs_behind(case, &survey.mentions).into_iter().filter(|path| !survey.is_tracked(path));
        untracked
            .map(|path| (name_of(case, &path), path))
            .filter(|(name, _)| !self.files.contains_key(name))
            .collect()
    }

    /// One with no stamp is known by its time, so that no run hashes the system's programs.
    fn rebuilt_program(&self, survey: &Survey, case: &Case, runs: &Spans) -> Option<String> {
        let stamps = self.programs.as_ref()?;
        let is_newer = |path: &Path| {
            path.metadata().and_then(|file| file.modified()).is_ok_and(|time| time > self.span.end)
        };
        let is_rebuilt = |(name, path): &(String, PathBuf)| match stamps.get(name) {
            Some(stamp) => !survey.still_has(path, Some(stamp)),
            None => is_newer(path) && !runs.saw_change_of(path),
        };
        let is_another = |(name, path): &(String, PathBuf)| {
            self.targets.get(name).is_some_and(|target| Some(target) != target_of(case, path).as_ref())
        };
        let mut programs = self.other_programs(survey, case).into_iter();
        programs.find(|program| is_rebuilt(program) || is_another(program)).map(|(name, _)| name)
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Pending(Snapshot);

impl Sources {
    /// `earlier_runs` says when the project's slots were executed.
    pub fn before_run(case: &Case, earlier_runs: &Spans) -> Result<Pending> {
        static SWEEP_BEGAN: OnceLock<SystemTime> = OnceLock::new();
        let survey = Survey::of(case.project)?;
        let this_sweep = Spans::from_iter(SWEEP_BEGAN.get().map(|began| *began..SystemTime::now()));
        let recent = survey.recent(|path| earlier_runs.saw_change_of(path));
        let shared = survey.for_kind_of(case, || {
            survey.loose().iter().chain(recent).filter(|path| bears_on(survey, case, path)).cloned().collect()
        });
        // These count even where git ignores them.
        let named = case.suite.execution_paths.iter().flat_map(Patterns::literal);
        let named = named.map(|name| case.project.resolve(name)).filter(|path| path.is_file());
        let paths = Vec::from_iter(shared.iter().cloned().chain(named).chain(survey.own_files(case)));
        let maybe_written =
            paths.iter().filter(|path| earlier_runs.saw_change_of(path) || this_sweep.saw_change_of(path));
        SWEEP_BEGAN.get_or_init(SystemTime::now);
        Ok(Pending(Snapshot {
            settings: settings(case),
            commit: survey.commit.clone(),
            files: paths.iter().map(|path| (name_of(case, path), survey.stamp(path))).collect(),
            maybe_written: maybe_written.map(|path| name_of(case, path)).collect(),
            span: SystemTime::now()..SystemTime::now(),
            programs: None,
            targets: BTreeMap::new(),
        }))
    }

    pub fn replay_of(natives: &Natives) -> Self {
        Self::Replayed(digest_of(natives))
    }

    pub fn span(&self) -> Option<Span> {
        let Self::Executed(snapshot) = self else { return None };
        Some(snapshot.span.clone())
    }

    /// What has changed since the run, if anything.
    pub fn change(&self, case: &Case, runs: &Spans) -> Result<Option<String>> {
        let snapshot = match self {
            Self::Unknown => return Ok(Some("the code may have changed".into())),
            Self::Elsewhere => return Ok(None),
            Self::Replayed(digest) => {
                let natives = Manifest::load(case)?.map(|manifest| digest_of(manifest.outputs()));
                return Ok((natives != Some(*digest)).then(|| "the baseline has changed".into()));
            }
            Self::Executed(snapshot) => snapshot,
        };
        if snapshot.settings != settings(case) {
            return Ok(Some("`execute`, `env`, `inputs`, `needs`, `tasks` or `stdout` has changed".into()));
        }
        let survey = Survey::of(case.project)?;
        let (mut new, mut changed) = (survey.own_files(case), Vec::new());
        if let Some(commit) = &snapshot.commit {
            let Some(since) = survey.changes_since(commit)? else {
                return Ok(Some(format!("the commit {commit:.12} has gone, so the code may have changed")));
            };
            // Where any file counts, a new one beside `basemint.toml` is a note or a report, and no code.
            let is_code = |path: &&PathBuf| {
                case.suite.execution_paths.is_some() || path.parent() != Some(&case.project.dir)
            };
            new.extend(
                since.added.iter().filter(is_code).filter(|path| bears_on(survey, case, path)).cloned(),
            );
            changed.extend(since.changed.iter().filter(|path| bears_on(survey, case, path)).cloned());
        }
        let new = new.iter().filter(|path| !runs.saw_change_of(path));
        let mut unlisted = changed.iter().chain(new).map(|path| name_of(case, path));
        let has_changed = |(name, stamp): &(&String, &Option<Stamp>)| {
            let path = case.project.resolve(name);
            // An edit may fall into one run. What changes in two, the runs write.
            let is_written =
                snapshot.maybe_written.contains(*name) && (!path.exists() || runs.saw_change_of(&path));
            !is_written && !survey.still_has(&path, stamp.as_ref())
        };
        let listed = snapshot.files.iter().find(has_changed).map(|(name, _)| name.clone());
        let first = listed.or_else(|| unlisted.find(|name| !snapshot.files.contains_key(name)));
        let first = first.or_else(|| snapshot.rebuilt_program(survey, case, runs));
        Ok(first.map(|name| format!("{name} has changed")))
    }
}

impl Pending {
    /// `span` is a job's, whose time in the queue is no part of it. Any other run has just ended.
    pub fn after_run(mut self, case: &Case, span: Option<Span>) -> Result<Sources> {
        self.0.span = span.unwrap_or(self.0.span.start..SystemTime::now());
        let (survey, during) = (Survey::of(case.project)?, Spans::from_iter([self.0.span.clone()]));
        let mut programs = self.0.other_programs(survey, case);
        programs.retain(|(_, path)| !during.saw_change_of(path));
        self.0.targets =
            programs.iter().filter_map(|(name, path)| Some((name.clone(), target_of(case, path)?))).collect();
        let programs = programs.into_iter().filter(|(_, path)| path.starts_with(repository_of(case)));
        self.0.programs =
            Some(programs.filter_map(|(name, path)| Some((name, survey.stamp(&path)?))).collect());
        Ok(Sources::Executed(self.0))
    }

    /// As [`Sources::change`], but no file is excused as one that runs write: jobs run for long enough to cover an edit.
    pub fn change(&self, case: &Case) -> Result<Option<String>> {
        Sources::Executed(Snapshot { maybe_written: BTreeSet::new(), ..self.0.clone() })
            .change(case, &Spans::default())
    }
}

/// A source that some of these runs had in one form, and others in another. What the first run builds, and what
/// every run writes, is none.
pub fn changed_between(case: &Case, runs: &[Span]) -> Result<Option<String>> {
    let (Some(from), Some(to)) =
        (runs.iter().map(|run| run.end).min(), runs.iter().map(|run| run.start).max())
    else {
        return Ok(None);
    };
    let survey = Survey::of(case.project)?;
    let shared =
        survey.loose().iter().chain(survey.tracked()).filter(|path| bears_on(survey, case, path)).cloned();
    let mut sources = shared.chain(survey.own_files(case)).chain(programs(case));
    let between = Spans::from_iter(Some(from + CLOCK_LAG..to - 2 * CLOCK_LAG));
    Ok(sources.find(|path| between.saw_change_of(path)).map(|path| name_of(case, &path)))
}

pub fn digest_of(natives: &Natives) -> Digest {
    let line = |(name, blob): (_, &BlobInfo)| format!("{} {name}\n", blob.digest);
    Digest::of(String::from_iter(natives.iter().map(line)).as_bytes())
}

fn settings(case: &Case) -> Digest {
    let mut text = serde_json::json!([case.execute, case.env, case.inputs, case.suite.stdout]).to_string();
    text.extend(case.tasks().ok().filter(|tasks| *tasks > 1).map(|tasks| tasks.to_string()));
    text.extend(case.deck.iter().map(|deck| name_of(case, deck)));
    text.extend(
        case.ties.needs.iter().map(|need| format!("\n{}\n{}\n{}", need.name, need.case.id, need.output)),
    );
    text.extend(case.all_stored().iter().map(|(name, input)| format!("\n{name}\n{}", input.sha256)));
    Digest::of(text.as_bytes())
}

fn name_of(case: &Case, path: &Path) -> String {
    pathdiff::diff_paths(path, &case.project.dir).unwrap_or_default().to_string_lossy().into_owned()
}

fn target_of(case: &Case, path: &Path) -> Option<String> {
    Some(name_of(case, &path.canonicalize().ok()?))
}

/// For a file outside every case's folder.
fn bears_on(survey: &Survey, case: &Case, path: &Path) -> bool {
    let name = name_of(case, path);
    match &case.suite.execution_paths {
        // git reports a submodule as one path, whichever of its files changed.
        Some(patterns) => patterns.matches(&name) || patterns.reaches_into(&name),
        None if case.deck.is_some() && survey.mentions.deck_holding(path).is_some() => false,
        None => !case.suite.extraction_paths.matches(&name),
    }
}
