//! The largest change in each quantity of a baseline that would pass unnoticed.

use serde::Serialize;

use crate::finding::strict_float;
use crate::json::Value;
use crate::rules::FileRules;
use crate::survey::{Quantity, survey};
use crate::tolerance::half_unit;
use crate::{Formula, Input, ReadError, Rounding, Rules, Tolerance, readers};

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Leeway {
    pub file: String,
    pub key: String,
    /// The largest magnitude among its values.
    #[serde(serialize_with = "strict_float")]
    pub largest: f64,
    /// How far that value may move.
    #[serde(serialize_with = "strict_float")]
    pub absolute: f64,
    /// The share by which all its values may change at once. It is 0 where they are all zero.
    #[serde(serialize_with = "strict_float")]
    pub relative: f64,
    /// Of the lists that share the key, the one that may change most, if that is more.
    pub faintest: Option<FaintList>,
    /// The rules give it no verdict, on purpose.
    pub ignored: bool,
    /// The settings that allow it, and where they come from.
    pub rule: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct FaintList {
    /// From 1, in the order of the file.
    pub nth: u64,
    pub of: u64,
    #[serde(serialize_with = "strict_float")]
    pub relative: f64,
}

impl Leeway {
    pub fn worst(&self) -> f64 {
        self.faintest.map_or(self.relative, |list| list.relative)
    }
}

/// For each quantity of one baseline file that holds numbers or pixels.
pub fn audit(name: &str, input: Input, rules: &Rules, rounding: Rounding) -> Result<Vec<Leeway>, ReadError> {
    let for_file = rules.for_file(name);
    let rounding = if readers::extension(name) == "json" { rounding } else { Rounding::None };
    // An ignored key may be one that cannot be read.
    let quantities = survey(name, input, rules, &|_| true)
        .or_else(|_| survey(name, input, rules, &|key| !for_file.ignores(key)))?;
    Ok(leeways(name, &quantities, rules, rounding))
}

/// The same for the files that a summary describes.
pub fn audit_summary(summary: &Value, rules: &Rules) -> Vec<Leeway> {
    let files = summary.get("files").and_then(Value::as_object).into_iter().flatten();
    let counted = files.filter(|(name, _)| !rules.ignores_file(name));
    counted.flat_map(|(name, entry)| leeways(name, &Quantity::all_in(entry), rules, Rounding::None)).collect()
}

fn leeways(name: &str, quantities: &[Quantity], rules: &Rules, rounding: Rounding) -> Vec<Leeway> {
    let file = File { name, rules: rules.for_file(name), holds_metrics: rules.holds_metrics(name), rounding };
    quantities
        .iter()
        .filter_map(|quantity| file.of_image(quantity).or_else(|| file.of_numbers(quantity)))
        .collect()
}

struct File<'a> {
    name: &'a str,
    rules: FileRules<'a>,
    holds_metrics: bool,
    rounding: Rounding,
}

impl File<'_> {
    fn leeway(&self, quantity: &Quantity, largest: f64, relative: f64, rule: String) -> Leeway {
        let (file, key) = (self.name.into(), quantity.key.shown().into());
        Leeway {
            file,
            key,
            largest,
            absolute: relative * largest,
            relative,
            faintest: None,
            ignored: false,
            rule,
        }
    }

    fn of_image(&self, quantity: &Quantity) -> Option<Leeway> {
        const LEVELS: f64 = 255.0;
        let settings = quantity.has_type("image").then(|| self.rules.settings(&quantity.key))?;
        let threshold = settings.get(|rule| rule.pixel_threshold).unwrap_or(0.0);
        let share = settings.get(|rule| rule.pixel_share).unwrap_or(0.0);
        let origin =
            settings.origin(&[|rule| rule.pixel_threshold.is_some(), |rule| rule.pixel_share.is_some()]);
        let rule = format!("pixel_threshold {threshold}, pixel_share {share}, from {origin}");
        Some(self.leeway(quantity, LEVELS, share.max(threshold / LEVELS), rule))
    }

    fn of_numbers(&self, quantity: &Quantity) -> Option<Leeway> {
        let largest = quantity.scale()?;
        let settings = self.rules.settings(&quantity.key).with_own_rtol(quantity.get("rtol"));
        let goal = settings.goal();
        let is_unjudged = match self.holds_metrics {
            true => goal.is_none() || settings.is_ignored_by_name(),
            false => settings.is_ignored(),
        };
        if is_unjudged || goal.is_some_and(|goal| largest < goal.judge_from) {
            let any = self.leeway(quantity, largest, f64::INFINITY, "it gives no verdict".into());
            return Some(Leeway { ignored: true, absolute: f64::INFINITY, ..any });
        }
        let is_integer = matches!(quantity.extreme("min"), Some(Value::Int(_)));
        let mut tolerance =
            if is_integer { settings.integers() } else { settings.floats(quantity.has_type("float32")) };
        let mut rule = format!("{tolerance}, from {}", settings.tolerance_origin());
        if quantity.figures.get("shape").is_none() {
            // A lone number has no neighbours to set a floor by.
            tolerance.floor = 0.0;
        }
        let absolute = |size: f64| {
            let by_goal =
                goal.map_or(0.0, |goal| if size == 0.0 { goal.zero_step } else { goal.reach(size) * size });
            let step = growth(&tolerance, size).max(by_goal);
            match self.rounding {
                _ if is_integer && goal.is_none() => step.floor(),
                Rounding::Baseline(figures) | Rounding::Both(figures) => step + half_unit(size, figures),
                Rounding::None => step,
            }
        };
        let relative = |size: f64| if size == 0.0 { 0.0 } else { absolute(size) / size };
        if let Some(goal) = goal {
            rule = format!("{goal}, from {}", settings.goal_origin());
        }
        let faintest = || {
            let (nth, of) = (quantity.get("faintest_list")? as u64, quantity.get("lists")? as u64);
            let list = FaintList { nth, of, relative: relative(quantity.get("faintest_scale")?) };
            // Under `rtol` alone they differ only by their rounding.
            (list.relative > 1.05 * relative(largest)).then_some(list)
        };
        let leeway = self.leeway(quantity, largest, relative(largest), rule);
        Some(Leeway { absolute: absolute(largest), faintest: faintest(), ..leeway })
    }
}

/// How far a value that is the largest of its kind may grow, which is never less than it may shrink.
fn growth(tolerance: &Tolerance, size: f64) -> f64 {
    let at_rest = tolerance.allowed(size, size, size);
    match tolerance.formula {
        Formula::Baseline => at_rest,
        _ if tolerance.rtol >= 1.0 => f64::INFINITY,
        _ => at_rest.max(size * tolerance.rtol / (1.0 - tolerance.rtol)),
    }
}
