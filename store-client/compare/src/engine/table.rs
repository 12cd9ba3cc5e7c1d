//! Compares two tables: columns by name, rows by position or by key.

use std::collections::HashMap;

use super::Comparison;
use super::column::{Column, Place, excerpts};
use super::join::{Join, Unpaired, no_such_column, row_name};
use super::text::line_text;
use crate::json::Value;
use crate::key::Key;
use crate::readers::table::{Cell, HeldRows, Row, Table, cell, cell_text};
use crate::readers::text::Line;
use crate::rules::FileRules;
use crate::{Decimal, Difference, ReadError};

/// A column of both tables. Where one lacks a column without a name, its cells count as empty.
struct Shared {
    key: Key,
    indices: [Option<usize>; 2],
    /// None if the rules ignore it.
    column: Option<Column>,
}

struct TablePair<'t, 'a> {
    tables: [&'t Table; 2],
    rules: &'t FileRules<'a>,
    shared: Vec<Shared>,
    /// How many positions have been searched for columns without a name.
    width: usize,
    ignored_lines: bool,
}

impl Comparison<'_> {
    pub fn tables(&mut self, baseline: &Table, new: &Table) -> Result<(), ReadError> {
        self.titles(baseline, new);
        let rules = self.rules.clone();
        let by = rules.get(|rule| rule.key_columns.as_deref()).unwrap_or_default();
        let shared = self.named_columns(baseline, new);
        let mut pair =
            TablePair { tables: [baseline, new], rules: &rules, shared, width: 0, ignored_lines: false };
        let mut unpaired = pair.rows(by)?;
        if pair.columns().any(|column| column.needs_second_pass()) {
            pair.columns().for_each(|column| *column = column.restarted());
            unpaired = pair.rows(by)?;
        }
        self.ignored_any |= pair.ignored_lines;
        self.add_unpaired("", unpaired);
        for Shared { key, column, .. } in pair.shared {
            match column {
                // Key columns are equal by construction, and must not vouch for the others.
                Some(_) if by.iter().any(|name| name == key.shown()) => {}
                Some(column) => self.add_column(&key, column, line_text),
                None => self.ignored_any = true,
            }
        }
        Ok(())
    }

    /// Rows above the header are compared as text, but a table without any may gain captions, or lose all.
    fn titles(&mut self, baseline: &Table, new: &Table) {
        let is_one_sided = baseline.titles.is_empty() || new.titles.is_empty();
        let paired = baseline.titles.len().min(new.titles.len());
        self.few_lines(
            baseline.titles.iter().zip(&new.titles).map(|(old, fresh)| (old.line(), fresh.line())),
        );
        let mut unpaired = Unpaired::default();
        for (table, count) in [(baseline, &mut unpaired.missing), (new, &mut unpaired.extra)] {
            let counted = table.titles[paired..].iter().filter(|title| !(is_one_sided && title.is_caption));
            counted.for_each(|title| count.add(|| title.line().quoted()));
        }
        self.add_unpaired("above the header", unpaired);
    }

    fn named_columns(&mut self, baseline: &Table, new: &Table) -> Vec<Shared> {
        fn named(table: &Table) -> impl Iterator<Item = (&str, usize)> {
            table.names.iter().enumerate().filter_map(|(index, name)| Some((name.as_deref()?, index)))
        }
        let mut unmatched: HashMap<&str, usize> = named(new).collect();
        let mut shared = Vec::new();
        for (name, index) in named(baseline) {
            let key = Key::default().member(name);
            match unmatched.remove(name) {
                Some(other) => shared.push(Shared::new(key, [Some(index), Some(other)], &self.rules)),
                None if self.skips(&key) => {}
                None => self.add_structural(name, Difference::Missing),
            }
        }
        for (name, _) in named(new).filter(|(name, _)| unmatched.contains_key(name)) {
            if !self.skips(&Key::default().member(name)) {
                self.add_structural(name, Difference::Extra);
            }
        }
        shared
    }
}

impl Shared {
    fn new(key: Key, indices: [Option<usize>; 2], rules: &FileRules) -> Self {
        Self { column: Column::unless_ignored(&rules.settings(&key)), key, indices }
    }
}

impl TablePair<'_, '_> {
    fn columns(&mut self) -> impl Iterator<Item = &mut Column> {
        self.shared.iter_mut().filter_map(|shared| shared.column.as_mut())
    }

    fn rows(&mut self, by: &[String]) -> Result<Unpaired, ReadError> {
        if by.is_empty() { self.rows_in_order() } else { self.rows_by_key(by) }
    }

    fn rows_in_order(&mut self) -> Result<Unpaired, ReadError> {
        let [mut baseline, mut new] = self.tables.map(|table| table.rows(self.rules));
        let (mut old, mut fresh, mut unpaired) = (Row::default(), Row::default(), Unpaired::default());
        let quoted = |row: &Row| {
            Line { number: row.line, text: &row.cells().collect::<Vec<_>>().join(&b", "[..]) }.quoted()
        };
        loop {
            match (
                baseline.read(&mut old).map_err(ReadError::in_baseline)?,
                new.read(&mut fresh).map_err(ReadError::in_new)?,
            ) {
                (true, true) => self.row([&old, &fresh], "")?,
                (true, false) => unpaired.missing.add(|| quoted(&old)),
                (false, true) => unpaired.extra.add(|| quoted(&fresh)),
                (false, false) => break,
            }
        }
        self.ignored_lines = baseline.ignored_any() || new.ignored_any();
        Ok(unpaired)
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
        let extent = rows[0].extent().max(rows[1].extent());
        for index in self.width..extent {
            let indices = self.tables.map(|table| (!table.is_named(index)).then_some(index));
            if indices != [None; 2] {
                self.shared.push(Shared::new(
                    Key::default().member(&format!("column {}", index + 1)),
                    indices,
                    self.rules,
                ));
            }
        }
        self.width = self.width.max(extent);

        let decimals = self.tables.map(|table| table.decimal);
        for Shared { indices, column, .. } in &mut self.shared {
            let Some(column) = column else { continue };
            let texts = [0, 1].map(|side| indices[side].map_or(&[][..], |index| rows[side].cell(index)));
            let cells = [0, 1].map(|side| cell(texts[side], decimals[side]));
            if let Some(side) =
                (0..2).find(|&side| matches!(cells[side], Cell::Ambiguous) && texts[0] != texts[1])
            {
                let error = ambiguous(texts[side]).within(line_text(rows[side].line));
                return Err(if side == 0 { error.in_baseline() } else { error.in_new() });
            }
            judge(column, texts, cells, || (rows[1].line, name.into()));
        }
        Ok(())
    }
}

fn judge(column: &mut Column, texts: [&[u8]; 2], cells: [Cell; 2], place: impl FnOnce() -> Place) {
    match cells {
        [Cell::Number(old), Cell::Number(fresh)] => {
            column.widen_scale(old.to_f64());
            column.numbers(old, fresh, place);
        }
        [Cell::Bool(old), Cell::Bool(fresh)] if old == fresh => column.pass(1),
        _ if texts[0] == texts[1] => column.pass(1),
        _ => column.mismatch(place(), || excerpts(&cells[0].value(texts[0]), &cells[1].value(texts[1]))),
    }
}

fn ambiguous(text: &[u8]) -> ReadError {
    ReadError::new(format!(
        "the comma in \"{}\" may mark decimals or thousands; set `decimal = \",\"` or `decimal = \".\"` in a [[compare]] rule",
        cell_text(text)
    ))
}

/// Gives each row of a table its identity.
fn namer<'t>(table: &'t Table, by: &'t [String]) -> Result<impl Fn(&Row) -> String + 't, ReadError> {
    let by_number = |name: &str| name.strip_prefix("column ")?.parse::<usize>().ok()?.checked_sub(1);
    let index_of = |wanted: &String| {
        let named = table.names.iter().position(|name| name.as_ref() == Some(wanted));
        let present = table.names.iter().flatten().map(String::as_str);
        named.or_else(|| by_number(wanted).filter(|&index| !table.is_named(index))).ok_or_else(|| {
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
    Ok(move |row: &Row| row_name(by, indices.iter().map(|&index| key_value(row.cell(index), table.decimal))))
}

/// `007` and `7` are different ids.
fn key_value(text: &[u8], decimal: Option<Decimal>) -> Value {
    if let [b'0', b'0'..=b'9', ..] = text { cell_text(text).into() } else { cell(text, decimal).value(text) }
}
