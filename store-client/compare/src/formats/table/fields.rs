//! Cuts a row into its fields, where it lies. A library's parser would copy each, on one thread.

use std::ops::Range;

use crate::model::{grid, unquoted};

/// The delimiter that stands for any run of blanks.
pub(super) const BLANKS: u8 = b' ';

/// Gives each field as it is written, with its quotes.
pub(super) struct Fields<'a> {
    rest: Option<&'a [u8]>,
    delimiter: u8,
}

impl<'a> Fields<'a> {
    #[inline]
    pub fn new(row: &'a [u8], delimiter: u8) -> Self {
        Self { rest: Some(if delimiter == BLANKS { row.trim_ascii() } else { row }), delimiter }
    }

    /// The row from its next field on, if it has one.
    #[inline]
    pub fn rest(&self) -> Option<&'a [u8]> {
        self.rest
    }

    #[inline]
    fn ends_field(&self, byte: u8) -> bool {
        byte == self.delimiter || (self.delimiter == BLANKS && byte.is_ascii_whitespace())
    }

    /// Moves on, if the next field ends where `rest` starts.
    #[inline]
    pub fn skip_to(&mut self, rest: &'a [u8]) -> bool {
        self.rest = match rest.split_first() {
            None => None,
            Some((&byte, _)) if !self.ends_field(byte) => return false,
            Some((_, next)) if self.delimiter == BLANKS => Some(next.trim_ascii_start()),
            Some((_, next)) => Some(next),
        };
        true
    }
}

impl<'a> Iterator for Fields<'a> {
    type Item = &'a [u8];

    #[inline]
    fn next(&mut self) -> Option<&'a [u8]> {
        let (text, mut end) = (self.rest?, 0);
        // A doubled quote closes the field and opens it again.
        while text.get(end) == Some(&b'"') {
            end = memchr::memchr(b'"', &text[end + 1..]).map_or(text.len(), |close| end + close + 2);
        }
        end += text[end..].iter().take_while(|byte| !self.ends_field(**byte)).count();
        self.skip_to(&text[end..]);
        Some(&text[..end])
    }
}

/// A field without its quotes and padding. None if that takes a copy.
#[inline]
pub(super) fn plain(field: &[u8]) -> Option<&[u8]> {
    match field.trim_ascii_end() {
        [b'"', inner @ .., b'"'] if memchr::memchr2(b'"', b'\r', inner).is_none() => Some(trim(inner)),
        [b'"', ..] => None,
        text => Some(trim(text)),
    }
}

/// Spreadsheets pad with no-break spaces too.
#[inline]
fn trim(cell: &[u8]) -> &[u8] {
    const NO_BREAK_SPACE: &[u8] = "\u{a0}".as_bytes();
    let cell = cell.trim_ascii();
    let cell = cell.strip_prefix(NO_BREAK_SPACE).unwrap_or(cell);
    cell.strip_suffix(NO_BREAK_SPACE).unwrap_or(cell)
}

/// One of the first rows, from which a table's layout is found.
pub(super) struct Row {
    /// The line on which the row ends.
    pub line: u64,
    pub record: Vec<Vec<u8>>,
    text: Vec<u8>,
}

impl Row {
    /// It has no more than `most` cells.
    pub fn new(line: u64, text: Vec<u8>, delimiter: u8, most: usize) -> Self {
        let cell = |field| plain(field).map_or_else(|| trim(&unquoted(field)).into(), Vec::from);
        let mut record = Vec::from_iter(Fields::new(&text, delimiter).take(most).map(cell));
        // The mark of a comment is no cell of its own.
        if delimiter == BLANKS && record.len() > 1 && record[0] == b"#" {
            record.remove(0);
            record[0].insert(0, b'#');
        }
        Self { line, record, text }
    }

    /// Empty beyond the end of the row.
    pub fn cell(&self, index: usize) -> &[u8] {
        self.record.get(index).map_or(&[], Vec::as_slice)
    }

    pub fn cells(&self) -> impl Iterator<Item = &[u8]> {
        self.record.iter().map(Vec::as_slice)
    }

    /// The number of cells up to the last that is not empty.
    pub fn extent(&self) -> usize {
        self.record.iter().rposition(|cell| !cell.is_empty()).map_or(0, |last| last + 1)
    }

    /// Where its cells stand, if blanks part them.
    pub fn spans(&self) -> Vec<Range<usize>> {
        let mut spans = grid::spans(&self.text);
        spans.split_off(spans.len().saturating_sub(self.record.len()))
    }
}
