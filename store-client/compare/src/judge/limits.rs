//! What a quantity's own baseline values add to its tolerance, or take from it.
//!
//! Where values cancel, rounding is large beside the result. So unless a rule sets `floor`, two allowances
//! pass it:
//!
//! - A field with both signs may move by 1e-12 (float32: 1e-6) of the smaller of its median positive and its
//!   median negative magnitude. A sentinel has one sign, and so cannot inflate that. Data of one sign get
//!   nothing, which would hide trace species.
//! - An exact zero may become 1e-14 of the median magnitude, and 1e-14 at most.
//!
//! An allowance holds within one quantity, and never across labelled rows.
//!
//! The size of a time stamp says nothing of how far it may move. So `rtol` gives an axis no more than 1% of
//! its mean step, or two units in the last place. Where its units count from a chosen origin, only rounding
//! passes. An `rtol` above the default lifts that limit; for an axis that the file declares, its rule must
//! have a `key`.

use crate::rules::{DEFAULT_RTOL, Extent, KeyRules, Rounding};
use crate::stats::{Course, Profile};
use basemint_model::conventions::names_a_time;
use basemint_model::{Counted, Key};

/// The most that an exact zero may become, both outright and as a share of the median magnitude.
const ZERO_NOISE: f64 = 1e-14;

/// What a file says of a quantity, apart from its values.
#[derive(Clone, Copy, Default)]
pub(crate) struct Quantity {
    pub is_float32: bool,
    pub axis: AxisKind,
    /// Its numbers stand alone in a document, and so have no neighbours to take a `floor` from.
    pub is_lone: bool,
    /// In free text an integer is a count or an id, which says nothing of its neighbours' size.
    pub is_free_text: bool,
    /// Its numbers follow one label in a text, which the lines above may qualify.
    pub shares_label: bool,
    /// It is a time or a coordinate, though `axis` is settled.
    pub is_axis: bool,
    /// Its name is a coordinate's, which keeps its sign.
    pub is_like_coordinate: bool,
    /// Its rows have names or keys, so they may be several quantities.
    pub is_labelled: bool,
    /// Its values are not judged in the order of the file.
    pub is_unordered: bool,
    pub counted: Counted,
    pub rounding: Rounding,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum AxisKind {
    /// Only its values can tell.
    #[default]
    Unknown,
    /// Its name says that it is a time.
    Time,
    /// It is named `t`, as a temperature may be too.
    TimeIfLarge,
    Coordinate,
    /// Its units count from an origin that someone chose.
    Origin,
    /// An array's limit and range are found apart, where its fill values and `valid_range` are known.
    Settled,
}

impl AxisKind {
    pub fn of_name(key: &Key) -> Self {
        match key.name() {
            _ if names_a_time(key.name()) => Self::Time,
            "t" => Self::TimeIfLarge,
            _ => Self::Unknown,
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Limits {
    pub extent: Extent,
    /// The most that `rtol` may give.
    pub axis: f64,
    /// The default allowances: for any value of a field that crosses zero, and for an exact zero.
    pub crossing: f64,
    pub zero: f64,
}

impl Default for Limits {
    fn default() -> Self {
        Self { extent: Extent::default(), axis: f64::INFINITY, crossing: 0.0, zero: 0.0 }
    }
}

impl Limits {
    #[inline(always)]
    pub fn allowance(&self, baseline: f64) -> f64 {
        if (baseline == 0.0) & (self.zero > self.crossing) { self.zero } else { self.crossing }
    }
}

impl Quantity {
    /// The share of a field's size that rounding may leave where its values cancel.
    pub fn noise_share(&self) -> f64 {
        if self.is_float32 { 1e-6 } else { 1e-12 }
    }

    /// The shares for a field that crosses zero, and for an exact zero. A `floor` replaces both, and neither
    /// outranks a tighter `rtol`.
    fn shares(&self, rules: &KeyRules) -> [f64; 2] {
        let most =
            if self.is_labelled || rules.judge.floor.get().is_some() { 0.0 } else { rules.floats.rtol };
        [self.noise_share().min(most), ZERO_NOISE.min(most)]
    }

    /// No allowance of values in this range is larger: for any value, and for an exact zero.
    pub fn widest_allowances(&self, rules: &KeyRules, [low, high]: [f64; 2]) -> [f64; 2] {
        let [crossing, zero] = self.shares(rules);
        [crossing * high.min(-low).max(0.0), zero * high.max(-low).clamp(0.0, 1.0)]
    }

    pub fn allowances(&self, rules: &KeyRules, profile: &Profile) -> [f64; 2] {
        const DECAYING_SHARE: f64 = 0.01;
        if profile.is_labelled {
            return [0.0; 2];
        }
        let [crossing, zero] = self.shares(rules);
        let floor = crossing * profile.crossing_size();
        // So many values just above the floor are a signal that fades, and the floor would hide its end.
        let decays = floor > 0.0 && profile.share_between(floor, 1e3 * floor) > DECAYING_SHARE;
        // So may a whole column of a narrow array be a small quantity beside large ones.
        let hides_column = profile.faintest_column.is_some_and(|largest| largest <= 1e3 * floor);
        [if decays || hides_column { 0.0 } else { floor }, zero * profile.median().min(1.0)]
    }

    /// How far `rtol` may move a value of an axis, whose size says little of what a step is.
    pub fn axis_limit(&self, rules: &KeyRules, course: &Course) -> f64 {
        const SHARE_OF_STEP: f64 = 0.01;
        let is_declared = matches!(self.axis, AxisKind::Coordinate | AxisKind::Origin);
        let is_lifted =
            rules.floats.rtol > DEFAULT_RTOL && (!is_declared || rules.judge.rtol.by_key().is_some());
        let largest = course.largest();
        let last_place = match self.is_float32 {
            true => f64::from((largest as f32).next_up() - largest as f32),
            false => largest.next_up() - largest,
        };
        let step = self.step(course).filter(|_| !is_lifted);
        step.map_or(f64::INFINITY, |step| (SHARE_OF_STEP * step).max(2.0 * last_place))
    }

    /// The mean step, if the values are an axis.
    fn step(&self, course: &Course) -> Option<f64> {
        let (range, largest) = (course.high - course.low, course.largest());
        let axis = match self.axis {
            AxisKind::TimeIfLarge if largest >= 1e5 => AxisKind::Time,
            other => other,
        };
        match (axis, course.steps()) {
            (AxisKind::Settled, _) => None,
            (AxisKind::Origin, _) => Some(0.0),
            (AxisKind::Time | AxisKind::Coordinate, Some((_, mean, _))) => Some(mean),
            // One moment in seconds or milliseconds since 1970, as `last = 1` leaves.
            (AxisKind::Time, None) if range == 0.0 => {
                [1.0, 1e3].into_iter().find(|unit| (1e9..5e9).contains(&(largest / unit)))
            }
            // Times far from their origin, as in a table that repeats them for each station.
            (AxisKind::Time, None) => {
                (range > 0.0 && range <= 0.01 * largest).then(|| range / (course.count - 1) as f64)
            }
            // A conserved quantity may drift one way by chance, or by rounding alone.
            (AxisKind::Unknown | AxisKind::TimeIfLarge, Some((count, mean, least))) => {
                let is_no_chance = count >= 8 || (count >= 2 && least >= 0.9 * mean);
                (is_no_chance && mean >= 1e-10 * largest).then_some(mean)
            }
            (_, None) => None,
        }
    }
}
