//! Where a line of text stands: in which table, and under which `line` patterns.

use std::sync::Arc;

use super::prose::Label;
use crate::key::{InText, Key};

/// Lines that follow each other, and whose numbers are named alike.
pub struct Section {
    pub names: Arc<Names>,
    /// None outside the rows of a table.
    pub block: Option<RowBlock>,
}

/// Rows that follow each other. A table may have several blocks, such as one for each step.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct RowBlock {
    pub first_line: u64,
    /// Tells its table from the others, in any version of the file.
    pub table: u64,
    /// The same for the block itself, by the integers above it and its rank among those that share them.
    pub name: u64,
}

#[derive(Default)]
pub struct Names {
    /// From 1. It is the same on each scan of one file.
    pub id: usize,
    pub heading: Option<String>,
    /// The words that the row starts with, unless they are its first number's label.
    pub row: Option<String>,
    /// What the header calls each number.
    pub columns: Arc<[String]>,
    pub lines: Vec<String>,
}

impl Section {
    #[inline]
    pub(super) fn id(&self) -> usize {
        self.names.id
    }

    /// The rank, as far as it takes part in a number's name.
    pub(super) fn named_rank(&self, rank: usize) -> usize {
        rank.min(self.names.columns.len())
    }

    pub fn key(&self, label: Label, rank: usize) -> Key {
        let (Names { heading, row, columns, lines, .. }, position) = (&*self.names, label.key());
        if heading.is_none() && row.is_none() && columns.is_empty() && lines.is_empty() {
            return position;
        }
        let above = heading.iter().chain(row).fold(Key::default(), |key, name| key.member(name));
        let key = match columns.get(rank) {
            Some(name) => above.member(name),
            None => label.key_below(&above),
        };
        key.with_text(InText {
            position: position.path().into(),
            has_heading: heading.is_some(),
            lines: lines.clone(),
        })
    }
}
