//! Compares the files that two sides commit.

use basemint_compare::json::{Value, round};
use basemint_compare::metrics::score;
use basemint_compare::{Datum, Difference, FileReport, Finding, Input, Rounding};

use super::criteria::Criteria;
use super::pairing::by_name;
use crate::project::{Case, CommittedFile, CommittedFiles, REGRESSION};
use crate::run::redacted;

pub fn compare(baseline: &CommittedFiles, new: &CommittedFiles, criteria: &Criteria) -> Vec<FileReport> {
    redacting_if_need_be(baseline, criteria, |baseline| as_written(baseline, new, criteria))
}

/// What `judge` makes of a baseline, which may be older than a placeholder or a `redact` rule.
pub fn redacting_if_need_be(
    baseline: &CommittedFiles,
    criteria: &Criteria,
    judge: impl Fn(&CommittedFiles) -> Vec<FileReport>,
) -> Vec<FileReport> {
    let reports = judge(baseline);
    let case = criteria.case().filter(|_| reports.iter().any(|report| !report.status.passes()));
    case.and_then(|case| redacted(case, baseline).ok()).map_or(reports, |baseline| judge(&baseline))
}

fn as_written(baseline: &CommittedFiles, new: &CommittedFiles, criteria: &Criteria) -> Vec<FileReport> {
    let (rules, rounding) = (&criteria.rules, criteria.case().map_or(Rounding::None, Case::rounding));
    let [old, fresh] = [baseline, new].map(|committed| {
        Vec::from_iter(committed.files.iter().map(|(name, file)| (name.as_str(), Input::Bytes(&file.bytes))))
    });
    let metrics = score(&old, &fresh, rules);
    let decided = |name: &str| {
        let scored = metrics.files.iter().find(|file| file.path == name).cloned();
        scored.or_else(|| rules.ignores_file(name).then(|| FileReport::ignored(name)))
    };
    let both = |name: &str, baseline: &CommittedFile, new: &CommittedFile| {
        // Equal bytes are still put to the rules, which say whether anything in them counts.
        let new = if baseline.bytes == new.bytes { &new.bytes } else { new.exact() };
        let mut report = basemint_compare::compare(
            name,
            Input::Bytes(&baseline.bytes),
            Input::Bytes(new),
            rules,
            rounding,
        );
        if let Rounding::Baseline(figures) | Rounding::Both(figures) = rounding
            && report.findings.iter().any(|finding| is_within_rounding(finding, figures))
        {
            report.notes.push(format!(
                "a rule asks for more than the {figures} figures that the baseline may have been rounded to; if so, mint it again"
            ));
        }
        report
    };
    let mut reports = by_name([&baseline.files, &new.files], rules, decided, both);
    reports.iter_mut().for_each(|report| report.path.insert_str(0, &format!("{REGRESSION}/")));
    reports
}

fn is_within_rounding(finding: &Finding, figures: u32) -> bool {
    let Difference::Values(values) = &finding.difference else { return false };
    values.largest_relative.iter().any(|worst| match (&worst.sample.baseline, &worst.sample.new) {
        (Datum::Value(Value::Float(baseline)), Datum::Value(Value::Float(new))) => {
            round(*new, figures) == *baseline
        }
        _ => false,
    })
}
