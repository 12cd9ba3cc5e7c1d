//! The rows that an alignment did not hand on as data.

use std::collections::BTreeMap;

use crate::outcome::{Change, Difference, Edit, Finding};
use basemint_model::{Aside, Batch, Key, Line};

#[derive(Default)]
pub(crate) struct Unpaired {
    /// By the quantity that the rows name, and by what they are if they may be no data.
    pub rows: BTreeMap<(Key, Option<Aside>), RowCounts>,
    /// The comments that both sides have. They are text, and not cells.
    pub comments: [Batch; 2],
    /// A rule left rows out.
    pub ignored_any: bool,
}

#[derive(Default)]
pub(crate) struct RowCounts {
    /// For each side: how many rows only it has, and the line and the description of the first.
    sides: [(u64, Option<(u64, String)>); 2],
    /// In how many places they were removed and inserted, where that is known.
    places: [u64; 2],
    /// Whether those lines hold a number.
    pub have_numbers: [bool; 2],
}

/// The ranks of each side that are in no pair.
pub(super) fn ranks(pairs: &[[usize; 2]], counts: [usize; 2]) -> [Vec<usize>; 2] {
    [0, 1].map(|side| {
        let mut is_paired = vec![false; counts[side]];
        pairs.iter().for_each(|pair| is_paired[pair[side]] = true);
        (0..counts[side]).filter(|&rank| !is_paired[rank]).collect()
    })
}

impl Unpaired {
    pub fn of(&mut self, quantity: Key, aside: Option<Aside>) -> &mut RowCounts {
        self.rows.entry((quantity, aside)).or_default()
    }

    /// Whether each side has rows of data left.
    pub fn has_data(&self) -> [bool; 2] {
        [0, 1].map(|side| self.rows.iter().any(|((_, aside), counts)| aside.is_none() && counts.has(side)))
    }

    pub fn add_comments(&mut self, lines: [Line; 2]) {
        self.comments.iter_mut().zip(lines).for_each(|(comments, line)| comments.push(line));
    }
}

impl RowCounts {
    pub fn in_places(places: [u64; 2]) -> Self {
        Self { places, ..Self::default() }
    }

    pub fn add(&mut self, side: usize, line: u64, describe: impl FnOnce() -> String) {
        self.add_many(side, 1, line, describe);
    }

    fn add_many(&mut self, side: usize, more: u64, line: u64, describe: impl FnOnce() -> String) {
        let (count, first) = &mut self.sides[side];
        *count += more;
        if first.as_ref().is_none_or(|(earliest, _)| line < *earliest) {
            *first = Some((line, describe()));
        }
    }

    pub fn merge(&mut self, other: &Self) {
        for (side, (count, first)) in other.sides.iter().enumerate() {
            first
                .iter()
                .for_each(|(line, description)| self.add_many(side, *count, *line, || description.clone()));
            self.places[side] += other.places[side];
            self.have_numbers[side] |= other.have_numbers[side];
        }
    }

    pub fn has(&self, side: usize) -> bool {
        self.sides[side].0 > 0
    }

    pub fn findings(self, key: &str) -> impl Iterator<Item = Finding> {
        let [lost_numbers, has_new_numbers] = self.have_numbers;
        self.differences().map(move |difference| {
            let change = match difference {
                Difference::MissingRows { edit: Some(_), .. } if !lost_numbers => Change::Wording,
                Difference::ExtraRows { edit: Some(_), .. } if !has_new_numbers => Change::Wording,
                Difference::ExtraRows { edit: Some(_), .. } => Change::NewFields,
                _ => Change::Structure,
            };
            Finding::new(key, change, difference)
        })
    }

    pub fn differences(self) -> impl Iterator<Item = Difference> {
        self.sides.into_iter().zip(self.places).enumerate().filter_map(|(side, ((count, first), places))| {
            let (line, first) = first?;
            let edit = (places > 0).then_some(Edit { line, places });
            Some(if side == 0 {
                Difference::MissingRows { count, first, edit }
            } else {
                Difference::ExtraRows { count, first, edit }
            })
        })
    }
}
