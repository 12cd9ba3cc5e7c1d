//! Hands each value of one side's documents and frames to whatever gathers for its key.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use super::Labels;
use super::checksum::Checksum;
use basemint_model::prose::{Label, Pieces, has_letters, wording, words};
use basemint_model::{Aside, Cell, Frame, Key, Line, Number, ReadError, RowKind, Slots, Tree, number};

pub(crate) trait Gather {
    /// Whether it minds the `section`, which takes time to find.
    const HAS_SECTIONS: bool = false;

    /// Values of one `section` stand under the same labels, with no other words between them.
    fn add(&mut self, cell: Cell, section: u64);

    /// The scalars in a list, or in lists of lists.
    fn add_list(&mut self, list: Tree);

    /// A place where a value should be, and is not.
    fn add_gap(&mut self) {}

    /// The value just added is a part of a complex number of this size.
    fn add_modulus(&mut self, _modulus: f64) {}
}

pub(crate) struct Gatherer<'c, T> {
    /// None for a key that is not wanted.
    pub slots: Slots<Option<T>>,
    /// Of all but the numbers of a text file.
    pub words: Checksum,
    /// Otherwise a table's comment is a row like any other, as it is in every committed summary.
    pub skips_comments: bool,
    create: &'c dyn Fn(&Key) -> Option<T>,
    columns: Vec<usize>,
    section: u64,
    last_labels: u64,
}

impl<'c, T: Gather> Gatherer<'c, T> {
    pub fn new(create: &'c dyn Fn(&Key) -> Option<T>) -> Self {
        let (slots, words, columns) = Default::default();
        Self { slots, words, skips_comments: false, create, columns, section: 0, last_labels: 0 }
    }

    /// Hands over what has been gathered so far.
    pub fn take(&mut self) -> impl Iterator<Item = (Key, T)> + use<T> {
        self.columns.clear();
        std::mem::take(&mut self.slots).all.into_iter().filter_map(|(key, state)| Some((key, state?)))
    }

    pub fn document(&mut self, key: &Key, tree: Tree) {
        let slot = self.slots.of_key(key.clone(), self.create);
        self.tree(slot, tree, 0);
    }

    fn cell(&mut self, slot: usize, cell: Cell, section: u64) {
        match (cell, &mut self.slots[slot]) {
            (Cell::Tree(tree), _) if !tree.is_scalar() => self.tree(slot, tree, section),
            (_, None) => {}
            (Cell::Empty, Some(state)) => state.add_gap(),
            (_, Some(state)) => state.add(cell, section),
        }
    }

    fn tree(&mut self, slot: usize, tree: Tree, section: u64) {
        if tree.is_list() {
            self.slots[slot].iter_mut().for_each(|state| state.add_list(tree));
            tree.each_leaf(&mut |item| {
                if item.is_object() {
                    self.tree(slot, item, section);
                }
            });
        } else if tree.is_object() {
            let members = tree.members();
            let labels = members.iter().filter(|_| T::HAS_SECTIONS).map(|(_, member)| member.cell());
            let section = labels.fold(section, with_label);
            for (name, member) in members {
                let child = self.slots.of_member(slot, &name, self.create);
                self.tree(child, member, section);
            }
        } else {
            self.cell(slot, tree.cell(), section);
        }
    }

    /// With `labels`, each value goes to the quantity that its row names. It stops once `goes_on` says so.
    pub fn frame(
        &mut self,
        frame: &Frame,
        labels: Option<&Labels>,
        mut goes_on: impl FnMut(&mut Self) -> bool,
    ) -> Result<(), ReadError> {
        let labels = labels.map(|labels| labels.in_frame(frame)).transpose()?;
        let visit = |row: Line| {
            if frame.kind == RowKind::Prose {
                self.line(row);
                return Ok(goes_on(self));
            }
            let is_comment = frame.rows.aside(row.text) == Some(Aside::Comment);
            if is_comment && self.skips_comments {
                return Ok(true);
            }
            let mut cells = Vec::with_capacity(self.columns.len());
            frame.rows.split(row, &mut cells)?;
            if cells.len() < frame.columns.len() && !is_comment {
                cells.resize(frame.columns.len(), Cell::Empty);
            }
            if labels.as_ref().is_some_and(|labels| labels.is_ignored(&cells) || labels.is_small(&cells)) {
                return Ok(true);
            }
            let row_labels = cells.iter().copied().filter(|_| T::HAS_SECTIONS).fold(0, with_label);
            self.section += u64::from(std::mem::replace(&mut self.last_labels, row_labels) != row_labels);
            for index in self.columns.len()..cells.len() {
                self.columns.push(self.slots.of_key(frame.column(index).key, self.create));
            }
            let quantity = labels.as_ref().and_then(|labels| labels.quantity(&cells));
            let quantity = quantity.map(|key| self.slots.of_key(key, self.create));
            for (index, &cell) in cells.iter().enumerate() {
                let slot = match quantity {
                    _ if labels.as_ref().is_some_and(|labels| labels.keys.contains(&index)) => continue,
                    Some(parent) => {
                        self.slots.of_member(parent, frame.column(index).key.shown(), self.create)
                    }
                    None => self.columns[index],
                };
                // Each line of JSON has labels of its own.
                self.cell(slot, cell, if frame.kind == RowKind::Trees { 0 } else { self.section });
            }
            Ok(goes_on(self))
        };
        frame.each_row(visit).map(drop)
    }

    fn line(&mut self, line: Line) {
        let has_words = has_letters(line.text);
        self.section += u64::from(has_words);
        let mut series = Series::on(line, has_words && T::HAS_SECTIONS);
        let (mut pieces, mut label, mut modulus) = (Pieces(line.text), Label::default(), None);
        for rank in 0.. {
            let (between, cell) = pieces.next_cell();
            if !between.is_empty() {
                self.words.add(words(between).flat_map(|word| word.iter().chain(b" ")));
            }
            // Fortran prints a number that does not fit as stars.
            if let Some(stars) = between.windows(3).position(|bytes| bytes == b"***") {
                let mut lost = label;
                lost.advance(between[..stars].trim_ascii());
                // Stars that frame a heading are none.
                if !(has_words && lost.words.is_empty()) {
                    let slot = self.slots.of_number(line.section(), lost, rank, self.create);
                    self.cell(slot, Cell::Empty, 0);
                }
            }
            let Some((cell, number)) = cell.and_then(|cell| Some((cell, cell.number()?))) else { break };
            label.advance(between);
            let section = series.next(label, number);
            let as_real = number::imaginary_part(pieces.0).map(|(part, _)| part.hypot(number.to_f64()));
            let size = std::mem::replace(&mut modulus, as_real).or(as_real);
            let slot = self.slots.of_number(line.section(), label, rank, self.create);
            if let Some(state) = &mut self.slots[slot] {
                state.add(cell, if label.words.is_empty() { self.section } else { section });
                size.into_iter().for_each(|size| state.add_modulus(size));
            }
        }
        self.section += u64::from(has_words);
    }
}

/// Tells apart the quantities that share a label in a text: `mass of ice: total 1` and `mass of air: total 2`, or
/// `tally 1: 5.0` and `tally 2: 7.0`.
struct Series {
    wording: u64,
    index: u64,
}

impl Series {
    fn on(line: Line, minds_words: bool) -> Self {
        Self { wording: if minds_words { wording(line.text) } else { 0 }, index: 0 }
    }

    /// The section of the line's next number.
    fn next(&mut self, label: Label, number: Number) -> u64 {
        if label.column != 1 {
            return self.index ^ self.wording;
        }
        self.index = if let Number::Int(integer) = number { integer as u64 } else { 0 };
        self.wording
    }
}

/// The section in which a line's number of that `rank` is gathered, if it has a label.
pub(crate) fn series_of(line: Line, rank: usize) -> Option<u64> {
    let (mut pieces, mut label, mut series) = (Pieces(line.text), Label::default(), Series::on(line, true));
    let mut section = None;
    for _ in 0..=rank {
        let (between, cell) = pieces.next_cell();
        label.advance(between);
        section = Some(series.next(label, cell?.number()?));
    }
    section
}

/// Mixes in a cell that may name a quantity. A date does not, nor does a word for a missing value.
fn with_label(hash: u64, cell: Cell) -> u64 {
    match cell {
        Cell::Text(
            [b'0'..=b'9', b'0'..=b'9', b'0'..=b'9', b'0'..=b'9', b'-' | b'/', ..] | b"NA" | b"N/A",
        ) => hash,
        Cell::Text(text) | Cell::Quoted(text) => {
            BuildHasherDefault::<DefaultHasher>::new().hash_one((hash, text))
        }
        _ => hash,
    }
}
