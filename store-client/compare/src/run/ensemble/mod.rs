//! A baseline of many runs. What varies among them is judged by statistics, and all else as ever.
//!
//! The quantities are the numbers of each run's summary: lone values, and each array's mean, norm, extremes
//! and length. One that spans decades also has a typical magnitude, in which small values count as much as
//! large ones. What varies only by rounding is compared with the first member's files, in every new run, and
//! so are the shapes, types, axes and masks of the rest. Where lengths vary no rows can be paired, so there
//! the figures and the set of wordings stand for the file. A NaN passes only as a mask.

mod appraisal;
mod overview;
mod places;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use bincode::{Decode, Encode};
use serde::Serialize;

use super::summary;
use crate::judge::ensemble::{Culprit, Model, Quantity};
use crate::outcome::{Change, Difference, FileReport, Finding, Shift, Status, Test};
use crate::rules::{Ensemble, Extent, FileRules, LeftOut, Rules};
use crate::stats::{Entry, Sample, Statistic, Unseen};
use basemint_model::json::{float_text, round};
use basemint_model::limits::FINDINGS;
use basemint_model::{Key, SENTINEL};

pub use crate::stats::Members;
pub use appraisal::Rehearsal;
pub use overview::{Overview, overview};

/// The share of a variable's size up to which its figures vary by rounding alone.
const ROUNDING: f64 = 1e-13;

/// The size of the rounding in one of a variable's statistics.
fn rounding(members: &Members, file: &str, variable: &str, statistic: Statistic, sample: &Sample) -> f64 {
    let of_values = members.runs[0][file].variables[variable].scale().filter(|size| *size < SENTINEL);
    // A mean, or an extreme that has no steady digit, may be what is left of values that cancel.
    let may_be_left = match statistic {
        Statistic::Min | Statistic::Max => sample.range > 0.1 * sample.mean.abs(),
        other => !other.is_count() && other != Statistic::Magnitude,
    };
    ROUNDING * sample.mean.abs().max(of_values.filter(|_| may_be_left).unwrap_or(0.0))
}

struct Varying<'m> {
    file: &'m str,
    variable: &'m str,
    key: Key,
    statistic: Statistic,
    sample: Sample,
    rounding: f64,
    tolerance: f64,
}

impl Varying<'_> {
    /// `sample` is its own, or a part of that.
    fn quantity<'s>(&self, sample: &'s Sample) -> Quantity<'s> {
        Quantity { sample, rounding: self.rounding, tolerance: self.tolerance }
    }

    fn label(&self) -> String {
        let key = self.key.shown();
        match self.statistic {
            // The file is one bare list, or one number.
            statistic if key.is_empty() => statistic.to_string(),
            Statistic::Value => key.into(),
            statistic => format!("{key} ({statistic})"),
        }
    }

    fn name(&self) -> String {
        format!("{}: {}", self.file, self.label())
    }

    /// What it grows by from one member to the next, if it is only their number in another form, as a seed is.
    fn step(&self) -> Option<f64> {
        let values = &self.sample.values;
        let step = (values[values.len() - 1] - values[0]) / (self.sample.count() - 1.0);
        let is_in_line =
            |(nth, value): (u32, &f64)| (values[0] + f64::from(nth) * step - value).abs() <= self.slack(step);
        (values.len() >= 5 && (0..).zip(values).all(is_in_line)).then_some(step)
    }

    fn slack(&self, step: f64) -> f64 {
        (1e-6 * step.abs()).max(self.rounding)
    }
}

/// What a verdict rests on.
#[derive(Clone, Debug, Serialize, Encode, Decode)]
pub struct Basis {
    pub members: usize,
    pub runs: usize,
    pub alpha: f64,
    /// How many quantities vary, and how many of them the joint test takes, if there is one.
    pub quantities: usize,
    pub joint_quantities: Option<usize>,
    /// Those that depend linearly on others, or on the member's number.
    pub dependent: Vec<String>,
}

/// An ensemble, as some rules see it.
pub struct Reference<'m> {
    members: &'m Members,
    rules: &'m Rules,
    settings: Ensemble,
    files: BTreeMap<&'m str, FileRules<'m>>,
    varying: Vec<Varying<'m>>,
    left_out: Arc<BTreeMap<String, LeftOut>>,
}

impl<'m> Reference<'m> {
    /// `leaves_out` picks the files that do not count, beside those that the rules ignore.
    pub fn new(
        members: &'m Members,
        rules: &'m Rules,
        settings: Ensemble,
        leaves_out: impl Fn(&str) -> bool,
    ) -> Self {
        let counted = members.runs[0].keys().filter(|name| !rules.ignores_file(name) && !leaves_out(name));
        let files = BTreeMap::from_iter(counted.map(|name| (name.as_str(), rules.for_file(name))));
        let varying =
            Vec::from_iter(members.quantities().filter_map(|(file, variable, statistic, values)| {
                let (sample, key) = (Sample::of(values), members.runs[0][file].key(variable));
                let (own, rounding) =
                    (files.get(file)?.of(&key), rounding(members, file, variable, statistic, &sample));
                let negligible = if statistic.is_count() { 0.0 } else { own.negligible(sample.mean) };
                let tolerance = own.floats.allowed(sample.mean, sample.mean, Extent::default());
                (!own.ignores(&key) && sample.range > rounding.max(negligible)).then_some(Varying {
                    file,
                    variable,
                    key,
                    statistic,
                    sample,
                    rounding,
                    tolerance,
                })
            }));
        let sheets = files.keys().filter(|name| members.runs[0][**name].sheet.is_some());
        let whole = || LeftOut { is_whole: true, ..LeftOut::default() };
        let mut left_out = BTreeMap::from_iter(sheets.map(|name| (name.to_string(), whole())));
        for one in &varying {
            let (part, path) = (left_out.entry(one.file.into()).or_default(), one.key.path());
            if one.statistic.is_count() { &mut part.keys } else { &mut part.numbers }.insert(path.into());
            if let Statistic::Length(_) = one.statistic {
                // The lists that hold it vary with it.
                let ends = path.match_indices('/').map(|(end, _)| end).chain([0]);
                part.keys.extend(ends.map(|end| path[..end].to_owned()));
                part.has_lengths = true;
            }
        }
        Self { members, rules, settings, files, varying, left_out: left_out.into() }
    }

    /// The rules by which each new run's files are compared with the kept member's.
    pub fn rules_for_the_rest(&self) -> Rules {
        self.rules.leaving(self.left_out.clone())
    }

    fn model(&self, tested: &[&'m Varying]) -> Model<'m> {
        let quantities = tested.iter().map(|one| one.quantity(&one.sample));
        Model::new(quantities.collect(), self.members.count(), self.settings.alpha)
    }

    /// Those that follow the member's number, if that is known, and the others.
    fn numbered(&self, is_known: bool) -> (Vec<&Varying<'m>>, Vec<&Varying<'m>>) {
        self.varying
            .iter()
            .partition(|one| is_known && self.members.first_number.is_some() && one.step().is_some())
    }

    fn basis(&self, model: &Model, [numbered, tested]: [&[&Varying]; 2], runs: usize) -> Basis {
        let dependent = numbered.iter().copied().chain(model.dependent().map(|nth| tested[nth]));
        Basis {
            members: self.members.count(),
            runs,
            alpha: self.settings.alpha,
            quantities: numbered.len() + tested.len(),
            joint_quantities: model.joint_count(),
            dependent: dependent.map(Varying::name).collect(),
        }
    }

    /// A report for each file that has a part which [the rest](Self::rules_for_the_rest) leaves out, or a NaN.
    pub fn judge(&'m self, new: &Members) -> (Vec<FileReport>, Basis) {
        let mut reports = BTreeMap::from_iter(
            self.left_out.keys().map(|name| (name.as_str(), self.steady_part(name, new))),
        );
        let of_new = |one: &Varying| new.values(one.file, one.variable, one.statistic);
        let (numbered, others) = self.numbered(new.first_number.is_some());
        let mut findings = self.not_numbers(new);
        findings.extend(
            self.varying
                .iter()
                .filter(|one| {
                    of_new(one).is_none() && reports[one.file].status.passes() && !self.is_excused(one, new)
                })
                .map(|one| (one.file, Finding::structural(one.key.shown(), Difference::Missing))),
        );
        findings.extend(
            numbered.iter().filter_map(|one| Some((one.file, self.out_of_step(one, new, &of_new(one)?)?))),
        );
        let (tested, samples): (Vec<_>, Vec<_>) =
            others.into_iter().filter_map(|one| Some((one, Sample::of(of_new(one)?)))).unzip();
        let model = self.model(&tested);
        for Culprit { quantity, shift, beside, excess } in model.culprits(&samples) {
            let (one, beside) =
                (tested[quantity], beside.into_iter().map(|nth| tested[nth].name()).collect());
            findings.push((one.file, finding(one, Shift { beside, ..shift }, excess)));
        }
        let is_named = |file: &str, finding: &Finding| {
            let known = findings.iter().filter(|(own, _)| *own == file).map(|(_, known)| known);
            known.chain(&reports[file].findings).any(|known| known.key == finding.key)
        };
        let mut strays = places::strays([self.members, new], &self.left_variables(), self.settings.alpha);
        strays.retain(|(file, finding)| !is_named(file, finding));
        findings.extend(strays);
        for one in &tested {
            reports.entry(one.file).and_modify(|report| report.compared |= report.status.passes());
        }
        for (file, finding) in findings {
            let report = reports.entry(file).or_insert_with(|| FileReport::new(file, Status::Equivalent));
            if report.findings.len() >= FINDINGS {
                report.omitted_findings += 1;
            } else if !report.findings.contains(&finding) {
                report.absorb(FileReport {
                    findings: vec![finding],
                    ..FileReport::new(file, Status::Different)
                });
            }
        }
        for report in reports.values_mut().filter(|report| !report.findings.is_empty()) {
            let (keys, differing) =
                (&mut report.keys, BTreeSet::from_iter(report.findings.iter().map(|finding| &finding.key)));
            let more = (differing.len() as u64).saturating_sub(keys.differing);
            (keys.differing, keys.within) = (keys.differing + more, keys.within.saturating_sub(more));
        }
        for nth in model.of_other_spread(&samples) {
            let [from, to] =
                [&tested[nth].sample, &samples[nth]].map(|sample| float_text(round(sample.spread, 3)));
            reports.entry(tested[nth].file).and_modify(|report| {
                report.moved = true;
                report.notes.push(format!("the spread of {} went from {from} to {to}", tested[nth].label()));
            });
        }
        (reports.into_values().collect(), self.basis(&model, [&numbered, &tested], new.count()))
    }

    /// Those whose values [the rest](Self::rules_for_the_rest) does not compare.
    fn left_variables(&self) -> Vec<(&FileRules<'m>, &'m str)> {
        let of_file = self.left_out.iter().flat_map(|(name, left_out)| {
            let entry = &self.members.runs[0][name];
            let left = entry.variables.keys().filter(|variable| left_out.holds(&entry.key(variable)));
            left.map(|variable| (&self.files[name.as_str()], variable.as_str()))
        });
        of_file.collect()
    }

    /// On the figures that do not vary, of what the comparison of the files leaves out: its first failure.
    fn steady_part(&self, name: &str, new: &Members) -> FileReport {
        let (first, rules) = (&self.members.runs[0][name], &self.files[name]);
        if first.unseen == Some(Unseen::TooMany) {
            let cause =
                "it has more variables than a summary lists; `ignore` some, or derive a few with `extract`";
            return FileReport::not_compared(name, cause);
        }
        let left_out = &self.left_out[name];
        let takes_all = left_out.is_whole || left_out.has_lengths;
        let part = |entry: &Entry| {
            let own = entry.variables.iter().filter(|(variable, _)| left_out.holds(&entry.key(variable)));
            let variables = own.map(|(variable, figures)| (variable.clone(), figures.clone())).collect();
            Entry {
                variables,
                text_checksum: entry.text_checksum.clone(),
                is_empty: entry.is_empty,
                unseen: entry.unseen,
                ..Entry::default()
            }
        };
        let varying = Vec::from_iter(self.varying.iter().filter(|one| one.file == name));
        let of_run = |run: &BTreeMap<String, Entry>| {
            let Some(mut entry) = run.get(name).map(part) else { return FileReport::missing(name) };
            for one in &varying {
                let figures = entry.variables.get_mut(one.variable);
                figures
                    .into_iter()
                    .for_each(|figures| one.statistic.level(figures, &first.variables[one.variable]));
            }
            if !takes_all {
                // The comparison of the files says which words differ.
                entry.text_checksum = entry.text_checksum.and(first.text_checksum.clone());
            }
            summary::file([part(first), entry], rules, 17)
        };
        let mut reports = new.runs.iter().map(of_run);
        let first = reports.next().expect("there is one run at least");
        if first.status.passes() {
            reports.find(|report| !report.status.passes()).unwrap_or(first)
        } else {
            first
        }
    }

    /// If only some runs had it, theirs would go untested.
    fn is_excused(&self, one: &Varying, new: &Members) -> bool {
        let has_it = |run: &BTreeMap<String, Entry>| {
            run.get(one.file).is_some_and(|entry| entry.variables.contains_key(one.variable))
        };
        self.files[one.file].of(&one.key).is_optional() && !new.runs.iter().any(has_it)
    }

    /// A field that keeps its NaNs as a mask has other values too.
    fn not_numbers(&self, new: &Members) -> Vec<(&'m str, Finding)> {
        let mut found = BTreeSet::new();
        for (name, entry) in new.runs.iter().flatten() {
            let Some((name, rules)) = self.files.get_key_value(name.as_str()) else { continue };
            let lost = entry
                .variables
                .iter()
                .filter(|(_, figures)| figures.nan_count > Some(0) && figures.range().is_none());
            found.extend(
                lost.map(|(variable, _)| (*name, entry.key(variable))).filter(|(_, key)| !rules.ignores(key)),
            );
        }
        Vec::from_iter(
            found
                .into_iter()
                .map(|(name, key)| (name, Finding::structural(key.shown(), Difference::NotANumber))),
        )
    }

    fn out_of_step(&self, one: &Varying, new: &Members, runs: &[f64]) -> Option<Finding> {
        let (step, later) = (one.step()?, new.first_number? as f64 - self.members.first_number? as f64);
        let residuals = |values: &[f64], first: f64| {
            Vec::from_iter(
                (0..)
                    .zip(values)
                    .map(|(nth, value)| value - one.sample.values[0] - (first + f64::from(nth)) * step),
            )
        };
        let (runs, allowed) = (residuals(runs, later), 10.0 * one.slack(step));
        let excess = runs.iter().fold(0.0, |most, residual| residual.abs().max(most)) / allowed;
        let shift = Shift {
            test: Test::Relation,
            statistic: String::new(),
            members: residuals(&one.sample.values, 0.0),
            mean: 0.0,
            spread: 0.0,
            runs,
            allowed,
            p_value: None,
            beside: Vec::new(),
        };
        (excess > 1.0).then(|| finding(one, shift, excess))
    }
}

fn finding(one: &Varying, shift: Shift, excess: f64) -> Finding {
    let shift = Shift { statistic: one.statistic.to_string(), ..shift };
    Finding::new(one.key.shown(), Change::Unlikely(excess.min(f64::MAX)), Difference::Ensemble(shift.into()))
}
