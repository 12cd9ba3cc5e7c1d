//! Judges the values of one key, pair by pair.
//!
//! Its [`Limits`] depend on all of the baseline's values, and so are known only at the end. The values are
//! judged without them, and once more if they would change a verdict. Few files need that.

use std::collections::HashMap;
use std::sync::Arc;

use super::failures::{Distances, Failures, Place};
use super::gap::Gap;
use super::sizes::{Sizes, Squares};
use super::{AxisKind, Limits, Quantity, Readings, printed};
use crate::evidence::{Pair, Verdict};
use crate::outcome::{Doubt, Finding};
use crate::rules::{Extent, KeyRules, Tolerance, Trend};
use crate::stats::{Course, Profile};
use basemint_model::limits::UNCERTAIN_VALUES;
use basemint_model::{Cell, Counted, Number, ReadError, estimate, number};

#[derive(Clone)]
pub(crate) struct Judge {
    pub rules: Arc<KeyRules>,
    pub quantity: Quantity,
    pub limits: Limits,
    /// It only counts.
    pub is_ignored: bool,
    pub total: u64,
    pub(super) course: Course,
    pub(super) by_allowance: u64,
    /// No pair of floats that passed was further apart.
    widest_pass: f64,
    /// The differences of all pairs of finite numbers.
    pub(super) moves: Squares,
    /// Where a `norm` judges: the baseline's magnitudes, and the differences.
    pub(super) norms: Option<Box<[Sizes; 2]>>,
    /// No pair may pass on a glance.
    sees_all: bool,
    pub(super) has_improved: bool,
    /// Some new items hold it, which `allow_extra` lets pass.
    pub(super) is_added: bool,
    /// A rule excused a place that only one side has.
    pub(super) left_out_any: bool,
    pub(super) failures: Option<Box<Failures>>,
    /// Where a `sigma` bears on its key.
    pub readings: Option<Box<Readings>>,
    series: Option<Series>,
}

/// Where a key's values are several series, each with an extent of its own.
#[derive(Clone)]
struct Series {
    extents: Arc<HashMap<u64, Extent>>,
    in_hand: Option<u64>,
}

impl Judge {
    pub fn new(rules: Arc<KeyRules>, quantity: Quantity) -> Self {
        let (limits, course) = Default::default();
        Self {
            moves: Squares::default(),
            norms: rules.floats.norm.map(|_| Box::default()),
            sees_all: rules.floats.norm.is_some() || rules.free_sign().is_some(),
            is_added: false,
            rules,
            quantity,
            limits,
            is_ignored: false,
            total: 0,
            course,
            by_allowance: 0,
            widest_pass: 0.0,
            has_improved: false,
            left_out_any: false,
            failures: None,
            readings: None,
            series: None,
        }
    }

    /// The same settings and limits, with nothing counted.
    pub fn restarted(&self) -> Self {
        let limits = Limits { extent: self.extent(), ..self.limits };
        let readings = self.readings.as_ref().map(|own| Readings::new(own.role).into());
        let series = self.series.clone();
        Self {
            limits,
            readings,
            series,
            is_ignored: self.is_ignored,
            ..Self::new(self.rules.clone(), self.quantity)
        }
    }

    /// A judge for a part of its values, if those run as an axis does and so have a tighter limit.
    pub fn for_axis(&self, course: &Course) -> Option<Self> {
        let axis = Quantity { axis: AxisKind::Unknown, ..self.quantity }.axis_limit(&self.rules, course);
        let is_tighter = axis < self.rules.floats.rtol * course.largest() && self.readings.is_none();
        is_tighter.then(|| Self { limits: Limits { axis, ..self.limits }, ..self.restarted() })
    }

    pub fn differing(&self) -> u64 {
        self.failures.as_ref().map_or(0, |failures| failures.count)
    }

    /// False for a key that only leads to others.
    pub fn has_outcome(&self) -> bool {
        self.total > 0 || self.left_out_any || self.is_added || self.failures.is_some()
    }

    pub fn is_one_plain_pass(&self) -> bool {
        self.total == 1
            && self.failures.is_none()
            && self.readings.is_none()
            && !self.has_improved
            && self.by_allowance == 0
    }

    pub(super) fn failures(&mut self) -> &mut Failures {
        self.failures.get_or_insert_default()
    }

    /// The baseline's so far, which can only make a share of it too strict.
    #[inline]
    pub(super) fn extent(&self) -> Extent {
        if let Some(Series { extents, in_hand: Some(section) }) = &self.series {
            return extents.get(section).copied().unwrap_or_default();
        }
        let Extent { largest, range } = self.limits.extent;
        Extent {
            largest: if self.quantity.is_lone { 0.0 } else { largest.max(self.course.largest()) },
            range: if self.quantity.axis == AxisKind::Settled {
                range
            } else {
                range.max(self.course.high - self.course.low)
            },
        }
    }

    /// Whether it takes a share of its extent, which the other quantities under its label would widen.
    pub fn minds_series(&self) -> bool {
        let Tolerance { floor, range_rtol, .. } = self.rules.floats;
        self.quantity.shares_label && self.total > 3 && floor + range_rtol > 0.0
    }

    /// Says which series the next pair belongs to, if it has several.
    #[inline]
    pub fn enter(&mut self, section: impl FnOnce() -> Option<u64>) {
        if let Some(series) = &mut self.series {
            series.in_hand = section();
        }
    }

    pub(super) fn tolerance(&self, are_integers: bool) -> &Tolerance {
        if are_integers { &self.rules.integers } else { &self.rules.floats }
    }

    /// Passes two [estimates](estimate), if the numbers behind them surely pass.
    #[inline(always)]
    pub fn passes_roughly(&mut self, baseline: f64, new: f64) -> bool {
        let Tolerance { rtol, atol, .. } = self.rules.floats;
        let (old, fresh) = (baseline.abs(), new.abs());
        let distance = ((baseline - new).abs() + estimate::ERROR * (old + fresh)) * (1.0 + estimate::ERROR);
        // Within `rtol` of both magnitudes is within it under each formula.
        let is_near = (distance <= rtol * old) & (distance <= rtol * fresh) & (distance <= self.limits.axis);
        // An estimate must not become the scale, which is part of a verdict.
        let keeps_scale =
            self.rules.floats.floor == 0.0 || old * (1.0 + estimate::ERROR) <= self.extent().largest;
        let passes = ((is_near | (distance <= atol)) & keeps_scale & !self.sees_all) | self.is_ignored;
        let passes = passes & self.readings.is_none();
        if passes {
            (self.total, self.moves.count) = (self.total + 1, self.moves.count + 1);
            self.moves.add((baseline - new).abs());
            self.widest_pass = if distance > self.widest_pass { distance } else { self.widest_pass };
            self.course.add(baseline);
        }
        passes
    }

    /// Judges two values that are not lists or objects.
    #[inline(always)]
    pub fn cells(&mut self, cells: [Cell; 2], place: impl FnOnce() -> Place) -> Verdict {
        match cells {
            [Cell::Rough(old, _), Cell::Rough(fresh, _)] if self.passes_roughly(old, fresh) => {
                Verdict::Passes
            }
            _ => self.exact_cells(cells, place),
        }
    }

    fn exact_cells(&mut self, cells: [Cell; 2], place: impl FnOnce() -> Place) -> Verdict {
        self.total += 1;
        let place = match &mut self.readings {
            Some(readings) => readings.take(cells, place),
            None => Some(place),
        };
        let Some(place) = place.filter(|_| !self.is_ignored) else { return Verdict::Passes };
        let numbers = cells.map(Cell::number);
        match numbers[0] {
            _ if self.quantity.axis == AxisKind::Settled => {}
            Some(Number::Int(_)) if self.quantity.is_free_text && self.rules.integers.range_rtol == 0.0 => {}
            Some(number) => self.course.add(number.to_f64()),
            None => {}
        }
        if let [Some(old), Some(fresh)] = numbers {
            let are_integers = matches!((old, fresh), (Number::Int(_), Number::Int(_)));
            self.count([old, fresh].map(Number::to_f64), are_integers);
        }
        let gap = match (numbers, cells) {
            ([Some(Number::Int(old)), Some(Number::Int(fresh))], _) if old == fresh => {
                return Verdict::Passes;
            }
            ([Some(Number::Int(old)), Some(Number::Int(fresh))], _) => {
                Gap::of_integers(old as f64, fresh as f64, old.abs_diff(fresh) as f64)
            }
            ([Some(old), Some(fresh)], _) if is_same(old.to_f64(), fresh.to_f64()) => return Verdict::Passes,
            ([Some(old), Some(fresh)], _) => Gap::rounded(old, fresh, self.quantity.rounding, &self.rules),
            (_, [Cell::Empty, Cell::Empty] | [Cell::Fill, Cell::Fill]) => return Verdict::Passes,
            (_, [Cell::Text(old), Cell::Text(fresh)]) if old == fresh => return Verdict::Passes,
            (_, [Cell::Text(_), Cell::Text(_)] | [Cell::Fill, _] | [_, Cell::Fill]) => None,
            _ if let [Some(old), Some(fresh)] = cells.map(complex) => {
                self.total -= 1;
                return self.complex([old, fresh], place);
            }
            _ => match cells.map(Cell::value) {
                [old, fresh] if old == fresh => return Verdict::Passes,
                [old, fresh] => Gap::of_values(&old, &fresh),
            },
        };
        self.gap(gap, cells, place)
    }

    #[inline]
    fn count(&mut self, [baseline, new]: [f64; 2], are_integers: bool) {
        self.moves.count += u64::from(baseline.is_finite() && new.is_finite());
        // An integer that must be exact is a count or an id, and may be far larger than its neighbours.
        let counts = !are_integers || self.rules.integers.norm.is_some();
        if let Some(norms) =
            self.norms.as_mut().filter(|_| counts && self.quantity.counted.includes(baseline))
        {
            norms[0].add(baseline.abs());
        }
    }

    /// Judges two complex numbers, each as one value.
    #[inline]
    pub fn complex(&mut self, [old, fresh]: [[f64; 2]; 2], place: impl FnOnce() -> Place) -> Verdict {
        self.total += 1;
        // The parts are no series, and so no axis.
        for part in old
            .into_iter()
            .filter(|part| self.quantity.axis != AxisKind::Settled && Counted::ALL.includes(*part))
        {
            self.course.widen([part; 2]);
        }
        let steps = [fresh[0] - old[0], fresh[1] - old[1]];
        let size = |[real, imaginary]: [f64; 2]| real.abs().max(imaginary.abs());
        let is_near = steps[0].abs() + steps[1].abs() < self.rules.floats.rtol * size(old).min(size(fresh));
        let modulus =
            |parts: [f64; 2]| if self.sees_all { parts[0].hypot(parts[1]) } else { parts[0] + parts[1] };
        self.count([old, fresh].map(modulus), false);
        if is_near && !self.sees_all {
            steps.into_iter().for_each(|step| self.moves.add(step.abs()));
            return Verdict::Passes;
        }
        if self.is_ignored || (is_same(old[0], fresh[0]) && is_same(old[1], fresh[1])) {
            return Verdict::Passes;
        }
        let [baseline, new, distance] = [old, fresh, steps].map(|[real, imaginary]| real.hypot(imaginary));
        let gap = Gap::between(baseline, new).map(|gap| Gap { distance, are_complex: true, ..gap });
        let texts = [old, fresh].map(|[real, imaginary]| format!("({real:?}{imaginary:+?}j)"));
        if baseline.is_finite() && !new.is_finite() {
            self.failures().has_new_non_finite = true;
        }
        let verdict = self.gap(gap, texts.each_ref().map(|text| Cell::Text(text.as_bytes())), place);
        if verdict == Verdict::Beyond {
            self.failures().moves.add_parts(old, steps);
        }
        verdict
    }

    /// Two values that differ. There is no gap where they have no distance.
    fn gap(&mut self, gap: Option<Gap>, cells: [Cell; 2], place: impl FnOnce() -> Place) -> Verdict {
        let Some(Gap { baseline, new, distance, are_integers, are_complex, slack }) = gap else {
            self.failures().count += 1;
            self.failures().offer_mismatch(cells, place());
            return Verdict::Mismatch;
        };
        let tolerance = *self.tolerance(are_integers);
        let are_floats = !are_integers && !are_complex;
        let distance = if are_complex { distance } else { tolerance.shortened(distance) };
        self.moves.add(distance);
        let is_within = |limit: f64| {
            !are_complex
                && limit > 0.0
                && (distance <= limit
                    || (are_floats
                        && printed::is_close_call(distance, baseline.abs().max(new.abs()), limit)
                        && printed::are_within(baseline, new, limit) == Some(true)))
        };
        let passes = distance
            <= tolerance.allowed_on_axis(baseline, new, self.extent(), self.limits.axis) + slack
            || is_within(tolerance.atol)
            || is_within(printed::last_digits(cells, tolerance.last_digit));
        if let Some(norms) = self.norms.as_mut().filter(|_| tolerance.norm.is_some()) {
            // The verdict waits for the last pair.
            norms[1].add((distance - slack).max(0.0));
            self.widest_pass = self.widest_pass.max(distance);
            let (leaves_axis, is_unordered) =
                (!passes && distance > self.limits.axis, self.quantity.is_unordered);
            let failures = self.failures();
            (failures.count, failures.is_real) = (failures.count + 1, true);
            failures.is_beyond_norm |= leaves_axis;
            failures.moves.add([baseline, new], distance);
            failures.offer(
                [distance, distance / baseline.abs().max(new.abs())],
                are_integers,
                is_unordered,
                cells,
                place,
            );
            return if passes { Verdict::Passes } else { Verdict::Beyond };
        }
        if passes {
            self.widest_pass = self.widest_pass.max(distance);
            return Verdict::Passes;
        }
        if !are_integers && distance <= self.limits.allowance(baseline) {
            self.by_allowance += 1;
            return Verdict::Passes;
        }
        if let Some(trend) = self.rules.goal.filter(|_| !are_complex).map(|goal| goal.trend(baseline, new))
            && trend != Trend::Regressed
        {
            self.has_improved |= trend == Trend::Improved;
            return Verdict::Passes;
        }
        let is_unordered = self.quantity.is_unordered;
        let failures = self.failures();
        failures.is_beyond_norm = true;
        if are_integers && tolerance.is_exact() {
            failures.moves.doubt(Doubt::Integers);
        }
        failures.moves.add([baseline, new], distance);
        let least_from_zero = if baseline == 0.0 { distance } else { f64::INFINITY };
        (failures.count, failures.is_real) = (failures.count + 1, failures.is_real || are_integers);
        failures.add_distances(Distances { least: distance - slack, least_from_zero, widest: distance });
        failures.offer(
            [distance, distance / tolerance.formula.reference(baseline, new)],
            are_integers,
            is_unordered,
            cells,
            place,
        );
        Verdict::Beyond
    }

    /// Records a place where the values cannot be paired.
    pub fn structure(&mut self, finding: impl FnOnce() -> Finding) {
        self.failures().add_structure(finding);
    }

    /// One of its settings cannot apply.
    pub fn refuse(&mut self, cause: ReadError) {
        self.failures().refusal.get_or_insert(cause);
    }

    pub fn leave_out(&mut self) {
        self.left_out_any = true;
    }

    pub fn note_added(&mut self) {
        self.is_added = true;
    }

    /// Records a pair that is known to differ, and has no distance.
    pub fn mismatch(&mut self, cells: [Cell; 2], place: Place) {
        self.total += 1;
        self.gap(None, cells, || place);
    }

    /// What a figure shows of two cells that it has judged.
    pub fn evidence(&self, cells: [Cell; 2], verdict: Verdict) -> Pair {
        let numbers = cells.map(Cell::number);
        let [baseline, new] = numbers.map(|number| number.map_or(f64::NAN, Number::to_f64));
        let tolerance = self.tolerance(matches!(numbers, [Some(Number::Int(_)), Some(Number::Int(_))]));
        let other = if new.is_finite() { new } else { baseline };
        let allowed = tolerance.allowed_on_axis(baseline, other, self.extent(), self.limits.axis);
        let allowed = allowed.max(printed::last_digits(cells, tolerance.last_digit));
        let turns = ((new - baseline) / tolerance.period).round();
        let new = if turns.is_finite() { new - turns * tolerance.period } else { new };
        Pair { baseline, new, allowed: allowed.max(self.limits.allowance(baseline)), verdict }
    }

    /// Adds what was found in the values that follow its own.
    pub fn append(&mut self, later: Self) {
        self.course.append(&later.course);
        self.widest_pass = self.widest_pass.max(later.widest_pass);
        self.absorb(later);
    }

    /// Adds the verdicts on another quantity of the same key.
    pub fn absorb(&mut self, other: Self) {
        self.total += other.total;
        self.by_allowance += other.by_allowance;
        self.has_improved |= other.has_improved;
        self.left_out_any |= other.left_out_any;
        self.is_added |= other.is_added;
        self.moves.merge(other.moves);
        if let Some((own, theirs)) = self.norms.as_mut().zip(other.norms) {
            own.iter_mut().zip(*theirs).for_each(|(own, theirs)| own.merge(theirs));
        }
        if let Some((own, theirs)) = self.readings.as_mut().zip(other.readings) {
            own.append(*theirs);
            if own.pairs.len() > UNCERTAIN_VALUES {
                self.readings = None;
                self.refuse(ReadError::new(format!(
                    "`sigma` holds at most {UNCERTAIN_VALUES} values of a table or a text; write them as arrays"
                )));
            }
        }
        other.failures.into_iter().for_each(|theirs| self.failures().merge(*theirs));
    }

    fn open(&self) -> Option<Distances> {
        self.failures.as_ref()?.open
    }

    /// Whether a default allowance may excuse a value that failed.
    pub fn may_be_excused(&self) -> bool {
        let [crossing, zero] =
            self.quantity.widest_allowances(&self.rules, [self.course.low, self.course.high]);
        self.open().is_some_and(|open| open.least <= crossing || open.least_from_zero <= zero)
    }

    /// Whether all that failed is as small as the rounding of the largest value.
    pub fn is_faint(&self) -> bool {
        self.open().is_some_and(|open| open.widest <= self.quantity.noise_share() * self.course.largest())
    }

    /// Sets the limits, now that all values have been seen. Gives the judge that must see them again, if the
    /// limits may change a verdict.
    pub fn settle(&mut self, profile: Option<&Profile>) -> Option<Self> {
        let [crossing, zero] =
            profile.map_or([0.0; 2], |profile| self.quantity.allowances(&self.rules, profile));
        let axis = self.limits.axis.min(self.quantity.axis_limit(&self.rules, &self.course));
        self.series = profile
            .and_then(Profile::extents)
            .map(|extents| Series { extents: extents.into(), in_hand: None });
        let tightens = axis < self.limits.axis && self.widest_pass > axis || self.series.is_some();
        self.limits = Limits { extent: self.extent(), axis, crossing, zero };
        // The margin covers the rounding of the slack. A needless second look changes nothing.
        let floor = self
            .rules
            .floats
            .share_of(self.limits.extent)
            .max(self.rules.integers.share_of(self.limits.extent))
            * 1.000_001;
        let excuses =
            self.open().is_some_and(|open| open.least <= floor.max(crossing) || open.least_from_zero <= zero);
        (tightens || excuses).then(|| self.restarted())
    }

    /// Ends its quantity. What failed there is now either real, or may be rounding.
    pub fn close(&mut self, profile: Option<&Profile>) {
        let may_be_rounding = self.is_faint() && profile.is_none_or(|profile| !profile.is_labelled);
        if let Some(failures) = &mut self.failures {
            failures.is_real |= failures.open.take().is_some() && !may_be_rounding;
        }
    }

    /// Takes the verdicts of a second look, which may have passed over values that were sure to pass.
    pub fn revise(&mut self, second: Self) {
        self.has_improved |= second.has_improved;
        (self.by_allowance, self.failures) = (second.by_allowance, second.failures);
    }
}

#[inline]
fn is_same(baseline: f64, new: f64) -> bool {
    baseline == new || (baseline.is_nan() && new.is_nan())
}

fn complex(cell: Cell) -> Option<[f64; 2]> {
    match cell {
        Cell::Complex(text) => number::complex(text),
        _ => Some([cell.number()?.to_f64(), 0.0]),
    }
}
