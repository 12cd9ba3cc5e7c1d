//! A few figures for each variable of some files, small enough to commit and to read in a diff.
//!
//! Data that differ only within their tolerance give summaries that pass. The converse cannot hold:
//! a summary does not see, for one, values that changed places.

mod checksum;
mod collect;
mod judge;
mod statistics;

pub(crate) use collect::{Scope, entry};
use rayon::prelude::*;

use crate::json::{Object, Value};
use crate::limits::SUMMARY_VARIABLES;
use crate::metrics::{Run, Scorecard, Sheet};
use crate::{FileReport, Input, ReadError, Rules, Source};

pub struct Summary {
    /// `{"figures": 7, "files": {name: {"variables": {key: {..}}}}}`, with its floats already rounded.
    pub value: Value,
    /// The files that are listed without variables because they could not be read.
    pub unreadable: Vec<(String, ReadError)>,
}

/// Why a file's entry says less than usual, under the key `unseen`.
const UNREADABLE: &str = "it could not be read";
const OPAQUE: &str = "it has no numbers that a summary can hold";
const TOO_MANY: &str = "it has more variables than a summary lists";

/// Summarises the files that the rules do not ignore, to `figures` significant figures.
pub fn summarise<'a>(
    files: impl IntoIterator<Item = (&'a str, Input<'a>)>,
    rules: &Rules,
    figures: u32,
) -> Summary {
    let figures = figures.clamp(1, 17);
    let files: Vec<_> = files.into_iter().filter(|(name, _)| !rules.ignores_file(name)).collect();
    let describe = |&(name, input): &(&str, Input)| {
        let (source, for_file) = (Source::open(input)?, rules.for_file(name));
        if rules.holds_metrics(name) {
            return Ok(Sheet::read(name, &source, rules)?.to_entry());
        }
        let scope = Scope {
            figures,
            most: SUMMARY_VARIABLES,
            wants: &|key| !for_file.ignores(key),
            is_survey: false,
        };
        entry(name, source, &for_file, &scope)
    };
    let (mut entries, mut unreadable) = (Object::new(), Vec::new());
    for ((name, _), entry) in files.iter().zip(files.par_iter().map(describe).collect::<Vec<_>>()) {
        let entry = entry.unwrap_or_else(|cause| {
            unreadable.push((name.to_string(), cause));
            Object::from([("unseen".into(), UNREADABLE.into())])
        });
        entries.insert(name.to_string(), entry.into());
    }
    let value = Object::from([("figures".into(), figures.into()), ("files".into(), entries.into())]).into();
    Summary { value, unreadable }
}

/// The files that a summary cannot vouch for, or only in part, each with the reason.
pub fn blind_spots(summary: &Value) -> Vec<(&str, &str)> {
    let files = summary.get("files").and_then(Value::as_object).into_iter().flatten();
    files.filter_map(|(name, entry)| Some((name.as_str(), entry.get("unseen")?.as_str()?))).collect()
}

/// One report for each file of either summary, sorted by name, but for those that `leave_out` picks
/// or the rules ignore. Where the summaries hold no numbers of a file, its `compared` is false.
pub fn compare_summaries(
    baseline: &Value,
    new: &Value,
    rules: &Rules,
    leave_out: impl Fn(&str) -> bool,
) -> Result<Vec<FileReport>, ReadError> {
    let (old_files, old_figures) = parts(baseline).map_err(ReadError::in_baseline)?;
    let (new_files, new_figures) = parts(new).map_err(ReadError::in_new)?;
    let names: std::collections::BTreeSet<&String> = old_files.keys().chain(new_files.keys()).collect();
    let report = |name: &String| match (old_files.get(name), new_files.get(name)) {
        (Some(old), Some(fresh)) => judge::file(name, [old, fresh], rules, old_figures.min(new_figures)),
        (Some(_), None) => FileReport::missing(name),
        _ => FileReport::extra(name),
    };
    let names = names.into_iter().filter(|name| !rules.ignores_file(name) && !rules.holds_metrics(name));
    let runs = [
        run(old_files, rules).map_err(ReadError::in_baseline)?,
        run(new_files, rules).map_err(ReadError::in_new)?,
    ];
    let mut reports = Vec::from_iter(names.map(report).chain(Scorecard::of(&runs, rules).files));
    reports.retain(|report| !leave_out(&report.path));
    reports.sort_by(|one, other| one.path.cmp(&other.path));
    Ok(reports)
}

fn run<'r>(files: &Object, rules: &'r Rules) -> Result<Run<'r>, ReadError> {
    let sheet = |name| {
        Some(
            Sheet::from_entry(files.get(name)?)
                .map(|sheet| (name, sheet))
                .map_err(|error| error.within(name)),
        )
    };
    rules.metric_files().into_iter().filter_map(sheet).collect::<Result<_, _>>().map(Run)
}

fn parts(summary: &Value) -> Result<(&Object, u32), ReadError> {
    let figures = summary.get("figures").and_then(Value::as_u64).filter(|figures| (1..=17).contains(figures));
    match (summary.get("files").and_then(Value::as_object), figures) {
        (Some(files), Some(figures)) => Ok((files, figures as u32)),
        _ => Err(ReadError::new(
            "not a summary: it needs `files`, and `figures` from 1 to 17; mint the case again",
        )),
    }
}
