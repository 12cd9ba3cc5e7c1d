//! The verdict on one file.

use std::fmt::{self, Display, Formatter};

use bincode::{Decode, Encode};
use serde::Serialize;

use super::{Change, Difference, Finding, Sensitivity, Test};
use crate::evidence::{Distribution, Evidence, Figure, Plot};
use basemint_model::ReadError;

pub const ONLY_NEW: &str = "only new fields, no value moved";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Encode, Decode)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    /// The same bytes.
    Identical,
    /// Within tolerance.
    Equivalent,
    Different,
    /// Only the baseline has the file.
    Missing,
    /// Only the new side has it.
    Extra,
    Unreadable,
    /// A side is not at hand.
    #[serde(rename = "not_compared")]
    NotCompared,
}

impl Status {
    pub fn passes(self) -> bool {
        matches!(self, Self::Identical | Self::Equivalent)
    }
}

impl Display for Status {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        out.pad(match self {
            Self::Identical => "identical",
            Self::Equivalent => "equivalent",
            Self::Different => "different",
            Self::Missing => "missing",
            Self::Extra => "extra",
            Self::Unreadable => "unreadable",
            Self::NotCompared => "not compared",
        })
    }
}

/// How many of the keys of either side had each outcome. A file that was not parsed has none.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Encode, Decode)]
pub struct KeyCounts {
    pub within: u64,
    pub improved: u64,
    /// Only the new side has them, and `allow_extra` lets them pass.
    pub added: u64,
    pub differing: u64,
    /// By a rule.
    pub ignored: u64,
    /// Ignored, as saying only when or where the file was written.
    pub provenance: u64,
    pub not_compared: u64,
}

impl std::ops::AddAssign for KeyCounts {
    fn add_assign(
        &mut self,
        Self { within, improved, added, differing, ignored, provenance, not_compared }: Self,
    ) {
        self.within += within;
        self.improved += improved;
        self.added += added;
        self.differing += differing;
        self.ignored += ignored;
        self.provenance += provenance;
        self.not_compared += not_compared;
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Encode, Decode)]
pub struct FileReport {
    pub path: String,
    /// The files that it stands for, in the baseline and in the new run, where those are not just `path`.
    #[serde(skip)]
    pub parts: [Vec<String>; 2],
    pub status: Status,
    /// Why the file is unreadable, or was not compared.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cause: Option<String>,
    /// False if the file is unreadable, or the rules ignored all that it holds.
    pub compared: bool,
    /// Worst first.
    pub findings: Vec<Finding>,
    /// Milder findings that were counted and not kept.
    pub omitted_findings: u64,
    /// One of those is not [measured](Finding::is_measured).
    #[serde(skip)]
    pub omits_unmeasured: bool,
    pub keys: KeyCounts,
    /// The first of the keys that `allow_extra` let pass. An empty one stands for the whole file.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub added: Vec<String>,
    /// Values beyond their tolerance that a default allowance near zero let pass.
    pub passed_by_allowance: u64,
    /// The keys that `sigma` judged.
    #[serde(skip)]
    pub by_chance: Vec<Sensitivity>,
    #[serde(skip)]
    pub evidence: Evidence,
    /// It may pass, yet is no stand-in for the baseline: a directed value has improved, for one.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub moved: bool,
    /// A `must_match` key differs, so the files beside this one cannot be compared either.
    #[serde(skip)]
    pub has_other_schema: bool,
    /// What a user should know, whatever the status.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
}

impl FileReport {
    pub(crate) fn new(path: impl Into<String>, status: Status) -> Self {
        let compared = !matches!(status, Status::Unreadable | Status::NotCompared);
        Self {
            path: path.into(),
            status,
            parts: Default::default(),
            cause: None,
            compared,
            findings: Vec::new(),
            omitted_findings: 0,
            omits_unmeasured: false,
            keys: KeyCounts::default(),
            added: Vec::new(),
            passed_by_allowance: 0,
            by_chance: Vec::new(),
            evidence: Evidence::default(),
            moved: false,
            has_other_schema: false,
            notes: Vec::new(),
        }
    }

    pub fn identical(path: impl Into<String>) -> Self {
        Self::new(path, Status::Identical)
    }

    pub fn missing(path: impl Into<String>) -> Self {
        Self::new(path, Status::Missing)
    }

    pub fn extra(path: impl Into<String>) -> Self {
        Self::new(path, Status::Extra)
    }

    /// Of a file that only the new side has.
    pub fn of_new(path: impl Into<String>, is_allowed: bool) -> Self {
        if !is_allowed {
            return Self::extra(path);
        }
        let notes = vec!["a new file, passed by `allow_extra`".into()];
        Self { moved: true, added: vec![String::new()], notes, ..Self::ignored(path) }
    }

    /// It fails only for what the baseline lacks.
    pub fn has_only_new(&self) -> bool {
        self.status == Status::Extra
            || self.findings.iter().all(|finding| finding.difference == Difference::Extra)
                && self.findings.first().is_some_and(|first| first.remark.is_some())
    }

    pub fn unreadable(path: impl Into<String>, cause: impl Display) -> Self {
        Self { cause: Some(cause.to_string()), ..Self::new(path, Status::Unreadable) }
    }

    pub fn not_compared(path: impl Into<String>, cause: impl Display) -> Self {
        Self { cause: Some(cause.to_string()), ..Self::new(path, Status::NotCompared) }
    }

    /// The rules leave all of it out.
    pub fn ignored(path: impl Into<String>) -> Self {
        Self { compared: false, ..Self::new(path, Status::Equivalent) }
    }

    /// Figures for the worst findings. Those that have no values to show get none.
    pub fn plots(&self) -> Result<Vec<Plot>, ReadError> {
        const KEYS: usize = 6;
        const CULPRITS: usize = 50;
        let distributions = self.findings.iter().filter_map(distribution).take(CULPRITS);
        let Some(files) = &self.evidence.0 else { return Ok(distributions.collect()) };
        let has_values = |finding: &&Finding| {
            matches!(finding.difference, Difference::Values(_) | Difference::Uncertain(_))
        };
        let of_values = self.findings.iter().filter(has_values);
        let labels = Vec::from_iter(of_values.map(Finding::label).take(KEYS));
        let keys = Vec::from_iter(labels.iter().map(String::as_str));
        let mut plots = files.plots(&keys)?;
        plots.sort_by_key(|plot| keys.iter().position(|key| *key == plot.key));
        Ok(distributions.chain(plots).collect())
    }

    /// Whether it is a log that differs in nothing but dates, hosts and timings.
    pub fn looks_volatile(&self) -> bool {
        self.evidence.0.as_ref().is_some_and(|files| files.looks_volatile())
    }

    /// Adds what another check found in the same file.
    pub fn absorb(&mut self, other: Self) {
        if other.status == Status::Unreadable || (self.status.passes() && !other.status.passes()) {
            (self.status, self.cause, self.compared) = (other.status, other.cause, other.compared);
        }
        self.findings.extend(other.findings);
        self.findings.sort_by_key(|finding| std::cmp::Reverse(finding.change));
        self.omitted_findings += other.omitted_findings;
        self.omits_unmeasured |= other.omits_unmeasured;
    }

    /// Keeps the `most` worst findings, and counts the rest.
    pub(super) fn keep_worst(&mut self, most: usize) {
        self.findings.sort_by_key(|finding| std::cmp::Reverse(finding.change));
        for omitted in self.findings.drain(most.min(self.findings.len())..) {
            self.omitted_findings += 1;
            self.omits_unmeasured |= !omitted.is_measured();
        }
    }

    /// Whether its [change](Self::change) covers all that differs in it.
    pub fn is_measured(&self) -> bool {
        self.status.passes()
            || self.status == Status::Different
                && !self.omits_unmeasured
                && self.findings.iter().all(Finding::is_measured)
    }

    /// The worst of its findings.
    pub fn change(&self) -> Change {
        match self.status {
            Status::Unreadable | Status::NotCompared => Change::NotCompared,
            Status::Missing => Change::Structure,
            Status::Extra => Change::NewFields,
            _ => self.findings.first().map_or(Change::None, |worst| worst.change),
        }
    }
}

fn distribution(finding: &Finding) -> Option<Plot> {
    let Difference::Ensemble(shift) = &finding.difference else { return None };
    let is_residual = matches!(shift.test, Test::Joint | Test::Relation);
    let figure = Distribution {
        name: format!(
            "{}{}",
            shift.statistic,
            if is_residual { ", less what the other quantities predict" } else { "" }
        ),
        members: shift.members.clone(),
        runs: shift.runs.clone(),
        band: matches!(shift.test, Test::Mean | Test::Relation)
            .then_some([shift.mean - shift.allowed, shift.mean + shift.allowed]),
    };
    Some(Plot { key: finding.label(), figure: Figure::Distribution(figure) })
}
