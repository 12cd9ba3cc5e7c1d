//! The settings of one key, in groups. For each, the first rule that matches and sets it wins.
//!
//! Judging sees settings only through these groups, and each group's `looser_than` names all its fields. So
//! a setting that the gate does not know of cannot have any effect.

use std::num::NonZeroU64;
use std::sync::Arc;

use super::ensemble::DEFAULT_ALPHA;
use super::{
    Better, DEFAULT_RTOL, Extent, Formula, FreeSign, Goal, Integers, Likeness, Norm, Rule, Tolerance,
    half_unit,
};
use basemint_model::Key;

pub(super) const INLINE: &str = "inline";

/// Where a key's standard errors are.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Sigma<'r> {
    Inline,
    Named(&'r str),
}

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

    /// Whether both come from one rule.
    pub fn is_same(&self, other: &Self) -> bool {
        self.origin().zip(other.origin()).is_some_and(|(own, theirs)| std::ptr::eq(own, theirs))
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
    ignore_by_name: bool = rule.ignore.filter(|_| rule.names_key()),
    /// Only a rule that names a key brings provenance back.
    ignore_provenance: bool = rule.ignore.filter(|&ignore| ignore || rule.names_key()),
    optional: bool,
    allow_extra: bool,
    first: NonZeroU64,
    last: NonZeroU64,
    must_match: bool,
});

group!(AlignRules(rule) {
    key_columns: Vec<String>,
    name_column: Vec<String>,
    drop_below: f64,
    order: Likeness,
    interpolate: String,
    free_sign: FreeSign,
});

group!(JudgeRules(rule) {
    rtol: f64,
    atol: f64,
    floor: f64,
    formula: Formula,
    integers: Integers,
    range_rtol: f64,
    last_digit: f64,
    period: f64,
    norm: Norm,
    outlier_share: f64,
    types: Likeness,
    sigma: String,
    alpha: f64,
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
    finite: bool,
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
        let origin = Arc::new(Origin { name: rule.to_string(), names_key: rule.names_key() });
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
        rtol.map_or(self.clone(), |rtol| self.with_rtol(rtol, "the baseline's own line"))
    }

    pub(super) fn with_rtol(&self, rtol: f64, origin: &str) -> Arc<Self> {
        let mut own = Self::default();
        let origin = Origin { name: origin.into(), names_key: true };
        own.judge.rtol = Setting(Some((rtol, origin.into())));
        Self::merged([&own, self]).into()
    }

    /// With any finite numbers, or ignored.
    pub(super) fn left_out(&self, is_ignored: bool) -> Arc<Self> {
        let rule = Rule {
            ignore: is_ignored.then_some(true),
            atol: Some(1e300),
            integers: Some(Integers::Tolerant),
            norm: Some(Norm::None),
            better: Some(Better::Neither),
            sigma: Some(String::new()),
            interpolate: Some(String::new()),
            name: Some("the ensemble".into()),
            ..Rule::default()
        };
        Self::merged([&Self::of(&rule), self]).into()
    }

    pub fn sigma(&self) -> Option<Sigma<'_>> {
        match self.judge.sigma.as_ref().filter(|_| !self.must_match())?.as_str() {
            "" => None,
            INLINE => Some(Sigma::Inline),
            name => Some(Sigma::Named(name)),
        }
    }

    pub fn alpha(&self) -> f64 {
        self.judge.alpha.get().unwrap_or(DEFAULT_ALPHA)
    }

    /// The move of a value of this size that a rule for this very key calls negligible. No wider tolerance
    /// outranks a statistical test, which may be far sharper.
    pub fn negligible(&self, size: f64) -> f64 {
        let rtol = self.judge.rtol.by_key().filter(|rtol| *rtol > DEFAULT_RTOL).unwrap_or(0.0);
        (rtol * size.abs()).max(self.judge.atol.by_key().unwrap_or(0.0))
    }

    /// They have become floats, and may differ by no more than the rounding of that.
    pub fn for_blended_integers(&self) -> Self {
        Self { floats: Tolerance { rtol: self.integers.rtol.max(1e-14), ..self.integers }, ..self.clone() }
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

    pub fn allows_extra(&self) -> bool {
        self.select.allow_extra.get().unwrap_or(false) && !self.must_match()
    }

    /// How many rows count from the start, and how many from the end. None if all do.
    pub fn ends(&self) -> Option<[u64; 2]> {
        let ends = [&self.select.first, &self.select.last].map(|end| end.get().map_or(0, NonZeroU64::get));
        (ends != [0; 2]).then_some(ends)
    }

    pub fn takes_any_order(&self) -> bool {
        self.align.order.get() == Some(Likeness::Any)
    }

    pub fn takes_any_type(&self) -> bool {
        self.judge.types.get() == Some(Likeness::Any)
    }

    pub fn coordinate(&self) -> Option<&str> {
        self.align.interpolate.as_ref().map(String::as_str).filter(|name| !name.is_empty())
    }

    #[inline]
    pub fn free_sign(&self) -> Option<FreeSign> {
        self.align.free_sign.get().filter(|vectors| *vectors != FreeSign::None)
    }

    /// A `finite` for a whole file leaves a key alone that is ignored by name.
    pub fn must_be_finite(&self) -> bool {
        self.bounds.finite.by_key().or(self.bounds.finite.get().filter(|_| !self.ignores_by_name()))
            == Some(true)
    }

    pub fn is_bounded(&self) -> bool {
        self.bounds.min.get().or(self.bounds.max.get()).is_some() || self.must_be_finite()
    }

    pub fn key_columns(&self) -> &[String] {
        self.align.key_columns.as_ref().map_or(&[], Vec::as_slice)
    }

    /// Whether rounding `value` to `figures` digits would take more than a tenth of what a rule allows it.
    pub fn outdoes_rounding(&self, value: f64, figures: u32) -> bool {
        let is_written = self.judge.rtol.get().is_some() || self.must_match();
        self.sigma().is_some()
            || is_written
                && self.floats.allowed(value, value, Extent::default()) < 10.0 * half_unit(value, figures)
    }
}

impl JudgeRules {
    fn floats(&self) -> Tolerance {
        let tolerance = Tolerance {
            formula: self.formula.get().unwrap_or_default(),
            rtol: self.rtol.get().unwrap_or(DEFAULT_RTOL),
            atol: self.atol.get().unwrap_or(0.0),
            norm: self.norm.get().filter(|norm| *norm != Norm::None && self.goal().is_none()),
            period: self.period.get().unwrap_or(0.0),
            ..Tolerance::default()
        };
        let [floor, range_rtol, last_digit, outlier_share] =
            [&self.floor, &self.range_rtol, &self.last_digit, &self.outlier_share]
                .map(|set| set.get().filter(|_| tolerance.norm.is_none()).unwrap_or(0.0));
        Tolerance { floor, range_rtol, last_digit, outlier_share, ..tolerance }
    }

    pub(super) fn integers(&self) -> Tolerance {
        let floats = self.floats();
        let by_key = |set: &Setting<f64>, value| set.by_key().map_or(0.0, |_| value);
        match self.integers.get() {
            Some(Integers::Tolerant) => floats,
            Some(Integers::Exact) => {
                Tolerance { outlier_share: floats.outlier_share, ..Tolerance::default() }
            }
            None => Tolerance {
                rtol: by_key(&self.rtol, floats.rtol),
                atol: by_key(&self.atol, floats.atol),
                floor: by_key(&self.floor, floats.floor),
                range_rtol: by_key(&self.range_rtol, floats.range_rtol),
                last_digit: by_key(&self.last_digit, floats.last_digit),
                period: by_key(&self.period, floats.period),
                norm: self.norm.by_key().and(floats.norm),
                ..floats
            },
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
        let sizes = [
            &self.rtol,
            &self.atol,
            &self.floor,
            &self.range_rtol,
            &self.last_digit,
            &self.period,
            &self.outlier_share,
        ];
        names(sizes.map(Setting::origin).into_iter().chain([self.formula.origin(), self.norm.origin()]))
    }

    pub fn sigma_origin(&self) -> String {
        names([self.sigma.origin(), self.alpha.origin()])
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

fn names<'o>(origins: impl IntoIterator<Item = Option<&'o Origin>>) -> String {
    let mut names = Vec::new();
    for origin in origins.into_iter().flatten() {
        names.extend(Some(origin.name.as_str()).filter(|name| !names.contains(name)));
    }
    if names.is_empty() { "the defaults".into() } else { names.join(" and ") }
}
