//! A few figures for each variable of some files, small enough to commit and to read in a diff.
//!
//! Data that differ only within their tolerance give summaries that pass. The converse cannot hold:
//! a summary does not see, for one, values that changed places.
//!
//! Nor does it see a small change to a few of many values, attributes, a table's titles, pixels or binary
//! files. So it passes nothing by itself, unless `--committed-only` asks for that, and a file whose list of
//! variables was cut can fail on it but not pass. The promise has one exception: a summary takes a table's
//! `#` comments, and the sign in `1 + 2im`, as words.

use std::collections::{BTreeMap, BTreeSet};

use rayon::prelude::*;

use super::metrics::Scorecard;
use super::outputs::{Leaf, leaves};
use super::survey::entry;
use crate::align::{Paired, by_name};
use crate::judge::summary::{BEYOND_SUMMARY, exactly, judge};
use crate::outcome::{Aspect, Difference, FileReport, Finding, Ledger, Outcome, Status};
use crate::rules::{FileRules, Rules};
use crate::stats::{Entry, Run, Scope, Unseen};
use basemint_model::json::{Object, Value};
use basemint_model::limits::{CASE_VARIABLES, FINDINGS, SUMMARY_VARIABLES};
use basemint_model::{Input, Key, ReadError};

pub struct Summary {
    /// `{"figures": 7, "files": {name: {"variables": {key: {..}}}}}`, with its floats already rounded.
    pub value: Value,
    /// The files that are listed without variables because they could not be read.
    pub unreadable: Vec<(String, ReadError)>,
}

/// Summarises the files that the rules do not ignore, to `figures` significant figures.
pub fn summarise<'a>(
    files: impl IntoIterator<Item = (&'a str, Input<'a>)>,
    rules: &Rules,
    figures: u32,
) -> Summary {
    summary(files, rules, figures.clamp(1, 17), false)
}

/// The same for a run of an ensemble, with all digits.
pub fn summarise_member<'a>(files: impl IntoIterator<Item = (&'a str, Input<'a>)>, rules: &Rules) -> Summary {
    summary(files, rules, 17, true)
}

fn summary<'a>(
    files: impl IntoIterator<Item = (&'a str, Input<'a>)>,
    rules: &Rules,
    figures: u32,
    is_member: bool,
) -> Summary {
    const FILES_AT_ONCE: usize = 64;
    let mut files = leaves(files, rules);
    files.retain(|leaf| !rules.ignores_file(&leaf.name));
    let (mut entries, mut unreadable, mut most) = (Vec::new(), Vec::new(), SUMMARY_VARIABLES);
    for files in files.chunks(FILES_AT_ONCE) {
        let describe = |leaf: &Leaf| {
            if leaf.is_archive {
                return Ok(Entry { is_archive: true, ..Entry::default() });
            }
            let (name, input) = (&leaf.name, leaf.input());
            let for_file = rules.for_file(name);
            entry(
                name,
                input,
                rules,
                &Scope { figures: Some(figures), most, is_member, wants: &|key| !for_file.ignores(key) },
            )
        };
        for (Leaf { name, .. }, entry) in files.iter().zip(files.par_iter().map(describe).collect::<Vec<_>>())
        {
            let entry = entry.map_err(|cause| unreadable.push((name.to_string(), cause)));
            entries.push((
                name,
                entry.unwrap_or_else(|()| Entry { unseen: Some(Unseen::Unreadable), ..Entry::default() }),
            ));
        }
        // The files with the most variables give way first.
        while entries.iter().map(|(_, entry)| entry.variables.len().min(most)).sum::<usize>() > CASE_VARIABLES
        {
            most -= 1;
        }
        entries.iter_mut().for_each(|(_, entry)| entry.truncate(most));
    }
    let entries =
        Object::from_iter(entries.into_iter().map(|(name, entry)| (name.to_string(), entry.into_json())));
    let value = Object::from([("figures".into(), figures.into()), ("files".into(), entries.into())]).into();
    Summary { value, unreadable }
}

pub(super) fn entries(summary: &Value) -> impl Iterator<Item = (&str, Entry)> {
    let files = summary.get("files").and_then(Value::as_object).into_iter().flatten();
    files.map(|(name, entry)| (name.as_str(), Entry::from_json(entry)))
}

/// The files that a summary cannot vouch for, or only in part, each with the reason.
pub fn blind_spots(summary: &Value) -> Vec<(&str, &str)> {
    entries(summary).filter_map(|(name, entry)| Some((name, entry.unseen?.reason()))).collect()
}

/// One report for each file of either summary, sorted by name, but for those that `leave_out` picks
/// or the rules ignore. Where a file passes and the summaries do not hold all of it, its `compared` is false.
pub fn compare_summaries(
    baseline: &Value,
    new: &Value,
    rules: &Rules,
    leave_out: impl Fn(&str) -> bool,
) -> Result<Vec<FileReport>, ReadError> {
    let figures =
        figures(baseline).map_err(ReadError::in_baseline)?.min(figures(new).map_err(ReadError::in_new)?);
    let [mut baseline, mut new] = [baseline, new].map(|summary| BTreeMap::from_iter(entries(summary)));
    let runs = [
        run(&mut baseline, rules).map_err(ReadError::in_baseline)?,
        run(&mut new, rules).map_err(ReadError::in_new)?,
    ];
    let archives = BTreeSet::from_iter(
        baseline.iter().chain(&new).filter(|(_, entry)| entry.is_archive).map(|(name, _)| *name),
    );
    let mut reports = Scorecard::of(&runs, rules).files;
    for (name, paired) in by_name(baseline, new).filter(|(name, _)| !rules.ignores_file(name)) {
        reports.push(match paired {
            Paired::Both(entries) => file(entries, &rules.for_file(name), figures),
            Paired::One(_, Difference::Missing) => FileReport::missing(name),
            Paired::One(..) => FileReport::of_new(name, rules.allows_extra_file(name)),
        });
    }
    // An inner archive sorts after the one around it.
    for archive in archives.into_iter().rev() {
        let is_within = |report: &mut FileReport| {
            report.path.strip_prefix(archive).is_some_and(|rest| rest.starts_with('/'))
        };
        let members = Vec::from_iter(reports.extract_if(.., is_within));
        if let Some(own) =
            reports.iter_mut().find(|own| own.path == archive && own.status.passes() && own.compared)
        {
            *own = FileReport::of_members(archive, members, FINDINGS);
        }
    }
    reports.retain(|report| !leave_out(&report.path));
    reports.sort_by(|one, other| one.path.cmp(&other.path));
    Ok(reports)
}

pub(super) fn file(mut entries: [Entry; 2], rules: &FileRules, figures: u32) -> FileReport {
    // Summaries of the first release name no tables.
    if entries[0].names_tables() != entries[1].names_tables() {
        entries.iter_mut().for_each(Entry::pool_by_position);
    }
    let [baseline, new] = &entries;
    match entries.each_ref().map(|entry| entry.unseen == Some(Unseen::Unreadable)) {
        [false, true] => {
            return FileReport::unreadable(rules.name, "the new file could not be read for the summary");
        }
        [true, _] => return FileReport::ignored(rules.name),
        [false, false] if baseline.is_archive && new.is_archive => {
            return FileReport::new(rules.name, Status::Equivalent);
        }
        [false, false] if baseline.is_empty != new.is_empty => {
            let [from, to] = [baseline, new].map(|entry| if entry.is_empty { "empty" } else { "not empty" });
            return Ledger::of_one(rules, Finding::change("", Aspect::Size, from, to));
        }
        [false, false] => {}
    }
    // A cap may have cut the two lists at different keys. Beyond the first cut, an absence says nothing.
    let cut = entries
        .iter()
        .filter(|entry| entry.omitted_values > 0)
        .map(|entry| entry.variables.keys().next_back())
        .min();
    let omitted =
        [baseline, new].map(|entry| (entry.omitted_values > 0).then(|| entry.omitted_values.into()));
    let whole_file = [
        exactly("", "omitted_values", omitted).filter(|_| baseline.variables.keys().eq(new.variables.keys())),
        exactly(
            "",
            "text_checksum",
            [baseline, new].map(|entry| entry.text_checksum.clone().map(Value::from)),
        ),
    ];
    let mut ledger = Ledger::new(rules);
    let undecided = || Outcome::NotCompared(ReadError::new(BEYOND_SUMMARY));
    for finding in whole_file.into_iter().flatten() {
        let may_pass = rules.general.coordinate().is_some()
            || rules.has_sigma()
            || (rules.general.allows_extra() && new.omitted_values > baseline.omitted_values);
        ledger.record(&Key::default(), if may_pass { undecided() } else { finding.into() });
    }
    // Lines in another order may stand under other headings, and an error may be a part of one.
    let may_be_renamed =
        (rules.general.takes_any_order() || rules.has_sigma()) && baseline.text_checksum.is_some();
    for (path, paired) in by_name(&baseline.variables, &new.variables)
        .filter(|(path, _)| cut.is_none_or(|last| Some(*path) <= last))
    {
        let key = if baseline.variables.contains_key(path) { baseline } else { new }.key(path);
        match paired {
            _ if rules.ignores(&key) => ledger.record(&key, Outcome::Ignored),
            Paired::Both(sides) => ledger.record(&key, judge(&key, sides, rules, figures)),
            Paired::One(..) if may_be_renamed => ledger.record(&key, undecided()),
            Paired::One(_, difference) => ledger.record_one_sided(&key, difference),
        }
    }
    let report = match ledger.finish() {
        report if report.status != Status::Unreadable || report.has_other_schema => report,
        report if report.findings.is_empty() => return FileReport { status: Status::NotCompared, ..report },
        report => FileReport { status: Status::Different, cause: None, compared: true, ..report },
    };
    let is_blind = entries.iter().any(|entry| entry.unseen.is_some())
        || (baseline.variables.is_empty() && !baseline.is_empty);
    FileReport { compared: report.compared && (!is_blind || !report.findings.is_empty()), ..report }
}

/// Takes the files of metrics out of `entries`.
fn run<'r>(entries: &mut BTreeMap<&str, Entry>, rules: &'r Rules) -> Result<Run<'r>, ReadError> {
    let stale = |name| ReadError::new("the summary holds no metrics of it; mint the case again").within(name);
    let sheet =
        |name| Some(entries.remove(name)?.sheet.map(|sheet| (name, sheet)).ok_or_else(|| stale(name)));
    rules.metric_files().into_iter().filter_map(sheet).collect::<Result<_, _>>().map(Run)
}

fn figures(summary: &Value) -> Result<u32, ReadError> {
    match (summary.get("files").and_then(Value::as_object), summary.get("figures").and_then(Value::as_u64)) {
        (Some(_), Some(figures @ 1..=17)) => Ok(figures as u32),
        _ => Err(ReadError::new(
            "not a summary: it needs `files`, and `figures` from 1 to 17; mint the case again",
        )),
    }
}
