//! Applies the rules to what the readers give.

mod arrays;
mod blocks;
mod column;
mod image;
mod join;
mod lines;
mod nodes;
mod records;
mod screen;
mod table;
mod table_rows;
mod text;
mod values;

use std::cmp::Reverse;
use std::collections::BTreeMap;

pub(crate) use blocks::{Side, WIDE_FILL};
pub(crate) use column::Column;
pub(crate) use image::{LEVEL, distance as pixel_distance, levels, size as image_size};
pub(crate) use lines::pair_lines;
pub(crate) use nodes::refused;
pub(crate) use table_rows::{Shared, TablePair};
pub(crate) use values::largest_in;

use crate::key::Key;
use crate::limits::FINDINGS;
use crate::rules::FileRules;
use crate::{Aspect, Difference, FileReport, Finding, Rounding, Severity, Status};

/// One file's comparison under way.
pub(crate) struct Comparison<'a> {
    pub rules: FileRules<'a>,
    rounding: Rounding,
    findings: Vec<Finding>,
    omitted: u64,
    pub compared_any: bool,
    ignored_any: bool,
}

impl<'a> Comparison<'a> {
    pub fn new(rules: FileRules<'a>, rounding: Rounding) -> Self {
        Self { rules, rounding, findings: Vec::new(), omitted: 0, compared_any: false, ignored_any: false }
    }

    /// Whether the rules ignore this key, which is then on record.
    pub fn skips(&mut self, key: &Key) -> bool {
        let ignored = self.rules.ignores(key);
        self.ignored_any |= ignored;
        ignored
    }

    pub fn add(&mut self, key: &str, severity: Severity, difference: Difference) {
        self.compared_any = true;
        self.findings.push(Finding { key: key.into(), severity, difference });
        if self.findings.len() >= 2 * FINDINGS {
            self.keep_worst();
        }
    }

    pub fn add_structural(&mut self, key: &str, difference: Difference) {
        self.add(key, Severity::STRUCTURE, difference);
    }

    pub fn add_change(&mut self, key: &str, aspect: Aspect, baseline: impl ToString, new: impl ToString) {
        let (baseline, new) = (baseline.to_string(), new.to_string());
        self.add_structural(key, Difference::Structure { aspect, baseline, new });
    }

    /// Takes a finished column. `place` words a position, for samples that have no place yet.
    pub fn add_column(&mut self, key: &Key, column: Column, place: impl Fn(u64) -> String) {
        self.compared_any |= column.total() > 0;
        if let Some((severity, values)) = column.conclude(|| self.rules.settings(key), place) {
            self.add(key.shown(), severity, Difference::Values(Box::new(values)));
        }
    }

    fn keep_worst(&mut self) {
        self.findings.sort_by_key(|finding| Reverse(finding.severity));
        self.omitted += self.findings.len().saturating_sub(FINDINGS) as u64;
        self.findings.truncate(FINDINGS);
    }

    pub fn finish(mut self, path: &str) -> FileReport {
        self.keep_worst();
        let status = if self.findings.is_empty() { Status::Equivalent } else { Status::Different };
        FileReport {
            compared: self.compared_any || !self.ignored_any,
            findings: self.findings,
            omitted_findings: self.omitted,
            ..FileReport::new(path, status)
        }
    }
}

/// What each side holds under one name.
pub(crate) enum Paired<T> {
    Both(T, T),
    /// With the difference that this makes: missing or extra.
    One(T, Difference),
}

/// The baseline's names in order, then those that only the new side has.
pub(crate) fn pair_up<'m, T>(
    baseline: &'m BTreeMap<String, T>,
    new: &'m BTreeMap<String, T>,
) -> impl Iterator<Item = (&'m str, Paired<&'m T>)> {
    let known = baseline.iter().map(|(name, old)| match new.get(name) {
        Some(fresh) => (name.as_str(), Paired::Both(old, fresh)),
        None => (name.as_str(), Paired::One(old, Difference::Missing)),
    });
    let extra = new.iter().filter(|(name, _)| !baseline.contains_key(*name));
    known.chain(extra.map(|(name, fresh)| (name.as_str(), Paired::One(fresh, Difference::Extra))))
}
