//! Takes rows of any format apart into what must be equal and what may be near, and pairs them by that.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;

use super::matching;
use super::points::{Points, Scale};
use crate::judge::{AxisKind, Quantity};
use crate::rules::{Extent, FileRules, KeyRules, Tolerance};
use crate::stats::Course;
use basemint_model::conventions::names_a_time;
use basemint_model::prose::{Label, Pieces, words};
use basemint_model::{Cell, Counted, Key, Line, Number, Slots, Tree};

/// From here on, a float does not hold every integer.
const EXACT_INTEGERS: u128 = 1 << 53;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Purpose {
    /// Whole rows, which are judged afterwards.
    Rows,
    /// Only their keys, so that the pairing is itself a verdict.
    Keys,
}

struct Variable {
    rules: Arc<KeyRules>,
    is_ignored: bool,
    is_float32: bool,
    is_in_baseline: bool,
}

/// One place for a number.
#[derive(Clone, Copy)]
struct Column {
    slot: usize,
    has_floats: bool,
    last_digit: f64,
}

/// The rows that have the same words, with numbers in the same places.
struct Kind {
    columns: Vec<Column>,
    ranks: [Vec<usize>; 2],
    values: [Vec<f64>; 2],
}

/// All of the baseline's rows come first.
pub(super) struct Sketches<'r> {
    rules: &'r FileRules<'r>,
    purpose: Purpose,
    slots: Slots<Variable>,
    kinds: Vec<Kind>,
    by_words: HashMap<u64, usize>,
    pub side: usize,
    /// Of the row in hand.
    words: DefaultHasher,
    numbers: Vec<(Column, f64)>,
}

impl<'r> Sketches<'r> {
    pub fn new(rules: &'r FileRules<'r>, purpose: Purpose) -> Self {
        let (slots, kinds, by_words, words, numbers) = Default::default();
        Self { rules, purpose, slots, kinds, by_words, side: 0, words, numbers }
    }

    fn variable(&self) -> impl Fn(&Key) -> Variable + use<'r> {
        let (rules, may_ignore, is_in_baseline) = (self.rules, self.purpose == Purpose::Rows, self.side == 0);
        move |key| Variable {
            rules: rules.of(key),
            is_ignored: may_ignore && rules.ignores(key),
            is_float32: false,
            is_in_baseline,
        }
    }

    pub fn slot(&mut self, key: Key, is_float32: bool) -> usize {
        let slot = self.slots.of_key(key, self.variable());
        self.slots[slot].is_float32 |= is_float32;
        slot
    }

    pub fn exact(&mut self, value: impl Hash) {
        value.hash(&mut self.words);
    }

    pub fn cell(&mut self, slot: usize, cell: Cell) {
        match (cell, cell.number()) {
            (Cell::Tree(tree), _) if !tree.is_scalar() => self.tree(slot, tree),
            (Cell::Empty, _) => {}
            _ if self.slots[slot].is_ignored => {}
            (_, Some(number)) => {
                self.exact(slot);
                self.number(slot, cell, number);
            }
            (Cell::Complex(text), _) if let Some(parts) = basemint_model::number::complex(text) => {
                parts.into_iter().for_each(|part| self.cell(slot, Cell::Number(Number::Float(part))));
            }
            (_, None) => self.exact((slot, cell.text())),
        }
    }

    fn number(&mut self, slot: usize, cell: Cell, number: Number) {
        if let Number::Int(integer) = number
            && integer.unsigned_abs() > EXACT_INTEGERS
            && self.purpose == Purpose::Keys
        {
            self.exact(integer);
        }
        let wants_digits =
            self.slots.all.get(slot).is_some_and(|(_, variable)| variable.rules.floats.last_digit > 0.0);
        let last_digit = wants_digits.then(|| cell.last_digit()).flatten().unwrap_or(f64::INFINITY);
        let column = Column { slot, has_floats: matches!(number, Number::Float(_)), last_digit };
        let value = number.to_f64();
        // One NaN and one zero, so that each sorts to one place.
        self.numbers.push((column, if value.is_nan() { f64::NAN } else { value + 0.0 }));
    }

    fn tree(&mut self, slot: usize, tree: Tree) {
        if tree.is_list() {
            return tree.items().for_each(|item| self.cell(slot, item.cell()));
        }
        for (name, member) in tree.members() {
            let child = self.slots.of_member(slot, &name, self.variable());
            let Variable { rules, is_in_baseline, .. } = &self.slots[child];
            if !rules.is_optional() && (*is_in_baseline || !rules.allows_extra()) {
                self.cell(child, member.cell());
            }
        }
    }

    /// As when they are judged, the baseline's lines name the numbers.
    pub fn line(&mut self, line: Line) {
        let (mut pieces, mut label) = (Pieces(line.text), Label::default());
        for rank in 0.. {
            let (between, cell) = pieces.next_cell();
            words(between).for_each(|word| self.exact(word));
            let Some((cell, number)) = cell.and_then(|cell| Some((cell, cell.number()?))) else { break };
            label.advance(between);
            let slot = if self.side == 0 {
                self.slots.of_number(line.section(), label, rank, self.variable())
            } else {
                usize::MAX
            };
            self.exact(u8::MAX);
            self.number(slot, cell, number);
        }
    }

    pub fn end_row(&mut self, rank: usize) {
        self.exact(self.numbers.len());
        let nth = *self.by_words.entry(std::mem::take(&mut self.words).finish()).or_insert(self.kinds.len());
        if nth == self.kinds.len() {
            let columns = self.numbers.iter().map(|(column, _)| *column).collect();
            self.kinds.push(Kind { columns, ranks: Default::default(), values: Default::default() });
        }
        let kind = &mut self.kinds[nth];
        kind.ranks[self.side].push(rank);
        for (column, (seen, value)) in kind.columns.iter_mut().zip(self.numbers.drain(..)) {
            (column.has_floats, column.last_digit) =
                (column.has_floats || seen.has_floats, column.last_digit.min(seen.last_digit));
            kind.values[self.side].push(
                if self.purpose == Purpose::Rows
                    && self
                        .slots
                        .all
                        .get(column.slot)
                        .is_some_and(|(_, variable)| variable.rules.free_sign().is_some())
                {
                    value.abs()
                } else {
                    value
                },
            );
        }
    }

    /// The ranks of the rows that pair, in the baseline's order.
    pub fn pairs(self) -> Vec<[usize; 2]> {
        let mut all = Vec::new();
        for kind in self.kinds.iter().filter(|kind| kind.ranks.iter().all(|ranks| !ranks.is_empty())) {
            let (width, counts) = (kind.columns.len(), kind.ranks.each_ref().map(Vec::len));
            let needs_scales = counts != [1; 2] || self.purpose == Purpose::Keys;
            let mut counting = Vec::from_iter(
                (0..width).filter(|&nth| needs_scales && !self.slots[kind.columns[nth].slot].is_ignored),
            );
            // Ids tell rows apart best, and what may pass beyond its tolerance worst.
            counting.sort_by_key(|&nth| {
                let rules = &self.slots[kind.columns[nth].slot].rules;
                (
                    rules.floats.norm.is_some() || rules.floats.outlier_share > 0.0 || rules.goal.is_some(),
                    kind.columns[nth].has_floats,
                )
            });
            let scales = counting.into_iter().map(|nth| self.scale(kind, nth)).collect();
            let points = Points { scales, values: kind.values.each_ref().map(Vec::as_slice), counts, width };
            let pairs = matching::pairs(&points, self.purpose == Purpose::Rows);
            all.extend(pairs.into_iter().map(|[old, fresh]| [kind.ranks[0][old], kind.ranks[1][fresh]]));
        }
        all.sort_unstable();
        all
    }

    fn scale(&self, kind: &Kind, nth: usize) -> Scale {
        let (column, width) = (kind.columns[nth], kind.columns.len());
        let (key, Variable { rules, is_float32, .. }) = &self.slots.all[column.slot];
        let mut values = Vec::from_iter(
            kind.values[0]
                .iter()
                .copied()
                .skip(nth)
                .step_by(width)
                .filter(|value| Counted::ALL.includes(*value)),
        );
        let (quantity, mut course) = (
            Quantity { is_float32: *is_float32, axis: AxisKind::Coordinate, ..Quantity::default() },
            Course::default(),
        );
        if self.purpose == Purpose::Keys {
            values.sort_unstable_by(f64::total_cmp);
        }
        values.iter().for_each(|value| course.add(*value));
        let tolerance = match (column.has_floats, self.purpose) {
            (true, _) => rules.floats,
            (false, Purpose::Rows) => rules.integers,
            (false, Purpose::Keys) => Tolerance::default(),
        };
        // Points that fill several dimensions lie further apart than their values do on any one axis.
        let axes = if names_a_time(key.name()) {
            1
        } else {
            kind.columns.iter().filter(|column| column.has_floats).count().max(1)
        };
        let most =
            course.steps().filter(|_| self.purpose == Purpose::Keys).map_or(f64::INFINITY, |(steps, ..)| {
                quantity.axis_limit(rules, &course) * (steps as f64).powf(1.0 - 1.0 / axes as f64)
            });
        values.retain(|value| *value != 0.0);
        let middle = values.len() / 2;
        let median = if values.is_empty() {
            0.0
        } else {
            values.select_nth_unstable_by(middle, |one, other| one.abs().total_cmp(&other.abs())).1.abs()
        };
        let noise = (quantity.noise_share().min(tolerance.rtol) * median).min(most);
        let digits = Some(tolerance.last_digit * column.last_digit * 1.001)
            .filter(|step| step.is_finite())
            .unwrap_or(0.0);
        let extent = Extent { largest: course.largest(), range: (course.high - course.low).max(0.0) };
        Scale { column: nth, tolerance, extent, most, least: noise.max(digits) }
    }
}
