//! CSV and TSV, as programs write them and as people save them.

mod cell;
mod layout;
mod rows;

use std::collections::HashMap;

pub(crate) use cell::{Cell, cell, text as cell_text};
use layout::{Sample, Top};
pub(crate) use rows::{HeldRows, Row, Rows};

use crate::readers::text::{Line, Lines};
use crate::rules::FileRules;
use crate::{Decimal, ReadError, Source};

pub(crate) struct Table {
    source: Source,
    delimiter: u8,
    /// None where the file gives no sign of it.
    pub decimal: Option<Decimal>,
    /// The header's names, made unique. None for a column that has none.
    pub names: Vec<Option<String>>,
    pub titles: Vec<Title>,
    /// The last line before the data.
    top_line: u64,
}

/// A row above the header.
pub(crate) struct Title {
    line: u64,
    text: Vec<u8>,
    /// Whether it is one cell of words, which a table may gain or lose.
    pub is_caption: bool,
}

impl Title {
    pub fn line(&self) -> Line<'_> {
        Line { number: self.line, text: &self.text }
    }
}

impl Table {
    /// None if the file has no delimiter, and blanks part its numbers.
    pub fn open(source: &Source, rules: &FileRules) -> Result<Option<Self>, ReadError> {
        let sample = Sample::take(Lines::new(source, rules))?;
        let set_delimiter = rules.get(|rule| rule.delimiter).map(|mark| mark as u8);
        let Some(delimiter) = set_delimiter.or_else(|| sample.delimiter()) else { return Ok(None) };
        let mut rows = sample.rows(delimiter);
        let decimal =
            rules.get(|rule| rule.decimal).or_else(|| cell::decimal_mark(rows.iter().flat_map(Row::cells)));
        let Top { titles, has_header } = match rules.get(|rule| rule.header_line) {
            Some(line) => Top::at_line(&rows, line)?,
            None => Top::find(&rows, decimal),
        };
        rows.truncate(titles + usize::from(has_header));
        let top_line = rows.last().map_or(sample.separator_line, |row| row.line);
        let names = rows.get(titles).map(names).unwrap_or_default();
        let titles = rows[..titles].iter().map(|row| title(row, decimal)).collect();
        Ok(Some(Self { source: source.clone(), delimiter, decimal, names, titles, top_line }))
    }

    /// The rows below the header.
    pub fn rows(&self, rules: &FileRules) -> Rows {
        Rows::new(Lines::new(&self.source, rules), self.delimiter, self.top_line)
    }

    pub fn name(&self, index: usize) -> String {
        self.names.get(index).cloned().flatten().unwrap_or_else(|| format!("column {}", index + 1))
    }

    pub fn is_named(&self, index: usize) -> bool {
        self.names.get(index).is_some_and(Option::is_some)
    }
}

fn names(header: &Row) -> Vec<Option<String>> {
    let mut uses = HashMap::new();
    let mut name = |(index, cell): (usize, &[u8])| {
        // NumPy writes its header as a comment.
        let cell = cell.strip_prefix(b"# ").filter(|_| index == 0).unwrap_or(cell);
        let written = Some(cell::text(cell)).filter(|name| !name.is_empty())?;
        let mut name = written.clone();
        while uses.contains_key(&name) {
            let count = uses.entry(written.clone()).and_modify(|count| *count += 1).or_insert(1);
            name = format!("{written} ({count})");
        }
        uses.insert(name.clone(), 1);
        Some(name)
    };
    header.cells().enumerate().map(&mut name).collect()
}

fn title(row: &Row, decimal: Option<Decimal>) -> Title {
    let filled: Vec<&[u8]> = row.cells().filter(|cell| !cell.is_empty()).collect();
    let is_caption = matches!(filled[..], [only] if matches!(cell(only, decimal), Cell::Text));
    Title { line: row.line, text: filled.join(&b", "[..]), is_caption }
}
