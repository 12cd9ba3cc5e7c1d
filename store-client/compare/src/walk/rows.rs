//! Judges pairs of rows that have columns.

use super::judges::{Judges, is_id};
use super::trees;
use crate::align::{Columns, RowPairs, SharedColumn, Spot};
use crate::evidence::{ChangedCell, ChangedRow, Pair, RowWatch, Verdict, excerpt};
use crate::stats::RowLabels;
use basemint_model::{Cell, Frame, Line, Number, ReadError, RowKind, lossless_text};

pub(super) struct Table<'t> {
    pub frames: [&'t Frame<'t>; 2],
    pub columns: Columns,
    /// Of the new side, if rows pair by key.
    pub labels: Option<RowLabels<'t>>,
    /// Its name and each side's column, if rows were interpolated.
    pub coordinate: Option<(&'t str, [usize; 2])>,
}

impl Table<'_> {
    pub fn judge(
        &self,
        judges: &mut Judges,
        pairs: RowPairs,
        mut watch: Option<&mut RowWatch>,
    ) -> Result<(), ReadError> {
        let (mut cells, mut slots) = ([Vec::new(), Vec::new()], Vec::new());
        let (mut unnamed, mut seen) = (Vec::new(), Vec::new());
        for lines in pairs.iter() {
            for side in 0..2 {
                cells[side].clear();
                self.frames[side]
                    .rows
                    .split(lines[side], &mut cells[side])
                    .map_err(|error| error.in_side(side))?;
            }
            let extent = cells[0].len().max(cells[1].len());
            unnamed.extend((self.columns.width + unnamed.len()..extent).map(SharedColumn::unnamed));
            let quantity = self.labels.as_ref().and_then(|labels| labels.quantity(&cells[1]));
            let parent = quantity.map(|key| judges.of_key(key));
            // Only the cells that a row has are visited, so that one wide row does not slow all the others.
            for (nth, shared) in self
                .columns
                .shared
                .iter()
                .chain(&unnamed)
                .take_while(|shared| shared.first < extent)
                .enumerate()
            {
                let cell = |side: usize| {
                    shared.indices[side]
                        .and_then(|index| cells[side].get(index))
                        .map_or(Cell::Empty, |cell| *cell)
                };
                let mut pair = [cell(0), cell(1)];
                let slot = match (parent, slots.get(nth)) {
                    (None, Some(&Some(slot))) => slot,
                    _ if shared.column.name.is_none() && matches!(pair, [Cell::Empty, Cell::Empty]) => {
                        continue;
                    }
                    (Some(parent), _) => judges.of_member(parent, shared.column.key.shown()),
                    (None, _) => {
                        slots.resize(slots.len().max(nth + 1), None);
                        let slot = judges.of_key(shared.column.key.clone());
                        judges.slots[slot].quantity.is_float32 = shared.column.is_float32;
                        *slots[nth].insert(slot)
                    }
                };
                if judges.slots[slot].rules.free_sign().is_some() {
                    let has_floats =
                        || cells[0].iter().any(|cell| matches!(cell.number(), Some(Number::Float(_))));
                    let is_id = shared.first == 0
                        && is_id(pair)
                        && self.frames[0].kind == RowKind::Table
                        && has_floats();
                    let spot = Spot { whole: 0, matrix: 0, row: lines[0].number, column: nth as u64 };
                    if judges.source.flips(&judges.slots[slot], pair, || (!is_id).then_some(spot)) {
                        pair[1] = pair[1].negated();
                    }
                }
                if let ([Cell::Rough(old, _), Cell::Rough(fresh, _)], None) = (pair, &watch)
                    && judges.slots[slot].passes_roughly(old, fresh)
                {
                    continue;
                }
                let verdict = self
                    .cells(judges, slot, pair, lines, &|| self.place(lines[1].number, &cells[1], shared))?;
                if let Some(verdict) = verdict.filter(|_| watch.is_some() && !judges.slots[slot].is_ignored) {
                    seen.push((
                        slot,
                        shared.column.key.shown().to_owned(),
                        pair,
                        judges.slots[slot].evidence(pair, verdict),
                    ));
                }
            }
            if let Some(watch) = &mut watch {
                self.watch(judges, watch, lines[1], &cells, &seen);
                seen.clear();
            }
        }
        Ok(())
    }

    /// The baseline's column that figures run along.
    pub fn leading(&self) -> usize {
        self.coordinate.map_or(0, |(_, [index, _])| index)
    }

    /// There is no one verdict on two trees.
    fn cells(
        &self,
        judges: &mut Judges,
        slot: usize,
        cells: [Cell; 2],
        lines: [Line; 2],
        place: &dyn Fn() -> String,
    ) -> Result<Option<Verdict>, ReadError> {
        let number = lines[1].number;
        match cells {
            [Cell::Tree(old), Cell::Tree(fresh)] => {
                let origin = || {
                    Some(place())
                        .filter(|place| !place.is_empty())
                        .unwrap_or_else(|| format!("[line {number}]"))
                };
                trees::pair(judges, slot, [old, fresh], number, &origin);
                Ok(None)
            }
            [Cell::Ambiguous(_), _] | [_, Cell::Ambiguous(_)] if cells[0].written() == cells[1].written() => {
                Ok(Some(judges.slots[slot].cells([Cell::Empty; 2], Default::default)))
            }
            [Cell::Ambiguous(text), _] | [_, Cell::Ambiguous(text)] if !judges.slots[slot].is_ignored => {
                let side = usize::from(!matches!(cells[0], Cell::Ambiguous(_)));
                let cause = format!(
                    "line {}: the mark in \"{}\" may part decimals or thousands; \
                     set `decimal = \",\"` or `decimal = \".\"` in a [[compare]] rule",
                    lines[side].number,
                    lossless_text(text)
                );
                Err(ReadError::new(cause).in_side(side))
            }
            _ => Ok(Some(judges.slots[slot].cells(cells, || (number, place())))),
        }
    }

    /// Empty where the row's line says it all.
    fn place(&self, number: u64, cells: &[Cell], shared: &SharedColumn) -> String {
        let name = match (&self.labels, self.coordinate) {
            (Some(labels), _) => labels.identity(cells),
            (_, Some((name, [_, index]))) => {
                format!("{name}={}", cells.get(index).map(|cell| cell.written()).unwrap_or_default())
            }
            _ if self.frames[1].kind == RowKind::Records => number.to_string(),
            _ => String::new(),
        };
        match (self.frames[1].kind, shared.column.item) {
            (RowKind::Records, Some(item)) => format!("[{name}, item {item}]"),
            (RowKind::Records, None) => format!("[{name}]"),
            _ => name,
        }
    }

    /// `seen` holds the slot, the column, the cells and the verdict of each watched key in one row.
    fn watch(
        &self,
        judges: &mut Judges,
        watch: &mut RowWatch,
        line: Line,
        cells: &[Vec<Cell>; 2],
        seen: &[(usize, String, [Cell; 2], Pair)],
    ) {
        let first = cells[0].get(self.leading()).copied().unwrap_or(Cell::Empty);
        let x = first.number().map(|number| number.to_f64()).filter(|x| x.is_finite());
        // Rows that pair by key come in no order.
        let index = self.labels.as_ref().map(|_| line.number);
        watch.follow(x, index.is_some());
        for (slot, _, _, pair) in seen {
            judges.curves(*slot).into_iter().for_each(|curves| curves.loose.put(index, x, *pair));
        }
        let failing = seen.iter().map(|(.., pair)| pair).filter(|pair| pair.verdict != Verdict::Passes);
        if let Some(worst) =
            failing.reduce(|one, other| if other.relative_rank() > one.relative_rank() { other } else { one })
        {
            watch.rows.offer(worst, || {
                let name =
                    self.labels.as_ref().map_or_else(|| first.written(), |labels| labels.identity(&cells[1]));
                let changed = |(_, column, cells, pair): &(usize, String, [Cell; 2], Pair)| {
                    let [baseline, new] = cells.map(|cell| excerpt(cell.written().as_bytes()));
                    (column.clone(), ChangedCell { baseline, new, fails: pair.verdict != Verdict::Passes })
                };
                (
                    ChangedRow { line: line.number, name: excerpt(name.as_bytes()), cells: Vec::new() },
                    seen.iter().map(changed).collect(),
                )
            });
        }
    }
}
