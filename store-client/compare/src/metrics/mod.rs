//! A run's metrics and scenarios, which are gathered from several files and judged as one.

mod regression;
mod sheet;

use std::collections::{BTreeMap, HashMap};

use sheet::Scenario;
pub(crate) use sheet::Sheet;

use crate::engine::Comparison;
use crate::file::first_difference;
use crate::goal::Trend;
use crate::json::{Object, Value};
use crate::key::Key;
use crate::{Aspect, Difference, FileReport, Input, ReadError, Rounding, Rules, Severity, Source, Status};

const ABSENT: &str = "missing";

/// The verdict on two runs' metrics.
#[derive(Default)]
pub struct Scorecard {
    /// One for each file of metrics that either run has. A finding goes to the file whose value won.
    pub files: Vec<FileReport>,
    /// Metrics in the order first read, then scenarios by id.
    pub failures: Vec<String>,
    deltas: Object,
    scenario_diffs: Vec<Value>,
}

/// One run's files of metrics, in the order in which they are read.
pub(crate) struct Run<'n>(pub Vec<(&'n str, Sheet)>);

/// A file, and the metric's name and value there.
pub(crate) type Metric<'r> = (&'r str, &'r str, &'r Value);

impl Run<'_> {
    /// Each metric in the place where it was first read, with its last value.
    pub fn metrics(&self) -> Vec<Metric<'_>> {
        let (mut merged, mut places) = (Vec::new(), HashMap::new());
        for (file, (name, value)) in
            self.0.iter().flat_map(|(file, sheet)| sheet.metrics.iter().map(move |metric| (*file, metric)))
        {
            let metric = (file, name.as_str(), value);
            let place = *places.entry(name).or_insert(merged.len());
            match merged.get_mut(place) {
                Some(earlier) => *earlier = metric,
                None => merged.push(metric),
            }
        }
        merged
    }

    fn scenarios(&self) -> impl Iterator<Item = (&str, &str, &Scenario)> {
        self.0
            .iter()
            .flat_map(|(file, sheet)| sheet.scenarios.iter().map(move |(id, one)| (*file, id.as_str(), one)))
    }
}

/// Judges the files of each run that the rules name under `metrics` and `scenarios`.
pub fn score(baseline: &[(&str, Input)], new: &[(&str, Input)], rules: &Rules) -> Scorecard {
    let (mut runs, mut faults, mut identical) = ([Run(Vec::new()), Run(Vec::new())], Vec::new(), Vec::new());
    for name in rules.metric_files() {
        let mut read = || {
            let open = |files: &[(&str, Input)]| {
                files
                    .iter()
                    .find(|(known, _)| *known == name)
                    .map(|(_, input)| Source::open(*input))
                    .transpose()
            };
            let sources =
                [open(baseline).map_err(ReadError::in_baseline)?, open(new).map_err(ReadError::in_new)?];
            if let [Some(old), Some(fresh)] = &sources {
                if fresh.is_empty() && !old.is_empty() {
                    let mut emptied = Comparison::new(rules.for_file(name), Rounding::None);
                    emptied.add_change("", Aspect::Size, format!("{} bytes", old.len()), "0 bytes");
                    return Ok(Some(emptied.finish(name)));
                }
                identical.extend(first_difference(old, fresh)?.is_none().then_some(name));
            }
            for ((run, source), side) in
                runs.iter_mut().zip(sources).zip([ReadError::in_baseline, ReadError::in_new])
            {
                if let Some(source) = source {
                    run.0.push((name, Sheet::read(name, &source, rules).map_err(side)?));
                }
            }
            Ok::<_, ReadError>(None)
        };
        faults.extend(read().unwrap_or_else(|cause| Some(FileReport::unreadable(name, cause))));
    }
    if !faults.is_empty() {
        return Scorecard { files: faults, ..Scorecard::default() };
    }
    let mut card = Scorecard::of(&runs, rules);
    for file in
        card.files.iter_mut().filter(|file| file.status.passes() && identical.contains(&file.path.as_str()))
    {
        file.status = Status::Identical;
    }
    card
}

/// Two runs' comparison under way.
struct Judge<'r> {
    rules: &'r Rules,
    card: Scorecard,
    files: BTreeMap<&'r str, Comparison<'r>>,
    judged_any: bool,
    moved: bool,
    /// Metrics with a direction that the new run lacks.
    lost: Vec<&'r str>,
}

impl Scorecard {
    pub(crate) fn of(runs: &[Run; 2], rules: &Rules) -> Self {
        let names = runs.iter().flat_map(|run| &run.0).map(|(name, _)| *name);
        let files = names.map(|name| (name, Comparison::new(rules.for_file(name), Rounding::None))).collect();
        let mut judge =
            Judge { rules, card: Self::default(), files, judged_any: false, moved: false, lost: Vec::new() };
        judge.metrics(runs);
        judge.scenarios(runs);
        let Judge { mut card, files, judged_any, moved, lost, .. } = judge;
        for (name, comparison) in files {
            let is_on_both = runs.iter().all(|run| run.0.iter().any(|(known, _)| *known == name));
            let report = comparison.finish(name);
            card.files.push(FileReport {
                compared: judged_any && is_on_both || !report.findings.is_empty(),
                // The files of one run stand or fall together.
                moved: moved || !card.failures.is_empty(),
                ..report
            });
        }
        if let Some(first) = card.files.first_mut().filter(|_| !lost.is_empty()) {
            first.notes.push(format!("not compared, as only the baseline has them: {}", lost.join(", ")));
        }
        card
    }
}

impl<'r> Judge<'r> {
    fn metrics(&mut self, [baseline, new]: &'r [Run; 2]) {
        let numbers = |run: &'r Run| run.metrics().into_iter().filter(|(.., value)| value.as_f64().is_some());
        let mut earlier = BTreeMap::from_iter(numbers(baseline).map(|metric| (metric.1, metric)));
        let settings =
            |file: &str, name: &str| self.rules.for_file(file).settings(&Key::default().member(name));
        for (file, name, fresh) in numbers(new) {
            let (settings, old) = (settings(file, name), earlier.remove(name));
            let goal = settings.goal();
            let Some((.., old)) = old.filter(|_| !settings.is_ignored_by_name()) else {
                self.moved |= old.is_none() && goal.is_some();
                continue;
            };
            let [from, to] = [old, fresh].map(|value| value.as_f64().unwrap_or(f64::NAN));
            let is_noise =
                (from - to).is_finite() && (from - to).abs() <= settings.floats(false).allowed(from, to, 0.0);
            let trend = goal.filter(|_| !is_noise).map_or(Trend::Held, |goal| goal.trend(from, to));
            self.judged_any |= goal.is_some();
            self.moved |= trend == Trend::Improved;
            self.card
                .deltas
                .insert(name.into(), regression::delta(old, fresh, goal, trend == Trend::Regressed));
            if let (Some(goal), Trend::Regressed) = (goal, trend) {
                let (how, rule) =
                    (regression::how(from, to), format!("{goal}, from {}", settings.goal_origin()));
                let relative = ((to - from) / from).abs();
                let severity =
                    if relative.is_finite() { Severity::relative(relative) } else { Severity::MISMATCH };
                self.fail(file, name, severity, how, [old.clone(), fresh.clone()], Some(rule));
            }
        }
        let counts = |(file, name, _): &Metric| {
            let settings = settings(file, name);
            settings.goal().is_some() && !settings.is_ignored_by_name() && !settings.is_optional()
        };
        self.lost = earlier.into_values().filter(counts).map(|(_, name, _)| name).collect();
        self.moved |= !self.lost.is_empty();
    }

    fn scenarios(&mut self, runs: &'r [Run; 2]) {
        let Some(layout) = self.rules.scenarios() else { return };
        let mut by_id = BTreeMap::<_, (_, [Option<&Scenario>; 2])>::new();
        for (side, run) in runs.iter().enumerate() {
            run.scenarios()
                .for_each(|(file, id, one)| by_id.entry(id).or_insert((file, [None; 2])).1[side] = Some(one));
        }
        for (id, (file, sides)) in by_id {
            if self.rules.for_file(file).settings(&Key::default().member(id)).is_ignored_by_name() {
                continue;
            }
            let [from, to] = sides.map(|side| side.and_then(|one| one.status.as_deref()).unwrap_or(ABSENT));
            let is_success = |status: &str| layout.success.iter().any(|word| word == status);
            self.card.scenario_diffs.push(regression::scenario(id, sides, [from, to], layout));
            (self.judged_any, self.moved) = (true, self.moved || from != to);
            if is_success(from) && !is_success(to) {
                self.fail(
                    file,
                    id,
                    Severity::MISMATCH,
                    format!("from {from} to {to}"),
                    [from.into(), to.into()],
                    None,
                );
            }
        }
    }

    fn fail(
        &mut self,
        file: &str,
        name: &str,
        severity: Severity,
        how: String,
        values: [Value; 2],
        rule: Option<String>,
    ) {
        self.card.failures.push(format!("{name} regressed {how}"));
        let [baseline, new] = values;
        if let Some(comparison) = self.files.get_mut(file) {
            comparison.add(name, severity, Difference::Regressed { how, baseline, new, rule });
        }
    }
}
