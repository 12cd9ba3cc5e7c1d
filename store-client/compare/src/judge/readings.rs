//! The numbers of a table, a text or a document that wait for their errors, or for their values.

use super::failures::Place;
use crate::rules::Sigma;
use basemint_model::uncertainty::{self, Measurement};
use basemint_model::{Cell, Number};

#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) enum Role {
    /// Another key has their errors.
    Values,
    Inline,
    /// They are judged as ever, in case no values ask for them.
    #[default]
    Errors,
}

impl Role {
    pub fn of(sigma: Option<Sigma>, may_hold_errors: bool) -> Option<Self> {
        match sigma {
            Some(Sigma::Named(_)) => Some(Self::Values),
            _ if may_hold_errors => Some(Self::Errors),
            Some(Sigma::Inline) => Some(Self::Inline),
            None => None,
        }
    }
}

#[derive(Clone, Default)]
pub(crate) struct Readings {
    pub role: Role,
    /// The baseline's and the new one. What is no number stands as NaN, so that values and errors stay in step.
    pub pairs: Vec<[f64; 2]>,
    /// Of inline values.
    pub errors: Vec<[f64; 2]>,
    /// A sum over the objects that hold them, each by its place in the lists around it. It is 0 without such lists.
    pub holders: u64,
    positions: Vec<u64>,
    /// By the index of their pair, for the places that have one.
    names: Vec<(usize, String)>,
}

impl Readings {
    pub fn new(role: Role) -> Self {
        Self { role, ..Self::default() }
    }

    /// Gives `place` back, unless the verdict on these cells is now left to their errors.
    pub fn take<P: FnOnce() -> Place>(&mut self, cells: [Cell; 2], place: P) -> Option<P> {
        let pair = cells.map(|cell| cell.number().map_or(f64::NAN, Number::to_f64));
        match (self.role, cells) {
            (Role::Errors, _) => self.pairs.push(pair),
            (Role::Values, _) if pair.iter().all(|value| value.is_finite()) => {
                self.push(pair, place());
                return None;
            }
            (Role::Values, _) => self.push([f64::NAN; 2], Place::default()),
            (Role::Inline, [Cell::Text(_) | Cell::Quoted(_) | Cell::Tree(_), _]) => {
                let texts = cells.map(Cell::text);
                if let [Some(old), Some(fresh)] =
                    texts.each_ref().map(|text| uncertainty::parse(text.as_bytes()))
                    && old.1 == fresh.1
                {
                    self.push_inline([&old.0, &fresh.0], place());
                    return None;
                }
            }
            (Role::Inline, _) => {}
        }
        Some(place)
    }

    pub fn note_holder(&mut self, holder: u64) {
        self.holders = self.holders.wrapping_add(holder);
    }

    pub fn push_inline(&mut self, sides: [&Measurement; 2], place: Place) {
        self.errors.push(sides.map(|side| side.error));
        self.push(sides.map(|side| side.value), place);
    }

    fn push(&mut self, pair: [f64; 2], (position, name): Place) {
        self.names.extend((!name.is_empty()).then_some((self.pairs.len(), name)));
        self.positions.push(position);
        self.pairs.push(pair);
    }

    pub fn append(&mut self, later: Self) {
        let before = self.pairs.len();
        self.names.extend(later.names.into_iter().map(|(index, name)| (before + index, name)));
        self.holders = self.holders.wrapping_add(later.holders);
        self.pairs.extend(later.pairs);
        self.errors.extend(later.errors);
        self.positions.extend(later.positions);
    }

    /// `row` is what its positions count, if they count anything.
    pub fn place(&self, index: usize, row: Option<&str>) -> String {
        match self.names.binary_search_by_key(&index, |(own, _)| *own) {
            Ok(found) => self.names[found].1.clone(),
            Err(_) => row.map(|row| format!("{row} {}", self.positions[index])).unwrap_or_default(),
        }
    }
}
