//! CSV and TSV, as programs write them and as people save them.
//!
//! - Counts: columns by name, and rows in their order. Titles and `#` comments are compared as text, and
//!   cells that are no numbers exactly, such as dates and `007`. A title, a comment or a row of empty cells
//!   that only one side has may be a result, and so fails.
//! - Does not count: the order of columns, the delimiter, the decimal mark, quotes, padding, the encoding's
//!   mark and line ends; and blank lines, unless there is one column.
//! - Refused: what could be read in two ways, such as `1,234` in a file that does not show its decimal mark.
//!   The message names the setting that decides.

mod cell;
mod fields;
mod fixed;
mod layout;
mod rendered;

use std::collections::HashMap;
use std::ops::Range;

use cell::{Mark, cell};
use fields::{BLANKS, Fields, Row, plain};
use layout::{Sample, Top};
pub use rendered::{as_table, with_times};
pub(crate) use rendered::{as_text, quoted};

use super::text;
use super::text::lines::Lines;
use basemint_model::estimate::estimate;
use basemint_model::limits::TABLE_COLUMNS;
use basemint_model::{
    Aside, Cell, Column, Decimal, Format, Frame, Key, Line, Node, ReadError, ReadRules, RowKind, Rows, Scan,
    Source, grid, lossless_text,
};

pub(super) struct Csv;

impl Format for Csv {
    fn id(&self) -> &'static str {
        "csv"
    }

    fn extensions(&self) -> &'static [&'static str] {
        &["csv", "tsv", "tab"]
    }

    fn accepts_any_bytes(&self) -> bool {
        true
    }

    fn read(&self, source: &Source, rules: &ReadRules) -> Result<Node, ReadError> {
        if let Some(widths) = &rules.widths {
            return fixed::frame(source, rules, widths).map(Node::Frame);
        }
        let sample = Sample::take(Lines::new(source, rules))?;
        let delimiter =
            rules.delimiter.map_or_else(|| sample.delimiter(rules.decimal), |mark| Ok(mark as u8))?;
        if delimiter == BLANKS && !rules.declares_table {
            return text::Text.read(source, rules);
        }
        let mut rows = sample.rows(delimiter);
        let decimal = match rules.decimal.map_or_else(|| cell::decimal_mark(&rows, delimiter), Mark::Known) {
            Mark::Known(Decimal::Comma)
                if rules.decimal.is_none() && has_decimal_point(source, rules, delimiter)? =>
            {
                Mark::Mixed
            }
            mark => mark,
        };
        let Top { titles, has_header } = match (rules.header_line, &rules.column_names) {
            (Some(line), _) => Top::at_line(&rows, line)?,
            (None, Some(names)) => Top::above_width(&rows, names.len()),
            (None, None) => Top::find(&rows, decimal),
        };
        let has_one_column = rows.iter().skip(titles).all(|row| row.record.len() == 1);
        rows.truncate(titles + usize::from(has_header));
        let top_line = rows.last().map_or(sample.separator_line, |row| row.line);
        // A header whose names a rule replaces is compared as a title.
        let header = rows.pop_if(|_| has_header && rules.column_names.is_none());
        let ruler = header.as_ref().filter(|_| delimiter == BLANKS).map(Row::spans).unwrap_or_default();
        let upper_rows = rules.header_rows.filter(|_| header.is_some()).map_or(0, |count| count.get() - 1);
        let titles = rows.len().checked_sub(upper_rows).ok_or_else(|| {
            ReadError::new("the header has fewer rows than `header_rows`; set `header_line` to its last")
        })?;
        let header = header.map(|header| rows.split_off(titles).iter().rev().fold(header, stack));
        let header_cells = || header.iter().flat_map(Row::cells);
        let columns = match &rules.column_names {
            Some(names) => columns(names.iter().map(String::as_bytes)),
            None => columns(header_cells()),
        };
        let table = Table {
            source: source.clone(),
            rules: rules.clone(),
            delimiter,
            decimal,
            top_line,
            has_one_column,
            ruler,
        };
        let mut frame = Frame::new(RowKind::Table, columns, table);
        frame.has_doubtful_header =
            rules.header_line.is_none() && header_cells().any(|text| cell(text, decimal).number().is_some());
        for row in &rows {
            let filled = Vec::from_iter(row.cells().filter(|cell| !cell.is_empty()));
            let text = filled.join(if delimiter == BLANKS { &b" "[..] } else { b", " });
            frame.titles.push(Line::new(row.line, &text));
        }
        Ok(Node::Frame(frame))
    }
}

/// All of the file is searched, since one point makes every `3,1` a possible list.
fn has_decimal_point(source: &Source, rules: &ReadRules, delimiter: u8) -> Result<bool, ReadError> {
    let mut lines = Lines::new(source, rules).of_table(delimiter, 0, false);
    while let Some(line) = lines.next()? {
        let row = || [Row::new(line.number, line.text.into(), delimiter, TABLE_COLUMNS)];
        if line.text.contains(&b'.')
            && matches!(cell::decimal_mark(&row(), delimiter), Mark::Known(Decimal::Point) | Mark::Mixed)
        {
            return Ok(true);
        }
    }
    Ok(false)
}

struct Table {
    source: Source,
    rules: ReadRules,
    delimiter: u8,
    decimal: Mark,
    /// The last line before the data.
    top_line: u64,
    has_one_column: bool,
    /// Where the header's names stand, if blanks part them.
    ruler: Vec<Range<usize>>,
}

impl Rows for Table {
    fn scan(&self) -> Box<dyn Scan + '_> {
        Box::new(Lines::new(&self.source, &self.rules).of_table(
            self.delimiter,
            self.top_line,
            self.has_one_column,
        ))
    }

    fn split<'r>(&self, row: Line<'r>, cells: &mut Vec<Cell<'r>>) -> Result<(), ReadError> {
        let (mut fields, is_point) = (Fields::new(row.text, self.delimiter), self.decimal.is_point());
        while let Some(text) = fields.rest() {
            if cells.len() == TABLE_COLUMNS {
                let cause =
                    format!("more than the limit of {TABLE_COLUMNS} columns; set `format = \"text\"`");
                return Err(ReadError::new(cause).within(format_args!("line {}", row.number)));
            }
            if is_point
                && let Some((value, rest)) = estimate(text)
                && fields.skip_to(rest)
            {
                cells.push(Cell::Rough(value, &text[..text.len() - rest.len()]));
            } else if let Some(field) = fields.next() {
                cells.push(plain(field).map_or(Cell::Quoted(field), |text| cell(text, self.decimal)));
            }
        }
        if cells.len() < self.ruler.len()
            && let Some(columns) = grid::columns(&grid::spans(row.text), &self.ruler)
            && columns.len() == cells.len()
        {
            for (column, cell) in columns.into_iter().zip(std::mem::take(cells)) {
                cells.resize(column, Cell::Empty);
                cells.push(cell);
            }
        }
        Ok(())
    }

    #[inline]
    fn aside(&self, row: &[u8]) -> Option<Aside> {
        match row {
            [b'0'..=b'9' | b'-', ..] => None,
            [b'#', rest @ ..] if rest.starts_with(b" ") || !rest.contains(&self.delimiter) => {
                Some(Aside::Comment)
            }
            _ => Fields::new(row, self.delimiter)
                .all(|field| plain(field) == Some(b""))
                .then_some(Aside::Empty),
        }
    }
}

/// Puts each name of `upper` before those that it spans: all up to its next name.
fn stack(mut lower: Row, upper: &Row) -> Row {
    let mut above: &[u8] = &[];
    for (index, own) in lower.record.iter_mut().enumerate() {
        above = Some(upper.cell(index)).filter(|name| !name.is_empty()).unwrap_or(above);
        if !own.is_empty() && !above.is_empty() {
            *own = [above, b" ", own].concat();
        }
    }
    lower
}

/// The header's names, made unique.
fn columns<'a>(header: impl Iterator<Item = &'a [u8]>) -> Vec<Column> {
    let mut uses = HashMap::new();
    let mut column = |(index, cell): (usize, &[u8])| {
        // NumPy writes its header as a comment.
        let cell = cell.strip_prefix(b"#").filter(|name| index == 0 && !name.is_empty()).unwrap_or(cell);
        let written = lossless_text(cell.trim_ascii());
        let mut name = written.clone();
        while !name.is_empty() && uses.contains_key(&name) {
            let count = uses.entry(written.clone()).and_modify(|count| *count += 1).or_insert(1);
            name = format!("{written} ({count})");
        }
        uses.insert(name.clone(), 1);
        let key = Key::default().member(&name);
        Column { key, name: Some(name).filter(|name| !name.is_empty()), ..Column::default() }
    };
    header.enumerate().map(&mut column).collect()
}
