//! The settings of one key, in groups. For each, the first rule that matches and sets it wins.
//!
//! Judging sees settings only through these groups, and each group's `looser_than` names all its fields. So
//! a setting that the gate does not know of cannot have any effect.

use std::sync::Arc;

use super::{Better, DEFAULT_RTOL, Formula, Goal, Integers, Rule, Tolerance, half_unit};
use basemint_model::Key;

/// The rule that a setting comes from.
#[derive(Debug)]
pub(crate) struct Origin {
    pub name: String,
    pub names_key: bool,
}

#[derive(Clone, Debug)]
pub(crate) struct Setting<T>(Option<(T, Arc<Origin>)>);

impl<T> Default for Setting<T> {
    fn default() -> Self {
        Self(None)
    }
}

impl<T> Setting<T> {
    pub fn as_ref(&self) -> Option<&T> {
        self.0.as_ref().map(|(value, _)| value)
    }

    pub fn origin(&self) -> Option<&Origin> {
        self.0.as_ref().map(|(_, origin)| &**origin)
    }
}

impl<T: Copy> Setting<T> {
    pub fn get(&self) -> Option<T> {
        self.as_ref().copied()
    }

    /// Its value, if that comes from a rule with a `key`.
    pub fn by_key(&self) -> Option<T> {
        self.get().filter(|_| self.origin().is_some_and(|origin| origin.names_key))
    }
}

/// Declares a group. Each field is the rule's setting of that name, unless it says what it is.
macro_rules! group {
    ($name:ident($rule:ident) { $($(#[$doc:meta])* $field:ident: $type:ty $(= $value:expr)?,)+ }) => {
        #[derive(Clone, Debug, Default)]
        pub(crate) struct $name {
            $($(#[$doc])* pub $field: Setting<$type>,)+
        }

        impl $name {
            fn of($rule: &Rule, origin: &Arc<Origin>) -> Self {
                Self { $($field: Setting(group!(@ $rule.$field $(= $value)?).map(|set| (set, origin.clone()))),)+ }
            }

            fn fill_from(&mut self, later: &Self) {
                $(if self.$field.0.is_none() {
                    self.$field = later.$field.clone();
                })+
            }
        }
    };
    (@ $rule:ident.$field:ident) => { $rule.$field.clone() };
    (@ $rule:ident.$field:ident = $value:expr) => { $value };
}

group!(SelectRules(rule) {
    ignore: bool,
    /// A metric or a scenario is left out only by a rule that names it.
    ignore_by_name: bool = rule.ignore.filter(|_| rule.key.is_some()),
    /// Only a rule that names a key brings provenance back.
    ignore_provenance: bool = rule.ignore.filter(|&ignore| ignore || rule.key.is_some()),
    optional: bool,
    must_match: bool,
});

group!(AlignRules(rule) {
    key_columns: Vec<String>,
    name_column: Vec<String>,
    drop_below: f64,
});

group!(JudgeRules(rule) {
    rtol: f64,
    atol: f64,
    floor: f64,
    formula: Formula,
    integers: Integers,
    pixel_threshold: f64,
    pixel_share: f64,
    better: Better,
    percent: f64,
    ratio: f64,
    zero_step: f64,
    judge_from: f64,
});

group!(BoundRules(rule) {
    min: f64,
    max: f64,
});

#[derive(Clone, Debug, Default)]
pub(crate) struct KeyRules {
    pub select: SelectRules,
    pub align: AlignRules,
    pub judge: JudgeRules,
    pub bounds: BoundRules,
    // What the settings above come to, worked out once.
    pub floats: Tolerance,
    pub integers: Tolerance,
    pub goal: Option<Goal>,
}

impl KeyRules {
    pub(super) fn of(rule: &Rule) -> Self {
        let origin = Arc::new(Origin { name: rule.to_string(), names_key: rule.key.is_some() });
        Self {
            select: SelectRules::of(rule, &origin),
            align: AlignRules::of(rule, &origin),
            judge: JudgeRules::of(rule, &origin),
            bounds: BoundRules::of(rule, &origin),
            ..Self::default()
        }
    }

    /// `rules` are those that match, in order.
    pub(super) fn merged<'r>(rules: impl IntoIterator<Item = &'r Self>) -> Self {
        let mut all = Self::default();
        for Self { select, align, judge, bounds, floats: _, integers: _, goal: _ } in rules {
            all.select.fill_from(select);
            all.align.fill_from(align);
            all.judge.fill_from(judge);
            all.bounds.fill_from(bounds);
        }
        if !all.must_match() {
            (all.floats, all.integers, all.goal) =
                (all.judge.floats(), all.judge.integers(), all.judge.goal());
        }
        all
    }

    /// What the baseline file itself gives a key outranks the rules.
    pub fn with_own_rtol(self: Arc<Self>, rtol: Option<f64>) -> Arc<Self> {
        let Some(rtol) = rtol else { return self };
        let mut own = Self::default();
        let origin = Origin { name: "the baseline's own line".into(), names_key: true };
        own.judge.rtol = Setting(Some((rtol, origin.into())));
        Self::merged([&own, &*self]).into()
    }

    pub fn ignores(&self, key: &Key) -> bool {
        match key.is_provenance() {
            true => self.select.ignore_provenance.get().unwrap_or(true),
            false => self.select.ignore.get().unwrap_or(false),
        }
    }

    pub fn ignores_by_name(&self) -> bool {
        self.select.ignore_by_name.get().unwrap_or(false)
    }

    pub fn is_optional(&self) -> bool {
        self.select.optional.get().unwrap_or(false)
    }

    pub fn must_match(&self) -> bool {
        self.select.must_match.get().unwrap_or(false)
    }

    pub fn key_columns(&self) -> &[String] {
        self.align.key_columns.as_ref().map_or(&[], Vec::as_slice)
    }

    /// Whether rounding `value` to `figures` digits would take more than a tenth of what a rule allows it.
    pub fn outdoes_rounding(&self, value: f64, figures: u32) -> bool {
        let is_written = self.judge.rtol.get().is_some() || self.must_match();
        is_written && self.floats.allowed(value, value, 0.0) < 10.0 * half_unit(value, figures)
    }
}

impl JudgeRules {
    fn floats(&self) -> Tolerance {
        Tolerance {
            formula: self.formula.get().unwrap_or_default(),
            rtol: self.rtol.get().unwrap_or(DEFAULT_RTOL),
            atol: self.atol.get().unwrap_or(0.0),
            floor: self.floor.get().unwrap_or(0.0),
        }
    }

    pub(super) fn integers(&self) -> Tolerance {
        let [rtol, atol, floor] =
            [&self.rtol, &self.atol, &self.floor].map(|set| set.by_key().unwrap_or(0.0));
        match self.integers.get() {
            Some(Integers::Tolerant) => self.floats(),
            Some(Integers::Exact) => Tolerance::default(),
            None => Tolerance { rtol, atol, floor, ..self.floats() },
        }
    }

    fn goal(&self) -> Option<Goal> {
        let better = self.better.get().filter(|better| *better != Better::Neither)?;
        Some(Goal {
            higher_is_better: better == Better::Higher,
            percent: self.percent.get().unwrap_or(0.0),
            ratio: self.ratio.get().unwrap_or(1.0),
            zero_step: self.zero_step.get().unwrap_or(0.0),
            judge_from: self.judge_from.get().unwrap_or(0.0),
        })
    }

    pub fn tolerance_origin(&self) -> String {
        names([self.rtol.origin(), self.atol.origin(), self.floor.origin(), self.formula.origin()])
    }

    pub fn goal_origin(&self) -> String {
        names([self.better.origin(), self.percent.origin(), self.ratio.origin()])
    }

    /// The threshold and the share, and where they come from.
    pub fn pixels(&self) -> (f64, f64, String) {
        let (threshold, share) = (&self.pixel_threshold, &self.pixel_share);
        (
            threshold.get().unwrap_or(0.0),
            share.get().unwrap_or(0.0),
            names([threshold.origin(), share.origin()]),
        )
    }
}

fn names<const N: usize>(origins: [Option<&Origin>; N]) -> String {
    let mut names = Vec::new();
    for origin in origins.into_iter().flatten() {
        names.extend(Some(origin.name.as_str()).filter(|name| !names.contains(name)));
    }
    if names.is_empty() { "the defaults".into() } else { names.join(" and ") }
}
