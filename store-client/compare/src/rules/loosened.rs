//! Finds each way in which new rules let more pass than old ones.
//!
//! The keys in a file are unknown here, so any two different `key` patterns are taken to overlap.

use super::naming::Naming;
use super::{Format, Integers, Rule, Rules};
use crate::json::float_text;
use crate::tolerance::{DEFAULT_FLOOR, DEFAULT_FLOOR_FLOAT32, DEFAULT_RTOL};
use crate::{Better, Formula};

/// One sentence for each loosening that reaches any of these files of the case.
pub fn loosened(
    base: &Rules,
    head: &Rules,
    case: &str,
    file_names: impl IntoIterator<Item = impl AsRef<str>>,
) -> Vec<String> {
    let (base, head) = (base.for_case(case), head.for_case(case));
    let mut changes: Vec<(String, Vec<String>)> = Vec::new();
    for name in file_names {
        let name = name.as_ref();
        let (old, new) = (base.for_file(name), head.for_file(name));
        let sides = Sides { base: old.rules().collect(), head: new.rules().collect() };
        let mut found = if base.bounds_reach(name) { sides.of_bounds() } else { Vec::new() };
        if base.bounds_reach(name) && !head.bounds_reach(name) && found.is_empty() {
            found.push("`min` and `max` no longer apply".into());
        }
        if !base.ignores_file(name) {
            found.extend(
                [sides.changes(), sides.of_goals(), of_naming(&old.naming(), &new.naming())].concat(),
            );
        }
        for change in found {
            match changes.iter_mut().find(|(known, _)| *known == change) {
                Some((_, files)) if files.last().is_some_and(|last| last == name) => {}
                Some((_, files)) => files.push(name.into()),
                None => changes.push((change, vec![name.into()])),
            }
        }
    }
    let sentence = |(change, files): (String, Vec<String>)| match files.len() {
        1 => format!("{change} in {}", files[0]),
        count => format!("{change} in {} and {} more", files[0], count - 1),
    };
    changes.into_iter().map(sentence).collect()
}

fn of_naming(base: &Naming, head: &Naming) -> Vec<String> {
    let aliased = head.aliases.iter().filter(|(from, to)| base.aliases.get(*from) != Some(to));
    let ignored =
        head.ignored.difference(&base.ignored).map(|name| format!("rows of `{name}` are now ignored"));
    aliased.map(|(from, to)| format!("`{from}` now stands for `{to}`")).chain(ignored).collect()
}

/// The rules for one file, before and after.
struct Sides<'a> {
    base: Vec<&'a Rule>,
    head: Vec<&'a Rule>,
}

/// A rule that can win a setting. With no rule, the default does.
#[derive(Clone, Copy)]
struct Winner<'a, T> {
    value: Option<T>,
    key: Option<&'a str>,
}

/// Winners on the base and on the head that one key can have.
struct Contest<'a, T> {
    base: Winner<'a, T>,
    head: Winner<'a, T>,
}

impl<T> Contest<'_, T> {
    fn describe(&self, change: impl AsRef<str>) -> String {
        let keys = self.head.key.or(self.base.key).map(|key| format!(" for key `{key}`"));
        format!("{}{}", change.as_ref(), keys.unwrap_or_default())
    }
}

type Setting<'a, T> = fn(&'a Rule) -> Option<T>;

impl<'a> Sides<'a> {
    fn changes(&self) -> Vec<String> {
        let mut changes = [
            self.rises("rtol", |rule| rule.rtol, [DEFAULT_RTOL; 2]),
            self.rises("atol", |rule| rule.atol, [0.0; 2]),
            self.rises("floor", |rule| rule.floor, [DEFAULT_FLOOR, DEFAULT_FLOOR_FLOAT32]),
            self.rises("pixel_threshold", |rule| rule.pixel_threshold, [0.0; 2]),
            self.rises("pixel_share", |rule| rule.pixel_share, [0.0; 2]),
            self.integers_named("rtol", |rule| rule.rtol, |rtol| rtol > DEFAULT_RTOL),
            self.integers_named("atol", |rule| rule.atol, |atol| atol >= 1.0),
            self.integers_named("floor", |rule| rule.floor, |floor| floor > DEFAULT_FLOOR),
            self.alters(
                "key_columns",
                |rule| rule.key_columns.as_ref(),
                |to| to.is_some_and(|to| !to.is_empty()),
            ),
            self.alters("format", |rule| rule.format, |to| to != Some(Format::Bytes)),
            self.alters("delimiter", |rule| rule.delimiter, |_| true),
            self.alters("decimal", |rule| rule.decimal, |_| true),
            self.alters("header_line", |rule| rule.header_line, |_| true),
            self.alters("column_names", |rule| rule.column_names.as_ref(), |_| true),
            self.alters("header_rows", |rule| rule.header_rows, |_| true),
            self.alters("name_column", |rule| rule.name_column.as_ref(), |_| true),
            self.alters(
                "strip_prefix",
                |rule| rule.strip_prefix.as_ref(),
                |to| to.is_some_and(|to| !to.is_empty()),
            ),
            self.rises("drop_below", |rule| rule.drop_below, [0.0; 2]),
            self.alters("optional", |rule| rule.optional, |to| to == Some(true)),
            self.alters("must_match", |rule| rule.must_match, |to| to != Some(true)),
        ]
        .concat();
        for Contest { base, head } in self.contests(|rule| rule.ignore_lines.as_deref()) {
            let added = head
                .value
                .unwrap_or_default()
                .iter()
                .filter(|new| !base.value.unwrap_or_default().contains(new));
            changes.extend(added.map(|pattern| format!("lines that match `{pattern}` are now ignored")));
        }
        for contest in self.contests(|rule| rule.formula) {
            let (from, to) = (contest.base.value.unwrap_or_default(), contest.head.value.unwrap_or_default());
            if from != to && (from, to) != (Formula::Symmetric, Formula::Actual) {
                changes.push(contest.describe(format!("formula changed from {from} to {to}")));
            }
        }
        for contest in self.contests(|rule| rule.integers) {
            if let (Some(Integers::Exact), None | Some(Integers::Tolerant))
            | (None, Some(Integers::Tolerant)) = (contest.base.value, contest.head.value)
            {
                changes.push(contest.describe("integers are no longer exact"));
            }
        }
        for contest in self.contests(|rule| rule.ignore) {
            match (contest.base.value, contest.head.value) {
                (None | Some(false), Some(true)) => changes.push(contest.describe("`ignore` was set")),
                // The key may be a provenance attribute, which is ignored by default.
                (Some(false), None) if contest.base.key.is_some() => {
                    changes.push(contest.describe("`ignore = false` was removed"));
                }
                _ => {}
            }
        }
        changes
    }

    fn of_goals(&self) -> Vec<String> {
        [
            // A metric with no direction never fails, while any other value fails both ways.
            self.alters("better", |rule| rule.better, |_: Option<Better>| true),
            self.rises("percent", |rule| rule.percent, [0.0; 2]),
            self.rises("ratio", |rule| rule.ratio, [1.0; 2]),
            self.rises("zero_step", |rule| rule.zero_step, [0.0; 2]),
            self.rises("judge_from", |rule| rule.judge_from, [0.0; 2]),
            self.alters("metrics", |rule| rule.metrics.as_ref(), |_| true),
            self.alters("scenarios", |rule| rule.scenarios.as_ref(), |_| true),
        ]
        .concat()
    }

    fn of_bounds(&self) -> Vec<String> {
        let mut changes = Vec::new();
        let bounds: [(_, Setting<f64>, _); 2] =
            [("min", |rule| rule.min, -1.0), ("max", |rule| rule.max, 1.0)];
        for (name, setting, outward) in bounds {
            for contest in self.contests(setting) {
                let change = match (contest.base.value, contest.head.value) {
                    (Some(_), None) => format!("`{name}` was removed"),
                    (Some(from), Some(to)) if to * outward > from * outward => {
                        format!("`{name}` went from {} to {}", float_text(from), float_text(to))
                    }
                    _ => continue,
                };
                changes.push(contest.describe(change));
            }
        }
        changes
    }

    /// `defaults` are the least and the greatest that an unset value can mean.
    fn rises(&self, name: &str, setting: Setting<'a, f64>, defaults: [f64; 2]) -> Vec<String> {
        let rise = |contest: Contest<f64>| {
            contest.base.value.or(contest.head.value)?;
            let from = contest.base.value.unwrap_or(defaults[0]);
            let to = contest.head.value.unwrap_or(defaults[1]);
            let change = format!("{name} rose from {} to {}", float_text(from), float_text(to));
            (to > from).then(|| contest.describe(change))
        };
        self.contests(setting).into_iter().filter_map(rise).collect()
    }

    /// A setting whose values have no order. `may_loosen` judges the head's.
    fn alters<T: Copy + PartialEq>(
        &self,
        name: &str,
        setting: Setting<'a, T>,
        may_loosen: fn(Option<T>) -> bool,
    ) -> Vec<String> {
        let contests = self.contests(setting).into_iter();
        let altered =
            contests.filter(|Contest { base, head }| base.value != head.value && may_loosen(head.value));
        altered.map(|contest| contest.describe(format!("`{name}` changed"))).collect()
    }

    /// A tolerance that names a key reaches its integers, even where it is no wider for floats.
    fn integers_named(&self, name: &str, setting: Setting<'a, f64>, matters: fn(f64) -> bool) -> Vec<String> {
        let opening = |contest: Contest<f64>| {
            let (key, from, to) = (contest.head.key?, contest.base.value?, contest.head.value?);
            let decided = self
                .head
                .iter()
                .any(|rule| rule.integers.is_some() && rule.key.as_deref().is_none_or(|other| other == key));
            let opens = contest.base.key.is_none() && to <= from && matters(to) && !decided;
            opens.then(|| contest.describe(format!("{name} {} now reaches integers", float_text(to))))
        };
        self.contests(setting).into_iter().filter_map(opening).collect()
    }

    fn contests<T: Copy>(&self, setting: Setting<'a, T>) -> Vec<Contest<'a, T>> {
        let (bases, heads) = (winners(&self.base, setting), winners(&self.head, setting));
        let mut contests = Vec::new();
        for (base_rank, &base) in bases.iter().enumerate() {
            for (head_rank, &head) in heads.iter().enumerate() {
                let preempts = |earlier: &Winner<T>| [None, base.key, head.key].contains(&earlier.key);
                if !bases[..base_rank].iter().chain(&heads[..head_rank]).any(preempts) {
                    contests.push(Contest { base, head });
                }
            }
        }
        contests
    }
}

fn winners<'a, T>(rules: &[&'a Rule], setting: Setting<'a, T>) -> Vec<Winner<'a, T>> {
    let setters = rules.iter().map(|rule| Winner { value: setting(rule), key: rule.key.as_deref() });
    setters.filter(|winner| winner.value.is_some()).chain([Winner { value: None, key: None }]).collect()
}
