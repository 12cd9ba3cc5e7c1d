//! Pairs the rows of two tables, by position or by key, and judges their cells.

use super::column::{Column, excerpts};
use super::join::{Join, Unpaired, no_such_column, row_name};
use super::text::line_text;
use crate::ReadError;
use crate::key::Key;
use crate::readers::table::{Cell, HeldRows, Mark, Row, Rows, Table, cell, cell_text};
use crate::readers::text::estimate::{self, estimate};
use crate::rules::FileRules;

/// A column of both tables. Where one lacks a column without a name, its cells count as empty.
pub(crate) struct Shared {
    pub key: Key,
    pub indices: [Option<usize>; 2],
    /// None if the rules ignore it.
    pub column: Option<Column>,
}

pub(crate) struct TablePair<'t, 'a> {
    tables: [&'t Table; 2],
    rules: &'t FileRules<'a>,
    pub shared: Vec<Shared>,
    /// For each position in a row, each side's entry in `shared`.
    positions: Vec<[Option<usize>; 2]>,
    /// How many positions have been searched for columns without a name.
    width: usize,
    pub paired_rows: u64,
    pub ignored_lines: bool,
    /// Takes each pair of rows, with its name, in place of the judging.
    pub watcher: Option<&'t mut Watcher<'t>>,
}

type Watcher<'t> = dyn FnMut([&Row; 2], &str) -> Result<(), ReadError> + Send + 't;

impl Shared {
    pub fn new(key: Key, indices: [Option<usize>; 2], rules: &FileRules) -> Self {
        Self { column: Column::unless_ignored(&rules.settings(&key)), key, indices }
    }

    /// The column at `index`, if either table leaves it without a name.
    pub fn unnamed(tables: [&Table; 2], index: usize, rules: &FileRules) -> Option<Self> {
        let indices = tables.map(|table| (!table.is_named(index)).then_some(index));
        (indices != [None; 2])
            .then(|| Self::new(Key::default().member(&format!("column {}", index + 1)), indices, rules))
    }

    pub fn judge(&mut self, rows: [&Row; 2], decimals: [Mark; 2], name: &str) -> Result<(), ReadError> {
        let Some(column) = &mut self.column else { return Ok(()) };
        let text = |side: usize| self.indices[side].map_or(&[][..], |index| rows[side].cell(index));
        let texts = [text(0), text(1)];
        if decimals.iter().all(|mark| mark.is_point())
            && let (Some((from, [])), Some((to, []))) = (estimate(texts[0]), estimate(texts[1]))
            && column.surely_passes(from, to, estimate::ERROR)
        {
            column.pass(1);
            return Ok(());
        }
        let cells = [cell(texts[0], decimals[0]), cell(texts[1], decimals[1])];
        let place = || (rows[1].line, name.into());
        match cells {
            [Cell::Number(old), Cell::Number(fresh)] => {
                column.widen_scale(old.to_f64());
                column.numbers(old, fresh, place);
            }
            [Cell::Bool(old), Cell::Bool(fresh)] if old == fresh => column.pass(1),
            _ if texts[0] == texts[1] => column.pass(1),
            [Cell::Ambiguous, _] => return Err(ambiguous(texts[0], rows[0].line).in_baseline()),
            [_, Cell::Ambiguous] => return Err(ambiguous(texts[1], rows[1].line).in_new()),
            _ => column.mismatch(place(), || excerpts(&cells[0].value(texts[0]), &cells[1].value(texts[1]))),
        }
        Ok(())
    }
}

impl<'t, 'a> TablePair<'t, 'a> {
    pub fn new(tables: [&'t Table; 2], rules: &'t FileRules<'a>, named: Vec<Shared>) -> Self {
        let (shared, positions) = Default::default();
        let mut pair = Self {
            tables,
            rules,
            shared,
            positions,
            width: 0,
            paired_rows: 0,
            ignored_lines: false,
            watcher: None,
        };
        named.into_iter().for_each(|shared| pair.add(shared));
        pair
    }

    fn add(&mut self, shared: Shared) {
        for (side, index) in shared.indices.into_iter().enumerate() {
            if let Some(index) = index {
                self.positions.resize(self.positions.len().max(index + 1), [None; 2]);
                self.positions[index][side] = Some(self.shared.len());
            }
        }
        self.shared.push(shared);
    }

    pub fn columns(&mut self) -> impl Iterator<Item = &mut Column> {
        self.shared.iter_mut().filter_map(|shared| shared.column.as_mut())
    }

    pub fn rows(&mut self, by: &[String]) -> Result<Unpaired, ReadError> {
        self.paired_rows = 0;
        if by.is_empty() { self.rows_in_order() } else { self.rows_by_key(by) }
    }

    /// One thread reads the next rows while another judges the last.
    fn rows_in_order(&mut self) -> Result<Unpaired, ReadError> {
        let mut sides = self.tables.map(|table| table.rows(self.rules));
        let (mut ready, mut next, mut unpaired) = (Vec::new(), Vec::new(), Unpaired::default());
        loop {
            let (judged, read) = rayon::join(
                || ready.iter().try_for_each(|pair: &[Row; 2]| self.row(pair.each_ref(), "")),
                || read_pairs(&mut sides, &mut next, &mut unpaired),
            );
            judged.and(read)?;
            if next.is_empty() {
                self.ignored_lines = sides.iter().any(Rows::ignored_any);
                return Ok(unpaired);
            }
            std::mem::swap(&mut ready, &mut next);
        }
    }

    fn rows_by_key(&mut self, by: &[String]) -> Result<Unpaired, ReadError> {
        let [mut baseline, mut new] = self.tables.map(|table| table.rows(self.rules));
        let (mut old, mut fresh, mut join, mut held) =
            (Row::default(), Row::default(), Join::default(), HeldRows::default());
        let on_line = |row: &Row, error: ReadError| error.within(line_text(row.line));

        let name_of = namer(self.tables[0], by).map_err(ReadError::in_baseline)?;
        while baseline.read(&mut old).map_err(ReadError::in_baseline)? {
            join.add_baseline(name_of(&old), held.push(&old))
                .map_err(|error| on_line(&old, error).in_baseline())?;
        }
        let name_of = namer(self.tables[1], by).map_err(ReadError::in_new)?;
        while new.read(&mut fresh).map_err(ReadError::in_new)? {
            let name = name_of(&fresh);
            if let Some(rank) = join.find(&name).map_err(|error| on_line(&fresh, error).in_new())? {
                held.copy(rank, &mut old);
                self.row([&old, &fresh], &name)?;
            }
        }
        self.ignored_lines = baseline.ignored_any() || new.ignored_any();
        Ok(join.finish())
    }

    fn row(&mut self, rows: [&Row; 2], name: &str) -> Result<(), ReadError> {
        if let Some(watch) = &mut self.watcher {
            return watch(rows, name);
        }
        let extents = rows.map(Row::extent);
        let extent = extents[0].max(extents[1]);
        for index in self.width..extent {
            if let Some(shared) = Shared::unnamed(self.tables, index, self.rules) {
                self.add(shared);
            }
        }
        self.width = self.width.max(extent);
        self.paired_rows += 1;

        // Only the cells that a row has are visited, so that one wide row does not slow all the others.
        let decimals = self.tables.map(|table| table.decimal);
        for (side, extent) in extents.into_iter().enumerate() {
            for entry in self.positions.iter().take(extent).filter_map(|entries| entries[side]) {
                let shared = &mut self.shared[entry];
                if side == 0 || shared.indices[0].is_none_or(|index| index >= extents[0]) {
                    shared.judge(rows, decimals, name)?;
                }
            }
        }
        Ok(())
    }
}

/// Replaces `pairs` with the next rows that both sides have. There are none only at the end of both.
fn read_pairs(
    [baseline, new]: &mut [Rows; 2],
    pairs: &mut Vec<[Row; 2]>,
    unpaired: &mut Unpaired,
) -> Result<(), ReadError> {
    const BATCH_BYTES: usize = 1 << 20;
    let (mut count, mut bytes) = (0, 0);
    while bytes < BATCH_BYTES {
        pairs.resize_with(pairs.len().max(count + 1), Default::default);
        let [old, fresh] = &mut pairs[count];
        match (
            baseline.read(old).map_err(ReadError::in_baseline)?,
            new.read(fresh).map_err(ReadError::in_new)?,
        ) {
            (true, true) => (count, bytes) = (count + 1, bytes + old.bytes() + fresh.bytes()),
            (true, false) => unpaired.missing.add(|| old.quoted()),
            (false, true) => unpaired.extra.add(|| fresh.quoted()),
            (false, false) => break,
        }
    }
    pairs.truncate(count);
    Ok(())
}

fn ambiguous(text: &[u8], line: u64) -> ReadError {
    ReadError::new(format!(
        "line {line}: the mark in \"{}\" may part decimals or thousands; set `decimal = \",\"` or `decimal = \".\"` in a [[compare]] rule",
        cell_text(text)
    ))
}

/// Gives each row of a table its identity.
fn namer<'t>(table: &'t Table, by: &'t [String]) -> Result<impl Fn(&Row) -> String + 't, ReadError> {
    let index_of = |wanted: &String| {
        let present = table.names.iter().flatten().map(String::as_str);
        table.index_of(wanted).ok_or_else(|| {
            if table.names.is_empty() {
                ReadError::new(format!(
                    "no header was found for `{wanted}`; set `header_line`, or name it as \"column 1\""
                ))
            } else {
                no_such_column(wanted, present)
            }
        })
    };
    let indices: Vec<usize> = by.iter().map(index_of).collect::<Result<_, _>>()?;
    let value = move |text: &[u8]| cell(text, table.decimal).value(text);
    Ok(move |row: &Row| row_name(by, indices.iter().map(|&index| value(row.cell(index)))))
}
