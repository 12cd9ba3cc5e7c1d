//! The one place where a key's outcome counts toward its file's verdict.

use super::{Aspect, Difference, FileReport, Finding, ONLY_NEW, Sensitivity, Status};
use crate::rules::FileRules;
use basemint_model::{Key, ReadError};

/// How many new keys a note names.
const LISTED: usize = 20;

#[must_use]
pub(crate) enum Outcome {
    /// With the number of its values that passed only by a default allowance.
    Within(u64),
    /// It passes, yet is no stand-in for the baseline.
    Improved,
    /// Only the new side has it, which `allow_extra` lets pass.
    Added,
    /// With the number of further findings that were not kept.
    Differs(Vec<Finding>, u64),
    Ignored,
    NotCompared(ReadError),
}

impl Outcome {
    pub const SAME: Self = Self::Within(0);

    /// Adds what else was found under the same key.
    pub fn with(self, mut findings: Vec<Finding>) -> Self {
        match self {
            _ if findings.is_empty() => self,
            Self::NotCompared(_) => self,
            Self::Differs(own, omitted) => {
                findings.extend(own);
                Self::Differs(findings, omitted)
            }
            _ => Self::Differs(findings, 0),
        }
    }

    /// Of a key whose numbers another judge has.
    pub fn without_values(self) -> Self {
        let Self::Differs(mut findings, _) = self else { return self };
        let is_of_numbers = |finding: &Finding| match &finding.difference {
            Difference::Values(values) => values.first_mismatch.is_none(),
            _ => false,
        };
        findings.retain(|finding| !is_of_numbers(finding));
        Self::SAME.with(findings)
    }
}

impl From<Finding> for Outcome {
    fn from(finding: Finding) -> Self {
        Self::Differs(vec![finding], 0)
    }
}

pub(crate) struct Ledger<'a> {
    pub rules: &'a FileRules<'a>,
    report: FileReport,
    /// Some data were compared, and not only what describes them.
    has_data: bool,
    ignored_lines: bool,
    /// All findings so far are lines that one side lacks; or keys that only the new side has.
    only_lines: bool,
    only_new: bool,
}

impl<'a> Ledger<'a> {
    pub fn new(rules: &'a FileRules<'a>) -> Self {
        Self {
            rules,
            report: FileReport::new(rules.name, Status::Equivalent),
            has_data: false,
            ignored_lines: false,
            only_lines: true,
            only_new: true,
        }
    }

    /// The report of a file that differs as a whole.
    pub fn of_one(rules: &'a FileRules<'a>, finding: Finding) -> FileReport {
        let mut ledger = Self::new(rules);
        ledger.record(&Key::default(), finding.into());
        ledger.finish()
    }

    /// Of a file that is empty on one side.
    pub fn of_sizes(rules: &'a FileRules<'a>, sizes: [u64; 2]) -> FileReport {
        let [from, to] = sizes.map(|size| format!("{size} bytes"));
        Self::of_one(rules, Finding::change("", Aspect::Size, from, to))
    }

    pub fn record(&mut self, key: &Key, outcome: Outcome) {
        self.has_data |= !key.is_attribute() && !matches!(outcome, Outcome::Ignored | Outcome::Added);
        self.record_description(key, outcome);
    }

    /// For words, titles, key columns and the like. That they are equal must not vouch for a file whose data
    /// are all ignored.
    pub fn record_description(&mut self, key: &Key, outcome: Outcome) {
        let report = &mut self.report;
        match outcome {
            Outcome::Within(by_allowance) => {
                report.keys.within += 1;
                report.passed_by_allowance += by_allowance;
            }
            Outcome::Improved => (report.keys.improved, report.moved) = (report.keys.improved + 1, true),
            Outcome::Added => {
                (report.keys.added, report.moved) = (report.keys.added + 1, true);
                report
                    .added
                    .extend((report.added.len() < self.rules.most_findings).then(|| key.shown().into()));
            }
            Outcome::Ignored if key.is_provenance() => report.keys.provenance += 1,
            Outcome::Ignored => report.keys.ignored += 1,
            Outcome::NotCompared(cause) => {
                report.keys.not_compared += 1;
                report.cause.get_or_insert_with(|| cause.to_string());
            }
            Outcome::Differs(findings, omitted) => {
                if !report.has_other_schema && self.rules.of(key).must_match() {
                    (report.has_other_schema, report.cause) = (true, findings.first().map(other_schema));
                }
                let is_insertion = |finding: &Finding| {
                    matches!(
                        finding.difference,
                        Difference::ExtraRows { edit: Some(_), .. }
                            | Difference::MissingRows { edit: Some(_), .. }
                    )
                };
                self.only_lines &= findings.iter().all(is_insertion);
                self.only_new &= findings.iter().all(|finding| finding.difference == Difference::Extra);
                report.keys.differing += 1;
                report.omitted_findings += omitted;
                report.omits_unmeasured |= omitted > 0;
                report.findings.extend(findings);
                if report.findings.len() / 2 >= self.rules.most_findings {
                    report.keep_worst(self.rules.most_findings);
                }
            }
        }
    }

    /// A key that only one side has, and that the rules do not ignore.
    pub fn record_one_sided(&mut self, key: &Key, difference: Difference) {
        let rules = self.rules.of(key);
        let outcome = match difference {
            _ if rules.is_optional() => Outcome::Ignored,
            Difference::Extra if rules.allows_extra() => Outcome::Added,
            _ => Finding::structural(key.shown(), difference).into(),
        };
        self.record(key, outcome);
    }

    /// How many keys have failed so far.
    pub fn differing(&self) -> u64 {
        self.report.keys.differing
    }

    pub fn note_chance(&mut self, sensitivity: Sensitivity) {
        self.report.by_chance.push(sensitivity);
    }

    pub fn note_ignored_lines(&mut self, any: bool) {
        self.ignored_lines |= any;
    }

    pub fn finish(self) -> FileReport {
        let mut report = self.report;
        report.keep_worst(self.rules.most_findings);
        if report.has_other_schema {
            (report.findings, report.omitted_findings) = (Vec::new(), 0);
        }
        let remark = self.only_new.then_some(ONLY_NEW).or(self.only_lines.then_some("no number moved"));
        if let Some(first) = report.findings.first_mut().filter(|_| report.cause.is_none()) {
            first.remark = remark.map(str::to_owned);
        }
        if !report.added.is_empty() {
            let more = report.keys.added.saturating_sub(LISTED as u64);
            let more = if more > 0 { format!(" and {more} more") } else { String::new() };
            let names = &report.added[..report.added.len().min(LISTED)];
            report.notes.push(format!("new, and passed by `allow_extra`: {}{more}", names.join(", ")));
        }
        let ignored_any = self.ignored_lines || report.keys.ignored + report.keys.added > 0;
        (report.status, report.compared) = match report.keys {
            _ if report.cause.is_some() => (Status::Unreadable, false),
            keys if keys.differing > 0 => (Status::Different, true),
            _ => (Status::Equivalent, self.has_data || !ignored_any),
        };
        report
    }
}

fn other_schema(Finding { key, difference, .. }: &Finding) -> String {
    let how = match difference {
        Difference::Values(values) => {
            let sample = values
                .first_mismatch
                .as_ref()
                .or(values.largest_absolute.as_ref().map(|worst| &worst.sample));
            sample.map(|sample| format!("baseline {}, new {}", sample.baseline, sample.new))
        }
        Difference::Statistic { baseline, new, .. } => Some(format!("baseline {baseline}, new {new}")),
        Difference::Structure { .. } => Some(difference.to_string()),
        _ => None,
    };
    let how = how.unwrap_or("only one side has it".into());
    format!("the two sides have other schemas (`{key}`: {how}); record the baseline again")
}
