//! A case's committed values across the versions of its baseline.

use std::collections::BTreeMap;
use std::path::PathBuf;

use basemint_compare::Input;
use basemint_compare::json::Value;
use basemint_compare::tracked::{Picker, Statistic};
use serde::Serialize;

use crate::error::{Error, Result};
use crate::git::{Repo, Revision, committed_at};
use crate::project::{Case, CommittedFiles, MANIFEST, Manifest};

/// A commit, and the case's folder in it.
type Place = (Revision, PathBuf);

#[derive(Serialize)]
pub struct Version {
    /// None for the working tree.
    #[serde(flatten)]
    pub revision: Option<Revision>,
    pub test_case_version: u64,
}

#[derive(Serialize)]
pub struct Track {
    pub file: String,
    pub key: String,
    pub statistic: &'static str,
    /// One for each version: null where it has none.
    pub values: Vec<Value>,
}

#[derive(Default, Serialize)]
pub struct Drift {
    /// Oldest first.
    pub versions: Vec<Version>,
    /// Those that moved furthest come first.
    pub quantities: Vec<Track>,
    pub warnings: Vec<String>,
}

/// By how much `to` is above `from`, as a share of it.
pub fn change(from: f64, to: f64) -> f64 {
    if from == to || (from.is_nan() && to.is_nan()) { 0.0 } else { (to - from) / from.abs() }
}

impl Track {
    /// How far it has been from its first value, as a share of its largest. A NaN is further than any number.
    pub fn reach(&self) -> f64 {
        let numbers = Vec::from_iter(self.values.iter().filter_map(Value::as_f64));
        let size = numbers.iter().fold(f64::MIN_POSITIVE, |size, number| size.max(number.abs()));
        let distance = |number: &f64| match change(numbers[0], *number) {
            0.0 => 0.0,
            _ => ((number - numbers[0]).abs() / size).min(f64::INFINITY),
        };
        numbers.iter().map(distance).fold(0.0, f64::max)
    }
}

impl Drift {
    /// `last` is the most versions to read.
    pub fn of(repo: &Repo, case: &Case, picker: &Picker, last: usize) -> Result<Self> {
        let (mut drift, mut tracks) = (Self::default(), BTreeMap::<_, Vec<Value>>::new());
        let mut baselines = drift.baselines(repo, case)?;
        for (revision, manifest) in baselines.split_off(baselines.len().saturating_sub(last)) {
            let committed = match &revision {
                Some((revision, dir)) => committed_at(
                    repo,
                    &revision.commit,
                    &Case { dir: dir.clone(), ..case.clone() },
                    &manifest,
                ),
                None => CommittedFiles::on_disk(case, &manifest),
            }?;
            let figures = figures(case, &committed, picker).unwrap_or_else(|error| {
                drift.warnings.push(format!("version {}: {error}", manifest.version));
                Vec::new()
            });
            for Statistic { file, key, statistic, value } in figures {
                let values = tracks.entry((file, key, statistic)).or_default();
                values.resize(drift.versions.len(), Value::Null);
                values.push(value.into());
            }
            drift.versions.push(Version {
                revision: revision.map(|(revision, _)| revision),
                test_case_version: manifest.version,
            });
        }
        for ((file, key, statistic), mut values) in tracks {
            values.resize(drift.versions.len(), Value::Null);
            drift.quantities.push(Track { file, key, statistic, values });
        }
        // The bits of floats that are not negative sort as the floats do.
        drift.quantities.sort_by_cached_key(|track| std::cmp::Reverse(track.reach().to_bits()));
        Ok(drift)
    }

    /// Each manifest that has other committed files or another version than the one before it.
    fn baselines(&mut self, repo: &Repo, case: &Case) -> Result<Vec<(Option<Place>, Manifest)>> {
        let path = case.dir.join(MANIFEST);
        let log = if repo.commit("HEAD")?.is_some() { repo.log(&path)? } else { Vec::new() };
        let names =
            log.iter().map(|(revision, path)| Ok(format!("{}:{}", revision.commit, repo.name_of(path)?)));
        let contents = repo.objects(&names.collect::<Result<Vec<_>>>()?)?;
        let mut baselines = Vec::new();
        for ((revision, path), bytes) in log.into_iter().zip(contents) {
            match bytes.map(|bytes| Manifest::parse(&bytes)) {
                Some(Ok(manifest)) => baselines.push((Some((revision, path.with_file_name(""))), manifest)),
                Some(Err(error)) => {
                    self.warnings.push(format!("the manifest of {:.10}: {error}", revision.commit))
                }
                None => {}
            }
        }
        baselines.extend(Manifest::load(case)?.map(|manifest| (None, manifest)));
        baselines
            .dedup_by(|(_, new), (_, old)| (new.version, &new.committed) == (old.version, &old.committed));
        if repo.is_shallow()? {
            self.warnings
                .push("this clone is shallow; `git fetch --unshallow` brings the older versions".into());
        }
        Ok(baselines)
    }
}

fn figures(case: &Case, committed: &CommittedFiles, picker: &Picker) -> Result<Vec<Statistic>> {
    let rules = case.rules();
    if let Some(summary) = committed.summary()? {
        return Ok(picker.of_summary(&summary, &rules));
    }
    let mut figures = Vec::new();
    for (name, file) in &committed.files {
        let found = picker.of_file(name.as_str(), Input::Bytes(&file.bytes), &rules);
        figures.extend(found.map_err(|error| Error::caused_by(&error).about(name))?);
    }
    Ok(figures)
}
