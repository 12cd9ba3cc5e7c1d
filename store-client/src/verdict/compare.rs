//! Compares bundles and native files, by one case's rules.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use basemint_compare::metrics::{Scorecard, score};
use basemint_compare::{FileReport, Input, Rounding, Rules, Status, compare};
use basemint_config::client::{self as config, RelPath};
use basemint_proto::BlobInfo;

use super::summary;
use crate::error::Result;
use crate::owned::Owned;
use crate::project::{Bundle, Case, Manifest, Natives, REGRESSION, SUMMARY};
use crate::run::{Built, Placeholders, Slot, redacted};
use crate::store::{Blobs, Trust};

/// The settings that decide a verdict. The gate takes them from the base branch.
pub struct Criteria<'a> {
    pub case: &'a Case<'a>,
    pub rules: Rules,
}

/// A report for each name on either side. `both` judges those that are on both, and `metrics` has judged its own.
pub fn pair_up<K: Ord + AsRef<Path>, A, B>(
    baseline: &BTreeMap<K, A>,
    new: &BTreeMap<K, B>,
    rules: &Rules,
    metrics: &Scorecard,
    both: impl Fn(&K, &A, &B) -> FileReport,
) -> Vec<FileReport> {
    let report = |key: &K| {
        let name = key.as_ref().to_string_lossy();
        let report = match (baseline.get(key), new.get(key)) {
            _ if rules.holds_metrics(&name) => {
                return metrics.files.iter().find(|file| file.path == name).cloned();
            }
            _ if rules.ignores_file(&name) => {
                FileReport { status: Status::Equivalent, compared: false, ..FileReport::identical("") }
            }
            (Some(baseline), Some(new)) => both(key, baseline, new),
            (Some(_), None) => FileReport::missing(""),
            _ => FileReport::extra(""),
        };
        Some(FileReport { path: name.into_owned(), ..report })
    };
    let names = BTreeSet::from_iter(baseline.keys().chain(new.keys()));
    let mut reports = Vec::from_iter(names.into_iter().filter_map(report));
    if reports.iter().any(|report| report.has_other_schema) {
        reports.retain(|report| report.has_other_schema);
    }
    reports
}

/// Says where a run's file is, if it has one of that name.
type Locate<'a> = &'a dyn Fn(&str) -> Option<PathBuf>;

/// The verdict on two runs' metrics.
pub fn score_runs(rules: &Rules, sides: [Locate; 2]) -> Scorecard {
    let paths = sides.map(|locate| {
        Vec::from_iter(rules.metric_files().into_iter().filter_map(|name| Some((name, locate(name)?))))
    });
    let [baseline, new] =
        paths.each_ref().map(|run| Vec::from_iter(run.iter().map(|(name, path)| (*name, Input::Path(path)))));
    score(&baseline, &new, rules)
}

/// Whether the baseline can stand in for the new files: they pass, and not merely by being better.
pub fn all_stand(reports: &[FileReport]) -> bool {
    reports.iter().all(|report| report.status.passes() && !report.moved)
}

impl<'a> Criteria<'a> {
    pub fn of(case: &'a Case<'a>) -> Result<Self> {
        Ok(Self { case, rules: case.rules()? })
    }

    /// `new` against the committed files that `manifest` names in the folder of `case`.
    pub fn against_committed(
        &self,
        case: &Case,
        manifest: &Manifest,
        new: &Bundle,
    ) -> Result<Vec<FileReport>> {
        Ok(self.between(&Bundle::on_disk(case, manifest)?, new))
    }

    /// `new` against the committed form of another bundle.
    pub fn between(&self, baseline: &Bundle, new: &Bundle) -> Vec<FileReport> {
        let reports = self.as_written(baseline, new);
        if reports.iter().all(|report| report.status.passes()) {
            return reports;
        }
        // The baseline may be older than a placeholder or a `redact` rule.
        let redacted = self.placeholders().and_then(|placeholders| {
            let hidden = redacted(baseline, |name| placeholders.redactor(name))?;
            if new.is_summary { redacted(&hidden, |name| placeholders.paths_alone(name)) } else { Ok(hidden) }
        });
        redacted.map_or(reports, |baseline| self.as_written(&baseline, new))
    }

    fn as_written(&self, baseline: &Bundle, new: &Bundle) -> Vec<FileReport> {
        if new.is_summary {
            match (&Vec::from_iter(&baseline.files)[..], new.files.get(SUMMARY)) {
                ([], _) => return Vec::new(),
                ([(name, baseline)], Some(new)) if name.as_str() == SUMMARY => {
                    return summary::compare(&baseline.bytes, &new.bytes, &self.rules);
                }
                _ => {}
            }
        }
        let [old, fresh] = [baseline, new].map(|bundle| {
            Vec::from_iter(bundle.files.iter().map(|(name, file)| (name.as_str(), Input::Bytes(&file.bytes))))
        });
        let metrics = score(&old, &fresh, &self.rules);
        let mut reports =
            pair_up(&baseline.files, &new.files, &self.rules, &metrics, |name, baseline, new| {
                // Equal bytes are still put to the rules, which say whether anything in them counts.
                let new = if baseline.bytes == new.bytes { &new.bytes } else { new.exact() };
                compare(
                    name.as_str(),
                    Input::Bytes(&baseline.bytes),
                    Input::Bytes(new),
                    &self.rules,
                    self.rounding(),
                )
            });
        reports.iter_mut().for_each(|report| report.path.insert_str(0, &format!("{REGRESSION}/")));
        reports
    }

    pub fn rounding(&self) -> Rounding {
        let figures = self.case.suite.significant_figures.into();
        match self.case.suite.rounding {
            config::Rounding::Baseline => Rounding::Baseline(figures),
            config::Rounding::Both => Rounding::Both(figures),
        }
    }

    /// Fetches only the blobs that differ and that `slot` does not hold. One that the store lacks is unreadable.
    pub fn natives(
        &self,
        blobs: &Blobs,
        baseline: &Natives,
        new: &Natives,
        slot: Option<&Slot>,
    ) -> Result<Vec<FileReport>> {
        let in_slot = |name: &RelPath, blob: &BlobInfo| slot?.holding(name, blob);
        let pairs = baseline.iter().filter_map(|(name, old)| Some((name, old, new.get(name)?)));
        let differing =
            pairs.filter(|(name, old, new)| old != new && !self.rules.ignores_file(name.as_str()));
        let of_metrics =
            baseline.iter().chain(new).filter(|(name, _)| self.rules.holds_metrics(name.as_str()));
        let needed =
            differing.flat_map(|(name, old, new)| [(name, old), (name, new)]).chain(of_metrics.clone());
        let lacking = blobs.fetch(
            needed.filter(|(name, blob)| in_slot(name, blob).is_none()).map(|(_, blob)| *blob),
            Trust::Hash,
        )?;
        let locate = |name: &RelPath, blob: &BlobInfo| -> PathBuf {
            in_slot(name, blob).unwrap_or_else(|| blobs.cache.path_of(&blob.digest))
        };
        let find =
            |side: &Natives, name: &str| side.get_key_value(name).map(|(name, blob)| locate(name, blob));
        let mut metrics = score_runs(&self.rules, [&|name| find(baseline, name), &|name| find(new, name)]);
        for (name, cause) in
            of_metrics.filter_map(|(name, blob)| Some((name, lacking.explain(&blob.digest)?)))
        {
            metrics.files.insert(0, FileReport::unreadable(name.as_str(), cause));
        }
        Ok(pair_up(baseline, new, &self.rules, &metrics, |name, old, new| {
            if old == new {
                return FileReport::identical(name.as_str());
            }
            match lacking.explain(&old.digest).or_else(|| lacking.explain(&new.digest)) {
                Some(cause) => FileReport::unreadable(name.as_str(), cause),
                None => self.outputs(name.as_str(), &locate(name, old), &locate(name, new)),
            }
        }))
    }

    pub fn score_slots(&self, baseline: &Slot, new: &Slot) -> Scorecard {
        let find = |slot: &Slot, name: &str| {
            slot.record.native.get_key_value(name).map(|(name, _)| slot.original(name))
        };
        score_runs(&self.rules, [&|name| find(baseline, name), &|name| find(new, name)])
    }

    pub fn slots(&self, baseline: &Built, new: &Built) -> Vec<FileReport> {
        let (old, fresh) = (&baseline.slot, &new.slot);
        let metrics = self.score_slots(old, fresh);
        let natives =
            pair_up(&old.record.native, &fresh.record.native, &self.rules, &metrics, |name, _, _| {
                self.outputs(name.as_str(), &old.original(name), &fresh.original(name))
            });
        if new.bundle.is_summary {
            natives
        } else {
            [self.between(&baseline.bundle, &new.bundle), natives].concat()
        }
    }

    /// Two versions of one output. What is redacted does not count, also where it was stored before its rule.
    fn outputs(&self, name: &str, baseline: &Path, new: &Path) -> FileReport {
        let of = |baseline, new| {
            compare(name, Input::Path(baseline), Input::Path(new), &self.rules, Rounding::None)
        };
        let report = of(baseline, new);
        if report.status != Status::Different {
            return report;
        }
        let of_redacted = || -> Result<_> {
            let (placeholders, folder) = (self.placeholders()?, tempfile::tempdir()?);
            let (redactor, scratch) =
                (placeholders.redactor(name), Owned::by_reserved_name(folder.path().into()));
            let (old, fresh) =
                (redactor.file(baseline, &scratch.join("old"))?, redactor.file(new, &scratch.join("new"))?);
            if old.is_none() && fresh.is_none() {
                return Ok(None);
            }
            let [old, fresh] =
                [old.as_deref().unwrap_or(baseline), fresh.as_deref().unwrap_or(new)].map(Input::Path);
            let report = compare(name, old, fresh, &self.rules, Rounding::None);
            let status = if report.status == Status::Identical { Status::Equivalent } else { report.status };
            Ok(Some(FileReport { status, ..report }))
        };
        of_redacted().unwrap_or_else(|error| Some(FileReport::unreadable(name, error))).unwrap_or(report)
    }

    fn placeholders(&self) -> Result<Placeholders<'a>> {
        Ok(Placeholders::new(self.case, None, &Vec::new())?)
    }
}
