//! The stored files that a mint keeps in place of the run's, always a whole output at a time.

use std::collections::BTreeSet;

use basemint_compare::FileReport;

use crate::project::Natives;

#[derive(Clone, Default, PartialEq)]
pub struct Kept {
    pub blobs: Natives,
    /// The run's parts of those outputs, where they have other names.
    superseded: BTreeSet<String>,
}

/// The files of the baseline (0) or of the run (1) that a report is about.
pub fn files_of(report: &FileReport, side: usize) -> &[String] {
    if report.parts.iter().all(Vec::is_empty) {
        std::slice::from_ref(&report.path)
    } else {
        &report.parts[side]
    }
}

impl Kept {
    /// Of `blobs`, those that make up outputs which pass. An old index with new pieces is no output of either run.
    pub fn whole_outputs(mut blobs: Natives, reports: &[FileReport]) -> Self {
        let all = |report| files_of(report, 0).iter().chain(files_of(report, 1));
        let is_touched = |blobs: &Natives, report| all(report).any(|name| blobs.contains_key(name.as_str()));
        let is_whole = |blobs: &Natives, report: &FileReport| {
            let own = files_of(report, 0);
            report.status.passes()
                && !own.is_empty()
                && own.iter().all(|name| blobs.contains_key(name.as_str()))
        };
        while let Some(broken) =
            reports.iter().find(|report| is_touched(&blobs, report) && !is_whole(&blobs, report))
        {
            all(broken).for_each(|name| _ = blobs.remove(name.as_str()));
        }
        let (kept, others): (Vec<_>, Vec<_>) = reports.iter().partition(|report| is_touched(&blobs, report));
        let [replaced, needed] = [kept, others]
            .map(|reports| BTreeSet::from_iter(reports.into_iter().flat_map(|report| files_of(report, 1))));
        let superseded = replaced.difference(&needed).filter(|name| !blobs.contains_key(name.as_str()));
        Self { superseded: superseded.map(|name| (*name).clone()).collect(), blobs }
    }

    /// A run's native set, with these in place of its own.
    pub fn within(&self, natives: &Natives) -> Natives {
        let own = natives.iter().filter(|(name, _)| !self.superseded.contains(name.as_str()));
        own.chain(&self.blobs).map(|(name, blob)| (name.clone(), *blob)).collect()
    }
}
