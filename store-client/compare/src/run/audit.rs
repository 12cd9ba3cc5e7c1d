//! The largest change in each quantity of a baseline that would pass unnoticed.

use serde::Serialize;

use super::compare_nodes;
use super::summary::entries;
use super::survey::{open, survey};
use crate::judge::summary::norm_bound;
use crate::outcome::{Sensitivity, strict_float};
use crate::rules::{Extent, FileRules, Formula, KeyRules, Rounding, Rules, Tolerance, half_unit};
use crate::stats::{Entry, Figures};
use basemint_model::json::{Value, float_text};
use basemint_model::{Input, Key, ReadError, number};

/// How far one quantity may change and still pass.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Margin {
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
    /// A statistical test judges it, which may miss any change, but seldom one of this size.
    #[serde(skip)]
    is_statistical: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct FaintList {
    /// From 1, in the order of the file.
    pub nth: u64,
    pub of: u64,
    #[serde(serialize_with = "strict_float")]
    pub relative: f64,
}

impl Margin {
    pub(super) fn caught(file: &str, key: String, largest: f64, absolute: f64, test: String) -> Self {
        let (relative, rule) = (absolute / largest, format!("caught 19 times in 20, by {test}"));
        Self {
            file: file.into(),
            key,
            largest,
            absolute,
            relative,
            faintest: None,
            ignored: false,
            rule,
            is_statistical: true,
        }
    }

    pub fn is_statistical(&self) -> bool {
        self.is_statistical
    }

    pub fn worst(&self) -> f64 {
        self.faintest.map_or(self.relative, |list| list.relative)
    }
}

/// For each quantity of one baseline file that holds numbers or pixels.
pub fn audit(name: &str, input: Input, rules: &Rules, rounding: Rounding) -> Result<Vec<Margin>, ReadError> {
    let for_file = rules.for_file(name);
    // An ignored key may be one that cannot be read.
    let quantities = survey(name, input, rules, &|_| true)
        .or_else(|_| survey(name, input, rules, &|key| !for_file.ignores(key)))?;
    let mut margins = margins(name, &quantities, rules, rounding.of_file(name));
    let Some(node) = for_file.has_sigma().then(|| open(input, &for_file)).transpose()?.flatten() else {
        return Ok(margins);
    };
    let measured = compare_nodes(name, &node, &node, rules, Rounding::None).by_chance;
    for Sensitivity { key, alpha, largest, caught } in measured {
        // An inline error reads as the number after its value.
        let own = [key.clone(), format!("{key}.column 2")];
        margins.retain(|margin| margin.ignored || !own.iter().any(|own| is_same_key(&margin.key, own)));
        margins.push(Margin::caught(name, key, largest, caught, format!("`sigma`, alpha {alpha}")));
    }
    Ok(margins)
}

/// A summary shows a key by its path.
fn is_same_key(one: &str, other: &str) -> bool {
    one.split(['.', '/']).eq(other.split(['.', '/']))
}

/// The same for the files that a summary describes.
pub fn audit_summary(summary: &Value, rules: &Rules) -> Vec<Margin> {
    let counted = entries(summary).filter(|(name, _)| !rules.ignores_file(name));
    let of_file = |(name, entry): (&str, Entry)| {
        let (for_file, mut quantities) = (rules.for_file(name), entry.quantities());
        let by_errors =
            quantities.extract_if(.., |(key, _)| for_file.sigma_of(key, &for_file.of(key)).is_some());
        let rule = "`sigma`, whose errors only the file shows; mint the case";
        let unknown = Vec::from_iter(by_errors.filter_map(|(key, figures)| {
            let margin =
                Margin::caught(name, key.shown().into(), figures.scale()?, f64::INFINITY, String::new());
            Some(Margin { rule: rule.into(), is_statistical: false, ..margin })
        }));
        [unknown, margins(name, &quantities, rules, Rounding::None)].concat()
    };
    counted.flat_map(of_file).collect()
}

pub(super) fn margins(
    name: &str,
    quantities: &[(Key, Figures)],
    rules: &Rules,
    rounding: Rounding,
) -> Vec<Margin> {
    let file = File { rules: rules.for_file(name), holds_metrics: rules.holds_metrics(name), rounding };
    let margin = |(key, figures): &(Key, Figures)| {
        if figures.has_type("image") { Some(file.of_image(key)) } else { file.of_numbers(key, figures) }
    };
    let blind = quantities.iter().filter_map(|(key, figures)| file.blind_spot(key, figures));
    quantities.iter().filter_map(margin).chain(blind).collect()
}

/// The changes that the rules let pass on purpose, whatever their size.
fn unseen_changes(file: &FileRules, rules: &KeyRules) -> Vec<&'static str> {
    let changes = [
        (file.read.between.is_some(), "lines outside `between`"),
        (rules.ends().is_some(), "rows outside `first` and `last`"),
        (rules.takes_any_order(), "another `order`"),
        (rules.coordinate().is_some(), "another grid, under `interpolate`"),
        (rules.free_sign().is_some(), "a flip, under `free_sign`"),
        (rules.floats.period > 0.0, "a whole `period`"),
        (rules.takes_any_type(), "other `types`"),
        (rules.allows_extra(), "new keys, under `allow_extra`"),
    ];
    changes.into_iter().filter_map(|(holds, change)| holds.then_some(change)).collect()
}

struct File<'a> {
    rules: FileRules<'a>,
    holds_metrics: bool,
    rounding: Rounding,
}

impl File<'_> {
    fn margin(&self, key: &Key, largest: f64, relative: f64, rule: String) -> Margin {
        let (file, key) = (self.rules.name.into(), key.shown().into());
        Margin {
            file,
            key,
            largest,
            absolute: relative * largest,
            relative,
            faintest: None,
            ignored: false,
            rule,
            is_statistical: false,
        }
    }

    fn blind_spot(&self, key: &Key, figures: &Figures) -> Option<Margin> {
        let rules = self.rules.of(key);
        let changes = Some(unseen_changes(&self.rules, &rules))
            .filter(|changes| !changes.is_empty() && !rules.ignores(key))?;
        let any = self.margin(
            key,
            figures.scale()?,
            f64::INFINITY,
            format!("no verdict on {}", changes.join("; ")),
        );
        Some(Margin { ignored: true, absolute: f64::INFINITY, ..any })
    }

    fn of_image(&self, key: &Key) -> Margin {
        const LEVELS: f64 = 255.0;
        let (threshold, share, origin) = self.rules.of(key).judge.pixels();
        let rule = format!("pixel_threshold {threshold}, pixel_share {share}, from {origin}");
        self.margin(key, LEVELS, share.max(threshold / LEVELS), rule)
    }

    fn of_numbers(&self, key: &Key, figures: &Figures) -> Option<Margin> {
        let (largest, rules) = (figures.scale()?, self.rules.of(key).with_own_rtol(figures.rtol));
        let is_unjudged = if self.holds_metrics {
            rules.goal.is_none() || rules.ignores_by_name()
        } else {
            rules.ignores(key)
        };
        if self.rules.may_hold_errors(key) && !is_unjudged {
            let any =
                self.margin(key, largest, 1.0, "it holds the errors of a `sigma`, which may double".into());
            return Some(Margin { ignored: true, ..any });
        }
        if is_unjudged || rules.goal.is_some_and(|goal| largest < goal.judge_from) {
            let any = self.margin(key, largest, f64::INFINITY, "it gives no verdict".into());
            return Some(Margin { ignored: true, absolute: f64::INFINITY, ..any });
        }
        let mut tolerance = if figures.is_integer() { rules.integers } else { rules.floats };
        let rule = match rules.goal {
            Some(goal) => format!("{goal}, from {}", rules.judge.goal_origin()),
            None => format!("{tolerance}, from {}", rules.judge.tolerance_origin()),
        };
        if figures.shape.is_none() {
            // A lone number has no neighbours to set a floor by.
            tolerance.floor = 0.0;
        }
        let count: u64 = figures.shape.iter().flatten().fold(1, |count, side| count.saturating_mul(*side));
        let range = figures.range().map_or(0.0, |[low, high]| high.min(largest) - low.max(-largest));
        let unit = figures
            .last_digit
            .or_else(|| number::last_digit(float_text(largest).trim_end_matches(".0").as_bytes()));
        let shared = [
            tolerance.last_digit * unit.unwrap_or(0.0),
            // One value may take all that the norm allows.
            tolerance.norm.map_or(0.0, |norm| tolerance.allowed_norm(norm_bound(figures, norm))),
            if tolerance.outlier_share * count as f64 >= 1.0 { f64::INFINITY } else { 0.0 },
        ];
        let absolute = |size: f64| {
            let by_goal = rules
                .goal
                .map_or(0.0, |goal| if size == 0.0 { goal.zero_step } else { goal.reach(size) * size });
            let step = shared.into_iter().fold(growth(&tolerance, size, range).max(by_goal), f64::max);
            match self.rounding {
                _ if figures.is_integer() && rules.goal.is_none() => step.floor(),
                Rounding::Baseline(kept) | Rounding::Both(kept) if !rules.outdoes_rounding(size, kept) => {
                    step + half_unit(size, kept)
                }
                _ => step,
            }
        };
        let relative = |size: f64| if size == 0.0 { 0.0 } else { absolute(size) / size };
        let faintest = figures.faintest.map(|(size, nth)| FaintList {
            nth,
            of: figures.lists,
            relative: relative(size),
        });
        // Under `rtol` alone they differ only by their rounding.
        let faintest = faintest.filter(|list| list.relative > 1.05 * relative(largest));
        Some(Margin {
            absolute: absolute(largest),
            faintest,
            ..self.margin(key, largest, relative(largest), rule)
        })
    }
}

/// How far a value that is the largest of its kind may grow, which is never less than it may shrink.
fn growth(tolerance: &Tolerance, size: f64, range: f64) -> f64 {
    let at_rest = tolerance.allowed(size, size, Extent { largest: size, range });
    match tolerance.formula {
        _ if tolerance.norm.is_some() => at_rest,
        Formula::Baseline => at_rest,
        _ if tolerance.rtol >= 1.0 => f64::INFINITY,
        _ => at_rest.max(size * tolerance.rtol / (1.0 - tolerance.rtol)),
    }
}
