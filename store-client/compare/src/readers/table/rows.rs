//! The rows of a table, one at a time.

use std::io::{self, Read};

use csv::{ByteRecord, ReaderBuilder};

use crate::ReadError;
use crate::limits::{LINE_BYTES, MIB, TABLE_COLUMNS};
use crate::readers::text::{Line, Lines, words};

/// The delimiter that stands for any run of blanks.
pub(super) const BLANKS: u8 = b' ';

#[derive(Clone, Default)]
pub(crate) struct Row {
    /// The line on which the row ends.
    pub line: u64,
    pub record: ByteRecord,
}

impl Row {
    /// Trimmed, and empty beyond the end of the row.
    #[inline]
    pub fn cell(&self, index: usize) -> &[u8] {
        self.record.get(index).map_or(&[], trim)
    }

    pub fn cells(&self) -> impl Iterator<Item = &[u8]> {
        self.record.iter().map(trim)
    }

    /// Roughly its memory.
    pub fn bytes(&self) -> usize {
        self.record.as_slice().len() + (self.record.len() + 2) * size_of::<usize>()
    }

    /// The row's line and its start, for messages.
    pub fn quoted(&self) -> String {
        Line { number: self.line, text: &self.cells().collect::<Vec<_>>().join(&b", "[..]) }.quoted()
    }

    /// The number of cells up to the last that is not empty.
    pub fn extent(&self) -> usize {
        (0..self.record.len()).rfind(|&index| !self.cell(index).is_empty()).map_or(0, |last| last + 1)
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

/// Many rows in little memory.
#[derive(Default)]
pub(crate) struct HeldRows {
    bytes: Vec<u8>,
    /// Where each cell starts in `bytes`.
    cells: Vec<usize>,
    /// Each row's line, and its first cell.
    rows: Vec<(u64, usize)>,
}

impl HeldRows {
    /// Keeps a row, and says how much memory that took.
    pub fn push(&mut self, row: &Row) -> usize {
        self.rows.push((row.line, self.cells.len()));
        for cell in &row.record {
            self.cells.push(self.bytes.len());
            self.bytes.extend_from_slice(cell);
        }
        row.bytes()
    }

    pub fn copy(&self, rank: usize, into: &mut Row) {
        let (line, first) = self.rows[rank];
        into.line = line;
        into.record.clear();
        for cell in first..self.rows.get(rank + 1).map_or(self.cells.len(), |(_, next)| *next) {
            let end = self.cells.get(cell + 1).copied().unwrap_or(self.bytes.len());
            into.record.push_field(&self.bytes[self.cells[cell]..end]);
        }
    }
}

/// The parser for text in which every line ends in LF.
pub(super) fn parser<R: Read>(text: R, delimiter: u8) -> csv::Reader<R> {
    ReaderBuilder::new().delimiter(delimiter).has_headers(false).flexible(true).from_reader(text)
}

/// Adds a line to the parser's text. Where blanks part the cells, a run of them becomes one.
pub(super) fn push_line(text: &mut Vec<u8>, line: &[u8], delimiter: u8) {
    if delimiter == BLANKS {
        for (index, word) in words(line).enumerate() {
            // The mark of a comment is no cell of its own.
            if index > 1 || (index == 1 && !line.trim_ascii_start().starts_with(b"# ")) {
                text.push(BLANKS);
            }
            text.extend_from_slice(word);
        }
    } else {
        text.extend_from_slice(line);
    }
    text.push(b'\n');
}

pub(crate) struct Rows(csv::Reader<KeptLines>);

impl Rows {
    pub(super) fn new(lines: Lines, delimiter: u8, after_line: u64) -> Self {
        let pending = io::Cursor::default();
        Self(parser(
            KeptLines { lines, delimiter, after_line, pending, line_ends: 0, row_bytes: 0 },
            delimiter,
        ))
    }

    /// Reads the next row that is not blank, and says whether there was one.
    pub fn read(&mut self, row: &mut Row) -> Result<bool, ReadError> {
        loop {
            self.0.get_mut().row_bytes = 0;
            if !self.0.read_byte_record(&mut row.record).map_err(ReadError::new)? {
                return Ok(false);
            }
            row.line = self.0.position().line() - 1;
            if row.record.len() > TABLE_COLUMNS {
                let cause =
                    format!("more than the limit of {TABLE_COLUMNS} columns; set `format = \"text\"`");
                return Err(ReadError::new(cause).within(format_args!("line {}", row.line)));
            }
            if row.extent() > 0 {
                return Ok(true);
            }
        }
    }

    pub fn ignored_any(&self) -> bool {
        self.0.get_ref().lines.ignored_any
    }
}

/// The file's text with the lines that do not count left empty, so that line numbers stay true.
struct KeptLines {
    lines: Lines,
    delimiter: u8,
    after_line: u64,
    pending: io::Cursor<Vec<u8>>,
    line_ends: u64,
    row_bytes: u64,
}

impl Read for KeptLines {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.pending.position() == self.pending.get_ref().len() as u64 {
            let Some(line) = self.lines.next().map_err(io::Error::other)? else { return Ok(0) };
            if line.number <= self.after_line {
                continue;
            }
            self.row_bytes += line.text.len() as u64;
            if self.row_bytes > LINE_BYTES {
                let (line, limit) = (line.number, LINE_BYTES / MIB);
                return Err(io::Error::other(format!(
                    "line {line}: the row is longer than the limit of {limit} MiB; look above for an unclosed quote"
                )));
            }
            self.pending.set_position(0);
            let text = self.pending.get_mut();
            text.clear();
            text.resize((line.number - 1 - self.line_ends) as usize, b'\n');
            push_line(text, line.text, self.delimiter);
            self.line_ends = line.number;
        }
        self.pending.read(buffer)
    }
}
