//! Applies the rules to what the readers give.

mod arrays;
mod blocks;
mod column;
mod headings;
mod image;
mod join;
mod labelled;
mod lines;
mod nodes;
mod pairs;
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
pub use pairs::loosened_in_file;
pub(crate) use table_rows::{Shared, TablePair};
pub(crate) use values::largest_in;

use crate::key::Key;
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
    pub moved: bool,
    /// How a `must_match` key differs.
    other_schema: Option<Finding>,
}

impl<'a> Comparison<'a> {
    pub fn new(rules: FileRules<'a>, rounding: Rounding) -> Self {
        Self {
            rules,
            rounding,
            findings: Vec::new(),
            omitted: 0,
            compared_any: false,
            ignored_any: false,
            moved: false,
            other_schema: None,
        }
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
        if self.findings.len() / 2 >= self.rules.most_findings {
            self.keep_worst();
        }
    }

    pub fn add_structural(&mut self, key: &str, difference: Difference) {
        self.add(key, Severity::STRUCTURE, difference);
    }

    /// A key that only one side has, at `place`.
    pub fn add_one_sided(&mut self, key: &Key, place: &str, difference: Difference) {
        if self.rules.settings(key).is_optional() {
            self.ignored_any = true;
        } else {
            self.add_for(key, place, Severity::STRUCTURE, difference);
        }
    }

    fn add_for(&mut self, key: &Key, place: &str, severity: Severity, difference: Difference) {
        if self.other_schema.is_none() && self.rules.settings(key).must_match() {
            self.other_schema = Some(Finding { key: place.into(), severity, difference: difference.clone() });
        }
        self.add(place, severity, difference);
    }

    pub fn add_change(&mut self, key: &str, aspect: Aspect, baseline: impl ToString, new: impl ToString) {
        let (baseline, new) = (baseline.to_string(), new.to_string());
        self.add_structural(key, Difference::Structure { aspect, baseline, new });
    }

    /// Takes a finished column. `place` words a position, for samples that have no place yet.
    pub fn add_column(&mut self, key: &Key, column: Column, place: impl Fn(u64) -> String) {
        self.compared_any |= column.total() > 0;
        self.moved |= column.has_improved;
        if let Some((severity, values)) = column.conclude(|| self.rules.settings(key), place) {
            self.add_for(key, key.shown(), severity, Difference::Values(Box::new(values)));
        }
    }

    fn keep_worst(&mut self) {
        self.findings.sort_by_key(|finding| Reverse(finding.severity));
        self.omitted += self.findings.len().saturating_sub(self.rules.most_findings) as u64;
        self.findings.truncate(self.rules.most_findings);
    }

    pub fn finish(mut self, path: &str) -> FileReport {
        if let Some(Finding { key, difference, .. }) = self.other_schema {
            let how = match &difference {
                Difference::Values(values) => values
                    .first_mismatch
                    .as_ref()
                    .or(values.largest_absolute.as_ref().map(|worst| &worst.sample))
                    .map(|sample| format!("baseline {}, new {}", sample.baseline, sample.new)),
                _ => None,
            };
            let how = how.unwrap_or("only one side has it".into());
            let cause =
                format!("the two sides have other schemas (`{key}`: {how}); record the baseline again");
            return FileReport { has_other_schema: true, ..FileReport::unreadable(path, cause) };
        }
        self.keep_worst();
        let status = if self.findings.is_empty() { Status::Equivalent } else { Status::Different };
        FileReport {
            compared: self.compared_any || !self.ignored_any,
            findings: self.findings,
            omitted_findings: self.omitted,
            moved: self.moved,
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
