//! A table whose fields have fixed widths, and so may touch.

use std::num::NonZeroUsize;

use super::cell::{Mark, cell};
use super::columns;
use crate::text::lines::Lines;
use basemint_model::{
    Batch, Cell, Decimal, Frame, Line, Mapped, ReadError, ReadRules, RowKind, Rows, Scan, Source,
};

struct Fixed {
    source: Source,
    rules: ReadRules,
    widths: Vec<NonZeroUsize>,
    /// The last line before the data.
    top_line: u64,
}

/// Its first line is the header if that has a word in each field, and the second has a number.
pub(super) fn frame(
    source: &Source,
    rules: &ReadRules,
    widths: &[NonZeroUsize],
) -> Result<Frame<'static>, ReadError> {
    let mut table =
        Fixed { source: source.clone(), rules: rules.clone(), widths: widths.into(), top_line: 0 };
    let (mut lines, mut top) = (Lines::new(source, rules), Batch::default());
    while (top.len() < 2 || top.lines().last().map(|line| line.number) < rules.header_line)
        && let Some(line) = lines.next()?
    {
        top.push(line);
    }
    let cells =
        |nth: usize| Vec::from_iter(top.lines().nth(nth).into_iter().flat_map(|line| table.cells(line.text)));
    let looks_like_header = rules.column_names.is_none()
        && cells(0).len() >= widths.len()
        && cells(0).iter().all(|cell| matches!(cell, Cell::Text(_)))
        && cells(1).iter().any(|cell| cell.number().is_some());
    let header = match rules.header_line {
        None => top.lines().next().filter(|_| looks_like_header),
        Some(0) => None,
        Some(number) => Some(top.lines().find(|line| line.number == number).ok_or_else(|| {
            ReadError::new(format!("`header_line` is {number}, but no row is on that line"))
        })?),
    };
    let columns = match &rules.column_names {
        Some(names) => columns(names.iter().map(String::as_bytes)),
        None => columns(header.into_iter().flat_map(|line| table.fields(line.text))),
    };
    table.top_line = header.map_or(0, |line| line.number);
    // A header whose names a rule replaces is compared as a title.
    let last_title = table.top_line.saturating_sub(rules.column_names.is_none().into());
    let mut frame = Frame::new(RowKind::Table, columns, table);
    top.lines().filter(|line| line.number <= last_title).for_each(|line| frame.titles.push(line));
    Ok(frame)
}

impl Fixed {
    /// What lies beyond the widths is one more field.
    fn fields<'r>(&self, row: &'r [u8]) -> impl Iterator<Item = &'r [u8]> {
        let (mut rest, is_unicode) = (row.trim_ascii_end(), !row.is_ascii() && str::from_utf8(row).is_ok());
        self.widths.iter().map(|width| width.get()).chain([usize::MAX]).map_while(move |width| {
            let end = match is_unicode {
                true => {
                    (0..rest.len()).filter(|&at| rest[at] & 0xc0 != 0x80).nth(width).unwrap_or(rest.len())
                }
                false => width.min(rest.len()),
            };
            rest.split_off(..end).filter(|field| !field.is_empty()).map(<[u8]>::trim_ascii)
        })
    }

    fn cells<'r>(&self, row: &'r [u8]) -> impl Iterator<Item = Cell<'r>> {
        let decimal = Mark::Known(self.rules.decimal.unwrap_or(Decimal::Point));
        self.fields(row).map(move |field| cell(field, decimal))
    }
}

impl Rows for Fixed {
    fn scan(&self) -> Box<dyn Scan + '_> {
        Box::new(Mapped::new(
            Box::new(Lines::new(&self.source, &self.rules)),
            |line: Line, rows: &mut Batch| {
                if line.number > self.top_line {
                    rows.push(line);
                }
            },
        ))
    }

    fn split<'r>(&self, row: Line<'r>, cells: &mut Vec<Cell<'r>>) -> Result<(), ReadError> {
        cells.extend(self.cells(row.text));
        Ok(())
    }
}
