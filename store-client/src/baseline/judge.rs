//! Compares bundles and native files, by one case's rules.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use basemint_compare::{FileReport, Input, Rounding, Rules, Status, compare};
use basemint_config::client::{self as config, RelPath};
use basemint_proto::BlobInfo;

use super::redact::Redactor;
use super::slot::Slot;
use super::summary::{self, SUMMARY};
use super::{Built, Bundle, Manifest, Natives, bundle};
use crate::error::Result;
use crate::files;
use crate::project::{Case, REGRESSION};
use crate::store::{Blobs, Trust};

/// The settings that decide a verdict. The gate takes them from the base branch.
pub struct Standard<'a> {
    pub case: &'a Case<'a>,
    pub rules: Rules,
}

/// A report for each name on either side. `both` judges those that are on both.
pub fn pair_up<K: Ord + AsRef<Path>, A, B>(
    baseline: &BTreeMap<K, A>,
    new: &BTreeMap<K, B>,
    rules: &Rules,
    both: impl Fn(&K, &A, &B) -> FileReport,
) -> Vec<FileReport> {
    let report = |key: &K| {
        let name = key.as_ref().to_string_lossy();
        let report = match (baseline.get(key), new.get(key)) {
            _ if rules.ignores_file(&name) => {
                FileReport { status: Status::Equivalent, compared: false, ..FileReport::identical("") }
            }
            (Some(baseline), Some(new)) => both(key, baseline, new),
            (Some(_), None) => FileReport::missing(""),
            _ => FileReport::extra(""),
        };
        FileReport { path: name.into_owned(), ..report }
    };
    baseline.keys().chain(new.keys()).collect::<BTreeSet<_>>().into_iter().map(report).collect()
}

pub fn all_pass(reports: &[FileReport]) -> bool {
    reports.iter().all(|report| report.status.passes())
}

impl<'a> Standard<'a> {
    pub fn of(case: &'a Case<'a>) -> Result<Self> {
        Ok(Self { case, rules: case.rules()? })
    }

    /// `new` against the committed files that `manifest` names in `case_dir`.
    pub fn against_committed(
        &self,
        case_dir: &Path,
        manifest: &Manifest,
        new: &Bundle,
    ) -> Result<Vec<FileReport>> {
        let mut baseline = BTreeMap::new();
        for name in manifest.committed.keys() {
            let bytes = files::read_limited(&case_dir.join(REGRESSION).join(name), bundle::MAX_FILE_BYTES)?;
            baseline.extend(bytes.map(|bytes| (name.clone(), bytes)));
        }
        Ok(self.bundles(&baseline, new))
    }

    /// `new` against the committed form of another bundle.
    pub fn between(&self, baseline: &Bundle, new: &Bundle) -> Vec<FileReport> {
        self.bundles(
            &baseline.files.iter().map(|(name, file)| (name.clone(), file.bytes.clone())).collect(),
            new,
        )
    }

    fn bundles(&self, baseline: &BTreeMap<RelPath, Vec<u8>>, new: &Bundle) -> Vec<FileReport> {
        if new.is_summary {
            match (&Vec::from_iter(baseline)[..], new.files.get(SUMMARY)) {
                ([], _) => return Vec::new(),
                ([(name, baseline)], Some(new)) if name.as_str() == SUMMARY => {
                    return summary::compare(baseline, &new.bytes, &self.rules);
                }
                _ => {}
            }
        }
        let mut reports = pair_up(baseline, &new.files, &self.rules, |name, baseline, new| {
            // Equal bytes are still put to the rules, which say whether anything in them counts.
            let new = if *baseline == new.bytes { &new.bytes } else { new.exact() };
            compare(name.as_str(), Input::Bytes(baseline), Input::Bytes(new), &self.rules, self.rounding())
        });
        reports.iter_mut().for_each(|report| report.path.insert_str(0, &format!("{REGRESSION}/")));
        reports
    }

    fn rounding(&self) -> Rounding {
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
        let needed = differing.flat_map(|(name, old, new)| [(name, old), (name, new)]);
        let lacking = blobs.fetch(
            needed.filter(|(name, blob)| in_slot(name, blob).is_none()).map(|(_, blob)| *blob),
            Trust::Hash,
        )?;
        let locate = |name: &RelPath, blob: &BlobInfo| -> PathBuf {
            in_slot(name, blob).unwrap_or_else(|| blobs.cache.path_of(&blob.digest))
        };
        Ok(pair_up(baseline, new, &self.rules, |name, old, new| {
            if old == new {
                return FileReport::identical(name.as_str());
            }
            match lacking.explain(&old.digest).or_else(|| lacking.explain(&new.digest)) {
                Some(cause) => FileReport::unreadable(name.as_str(), cause),
                None => self.outputs(name.as_str(), &locate(name, old), &locate(name, new)),
            }
        }))
    }

    pub fn slots(&self, baseline: &Built, new: &Built) -> Vec<FileReport> {
        let (old, fresh) = (&baseline.slot, &new.slot);
        let natives = pair_up(&old.record.native, &fresh.record.native, &self.rules, |name, _, _| {
            self.outputs(name.as_str(), &old.original(name), &fresh.original(name))
        });
        if new.bundle.is_summary {
            natives
        } else {
            [self.between(&baseline.bundle, &new.bundle), natives].concat()
        }
    }

    /// Two versions of one output. What is redacted from its committed form does not count here either.
    fn outputs(&self, name: &str, baseline: &Path, new: &Path) -> FileReport {
        let redactor = Redactor::new(name, None, &self.case.suite.redact);
        if !(self.case.is_committed(name) && redactor.has_rules()) {
            return compare(name, Input::Path(baseline), Input::Path(new), &self.rules, Rounding::None);
        }
        let read = |path| bundle::read(path, name, &redactor, self.case.suite.significant_figures);
        match read(baseline).and_then(|baseline| Ok((baseline, read(new)?))) {
            Ok((old, fresh)) => {
                let report = compare(
                    name,
                    Input::Bytes(old.exact()),
                    Input::Bytes(fresh.exact()),
                    &self.rules,
                    Rounding::None,
                );
                let only_redacted =
                    report.status == Status::Identical && !files::same_bytes(baseline, new).unwrap_or(false);
                FileReport {
                    status: if only_redacted { Status::Equivalent } else { report.status },
                    ..report
                }
            }
            Err(error) => FileReport::unreadable(name, error),
        }
    }
}
