//! What a summary adds to a comparison. It can fail a native file that is not at hand, and can pass only
//! one that nobody asked about.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use basemint_compare::json::Value;
use basemint_compare::summary::{blind_spots, compare_summaries};
use basemint_compare::{FileReport, Status};

use super::committed::redacting_if_need_be;
use super::criteria::{Criteria, Layers, RunReport};
use super::natives;
use super::side::Side;
use crate::project::{CommittedFiles, REGRESSION, SUMMARY, output_name};
use crate::run::READ_WITH;

/// `report` has the native files that were asked about.
pub fn complete(
    report: &mut RunReport,
    sides: [&Side; 2],
    committed: [&CommittedFiles; 2],
    criteria: &Criteria,
) {
    let is_lacking = |file: &FileReport| file.status == Status::NotCompared;
    if criteria.layers == Layers::All && !report.files.iter().any(is_lacking) {
        return;
    }
    let mut summarised = redacting_if_need_be(committed[0], criteria, |baseline| {
        compare([baseline, committed[1]], sides, criteria)
    });
    let [old, fresh] = committed.map(|committed| committed.summary().ok().flatten().unwrap_or(Value::Null));
    let is_outdated = old.get(READ_WITH) != fresh.get(READ_WITH);
    if criteria.layers == Layers::All {
        for file in report.files.iter_mut().filter(|file| is_lacking(file)) {
            let differs = |by_summary: &&FileReport| {
                by_summary.path == output_name(&file.path) && !by_summary.status.passes()
            };
            if let Some(failure) = summarised.iter().find(differs) {
                *file = FileReport { path: file.path.clone(), ..failure.clone() };
            }
        }
        return;
    }
    // What the summary cannot see into, has too few digits of, or read otherwise, the files themselves may settle.
    let is_same = |name: &str| {
        let [old, fresh] = sides.map(|side| side.natives.get(Path::new(name)));
        old.zip(fresh).is_some_and(|(old, fresh)| old.is_same_as(fresh))
    };
    let is_open = |file: &&FileReport| match file.status.passes() {
        true => file.cause.is_some() && is_same(&file.path) || is_too_coarse(&old, &fresh, &file.path),
        false => is_outdated || file.status == Status::NotCompared,
    };
    let open = BTreeSet::from_iter(summarised.iter().filter(is_open).map(|file| file.path.clone()));
    let asked = BTreeSet::from_iter(report.files.iter().flat_map(names));
    let is_asked = |name: &str| open.contains(output_name(name)) && !asked.contains(name);
    let settled = natives::compare(sides, criteria, &is_asked).unwrap_or_default().files;
    report.files.extend(
        settled.into_iter().filter(|file| ![Status::NotCompared, Status::Unreadable].contains(&file.status)),
    );
    let known =
        BTreeSet::from_iter(report.files.iter().flat_map(names).map(|name| output_name(name).to_owned()));
    summarised.retain(|file| !known.contains(&file.path));
    for file in
        summarised.iter_mut().filter(|file| file.status.passes() && is_too_coarse(&old, &fresh, &file.path))
    {
        *file = FileReport::not_compared(
            &file.path,
            "its summary has fewer digits than a rule now asks for; mint it again",
        );
    }
    report.files.extend(summarised);
    report.files.sort_by(|one, other| one.path.cmp(&other.path));
    report.by_summary = true;
}

/// Its own, and those of the files that it stands for.
fn names(file: &FileReport) -> impl Iterator<Item = &str> {
    [&file.path].into_iter().chain(file.parts.iter().flatten()).map(String::as_str)
}

/// Whether a rule has come to ask for more digits of a variable of `file` than the `baseline` has.
fn is_too_coarse(baseline: &Value, new: &Value, file: &str) -> bool {
    let [baseline, new] =
        [baseline, new].map(|summary| summary.get("files")?.get(file)?.get("variables")?.as_object());
    let has_all = |variable: &Value| variable.get("figures").is_some();
    baseline.zip(new).is_some_and(|(baseline, new)| {
        new.iter()
            .any(|(key, variable)| has_all(variable) && baseline.get(key).is_some_and(|old| !has_all(old)))
    })
}

/// A report for each summarised file. One that a summary cannot see into is not `compared`, and has a `cause`.
fn compare([baseline, new]: [&CommittedFiles; 2], sides: [&Side; 2], criteria: &Criteria) -> Vec<FileReport> {
    let unreadable = |cause: &dyn std::fmt::Display| {
        vec![FileReport::unreadable(format!("{REGRESSION}/{SUMMARY}"), cause)]
    };
    let [baseline, new]: [Value; 2] = match [baseline.summary(), new.summary()] {
        [Ok(Some(baseline)), Ok(Some(new))] => [baseline, new],
        [Err(cause), _] | [_, Err(cause)] => return unreadable(&cause),
        _ => return Vec::new(),
    };
    let reports =
        compare_summaries(&baseline, &new, &criteria.rules, |name| criteria.leaves_out(name, sides));
    let mut reports = reports.unwrap_or_else(|cause| unreadable(&cause));
    let blind: BTreeMap<_, _> = blind_spots(&new).into_iter().chain(blind_spots(&baseline)).collect();
    for report in reports.iter_mut().filter(|report| report.status.passes()) {
        report.cause = blind.get(report.path.as_str()).map(|&reason| reason.to_owned());
    }
    reports
}
