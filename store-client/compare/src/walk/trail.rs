//! The way to a value in a document.

use std::fmt::Write;

use crate::align::items::Around;
use crate::align::{Spot, hash};

#[derive(Clone, Copy)]
pub(super) enum Step<'t> {
    /// A document's key; or the place of a row, which is one of several.
    Origin {
        place: &'t dyn Fn() -> String,
        is_row: bool,
    },
    Member(&'t str),
    Index(u64),
}

#[derive(Clone, Copy)]
pub(super) struct Trail<'t> {
    step: Step<'t>,
    before: Option<&'t Trail<'t>>,
    /// Of the row that the value lies in.
    pub rank: u64,
    pub around: Around<'t>,
    /// What its items are called, if it is a list that was rearranged.
    marks: &'t [String],
}

impl<'t> Trail<'t> {
    pub fn new(step: Step<'t>, rank: u64, around: Around<'t>) -> Self {
        Self { step, before: None, rank, around, marks: &[] }
    }

    pub fn then(&'t self, step: Step<'t>) -> Self {
        Self { step, before: Some(self), marks: &[], ..*self }
    }

    pub fn within(self, around: Around<'t>) -> Self {
        Self { around, ..self }
    }

    pub fn marked(self, marks: &'t [String]) -> Self {
        Self { marks, ..self }
    }

    /// Such as `series[3].flux`.
    pub fn spell(&self) -> String {
        let mut text = self.before.map(Self::spell).unwrap_or_default();
        let _ = match self.step {
            Step::Origin { place, .. } => write!(text, "{}", place()),
            Step::Member(name) if text.is_empty() => write!(text, "{name}"),
            Step::Member(name) => write!(text, ".{name}"),
            Step::Index(index) => match self.before.and_then(|list| list.marks.get(index as usize)) {
                Some(mark) => write!(text, "[{mark}]"),
                None => write!(text, "[{index}]"),
            },
        };
        text
    }

    fn id(&self) -> u64 {
        let before = self.before.map_or(self.rank, Self::id);
        match self.step {
            Step::Origin { .. } => before,
            Step::Member(name) => hash((before, name)),
            Step::Index(index) => hash((before, index)),
        }
    }

    /// Tells the object that holds it from the others in the lists or rows around that. It is 0 if there are none.
    pub fn holder(&self) -> u64 {
        match (self.step, self.before) {
            (Step::Member(_), Some(object)) => object.indices(),
            (_, before) => before.map_or(0, Self::holder),
        }
    }

    fn indices(&self) -> u64 {
        let before = self.before.map_or(0, Self::indices);
        match self.step {
            Step::Origin { is_row: true, .. } => hash(self.rank),
            Step::Index(index) => hash((before, index)),
            Step::Origin { .. } | Step::Member(_) => before,
        }
    }

    /// The outermost of the lists that hold it, with no object between.
    fn whole(&self) -> &Self {
        self.before.filter(|_| matches!(self.step, Step::Index(_))).map_or(self, Self::whole)
    }

    /// The items of a list are rows, whether they are lists or objects. A list of numbers is one vector.
    pub fn spot(&self) -> Option<Spot> {
        let row = self.before?;
        let column = match self.step {
            Step::Index(index) => index,
            Step::Member(name) => hash(name),
            Step::Origin { .. } => return None,
        };
        match (row.step, self.step) {
            (Step::Index(index), _) => {
                Some(Spot { whole: row.whole().id(), matrix: row.before?.id(), row: index, column })
            }
            (Step::Origin { is_row: true, .. }, _) => {
                Some(Spot { whole: 0, matrix: 0, row: self.rank, column })
            }
            (_, Step::Index(_)) => Some(Spot { whole: row.id(), matrix: 0, row: 0, column: 0 }),
            _ => None,
        }
    }
}
