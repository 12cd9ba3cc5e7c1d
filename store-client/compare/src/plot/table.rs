//! The changed rows of a table, and its changed columns as curves.

use super::pair::Worst;
use super::series::Trace;
use super::text::excerpt;
use super::{Axis, Figure, Pair, Plotter, Verdict};
use crate::ReadError;
use crate::engine::{Shared, TablePair};
use crate::key::Key;
use crate::readers::table::{Cell, Row, Table, cell};

pub struct ChangedRows {
    /// What names a row: its key, or the first column. Empty where only its line does.
    pub heading: String,
    /// The worst columns, in the table's order.
    pub columns: Vec<String>,
    /// The worst rows, in the table's order.
    pub rows: Vec<ChangedRow>,
    /// How many rows differ in these columns.
    pub count: u64,
}

pub struct ChangedRow {
    /// In the new file.
    pub line: u64,
    pub name: String,
    pub cells: Vec<ChangedCell>,
}

pub struct ChangedCell {
    pub baseline: String,
    pub new: String,
    pub fails: bool,
}

/// One reading of both tables.
struct Pass {
    traces: Vec<Trace>,
    rows: Worst<ChangedRow>,
    /// The first column's last value, while it has only risen.
    rising: Option<f64>,
}

impl Plotter<'_> {
    pub(super) fn tables(&mut self, tables: [&Table; 2]) -> Result<(), ReadError> {
        let shared = |&(name, _): &(&str, u64)| {
            let indices = tables.map(|table| index_of(table, name));
            (indices != [None; 2]).then(|| Shared::new(Key::default().member(name), indices, &self.rules))
        };
        let mut columns: Vec<_> = self.wanted.iter().filter_map(shared).collect();
        columns.sort_by_key(|shared| shared.indices);
        if columns.is_empty() {
            return Ok(());
        }
        let by = self.rules.get(|rule| rule.key_columns.as_deref()).unwrap_or_default();
        let mut pass = self.read_tables(tables, by, &mut columns)?;
        if columns.iter().flat_map(|shared| &shared.column).any(|column| column.needs_second_pass()) {
            columns
                .iter_mut()
                .flat_map(|shared| &mut shared.column)
                .for_each(|column| *column = column.restarted());
            pass = self.read_tables(tables, by, &mut columns)?;
        }
        if !columns
            .iter()
            .all(|shared| shared.column.as_ref().is_some_and(|column| self.agrees(&shared.key, column)))
        {
            return Ok(());
        }

        let first = (columns[0].indices[0] != Some(0)).then(|| tables[0].name(0));
        let coordinate = first.clone().filter(|_| pass.rising.is_some());
        for (shared, trace) in columns.iter().zip(pass.traces) {
            let axis = Axis {
                is_coordinate: coordinate.is_some(),
                ..Axis::counting(coordinate.as_deref().unwrap_or("row"))
            };
            let mut series = trace.series(axis);
            for point in
                series.iter_mut().flat_map(|series| &mut series.points).filter(|_| coordinate.is_none())
            {
                point.x = (point.index + 1) as f64;
            }
            self.add(&shared.key, series.map(Figure::Series));
        }
        let (count, mut rows) = (pass.rows.count, pass.rows.into_items());
        rows.sort_by_key(|row| row.line);
        let heading = if by.is_empty() { first.unwrap_or_default() } else { "key".into() };
        let columns = columns.iter().map(|shared| shared.key.shown().to_owned()).collect();
        self.add(&Key::default(), Some(Figure::Rows(ChangedRows { heading, columns, rows, count })));
        Ok(())
    }

    fn read_tables(
        &self,
        tables: [&Table; 2],
        by: &[String],
        columns: &mut [Shared],
    ) -> Result<Pass, ReadError> {
        let traces = columns.iter().map(|_| Trace::default()).collect();
        let mut pass = Pass { traces, rows: Worst::new(), rising: Some(f64::NEG_INFINITY) };
        let decimals = tables.map(|table| table.decimal);
        let number = |text: &[u8], side: usize| match cell(text, decimals[side]) {
            Cell::Number(number) => Some(number),
            _ => None,
        };
        let mut pairs = Vec::new();
        let mut watch = |rows: [&Row; 2], name: &str| {
            let x = number(rows[0].cell(0), 0).map(|number| number.to_f64()).filter(|x| x.is_finite());
            pass.rising = pass.rising.and_then(|last| x.filter(|x| *x > last));
            let texts = |shared: &Shared| {
                [0, 1].map(|side| shared.indices[side].map_or(&[][..], |at| rows[side].cell(at)))
            };
            pairs.clear();
            for (shared, trace) in columns.iter_mut().zip(&mut pass.traces) {
                let before = shared.column.as_ref().map_or(0, |column| column.differing());
                shared.judge(rows, decimals, "")?;
                let [old, fresh] = texts(shared);
                let judged = |column| Pair::judged(column, before, [number(old, 0), number(fresh, 1)]);
                let pair = shared.column.as_ref().map_or(Pair::BLANK, judged);
                trace.push(x, pair);
                pairs.push(pair);
            }
            let failing = pairs.iter().filter(|pair| pair.verdict != Verdict::Passes);
            if let Some(worst) = failing
                .reduce(|one, other| if other.relative_rank() > one.relative_rank() { other } else { one })
            {
                let changed = |(shared, pair): (&Shared, &Pair)| {
                    let [baseline, new] = texts(shared).map(excerpt);
                    ChangedCell { baseline, new, fails: pair.verdict != Verdict::Passes }
                };
                pass.rows.offer(worst, || ChangedRow {
                    line: rows[1].line,
                    name: excerpt(if by.is_empty() { rows[0].cell(0) } else { name.as_bytes() }),
                    cells: columns.iter().zip(&pairs).map(changed).collect(),
                });
            }
            Ok(())
        };
        let mut pair = TablePair::new(tables, &self.rules, Vec::new());
        pair.watcher = Some(&mut watch);
        pair.rows(by)?;
        Ok(pass)
    }
}

fn index_of(table: &Table, name: &str) -> Option<usize> {
    let by_number = || name.strip_prefix("column ")?.parse::<usize>().ok()?.checked_sub(1);
    let named = table.names.iter().position(|known| known.as_deref() == Some(name));
    named.or_else(|| by_number().filter(|&index| !table.is_named(index)))
}
