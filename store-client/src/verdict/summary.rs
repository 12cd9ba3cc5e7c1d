//! Judges a run by its summary.

use std::collections::BTreeMap;

use basemint_compare::json::{self, Value};
use basemint_compare::summary::{blind_spots, compare_summaries};
use basemint_compare::{FileReport, Rules};

use crate::project::{Manifest, REGRESSION, SUMMARY};
use crate::run::Slot;

/// A report for each summarised file. One that a summary cannot see into is not `compared`, and has a `cause`.
pub fn compare(baseline: &[u8], new: &[u8], rules: &Rules) -> Vec<FileReport> {
    let unreadable = |cause: &dyn std::fmt::Display| {
        vec![FileReport::unreadable(format!("{REGRESSION}/{SUMMARY}"), cause)]
    };
    let [baseline, new]: [Value; 2] =
        match json::parse(baseline).and_then(|baseline| Ok([baseline, json::parse(new)?])) {
            Ok(pair) => pair,
            Err(cause) => return unreadable(&cause),
        };
    let mut reports =
        compare_summaries(&baseline, &new, rules, |_| false).unwrap_or_else(|cause| unreadable(&cause));
    let blind: BTreeMap<_, _> = blind_spots(&new).into_iter().chain(blind_spots(&baseline)).collect();
    for report in reports.iter_mut().filter(|report| report.status.passes()) {
        report.cause = blind.get(report.path.as_str()).map(|&reason| reason.to_owned());
    }
    reports
}

/// Where the summary cannot vouch for a file, its digest may: `manifest` has recorded the same bytes.
pub fn vouch_by_digest(reports: &mut [FileReport], manifest: &Manifest, slot: &Slot) {
    for report in reports.iter_mut().filter(|report| report.status.passes() && report.cause.is_some()) {
        let name = report.path.as_str();
        let recorded = manifest.native.get(name).or(manifest.proposed_native.get(name));
        if recorded.is_some() && recorded == slot.record.native.get(name) {
            *report = FileReport::identical(name);
        }
    }
}
