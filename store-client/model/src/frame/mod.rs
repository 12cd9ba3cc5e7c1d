//! Variables that share their rows: a table, the lines of a log, JSON Lines, or a compound array.
//!
//! A scan only finds where rows end. They stay bytes until they are judged, so that pairing can sort and
//! spill them whatever their format, and several threads can split them into cells.

mod naming;
pub mod records;

use std::ops::Range;
use std::sync::Arc;

pub use naming::Naming;

use crate::error::ReadError;
use crate::key::Key;
use crate::text::{RowBlock, Section};
use crate::value::Cell;

#[derive(Clone)]
pub struct Frame<'a> {
    pub kind: RowKind,
    /// A row may have more cells than these declare. The rest have no name.
    pub columns: Vec<Column>,
    /// The lines above the header.
    pub titles: Batch,
    /// The header was guessed and holds a number, so it may be a row of data.
    pub has_doubtful_header: bool,
    /// The file ends within a block that `between` selects.
    pub ends_in_block: bool,
    pub rows: Arc<dyn Rows + 'a>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum RowKind {
    Table,
    /// Each row is [words and numbers](crate::prose), and has no columns.
    Prose,
    /// Each row is one [`Cell::Tree`].
    Trees,
    /// The rows of a compound array, which are counted from 0.
    Records,
}

impl RowKind {
    pub fn row_name(self) -> &'static str {
        if self == Self::Records { "record" } else { "line" }
    }
}

/// One place in a row. Those that hold the items of one field share its key.
#[derive(Clone, Default)]
pub struct Column {
    pub name: Option<String>,
    pub key: Key,
    pub item: Option<u64>,
    pub is_float32: bool,
}

/// A row of a table that may be no data.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Aside {
    /// A spreadsheet's padding, or a row of NaNs.
    Empty,
    Comment,
}

pub trait Rows: Send + Sync {
    fn scan(&self) -> Box<dyn Scan + '_>;

    /// Adds the row's cells to `cells`.
    fn split<'r>(&self, row: Line<'r>, cells: &mut Vec<Cell<'r>>) -> Result<(), ReadError> {
        cells.push(Cell::Text(row.text));
        Ok(())
    }

    fn aside(&self, _row: &[u8]) -> Option<Aside> {
        None
    }
}

pub trait Scan: Send {
    /// The rows that come next. There are none only at the end.
    fn fill(&mut self) -> Result<&mut Batch, ReadError>;

    /// Whether a rule has left a line out.
    fn ignored_any(&self) -> bool {
        false
    }
}

impl<'a> Frame<'a> {
    pub fn new(kind: RowKind, columns: Vec<Column>, rows: impl Rows + 'a) -> Self {
        Self {
            kind,
            columns,
            titles: Batch::default(),
            has_doubtful_header: false,
            ends_in_block: false,
            rows: Arc::new(rows),
        }
    }

    pub fn column(&self, index: usize) -> Column {
        let declared = self.columns.get(index).filter(|column| column.name.is_some());
        declared.cloned().unwrap_or_else(|| Column { key: Key::of_column(index), ..Column::default() })
    }

    /// By its name, or as `column 3`.
    pub fn index_of(&self, wanted: &str) -> Option<usize> {
        self.columns
            .iter()
            .position(|column| column.name.as_deref() == Some(wanted))
            .or_else(|| Key::column_index(wanted))
    }

    /// Words a row's number.
    pub fn place(&self, number: u64) -> String {
        format!("{} {number}", self.kind.row_name())
    }

    /// The row's number and its start, for messages.
    pub fn quoted(&self, row: Line) -> String {
        let mut cells = Vec::new();
        if matches!(self.kind, RowKind::Prose | RowKind::Trees)
            || self.rows.aside(row.text).is_some()
            || self.rows.split(row, &mut cells).is_err()
        {
            return row.quoted();
        }
        let text = Vec::from_iter(cells.into_iter().map(Cell::written)).join(", ");
        format!("{}, {}", self.place(row.number), Line::new(row.number, text.as_bytes()).excerpt())
    }

    /// All its rows, in memory, and whether a rule left a line out.
    pub fn load(&self) -> Result<(Batch, bool), ReadError> {
        let mut all = Batch::default();
        let ignored_any = self.each_row(|row| {
            all.push(row);
            Ok(true)
        })?;
        Ok((all, ignored_any))
    }

    /// Visits the rows in order, while `visit` gives true. Says whether a rule left a line out.
    pub fn each_row(
        &self,
        mut visit: impl FnMut(Line) -> Result<bool, ReadError>,
    ) -> Result<bool, ReadError> {
        let mut scan = self.rows.scan();
        loop {
            let batch = scan.fill()?;
            let mut goes_on = !batch.is_empty();
            for row in batch.lines() {
                goes_on = goes_on && visit(row)?;
            }
            batch.consume(batch.len());
            if !goes_on {
                return Ok(scan.ignored_any());
            }
        }
    }
}

/// A row, as its format holds it.
#[derive(Clone, Copy, Default)]
pub struct Line<'a> {
    /// From 1, counting every line of the file.
    pub number: u64,
    pub text: &'a [u8],
    /// Of a line of text that is in a table, or that a rule selects.
    pub section: Option<&'a Arc<Section>>,
}

impl<'a> Line<'a> {
    pub fn new(number: u64, text: &'a [u8]) -> Self {
        Self { number, text, section: None }
    }

    #[inline]
    pub fn section(self) -> Option<&'a Section> {
        self.section.map(|section| &**section)
    }

    /// The rows that it is one of.
    pub fn block(self) -> Option<RowBlock> {
        self.section?.block
    }

    /// The line's number and its start, for messages.
    pub fn quoted(self) -> String {
        format!("line {}, {}", self.number, self.excerpt())
    }

    pub fn excerpt(self) -> String {
        const LENGTH: usize = 80;
        let text = self.text.trim_ascii();
        let start = String::from_utf8_lossy(&text[..text.len().min(LENGTH)]);
        format!("\"{start}{}\"", if text.len() > LENGTH { "..." } else { "" })
    }
}

#[derive(Clone, Default)]
pub struct Batch {
    pub bytes: Vec<u8>,
    /// Each row's number, where it lies in `bytes`, and its section.
    pub rows: Vec<(u64, Range<usize>, Option<Arc<Section>>)>,
    /// How many of them have been used.
    pub taken: usize,
    /// How many of them have been given their section.
    pub placed: usize,
}

impl Batch {
    pub fn len(&self) -> usize {
        self.rows.len() - self.taken
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    #[inline]
    pub fn line(&self, index: usize) -> Line<'_> {
        let (number, range, section) = &self.rows[self.taken + index];
        Line { number: *number, text: &self.bytes[range.clone()], section: section.as_ref() }
    }

    pub fn lines(&self) -> impl Iterator<Item = Line<'_>> {
        (0..self.len()).map(|index| self.line(index))
    }

    pub fn push(&mut self, line: Line) {
        self.rows.push((
            line.number,
            self.bytes.len()..self.bytes.len() + line.text.len(),
            line.section.cloned(),
        ));
        self.bytes.extend_from_slice(line.text);
    }

    /// Drops the first rows.
    pub fn consume(&mut self, count: usize) {
        self.taken += count;
    }

    pub fn clear(&mut self) {
        self.bytes.clear();
        self.rows.clear();
        (self.taken, self.placed) = (0, 0);
    }
}

/// Lines of text that are held in memory.
impl Rows for Batch {
    fn scan(&self) -> Box<dyn Scan + '_> {
        Box::new(self.clone())
    }
}

impl Scan for Batch {
    fn fill(&mut self) -> Result<&mut Batch, ReadError> {
        Ok(self)
    }
}

/// The rows of another scan, each replaced by those that `map` adds to a batch.
pub struct Mapped<'s, F> {
    scan: Box<dyn Scan + 's>,
    map: F,
    batch: Batch,
}

impl<'s, F: FnMut(Line, &mut Batch) + Send> Mapped<'s, F> {
    pub fn new(scan: Box<dyn Scan + 's>, map: F) -> Self {
        Self { scan, map, batch: Batch::default() }
    }
}

impl<F: FnMut(Line, &mut Batch) + Send> Scan for Mapped<'_, F> {
    fn fill(&mut self) -> Result<&mut Batch, ReadError> {
        while self.batch.is_empty() {
            self.batch.clear();
            let rows = self.scan.fill()?;
            if rows.is_empty() {
                break;
            }
            rows.lines().for_each(|row| (self.map)(row, &mut self.batch));
            rows.consume(rows.len());
        }
        Ok(&mut self.batch)
    }

    fn ignored_any(&self) -> bool {
        self.scan.ignored_any()
    }
}
