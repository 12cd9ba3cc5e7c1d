//! The lines of a file that count, a batch at a time.

use std::io::Read;
use std::ops::Range;

use regex::bytes::{Regex, RegexSet};

use basemint_model::limits::{LINE_BYTES, MIB};
use basemint_model::{Batch, Line, ReadError, ReadRules, Scan, Source};

/// How much text makes a batch.
const BATCH_BYTES: usize = 2 << 20;
/// How much is read at once. Small, since short lines cost more to index than to hold.
const READ_BYTES: u64 = 128 << 10;
const BATCH_LINES: usize = 64 << 10;

/// Lines end in LF, CRLF or CR. Blank ones, and those that the rules ignore, are left out.
pub(crate) struct Lines {
    input: Box<dyn Read + Send>,
    ignored: Option<RegexSet>,
    ignored_any: bool,
    blocks: Option<Blocks>,
    /// A table's. A line end within its quotes does not end a row, and a line of its tabs is not blank.
    delimiter: Option<u8>,
    /// In a table of one column, a blank line is an empty cell.
    keeps_blanks: bool,
    /// Of the last row before those in `batch`. A line of as many tabs is a row of empty cells.
    tabs_above: usize,
    /// Lines up to this one are passed over.
    top_line: u64,
    batch: Batch,
    /// Where the row that is not yet complete starts, and how far it has been searched.
    open: Range<usize>,
    /// How much of that row is known to end within quotes.
    quoted_bytes: usize,
    has_quotes: bool,
    ended_lines: u64,
    at_end: bool,
}

/// Follows the blocks that `between` selects.
struct Blocks {
    ends: [Regex; 2],
    is_within: bool,
    found_any: bool,
}

impl Blocks {
    /// The line that ends one block may start the next.
    fn include(&mut self, line: &[u8]) -> bool {
        let [start, end] = &self.ends;
        self.is_within = (self.is_within && !end.is_match(line)) || start.is_match(line);
        self.found_any |= self.is_within;
        self.is_within
    }
}

impl Lines {
    pub fn new(source: &Source, rules: &ReadRules) -> Self {
        Self {
            input: Box::new(source.text()),
            ignored: rules.ignore_lines.clone(),
            ignored_any: false,
            blocks: rules.between.clone().map(|ends| Blocks { ends, is_within: false, found_any: false }),
            delimiter: None,
            keeps_blanks: false,
            tabs_above: 0,
            top_line: 0,
            batch: Batch::default(),
            open: 0..0,
            quoted_bytes: 0,
            has_quotes: false,
            ended_lines: 0,
            at_end: false,
        }
    }

    /// The rows of a table, from below `top_line`. Each has the number of its last line.
    pub fn of_table(self, delimiter: u8, top_line: u64, keeps_blanks: bool) -> Self {
        Self { delimiter: Some(delimiter), top_line, keeps_blanks, ..self }
    }

    pub fn next(&mut self) -> Result<Option<Line<'_>>, ReadError> {
        if self.batch.is_empty() && self.fill()?.is_empty() {
            return Ok(None);
        }
        self.batch.consume(1);
        let (number, range, _) = &self.batch.rows[self.batch.taken - 1];
        Ok(Some(Line::new(*number, &self.batch.bytes[range.clone()])))
    }

    /// Reads on to the end, and says whether that lies within a block of `between`.
    pub fn ends_in_block(mut self) -> Result<bool, ReadError> {
        while self.blocks.is_some() && self.next()?.is_some() {}
        match self.blocks {
            Some(Blocks { found_any: false, ends: [start, _], .. }) => Err(ReadError::new(format!(
                "no line matches `{start}`, where `between` starts; mend that pattern, or give its rule a narrower `file`"
            ))),
            blocks => Ok(blocks.is_some_and(|blocks| blocks.is_within)),
        }
    }

    fn discard_taken(&mut self) {
        let Batch { bytes, rows, taken, placed } = &mut self.batch;
        *placed = placed.saturating_sub(*taken);
        self.tabs_above = rows.last().map_or(self.tabs_above, |(_, last, _)| tabs(&bytes[last.clone()]));
        rows.drain(..std::mem::take(taken));
        let shift = rows.first().map_or(self.open.start, |(_, range, _)| range.start);
        bytes.drain(..shift);
        for range in rows.iter_mut().map(|(_, range, _)| range).chain([&mut self.open]) {
            *range = range.start - shift..range.end - shift;
        }
    }

    fn split(&mut self) {
        let Batch { bytes, rows, .. } = &mut self.batch;
        // A final CR may be half of a CRLF.
        let searched = self.open.end..bytes.len() - usize::from(bytes.ends_with(b"\r"));
        self.has_quotes |=
            self.delimiter.is_some() && memchr::memchr(b'"', &bytes[searched.clone()]).is_some();
        for end in
            memchr::memchr2_iter(b'\n', b'\r', &bytes[searched.clone()]).map(|found| searched.start + found)
        {
            if bytes[end..].starts_with(b"\r\n") {
                continue;
            }
            let text = &bytes[self.open.start..end];
            let text = text.strip_suffix(b"\r").unwrap_or(text);
            self.ended_lines += 1;
            let is_added = self.at_end && end + 1 == bytes.len() && text.is_empty();
            let is_ignored = self.quoted_bytes == 0
                && (self.blocks.as_mut().is_some_and(|blocks| is_added || !blocks.include(text))
                    || self.ignored.as_ref().is_some_and(|patterns| patterns.is_match(text)));
            self.ignored_any |= is_ignored;
            let counts = !is_ignored && self.ended_lines > self.top_line;
            if let Some(delimiter) = self.delimiter.filter(|_| self.has_quotes && counts)
                && ends_in_quotes(&text[self.quoted_bytes..], delimiter, self.quoted_bytes > 0)
                && !(self.at_end && end + 1 == bytes.len())
            {
                self.quoted_bytes = text.len();
                continue;
            }
            let is_row_of_empty_cells = || {
                let above = rows.last().map_or(self.tabs_above, |(_, last, _)| tabs(&bytes[last.clone()]));
                // The last line end was added, and ends no line of the file.
                (self.keeps_blanks && !(self.at_end && end + 1 == bytes.len()))
                    || (tabs(text) > 0
                        && (self.delimiter == Some(b'\t')
                            || (self.delimiter.is_none() && tabs(text) == above)))
            };
            if counts && (!text.trim_ascii_start().is_empty() || is_row_of_empty_cells()) {
                rows.push((self.ended_lines, self.open.start..self.open.start + text.len(), None));
            }
            (self.open.start, self.quoted_bytes) = (end + 1, 0);
        }
        self.open.end = searched.end;
    }
}

impl Scan for Lines {
    fn fill(&mut self) -> Result<&mut Batch, ReadError> {
        self.discard_taken();
        let is_full = |batch: &Batch| {
            batch.len() >= BATCH_LINES || (!batch.is_empty() && batch.bytes.len() >= BATCH_BYTES)
        };
        while !self.at_end && !is_full(&self.batch) {
            if self.batch.rows.is_empty() {
                self.discard_taken();
            }
            self.at_end = self.input.by_ref().take(READ_BYTES).read_to_end(&mut self.batch.bytes)? == 0;
            if self.at_end {
                self.batch.bytes.push(b'\n');
            }
            self.split();
            if self.open.len() as u64 > LINE_BYTES {
                let (line, limit) = (self.ended_lines + 1, LINE_BYTES / MIB);
                let remedy =
                    if self.quoted_bytes > 0 { "look above for an unclosed quote" } else { "break it up" };
                return Err(ReadError::new(format!(
                    "line {line} is longer than the limit of {limit} MiB; {remedy}"
                )));
            }
        }
        Ok(&mut self.batch)
    }

    fn ignored_any(&self) -> bool {
        self.ignored_any
    }
}

fn tabs(line: &[u8]) -> usize {
    memchr::memchr_iter(b'\t', line).count()
}

/// Only at the start of a field does a quote open anything.
pub(crate) fn ends_in_quotes(text: &[u8], delimiter: u8, starts_in_quotes: bool) -> bool {
    let (mut is_open, mut closed_at) = (starts_in_quotes, None);
    for at in memchr::memchr_iter(b'"', text) {
        if is_open {
            (is_open, closed_at) = (false, Some(at));
        } else {
            is_open = at == 0 || text[at - 1] == delimiter || closed_at == Some(at - 1);
        }
    }
    is_open
}
