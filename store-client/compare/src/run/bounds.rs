//! Holds a run's files to their `min`, `max` and `finite`.

use super::outputs::{inputs, leaves};
use super::survey::{read, sheet};
use crate::judge::bounds;
use crate::outcome::{Difference, FileReport, Finding, Ledger};
use crate::rules::{FileRules, Rules};
use crate::stats::{Figures, Run, Scope, collect};
use basemint_model::{Input, Key, Node, ReadError};

/// What a report calls the outputs as a whole.
const OUTPUTS: &str = "outputs";

/// A report for each of a run's `files` that holds a bounded quantity. If these are all of its files, so
/// that `is_whole`, a bound that nothing meets fails too.
pub fn check_bounds(files: &[(&str, Input)], rules: &Rules, is_whole: bool) -> Vec<FileReport> {
    let mut unmet = Vec::from_iter(rules.of_case().filter(|compiled| compiled.rule.is_bound()));
    let mut reports = Vec::new();
    if unmet.is_empty() {
        return reports;
    }
    let leaves = leaves(files.iter().copied(), rules);
    for (name, quantities) in quantities(&inputs(&leaves), rules) {
        let for_file = rules.for_file(name);
        let (mut ledger, mut judged_any) = (Ledger::new(&for_file), false);
        let quantities = quantities.map_err(|cause| reports.push(FileReport::unreadable(name, cause)));
        for (key, figures) in quantities.unwrap_or_default() {
            unmet.retain(|rule| !(rule.selects_file(name) && rule.selects_key(&key)));
            if let Some(outcome) = bounds::judge(&key, &figures, &for_file.of(&key)) {
                ledger.record(&Key::default(), outcome);
                judged_any = true;
            }
        }
        reports.extend(judged_any.then(|| ledger.finish()));
    }
    unmet.retain(|compiled| compiled.rule.optional != Some(true));
    if is_whole && !unmet.is_empty() && reports.iter().all(|report| report.cause.is_none()) {
        let for_file = rules.for_file(OUTPUTS);
        let mut ledger = Ledger::new(&for_file);
        for rule in unmet.iter().map(|compiled| &compiled.rule) {
            let (bound, limit) = rule.min.map_or(("max", rule.max.unwrap_or_default()), |min| ("min", min));
            let absent = match rule.min.or(rule.max) {
                Some(_) => Difference::OutOfBounds {
                    value: None,
                    bound: bound.into(),
                    limit,
                    rule: rule.to_string(),
                },
                None => Difference::NotFinite { count: None, rule: rule.to_string() },
            };
            ledger.record(
                &Key::default(),
                Finding::structural(rule.key.as_deref().unwrap_or_default(), absent).into(),
            );
        }
        reports.push(ledger.finish());
    }
    reports
}

type Quantities = Result<Vec<(Key, Figures)>, ReadError>;

/// Of a metric that several files hold, only the value that wins.
fn quantities<'n>(files: &[(&'n str, Input)], rules: &Rules) -> Vec<(&'n str, Quantities)> {
    let (mut found, mut run) = (Vec::new(), Run::default());
    for &(name, input) in
        rules.metric_files().into_iter().filter_map(|name| files.iter().find(|file| file.0 == name))
    {
        match sheet(name, input, rules) {
            Ok(sheet) => run.0.push((name, sheet)),
            Err(cause) => found.push((name, Err(cause))),
        }
    }
    let metrics = run.metrics();
    for (name, _) in &run.0 {
        let own = metrics.iter().filter(|(file, ..)| file == name);
        found.push((
            *name,
            Ok(own
                .map(|(_, metric, value)| (Key::default().member(metric), Figures::of_metric(value)))
                .collect()),
        ));
    }
    for &(name, input) in
        files.iter().filter(|(name, _)| !rules.holds_metrics(name) && rules.bounds_reach(name))
    {
        let for_file = rules.for_file(name);
        found.push((name, bounded(input, &for_file)));
    }
    found
}

/// A bound holds for all rows, also for those that `first` and `last` leave out of a comparison.
fn bounded(input: Input, rules: &FileRules) -> Quantities {
    let wants = &|key: &Key| rules.of(key).is_bounded();
    let mut quantities = match read(input, rules)? {
        Some(Node::Bytes) if rules.general.must_be_finite() => {
            return Err(ReadError::new(
                "`finite` cannot apply, as no format reads this file; give its rule a narrower `file`",
            ));
        }
        Some(node) => {
            collect(&node, rules, &Scope { figures: None, most: usize::MAX, is_member: false, wants })?
                .quantities()
        }
        None => Vec::new(),
    };
    quantities.retain(|(key, _)| wants(key));
    Ok(quantities)
}
