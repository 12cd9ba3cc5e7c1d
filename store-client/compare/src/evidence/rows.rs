//! The rows of a table, and the lines of a text, that changed most.

use std::ops::Range;

use bincode::{Decode, Encode};

use super::{Axis, Curves, Series, Worst};
use basemint_model::prose::{Pieces, same_words};
use basemint_model::{Key, Line};

/// The most bytes of a cell, or of a part of a line.
const EXCERPT: usize = 70;

#[derive(Clone, Encode, Decode)]
pub struct ChangedRows {
    /// What names a row: its key, or the first column. Empty where only its line does.
    pub heading: String,
    /// The worst columns, in the table's order.
    pub columns: Vec<String>,
    /// The worst rows, in the table's order.
    pub rows: Vec<ChangedRow>,
    /// How many rows differ in these columns.
    pub count: u64,
}

#[derive(Clone, Encode, Decode)]
pub struct ChangedRow {
    /// In the new file.
    pub line: u64,
    pub name: String,
    pub cells: Vec<ChangedCell>,
}

#[derive(Clone, Default, Encode, Decode)]
pub struct ChangedCell {
    pub baseline: String,
    pub new: String,
    pub fails: bool,
}

#[derive(Clone, Encode, Decode)]
pub struct ChangedLines {
    /// The worst, in the file's order.
    pub lines: Vec<ChangedLine>,
    /// How many differ in their words, or in a plotted key.
    pub count: u64,
}

#[derive(Clone, Encode, Decode)]
pub struct ChangedLine {
    /// In the new file.
    pub number: u64,
    /// Of the baseline and the new line: what comes before the worst change, that change, and the rest.
    pub sides: [[String; 3]; 2],
}

/// Follows a table's rows while they are judged.
#[derive(Default)]
pub(crate) struct RowWatch {
    /// Each with its cells in the watched columns, by name.
    pub rows: Worst<(ChangedRow, Vec<(String, ChangedCell)>)>,
    /// The first column's last value, and whether that has ever failed to rise.
    last: Option<f64>,
    is_unordered: bool,
    /// The points are indexed by their lines, and not by their rank.
    is_by_line: bool,
}

impl RowWatch {
    pub fn follow(&mut self, first_column: Option<f64>, is_by_line: bool) {
        self.is_by_line = is_by_line;
        self.is_unordered |= is_by_line || first_column <= self.last;
        self.last = first_column;
    }

    /// Along the `first` column if that rises, and else by row.
    pub fn series(&self, key: &Key, curves: Curves, first: Option<&Key>) -> Option<Series> {
        let coordinate = first.filter(|_| !self.is_unordered).map(Key::shown);
        let axis = Axis {
            is_coordinate: coordinate.is_some(),
            ..Axis::counting(coordinate.unwrap_or(if self.is_by_line { "line" } else { "row" }))
        };
        let mut series = curves.series(key, axis)?;
        series
            .points
            .iter_mut()
            .filter(|_| coordinate.is_none())
            .for_each(|point| point.x = (point.index + u64::from(!self.is_by_line)) as f64);
        Some(series)
    }

    pub fn changed(self, heading: &str) -> Option<ChangedRows> {
        let (count, mut kept, mut columns) = (self.rows.count, self.rows.into_items(), Vec::new());
        kept.sort_by_key(|(row, _)| row.line);
        for (name, _) in kept.iter().flat_map(|(_, cells)| cells) {
            columns.extend((!columns.contains(name)).then(|| name.clone()));
        }
        let in_columns = |(row, cells): (ChangedRow, Vec<(String, ChangedCell)>)| {
            let cell =
                |column: &String| cells.iter().find(|(name, _)| name == column).map(|(_, cell)| cell.clone());
            ChangedRow {
                cells: columns.iter().map(|column| cell(column).unwrap_or_default()).collect(),
                ..row
            }
        };
        let rows = kept.into_iter().map(in_columns).collect();
        (count > 0).then(|| ChangedRows { heading: heading.into(), columns, rows, count })
    }
}

impl Worst<ChangedLine> {
    pub fn changed(self) -> Option<ChangedLines> {
        let (count, mut lines) = (self.count, self.into_items());
        lines.sort_by_key(|line| line.number);
        (count > 0).then_some(ChangedLines { lines, count })
    }
}

impl ChangedLine {
    /// The change is the number of that rank on each line, or else lies in their words.
    pub(crate) fn new(lines: [Line; 2], nth: Option<usize>) -> Self {
        let (mut pieces, mut rank) = (lines.map(|line| Pieces(line.text)), 0);
        let spans = loop {
            let rests = [pieces[0].0, pieces[1].0];
            let read = pieces.each_mut().map(Pieces::advance);
            if !same_words(read[0].0, read[1].0) || read.iter().any(|(_, number)| number.is_none()) {
                break reworded(lines, rests);
            }
            if nth == Some(rank) {
                break [0, 1].map(|side| {
                    let from_number = rests[side].trim_ascii_start()[read[side].0.len()..].trim_ascii_start();
                    lines[side].text.len() - from_number.len()..lines[side].text.len() - pieces[side].0.len()
                });
            }
            rank += 1;
        };
        Self {
            number: lines[1].number,
            sides: [0, 1].map(|side| parts(lines[side].text, spans[side].clone())),
        }
    }
}

/// What lies between the start and the end that `rests` share, in whole words.
fn reworded(lines: [Line; 2], rests: [&[u8]; 2]) -> [Range<usize>; 2] {
    let [old, fresh] = rests;
    let is_within_word = |byte: &u8| !byte.is_ascii() || byte.is_ascii_alphanumeric();
    let shared = old.iter().zip(fresh).take_while(|(old, fresh)| old == fresh).count();
    let head = shared - old[..shared].iter().rev().take_while(|byte| is_within_word(byte)).count();
    let shared = old[head..]
        .iter()
        .rev()
        .zip(fresh[head..].iter().rev())
        .take_while(|(old, fresh)| old == fresh)
        .count();
    let tail = shared - old[old.len() - shared..].iter().take_while(|byte| is_within_word(byte)).count();
    [0, 1].map(|side| lines[side].text.len() - rests[side].len() + head..lines[side].text.len() - tail)
}

fn parts(line: &[u8], span: Range<usize>) -> [String; 3] {
    let cut = span.start.saturating_sub(EXCERPT);
    let before = String::from_utf8_lossy(&line[cut..span.start]);
    [
        format!("{}{before}", if cut > 0 { "…" } else { "" }),
        excerpt(&line[span.clone()]),
        excerpt(&line[span.end..]),
    ]
}

pub(crate) fn excerpt(text: &[u8]) -> String {
    let start = String::from_utf8_lossy(&text[..text.len().min(EXCERPT)]);
    format!("{start}{}", if text.len() > EXCERPT { "…" } else { "" })
}
