//! CSV and TSV, as programs write them and as people save them.

mod cell;
mod labels;
mod layout;
mod rows;

use std::collections::HashMap;

pub(crate) use cell::{Cell, Mark, cell, text as cell_text};
pub(crate) use labels::{Labels, reshapes_rows};
use layout::{Sample, Top};
use rows::BLANKS;
pub(crate) use rows::{HeldRows, Row, Rows};

use crate::readers::text::{Line, Lines};
use crate::rules::FileRules;
use crate::{ReadError, Rule, Source};

pub(crate) struct Table {
    source: Source,
    delimiter: u8,
    pub decimal: Mark,
    /// The header's names, made unique. None for a column that has none.
    pub names: Vec<Option<String>>,
    /// Whether the header was guessed and holds a number, so that it may be a row of data.
    pub has_doubtful_header: bool,
    pub titles: Vec<Title>,
    /// The last line before the data.
    top_line: u64,
}

/// A row above the header.
pub(crate) struct Title {
    line: u64,
    text: Vec<u8>,
    /// Whether it is one cell of words above a header, which a table may gain or lose.
    pub is_caption: bool,
}

impl Title {
    pub fn line(&self) -> Line<'_> {
        Line { number: self.line, text: &self.text }
    }
}

/// Whether a rule makes a table of a file, whatever its extension.
pub(super) fn is_declared(rules: &FileRules) -> bool {
    // Key columns that are set for all files are not meant for the logs among them.
    let is_keyed =
        |rule: &Rule| rule.file.is_some() && rule.key_columns.as_ref().is_some_and(|by| !by.is_empty());
    let declares = |rule: &Rule| rule.delimiter.is_some() || rule.column_names.is_some() || is_keyed(rule);
    rules.get(|rule| declares(rule).then_some(())).is_some()
}

impl Table {
    /// None if blanks part the file's numbers, and no rule says that it is a table.
    pub fn open(source: &Source, rules: &FileRules) -> Result<Option<Self>, ReadError> {
        let sample = Sample::take(Lines::new(source, rules))?;
        let set_decimal = rules.get(|rule| rule.decimal);
        let delimiter = match rules.get(|rule| rule.delimiter) {
            Some(mark) => mark as u8,
            None => sample.delimiter(set_decimal)?,
        };
        if delimiter == BLANKS && !is_declared(rules) {
            return Ok(None);
        }
        let mut rows = sample.rows(delimiter);
        let decimal =
            set_decimal.map_or_else(|| cell::decimal_mark(rows.iter().flat_map(Row::cells)), Mark::Known);
        let (header_line, set_names) =
            (rules.get(|rule| rule.header_line), rules.get(|rule| rule.column_names.as_deref()));
        let Top { titles, has_header } = match (header_line, set_names) {
            (Some(line), _) => Top::at_line(&rows, line)?,
            (None, Some(names)) => Top::above_width(&rows, names.len()),
            (None, None) => Top::find(&rows, decimal),
        };
        rows.truncate(titles + usize::from(has_header));
        let top_line = rows.last().map_or(sample.separator_line, |row| row.line);
        // A header whose names a rule replaces is compared as a title.
        let header = rows.pop_if(|_| has_header && set_names.is_none());
        let upper_rows = rules
            .get(|rule| rule.header_rows)
            .filter(|_| header.is_some())
            .map_or(0, |count| count.get() - 1);
        let Some(titles) = rows.len().checked_sub(upper_rows) else {
            return Err(ReadError::new(
                "the header has fewer rows than `header_rows`; set `header_line` to its last",
            ));
        };
        let header = header.map(|header| {
            rows.split_off(titles).iter().rev().fold(header, |lower, upper| stack(upper, &lower))
        });
        let header_cells = || header.iter().flat_map(Row::cells);
        Ok(Some(Self {
            source: source.clone(),
            delimiter,
            decimal,
            names: match set_names {
                Some(set) => names(set.iter().map(String::as_bytes)),
                None => names(header_cells()),
            },
            has_doubtful_header: header_line.is_none()
                && header_cells().any(|text| matches!(cell(text, decimal), Cell::Number(_))),
            titles: rows.iter().map(|row| title(row, delimiter, header.is_some(), decimal)).collect(),
            top_line,
        }))
    }

    /// The rows below the header.
    pub fn rows(&self, rules: &FileRules) -> Rows {
        Rows::new(Lines::new(&self.source, rules), self.delimiter, self.top_line)
    }

    pub fn name(&self, index: usize) -> String {
        self.names.get(index).cloned().flatten().unwrap_or_else(|| format!("column {}", index + 1))
    }

    /// By its name, or as `column 3`.
    pub fn index_of(&self, wanted: &str) -> Option<usize> {
        let by_number = || wanted.strip_prefix("column ")?.parse::<usize>().ok()?.checked_sub(1);
        self.names.iter().position(|name| name.as_deref() == Some(wanted)).or_else(by_number)
    }

    /// Whether the row holds numbers outside the columns `keys`, and all of a magnitude below `least`.
    pub fn is_below(&self, row: &Row, keys: &[usize], least: f64) -> bool {
        let values = row.cells().enumerate().filter(|(index, _)| !keys.contains(index));
        let sizes = values.filter_map(|(_, text)| match cell(text, self.decimal) {
            Cell::Number(number) => Some(number.to_f64().abs()),
            Cell::Ambiguous => Some(f64::INFINITY),
            _ => None,
        });
        let mut sizes = sizes.peekable();
        least > 0.0 && sizes.peek().is_some() && sizes.all(|size| size < least)
    }

    pub fn is_named(&self, index: usize) -> bool {
        self.names.get(index).is_some_and(Option::is_some)
    }
}

/// Puts each name of `upper` before those that it spans: all up to its next name.
fn stack(upper: &Row, lower: &Row) -> Row {
    let mut above: &[u8] = &[];
    let name = |(index, own): (usize, &[u8])| {
        above = Some(upper.cell(index)).filter(|name| !name.is_empty()).unwrap_or(above);
        if own.is_empty() || above.is_empty() { own.to_vec() } else { [above, b" ", own].concat() }
    };
    Row { line: lower.line, record: lower.cells().enumerate().map(name).collect() }
}

fn names<'a>(header: impl Iterator<Item = &'a [u8]>) -> Vec<Option<String>> {
    let mut uses = HashMap::new();
    let mut name = |(index, cell): (usize, &[u8])| {
        // NumPy writes its header as a comment.
        let cell = cell
            .strip_prefix(b"#")
            .filter(|name| index == 0 && !name.is_empty())
            .map_or(cell, <[u8]>::trim_ascii);
        let written = Some(cell::text(cell)).filter(|name| !name.is_empty())?;
        let mut name = written.clone();
        while uses.contains_key(&name) {
            let count = uses.entry(written.clone()).and_modify(|count| *count += 1).or_insert(1);
            name = format!("{written} ({count})");
        }
        uses.insert(name.clone(), 1);
        Some(name)
    };
    header.enumerate().map(&mut name).collect()
}

fn title(row: &Row, delimiter: u8, is_above_header: bool, decimal: Mark) -> Title {
    let filled: Vec<&[u8]> = row.cells().filter(|cell| !cell.is_empty()).collect();
    let is_words = matches!(filled[..], [only] if matches!(cell(only, decimal), Cell::Text));
    let text = filled.join(if delimiter == BLANKS { &b" "[..] } else { b", " });
    Title { line: row.line, text, is_caption: is_above_header && is_words }
}
