//! Compares two sides' native files.

use std::path::Path;

use basemint_compare::metrics::score;
use basemint_compare::{FileReport, Input, Output, Rounding, Status, Stored};

use super::criteria::{Criteria, RunReport};
use super::holdings::Holdings;
use super::pairing::by_name;
use super::side::Side;
use crate::error::Result;
use crate::project::{Case, output_name};
use crate::run::Placeholders;
use crate::system::owned::Owned;

pub fn compare(sides: [&Side; 2], criteria: &Criteria, is_asked: &dyn Fn(&str) -> bool) -> Result<RunReport> {
    let (held, rules) = (Holdings::new(sides, criteria, is_asked)?, &criteria.rules);
    let located = [0, 1].map(|side| {
        let metrics = held.outputs[side].keys().filter(|name| rules.holds_metrics(output_name(name)));
        Vec::from_iter(metrics.filter_map(|name| Some((output_name(name), held.path(side, name)?))))
    });
    let [old, fresh] = located.each_ref().map(|side| {
        Vec::from_iter(side.iter().filter_map(|(name, path)| Some((*name, Input::Path(path.as_ref().ok()?)))))
    });
    let metrics = score(&old, &fresh, rules);
    let has_none = sides[0].awaits_mint && sides[0].natives.is_empty();
    let decided = |name: &str| {
        // The metrics of a run are judged together, so one file that is not to be had decides for all.
        let lacking = located.iter().flatten().find_map(|(_, path)| path.clone().err());
        let scored = || metrics.files.iter().find(|file| file.path == output_name(name)).cloned();
        match name {
            _ if criteria.leaves_out(name, sides) => Some(FileReport::ignored(name)),
            _ if has_none => Some(FileReport::not_compared(name, "the baseline names no native files")),
            _ if rules.holds_metrics(output_name(name)) => lacking.map(|report| *report).or_else(scored),
            _ => None,
        }
    };
    let both = |name: &str, old: &Output, fresh: &Output| match held.versions(name) {
        None => FileReport::identical(name),
        Some(Ok(inputs)) => {
            let paths = [(0, old), (1, fresh)]
                .map(|(side, output)| held.path(side, &output.lead).and_then(Result::ok).unwrap_or_default());
            versions(output_name(name), inputs, [&paths[0], &paths[1]], criteria)
        }
        Some(Err(report)) => *report,
    };
    let mut files = by_name(held.outputs.each_ref(), rules, decided, both);
    for file in &mut files {
        let own = held
            .outputs
            .each_ref()
            .map(|side| Vec::from_iter(side.get(&file.path).into_iter().flat_map(Output::files).cloned()));
        if own.iter().flatten().any(|name| *name != file.path) {
            file.parts = own;
        }
    }
    Ok(RunReport { files, metrics, ..RunReport::default() })
}

/// Two versions of one output. What is redacted does not count, also where it was stored before its rule.
fn versions(name: &str, inputs: [Input; 2], paths: [&Path; 2], criteria: &Criteria) -> FileReport {
    let of = |[baseline, new]: [Input; 2]| {
        basemint_compare::compare(name, baseline, new, &criteria.rules, Rounding::None)
    };
    let of_redacted = |case: &Case| -> Result<_> {
        let (placeholders, folder) = (Placeholders::of_case(case), tempfile::tempdir()?);
        let (redactor, scratch) =
            (placeholders.redactor(name), Owned::by_reserved_name(folder.path().into()));
        let (old, fresh) =
            (redactor.file(paths[0], &scratch.join("old"))?, redactor.file(paths[1], &scratch.join("new"))?);
        if old.is_none() && fresh.is_none() {
            return Ok(None);
        }
        let files = [(old, inputs[0]), (fresh, inputs[1])].map(|(redacted, input)| match (redacted, input) {
            (Some(path), Input::Member(files, lead)) => {
                Some((files.with(lead, Stored::At(path.to_path_buf())), lead))
            }
            _ => None,
        });
        let report = of([0, 1].map(|side| {
            files[side].as_ref().map_or(inputs[side], |(files, lead)| Input::Member(files, lead))
        }));
        let status = if report.status == Status::Identical { Status::Equivalent } else { report.status };
        Ok(Some(FileReport { status, ..report }))
    };
    let report = of(inputs);
    match criteria.case().filter(|_| report.status == Status::Different).map(of_redacted) {
        Some(Ok(Some(redacted))) => redacted,
        Some(Err(error)) => FileReport::unreadable(name, error),
        _ => report,
    }
}
