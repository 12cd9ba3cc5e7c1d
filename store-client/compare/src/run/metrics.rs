//! A run's metrics and scenarios, which are gathered from several files and judged as one.

use std::collections::BTreeMap;

use super::survey::sheet;
use crate::interop::roboci;
use crate::judge::{Judge, Quantity, Setting};
use crate::outcome::{Change, Difference, FileReport, Finding, Ledger, Outcome, Status};
use crate::rules::{FileRules, Rules};
use crate::stats::{Run, Scenario, Sheet};
use basemint_model::json::{Object, Value};
use basemint_model::{Document, Input, Key, ReadError, Source};

const ABSENT: &str = "missing";

/// The verdict on two runs' metrics.
#[derive(Default)]
pub struct Scorecard {
    /// One for each file of metrics that either run has. A finding goes to the file whose value won.
    pub files: Vec<FileReport>,
    /// Metrics in the order first read, then scenarios by id, then files.
    pub failures: Vec<String>,
    deltas: Object,
    scenario_diffs: Vec<Value>,
}

/// Judges the files of each run that the rules name under `metrics` and `scenarios`.
pub fn score(baseline: &[(&str, Input)], new: &[(&str, Input)], rules: &Rules) -> Scorecard {
    let (mut runs, mut faults, mut identical) = (<[Run; 2]>::default(), Vec::new(), Vec::new());
    for name in rules.metric_files() {
        let inputs = [baseline, new]
            .map(|files| files.iter().find(|(known, _)| *known == name).map(|(_, input)| *input));
        let mut read = || {
            if let [Some(old), Some(fresh)] = inputs {
                let (old, fresh) = (
                    Source::open(old).map_err(ReadError::in_baseline)?,
                    Source::open(fresh).map_err(ReadError::in_new)?,
                );
                if fresh.is_empty() && !old.is_empty() {
                    return Ok(Some(Ledger::of_sizes(&rules.for_file(name), [old.len(), 0])));
                }
                identical.extend(old.first_difference(&fresh)?.is_none().then_some(name));
            }
            let mut found = 0;
            for (side, input) in
                inputs.into_iter().enumerate().filter_map(|(side, input)| Some((side, input?)))
            {
                let sheet = sheet(name, input, rules).map_err(|error| error.in_side(side))?;
                if side == 0 {
                    require_numbers(&sheet, &rules.for_file(name)).map_err(ReadError::in_baseline)?;
                }
                found += sheet.found;
                runs[side].0.push((name, sheet));
            }
            if found == 0 && inputs.iter().all(Option::is_some) {
                return Err(ReadError::new(
                    "neither side has an object that `metrics` or `scenarios` names in it; check the path after `#`",
                ));
            }
            Ok(None)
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

/// What a rule gives a direction by name must not go unjudged.
fn require_numbers(sheet: &Sheet, rules: &FileRules) -> Result<(), ReadError> {
    let mut others = sheet.others.iter();
    match others.find_map(|(name, value)| directed_within(&Key::default().member(name), value, rules)) {
        Some(key) => Err(ReadError::new(format!(
            "`{}` has a direction, but only the plain numbers of an object that `metrics` names are judged; \
             name its object there too, or take the file out of `metrics`",
            key.shown()
        ))),
        None => Ok(()),
    }
}

fn directed_within(key: &Key, value: &Value, rules: &FileRules) -> Option<Key> {
    let own = rules.of(key);
    if own.goal.is_some()
        && own.judge.better.by_key().is_some()
        && !own.ignores_by_name()
        && !own.is_optional()
    {
        return Some(key.clone());
    }
    match value {
        Value::Object(members) => {
            members.iter().find_map(|(name, member)| directed_within(&key.member(name), member, rules))
        }
        Value::Array(items) => items.iter().find_map(|item| directed_within(key, item, rules)),
        _ => None,
    }
}

/// Two runs' comparison under way.
struct Scoring<'r> {
    card: Scorecard,
    ledgers: BTreeMap<&'r str, Ledger<'r>>,
    judged_any: bool,
    moved: bool,
    /// The `optional` metrics with a direction that the new run lacks.
    excused: Vec<String>,
}

impl Scorecard {
    pub(super) fn of(runs: &[Run; 2], rules: &Rules) -> Self {
        let names = runs.iter().flat_map(|run| &run.0).map(|(name, _)| *name);
        let for_files = BTreeMap::<_, FileRules>::from_iter(names.map(|name| (name, rules.for_file(name))));
        let ledgers = for_files.iter().map(|(name, rules)| (*name, Ledger::new(rules))).collect();
        let mut scoring =
            Scoring { card: Self::default(), ledgers, judged_any: false, moved: false, excused: Vec::new() };
        scoring.metrics(runs, &for_files);
        scoring.scenarios(runs, rules, &for_files);
        let Scoring { mut card, ledgers, judged_any, moved, excused } = scoring;
        for (name, ledger) in ledgers {
            let [is_old, is_new] = runs.each_ref().map(|run| run.0.iter().any(|(known, _)| *known == name));
            let (is_lost, mut report) = (!is_new && !for_files[name].general.is_optional(), ledger.finish());
            card.failures.extend(is_lost.then(|| format!("{name} is missing")));
            report.status = if is_lost { Status::Missing } else { report.status };
            report.compared = (judged_any && is_old && is_new) || !report.status.passes();
            card.files.push(report);
        }
        if let Some(first) = card.files.first_mut().filter(|_| !excused.is_empty()) {
            first.notes.push(format!("not compared, as only the baseline has them: {}", excused.join(", ")));
        }
        // The files of one run stand or fall together.
        let moved = moved || !excused.is_empty() || !card.failures.is_empty();
        card.files.iter_mut().for_each(|file| file.moved = moved);
        card
    }

    /// RoboCI's `regression.json`.
    pub fn regression(&self, other_failures: Vec<String>) -> Value {
        roboci::document(
            [self.failures.clone(), other_failures].concat(),
            self.deltas.clone(),
            self.scenario_diffs.clone(),
        )
    }
}

impl Scoring<'_> {
    fn record(&mut self, file: &str, key: &Key, outcome: Outcome) {
        self.moved |= matches!(outcome, Outcome::Improved);
        if let Outcome::Differs(findings, _) = &outcome {
            self.card.failures.extend(findings.iter().map(|finding| match &finding.difference {
                Difference::Regressed { how, .. } => format!("{} regressed {how}", finding.key),
                _ => finding.to_string(),
            }));
        }
        self.ledgers
            .get_mut(file)
            .into_iter()
            .zip([outcome])
            .for_each(|(ledger, outcome)| ledger.record(key, outcome));
    }

    /// Only a metric with a direction has a verdict.
    fn metrics(&mut self, [baseline, new]: &[Run; 2], rules: &BTreeMap<&str, FileRules>) {
        let mut earlier = BTreeMap::from_iter(
            baseline.metrics().into_iter().map(|(file, name, value)| (name, (file, value))),
        );
        for (file, name, fresh) in new.metrics() {
            let key = Key::default().member(name);
            let (rules, old) = (rules[file].of(&key), earlier.remove(name).map(|(_, value)| value));
            let (goal, mut outcome) = (rules.goal.filter(|_| !rules.ignores_by_name()), Outcome::Ignored);
            let numbers = old.and_then(Value::as_f64).zip(fresh.as_f64());
            match (old.filter(|old| old.as_f64().is_some()), goal) {
                _ if rules.sigma().is_some()
                    && rules.judge.sigma.origin().is_some_and(|rule| rule.names_key) =>
                {
                    let cause = "`sigma` does not judge `metrics`; take its file out of those";
                    outcome = Outcome::NotCompared(ReadError::new(cause).in_key(&key));
                }
                (Some(old), Some(goal)) => {
                    let mut judge =
                        Judge::new(rules.clone(), Quantity { is_lone: true, ..Quantity::default() });
                    judge.cells(
                        [Document::from(old).root().cell(), Document::from(fresh).root().cell()],
                        Default::default,
                    );
                    // The first number after none is no loss.
                    let recovers = numbers.is_some_and(|(from, to)| !from.is_finite() && to.is_finite());
                    (self.judged_any, outcome) = (
                        true,
                        if recovers { Outcome::Improved } else { judge.finish(&key, &Setting::plain(file)) },
                    );
                    if let Outcome::Differs(findings, _) = &mut outcome {
                        let how = numbers.map_or("to null".into(), |(from, to)| roboci::how(from, to));
                        let rule = Some(format!("{goal}, from {}", rules.judge.goal_origin()));
                        let difference =
                            Difference::Regressed { how, baseline: old.clone(), new: fresh.clone(), rule };
                        *findings = vec![Finding::new(name, findings[0].change, difference)];
                    }
                }
                (None, Some(_)) if fresh.as_f64().is_some() => outcome = Outcome::Improved,
                _ => {}
            }
            if let Some(old) = old.filter(|_| numbers.is_some() && !rules.ignores_by_name()) {
                self.card.deltas.insert(
                    name.into(),
                    roboci::delta(old, fresh, goal, matches!(outcome, Outcome::Differs(..))),
                );
            }
            self.record(file, &key, outcome);
        }
        for (name, (file, old)) in earlier {
            let key = Key::default().member(name);
            let rules = rules[file].of(&key);
            let is_directed = rules.goal.is_some() && !rules.ignores_by_name() && old.as_f64().is_some();
            self.excused.extend((is_directed && rules.is_optional()).then(|| name.to_owned()));
            let counts = is_directed && !rules.is_optional();
            self.record(
                file,
                &key,
                if counts { Finding::structural(name, Difference::Missing).into() } else { Outcome::Ignored },
            );
        }
    }

    fn scenarios(&mut self, runs: &[Run; 2], rules: &Rules, for_files: &BTreeMap<&str, FileRules>) {
        let Some(layout) = rules.scenarios() else { return };
        let mut by_id = BTreeMap::<_, (&str, [Option<&Scenario>; 2])>::new();
        for (side, run) in runs.iter().enumerate() {
            for (file, sheet) in &run.0 {
                sheet
                    .scenarios
                    .iter()
                    .for_each(|(id, one)| by_id.entry(id).or_insert((file, [None; 2])).1[side] = Some(one));
            }
        }
        for (id, (file, sides)) in by_id {
            let key = Key::default().member(id);
            if for_files[file].of(&key).ignores_by_name() {
                self.record(file, &key, Outcome::Ignored);
                continue;
            }
            let [from, to] = sides.map(|side| side.and_then(|one| one.status.as_deref()).unwrap_or(ABSENT));
            let is_success = |status: &str| layout.success.iter().any(|word| word == status);
            self.card.scenario_diffs.push(roboci::scenario(id, sides, [from, to], layout));
            self.judged_any = true;
            let outcome = if is_success(from) && !is_success(to) {
                let lost = Difference::Regressed {
                    how: format!("from {from} to {to}"),
                    baseline: from.into(),
                    new: to.into(),
                    rule: None,
                };
                Finding::new(id, Change::Mismatch, lost).into()
            } else if from == to {
                Outcome::SAME
            } else {
                Outcome::Improved
            };
            self.record(file, &key, outcome);
        }
    }
}
