//! Finds a table's delimiter, titles and header from its first lines.

use std::collections::BTreeMap;

use super::cell::{Mark, cell, with_mark};
use super::fields::{BLANKS, Row};
use crate::text::lines::{Lines, ends_in_quotes};
use basemint_model::Decimal;
use basemint_model::limits::TABLE_COLUMNS;
use basemint_model::prose::words;
use basemint_model::{Cell, ReadError, number};

const SAMPLE_LINES: usize = 500;
const SAMPLE_BYTES: usize = 1 << 20;

/// In order of preference: a file that fits both `;` and `,` has decimal commas.
const DELIMITERS: [u8; 4] = [b'\t', b';', b',', b'|'];

/// The first lines that count.
#[derive(Default)]
pub(super) struct Sample {
    lines: Vec<(u64, Vec<u8>)>,
    /// What Excel's `sep=;` line declares, and that line's number or 0.
    separator: Option<u8>,
    pub separator_line: u64,
}

impl Sample {
    pub fn take(mut lines: Lines) -> Result<Self, ReadError> {
        let (mut sample, mut bytes) = (Self::default(), 0);
        while sample.lines.len() < SAMPLE_LINES
            && bytes < SAMPLE_BYTES
            && let Some(line) = lines.next()?
        {
            if let (1, &[b's', b'e', b'p', b'=', mark]) = (line.number, line.text) {
                (sample.separator, sample.separator_line) = (Some(mark), 1);
                continue;
            }
            bytes += line.text.len();
            sample.lines.push((line.number, line.text.into()));
        }
        Ok(sample)
    }

    /// The rows that are not blank. Those beyond the limit on columns are cut, and refused when read.
    pub fn rows(&self, delimiter: u8) -> Vec<Row> {
        let (mut rows, mut text) = (Vec::new(), Vec::new());
        for (index, (number, line)) in self.lines.iter().enumerate() {
            let is_open = ends_in_quotes(line, delimiter, !text.is_empty()) && index + 1 < self.lines.len();
            text.extend_from_slice(line);
            if is_open {
                text.push(b'\n');
                continue;
            }
            match Row::new(*number, std::mem::take(&mut text), delimiter, TABLE_COLUMNS + 1) {
                row if row.record.len() > TABLE_COLUMNS => break,
                row => rows.extend((row.extent() > 0).then_some(row)),
            }
        }
        rows
    }

    /// The delimiter that gives the most rows one width.
    pub fn delimiter(&self, decimal: Option<Decimal>) -> Result<u8, ReadError> {
        let fit = |delimiter: u8| {
            let rows = self.rows(delimiter);
            let (width, count) =
                most_common(rows.iter().filter(|row| !is_comment(row)).map(|row| row.record.len()));
            (width > 1).then_some((count, delimiter))
        };
        let blanks = self.has_spaced_numbers().then_some(BLANKS);
        let candidates = DELIMITERS.into_iter().chain(blanks);
        let best = || candidates.rev().filter_map(fit).max_by_key(|(count, _)| *count);
        match (self.separator.or_else(|| Some(best()?.1)).or(blanks), decimal) {
            (None | Some(b','), Some(Decimal::Comma)) if self.may_be_one_column() => Ok(b';'),
            (None | Some(b','), None) if self.may_be_one_column() && self.starts_with_one_cell() => {
                Err(ReadError::new(
                    "it may be one column with decimal commas, or two columns; \
                     set `decimal = \",\"` or `decimal = \".\"` in a [[compare]] rule",
                ))
            }
            (found, _) => Ok(found.unwrap_or(b',')),
        }
    }

    fn texts(&self) -> impl Iterator<Item = &[u8]> {
        self.lines.iter().map(|(_, text)| text.trim_ascii_end())
    }

    fn has_spaced_numbers(&self) -> bool {
        let is_spaced = |line: &&[u8]| {
            words(line).nth(1).is_some() && words(line).any(|word| number::parse(word).is_some())
        };
        2 * self.texts().filter(is_spaced).count() >= self.lines.len()
    }

    /// Whether there are commas, and each could be a number's decimal mark.
    fn may_be_one_column(&self) -> bool {
        let mut with_commas = self.texts().filter(|line| line.contains(&b',')).peekable();
        with_commas.peek().is_some() && with_commas.all(|line| with_mark(line, Decimal::Comma).is_some())
    }

    fn starts_with_one_cell(&self) -> bool {
        self.texts().find(|line| !line.starts_with(b"#")).is_some_and(|line| !line.contains(&b','))
    }
}

/// The commonest width, the wider in a tie, and how often it occurs.
fn most_common(widths: impl Iterator<Item = usize>) -> (usize, usize) {
    let mut counts = BTreeMap::new();
    widths.for_each(|width| *counts.entry(width).or_insert(0) += 1);
    counts.into_iter().max_by_key(|(_, count)| *count).unwrap_or_default()
}

fn is_comment(row: &Row) -> bool {
    row.cell(0).starts_with(b"#") && (row.cell(0).len() > 1 || row.extent() == 1)
}

/// What stands above the data: `titles` rows, then perhaps a header.
pub(super) struct Top {
    pub titles: usize,
    pub has_header: bool,
}

impl Top {
    pub fn at_line(rows: &[Row], line: u64) -> Result<Self, ReadError> {
        match rows.iter().position(|row| row.line == line) {
            _ if line == 0 => Ok(Self { titles: 0, has_header: false }),
            Some(titles) => Ok(Self { titles, has_header: true }),
            None => Err(ReadError::new(format!(
                "`header_line` is {line}, but none of the first {SAMPLE_LINES} rows is on that line"
            ))),
        }
    }

    /// Where the columns are named by a rule, the data start at the first row that fills them.
    pub fn above_width(rows: &[Row], width: usize) -> Self {
        let titles = rows.iter().position(|row| !is_comment(row) && row.record.len() >= width);
        Self { titles: titles.unwrap_or(0), has_header: false }
    }

    /// Titles are comments, and rows narrower than most. A header has words, and no fractions.
    pub fn find(rows: &[Row], decimal: Mark) -> Self {
        let plain = || rows.iter().filter(|row| !is_comment(row));
        let (extent, width) =
            (most_common(plain().map(Row::extent)).0, most_common(plain().map(|row| row.record.len())).0);
        let has = |row: &Row, kind: fn(Cell) -> bool| row.cells().any(|text| kind(cell(text, decimal)));
        let has_fraction = |row: &Row| {
            has(row, |cell| match cell {
                Cell::Printed(float, _) => float.is_finite(),
                _ => matches!(cell, Cell::Ambiguous(_)),
            })
        };
        let has_words = |row: &Row| has(row, |cell| matches!(cell, Cell::Text(_) | Cell::Complex(_)));
        let is_title = |row: &Row| {
            let is_short_data = row.record.len() >= width && (has_fraction(row) || !has_words(row));
            is_comment(row) || (row.extent() < extent && !is_short_data)
        };
        let Some(titles) = rows.iter().position(|row| !is_title(row)) else {
            return Self { titles: 0, has_header: false };
        };
        let first = &rows[titles];
        // pandas leaves the name of its index empty, and may number the other columns.
        let is_header = |row: &Row| !has_fraction(row) && (has_words(row) || row.cell(0).is_empty());
        let has_number = |row: &Row| has(row, |cell| cell.number().is_some());
        // A title as wide as the table shows by the blank line below it or, above one column, as a phrase.
        let data = titles + rows[titles..].iter().position(has_number).unwrap_or(0);
        if let [.., title, header, first_data] = &rows[titles..=data]
            && (title.line + 1 < header.line || (extent == 1 && title.cell(0).contains(&b' ')))
            && (header.line + 1, header.extent()) == (first_data.line, extent)
        {
            return Self { titles: data - 1, has_header: true };
        }
        match titles.checked_sub(1).map(|last| &rows[last]) {
            Some(comment)
                if has_number(first) && extent > 1 && comment.extent() == extent && is_header(comment) =>
            {
                Self { titles: titles - 1, has_header: true }
            }
            _ => Self { titles, has_header: is_header(first) },
        }
    }
}
