//! The running sums behind one variable's figures.

use super::checksum::Checksum;
use super::figures::OfMember;
use super::lanes::Lanes;
use super::{Figures, Gather};
use crate::rules::{KeyRules, half_unit};
use basemint_model::json::{Value, round};
use basemint_model::{Cell, Number, SENTINEL, Tree, number};

/// Small, ordinary and huge values are summed apart, each times its factor, so that no square
/// overflows or vanishes.
const FACTORS: [f64; 3] = [1e200, 1.0, 1e-200];
const SMALL: f64 = 1e-140;
const HUGE: f64 = 1e140;

#[derive(Clone)]
pub(super) struct Statistics {
    finite: u64,
    nans: u64,
    /// Negative, then positive.
    infinities: [u64; 2],
    fills: u64,
    gaps: u64,
    /// Strings, booleans and nulls.
    others: u64,
    /// The first of those, if it is short.
    first_other: Option<Value>,
    checksum: Checksum,
    min: f64,
    max: f64,
    /// The exact extremes of the integers, and how many there are.
    integers: (i128, i128, u64),
    /// The magnitude that the floor multiplies.
    scale: f64,
    modulus: Option<f64>,
    non_finite_complex: u64,
    /// The text of its largest float.
    peak: Vec<u8>,
    lists: u64,
    faintest: Option<(f64, u64)>,
    sums: [f64; 3],
    squares: [f64; 3],
    /// The bits of a float grow as its logarithm does, and add up exactly. Their sum, and their number.
    magnitudes: (u128, u64),
    negatives: u64,
    /// Of a table's complex cells.
    parts: [f64; 2],
    /// Only for a run of an ensemble.
    pub lanes: Option<Lanes>,
    /// How deeply its lists are nested.
    depth: u64,
}

impl Default for Statistics {
    fn default() -> Self {
        Self {
            finite: 0,
            nans: 0,
            infinities: [0; 2],
            fills: 0,
            gaps: 0,
            others: 0,
            first_other: None,
            checksum: Checksum::default(),
            min: f64::INFINITY,
            max: f64::NEG_INFINITY,
            integers: (i128::MAX, i128::MIN, 0),
            scale: 0.0,
            modulus: None,
            non_finite_complex: 0,
            peak: Vec::new(),
            lists: 0,
            faintest: None,
            sums: [0.0; 3],
            squares: [0.0; 3],
            magnitudes: (0, 0),
            negatives: 0,
            parts: [0.0; 2],
            lanes: None,
            depth: 0,
        }
    }
}

impl Statistics {
    pub fn new(is_member: bool) -> Self {
        Self { lanes: is_member.then(Lanes::default), ..Self::default() }
    }

    fn next_position(&self) -> u64 {
        self.count() + self.gaps
    }

    #[inline]
    pub fn add_float(&mut self, value: f64) {
        if !value.is_finite() {
            let count =
                if value.is_nan() { &mut self.nans } else { &mut self.infinities[usize::from(value > 0.0)] };
            *count += 1;
            return;
        }
        self.finite += 1;
        self.min = self.min.min(value);
        self.max = self.max.max(value);
        self.scale = self.scale.max(if value.abs() < SENTINEL { value.abs() } else { 0.0 });
        self.magnitudes.0 += u128::from(value.abs().to_bits());
        self.magnitudes.1 += u64::from(value != 0.0);
        self.negatives += u64::from(value < 0.0);
        let class = usize::from(value.abs() >= SMALL) + usize::from(value.abs() > HUGE);
        let scaled = value * FACTORS[class];
        self.sums[class] += scaled;
        self.squares[class] += scaled * scaled;
    }

    #[inline]
    fn add_number(&mut self, number: Number) {
        if let Number::Int(integer) = number {
            let (min, max, count) = self.integers;
            self.integers = (min.min(integer), max.max(integer), count + 1);
        }
        let (value, position) = (number.to_f64(), self.next_position());
        self.lanes.iter_mut().filter(|_| value.is_finite()).for_each(|lanes| lanes.add(position, value));
        self.add_float(value);
    }

    /// Adds a value that is no list or object.
    fn add_value(&mut self, value: &Value) {
        const SHORT: usize = 80;
        if let Some(number) = Number::of(value) {
            return self.add_number(number);
        }
        if self.others == 0 && value.as_str().is_none_or(|text| text.len() <= SHORT) {
            self.first_other = Some(value.clone());
        }
        self.others += 1;
        self.checksum.add(value.to_string().as_bytes());
    }

    pub fn merge(&mut self, other: Self) {
        let position = self.next_position();
        self.lanes.iter_mut().zip(other.lanes).for_each(|(own, theirs)| own.append(position, theirs));
        self.depth = self.depth.max(other.depth);
        let theirs = other.faintest.map(|(scale, nth)| (scale, self.lists + nth));
        self.faintest =
            self.faintest.into_iter().chain(theirs).min_by(|one, other| one.0.total_cmp(&other.0));
        self.lists += other.lists;
        other.modulus.into_iter().for_each(|modulus| self.add_modulus(modulus));
        if other.scale > self.scale || self.finite == 0 {
            self.peak = other.peak;
        }
        self.non_finite_complex += other.non_finite_complex;
        self.finite += other.finite;
        self.magnitudes = (self.magnitudes.0 + other.magnitudes.0, self.magnitudes.1 + other.magnitudes.1);
        self.negatives += other.negatives;
        self.parts = [0, 1].map(|part| self.parts[part] + other.parts[part]);
        self.nans += other.nans;
        self.fills += other.fills;
        self.gaps += other.gaps;
        self.others += other.others;
        self.first_other = self.first_other.take().or(other.first_other);
        self.checksum.merge(other.checksum);
        self.infinities = [0, 1].map(|sign| self.infinities[sign] + other.infinities[sign]);
        (self.min, self.max, self.scale) =
            (self.min.min(other.min), self.max.max(other.max), self.scale.max(other.scale));
        let ((min, max, count), (other_min, other_max, other_count)) = (self.integers, other.integers);
        self.integers = (min.min(other_min), max.max(other_max), count + other_count);
        self.sums = [0, 1, 2].map(|class| self.sums[class] + other.sums[class]);
        self.squares = [0, 1, 2].map(|class| self.squares[class] + other.squares[class]);
    }

    pub fn count(&self) -> u64 {
        self.finite + self.nans + self.infinities[0] + self.infinities[1] + self.fills + self.others
    }

    /// Among its finite numbers.
    pub fn largest(&self) -> f64 {
        if self.finite == 0 { 0.0 } else { self.min.abs().max(self.max.abs()) }
    }

    /// Completes an array's `description`. Noise would churn a summary's mean, or an extreme near zero. So
    /// the mean keeps only the digits that the largest magnitude has, and such an extreme is written as zero.
    pub fn figures(&self, description: Figures, kept: Option<u32>, rules: &KeyRules) -> Figures {
        const NOISE: f64 = 1e-14;
        let needs_all = self.finite > self.integers.2
            && kept.is_some_and(|kept| rules.outdoes_rounding(self.largest(), kept));
        let figures = kept.filter(|_| !needs_all).unwrap_or(17);
        let noise = match rules.judge.floor.get() {
            _ if kept.is_none() || self.finite < 2 => 0.0,
            Some(floor) => floor * self.scale,
            None => NOISE.min(rules.floats.rtol) * self.scale.min(1.0),
        };
        let extreme = |float: f64, integer: i128| match float {
            _ if self.integers.2 == self.finite => Value::from(integer),
            _ if float.abs() <= noise => Value::Float(0.0),
            _ => Value::Float(round(float, figures) + 0.0),
        };
        let (count, has_several) = (self.count(), self.finite > 1);
        let text = self.first_other.clone().filter(|_| count == 1);
        Figures {
            shape: description.shape.or_else(|| (count > 1).then(|| vec![count])),
            figures: needs_all.then_some(figures),
            nan_count: (self.nans > 0 || count > self.others.max(1)).then_some(self.nans),
            negative_infinity_count: self.infinities[0],
            infinity_count: self.infinities[1],
            fill_count: self.fills,
            text_count: self.others,
            text_checksum: self.checksum.text().filter(|_| text.is_none()),
            text,
            value: (self.finite == 1).then(|| extreme(self.min, self.integers.0)),
            min: has_several.then(|| extreme(self.min, self.integers.0)),
            max: has_several.then(|| extreme(self.max, self.integers.1)),
            mean: has_several.then(|| quantise(self.mean(), self.largest(), figures)),
            norm: has_several.then(|| round(self.norm(), figures)),
            floor_scale: (has_several && self.largest() >= SENTINEL).then(|| round(self.scale, figures)),
            modulus: self.modulus.map(|modulus| round(modulus, figures)),
            last_digit: (rules.floats.last_digit > 0.0).then(|| number::last_digit(&self.peak)).flatten(),
            non_finite_complex: self.non_finite_complex,
            lanes: self.lanes.as_ref().filter(|_| has_several).map(Lanes::means).unwrap_or_default(),
            depth: self.lanes.as_ref().and(Some(self.depth)).filter(|depth| *depth > 0),
            lists: self.lists,
            faintest: self.faintest,
            count,
            gaps: self.gaps,
            ..description
        }
    }

    pub fn of_member(&self) -> Option<OfMember> {
        let (sum, count) = self.magnitudes;
        let magnitude = sum.checked_div(count.into()).map_or(0.0, |bits| f64::from_bits(bits as u64));
        (self.count() > 1 || self.parts != [0.0; 2]).then_some(OfMember {
            magnitude,
            not_positive: [self.negatives, self.finite - count],
            parts: self.parts.map(|sum| sum / self.others.max(1) as f64),
        })
    }

    fn mean(&self) -> f64 {
        (0..3)
            .map(|class| self.sums[class] / self.finite as f64 / FACTORS[class])
            .sum::<f64>()
            .clamp(self.min, self.max)
    }

    fn norm(&self) -> f64 {
        (0..3).map(|class| self.squares[class].sqrt() / FACTORS[class]).fold(0.0, f64::hypot).min(f64::MAX)
    }
}

impl Gather for Statistics {
    #[inline]
    fn add(&mut self, cell: Cell, _: u64) {
        match (cell, cell.number()) {
            (_, Some(number)) => {
                if number.to_f64().abs() > self.scale || self.finite == 0 {
                    self.peak.clear();
                    self.peak.extend_from_slice(cell.digits());
                }
                self.add_number(number);
            }
            (Cell::Fill, _) => self.fills += 1,
            (Cell::Complex(text), _) => {
                let modulus = number::complex(text).map_or(0.0, |[real, imaginary]| real.hypot(imaginary));
                self.add_value(&cell.value());
                let parts = number::complex(text).filter(|_| modulus.is_finite()).unwrap_or_default();
                self.parts = [0, 1].map(|part| self.parts[part] + parts[part]);
                self.add_modulus(modulus);
                self.non_finite_complex += u64::from(!modulus.is_finite());
            }
            _ => self.add_value(&cell.value()),
        }
    }

    fn add_gap(&mut self) {
        self.gaps += 1;
    }

    fn add_list(&mut self, list: Tree) {
        let mut own = Self { lists: 1, ..Self::new(self.lanes.is_some()) };
        own.depth = self.lanes.as_ref().map_or(0, |_| depth(list));
        list.each_leaf(&mut |item| {
            if item.is_scalar() {
                own.add(item.cell(), 0);
            }
        });
        own.faintest = (own.scale > 0.0).then_some((own.scale, 1));
        if own.count() > 0 {
            self.merge(own);
        }
    }

    fn add_modulus(&mut self, modulus: f64) {
        self.modulus = Some(self.modulus.unwrap_or(0.0).max(modulus).min(f64::MAX));
    }
}

fn depth(list: Tree) -> u64 {
    1 + list.items().filter(|item| item.is_list()).map(depth).max().unwrap_or(0)
}

/// Rounds to the place of the last of `figures` digits of `largest`.
fn quantise(value: f64, largest: f64, figures: u32) -> f64 {
    let unit = 2.0 * half_unit(largest, figures);
    let quantised = (value / unit).round() * unit;
    round(if quantised.is_finite() { quantised } else { value }, figures) + 0.0
}
