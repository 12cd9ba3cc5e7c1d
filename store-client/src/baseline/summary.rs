//! The bundle of a suite that names no `committed` files: a summary of its native files.

use std::collections::BTreeMap;

use basemint_compare::json::{self, Charset, Value};
use basemint_compare::summary::{blind_spots, compare_summaries, summarise};
use basemint_compare::{FileReport, Input, Rules};
use basemint_config::client::RelPath;

use super::bundle::{CommittedFile, MAX_FILE_BYTES};
use super::redact::Redactor;
use super::slot::Slot;
use super::{Bundle, Manifest};
use crate::error::{Error, Result};
use crate::project::{Case, REGRESSION};

pub const SUMMARY: &str = "summary.json";

pub fn derive(case: &Case, slot: &Slot) -> Result<Bundle> {
    let natives: Vec<_> =
        slot.record.native.keys().map(|name| (name.as_str(), slot.original(name))).collect();
    if natives.is_empty() {
        return Err(Error::failed("no output matches `native`, so there is nothing to summarise")
            .hint("widen `native`, or name the outputs that go to git with `committed`"));
    }
    let inputs = natives.iter().map(|(name, path)| (*name, Input::Path(path)));
    let summary = summarise(inputs, &case.rules()?, case.suite.significant_figures.into());
    let value = Redactor::new(SUMMARY, None, &case.suite.redact).json(summary.value)?;
    let bytes = json::write(&value, Charset::Utf8).into_bytes();
    if bytes.len() as u64 > MAX_FILE_BYTES {
        return Err(Error::new(format!(
            "its summary is larger than the limit of {} MiB",
            MAX_FILE_BYTES >> 20
        ))
        .hint("narrow `native`, or name the outputs that go to git with `committed`"));
    }
    let unreadable =
        |(name, cause)| format!("{name} cannot be read, so only the same bytes will pass: {cause}");
    let mut warnings: Vec<_> = summary.unreadable.into_iter().map(unreadable).collect();
    if case.suite.extract.is_some() {
        warnings.push("what `extract` writes is not compared, since `committed` names none of it".into());
    }
    let files =
        BTreeMap::from([(RelPath::try_from(SUMMARY.to_owned())?, CommittedFile { bytes, unrounded: None })]);
    Ok(Bundle { files, is_summary: true, warnings })
}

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
