//! `min` and `max`: limits that a run must keep, whatever its baseline.

use crate::engine::Comparison;
use crate::json::Value;
use crate::key::Key;
use crate::metrics::{Run, Sheet};
use crate::survey::{Quantity, survey};
use crate::{Difference, FileReport, Input, ReadError, Rounding, Rule, Rules, Severity, Source};

/// What a report calls the outputs as a whole.
const OUTPUTS: &str = "outputs";

/// A report for each of a run's `files` that holds a bounded quantity. If these are all of its files, so
/// that `is_whole`, a bound that nothing meets fails too.
pub fn check_bounds(files: &[(&str, Input)], rules: &Rules, is_whole: bool) -> Vec<FileReport> {
    let (mut unmet, mut reports) = (rules.bounds(), Vec::new());
    if unmet.is_empty() {
        return reports;
    }
    for (name, quantities) in quantities(files, rules) {
        let for_file = rules.for_file(name);
        let mut comparison = Comparison::new(for_file.clone(), Rounding::None);
        let quantities = quantities.unwrap_or_else(|cause| {
            reports.push(FileReport::unreadable(name, cause));
            Vec::new()
        });
        for quantity in quantities {
            let settings = for_file.settings(&quantity.key);
            unmet.retain(|rule| !settings.includes(rule));
            for (bound, limit) in
                [("min", settings.winner(|rule| rule.min)), ("max", settings.winner(|rule| rule.max))]
            {
                let Some((limit, rule)) = limit else { continue };
                comparison.compared_any = true;
                if let Some(value) = breach(&quantity, bound, limit) {
                    comparison.add(
                        quantity.key.shown(),
                        Severity::MISMATCH,
                        out_of_bounds(value, bound, limit, rule),
                    );
                }
            }
        }
        reports.extend(comparison.compared_any.then(|| comparison.finish(name)));
    }
    if is_whole && reports.iter().all(|report| report.cause.is_none()) {
        let mut comparison = Comparison::new(rules.for_file(OUTPUTS), Rounding::None);
        for rule in unmet.into_iter().filter(|rule| rule.optional != Some(true)) {
            let (bound, limit) = rule.min.map_or(("max", rule.max.unwrap_or_default()), |min| ("min", min));
            comparison.add_structural(
                rule.key.as_deref().unwrap_or_default(),
                out_of_bounds(None, bound, limit, rule),
            );
        }
        reports.extend(comparison.compared_any.then(|| comparison.finish(OUTPUTS)));
    }
    reports
}

fn out_of_bounds(value: Option<Value>, bound: &'static str, limit: f64, rule: &Rule) -> Difference {
    Difference::OutOfBounds { value, bound, limit, rule: rule.to_string() }
}

/// Of a metric that several files hold, only the value that wins.
fn quantities<'n>(
    files: &[(&'n str, Input)],
    rules: &Rules,
) -> Vec<(&'n str, Result<Vec<Quantity>, ReadError>)> {
    let (mut found, mut run) = (Vec::new(), Run(Vec::new()));
    for &(name, input) in
        rules.metric_files().into_iter().filter_map(|name| files.iter().find(|file| file.0 == name))
    {
        match Source::open(input).and_then(|source| Sheet::read(name, &source, rules)) {
            Ok(sheet) => run.0.push((name, sheet)),
            Err(cause) => found.push((name, Err(cause))),
        }
    }
    let metrics = run.metrics();
    for (name, _) in &run.0 {
        let own = metrics.iter().filter(|(file, ..)| file == name);
        found.push((name, Ok(own.map(|(_, metric, value)| Quantity::metric(metric, value)).collect())));
    }
    for &(name, input) in
        files.iter().filter(|(name, _)| !rules.holds_metrics(name) && rules.bounds_reach(name))
    {
        let for_file = rules.for_file(name);
        let is_bounded = |key: &Key| for_file.settings(key).get(|rule| rule.min.or(rule.max)).is_some();
        found.push((name, survey(name, input, rules, &is_bounded)));
    }
    found
}

/// The value that breaks the bound, which is none where the quantity holds no number.
fn breach(quantity: &Quantity, bound: &str, limit: f64) -> Option<Option<Value>> {
    let (infinities, infinity) = match bound {
        "min" => ("negative_infinity_count", f64::NEG_INFINITY),
        _ => ("infinity_count", f64::INFINITY),
    };
    let is_beyond = |value: f64| if bound == "min" { value < limit } else { value > limit };
    match quantity.extreme(bound) {
        _ if quantity.counts("nan_count") => Some(Some(f64::NAN.into())),
        _ if quantity.counts(infinities) => Some(Some(infinity.into())),
        Some(value) if value.as_f64().is_some_and(is_beyond) => Some(Some(value.clone())),
        _ if quantity.counts("text_count") => Some(None),
        Some(_) => None,
        None => Some(None),
    }
}
