//! Pairs rows that may come in any order, by all that they hold. Both sides are held in memory.
//!
//! It looks for a pairing in which every row is within tolerance of its partner, duplicates included. Where
//! thousands of rows lie within each other's tolerance the search is cut short, which can fail a good run but
//! pass no bad one. A log's lines may stand anywhere, as those of parallel processes do; only a table's rows
//! stay below their heading.

use super::sketch::{Purpose, Sketches};
use super::{Align, Columns, RowPairs, SharedColumn, Sink, Unpaired, items, on_both, unpaired};
use crate::rules::{FileRules, KeyRules};
use basemint_model::prose::has_letters;
use basemint_model::{Aside, Batch, Cell, Frame, Key, Line, ReadError, RowKind, Tree};

const BATCH_PAIRS: usize = 64 << 10;

pub(super) struct AnyOrder {
    rows: [Batch; 2],
    ranks: Vec<[usize; 2]>,
    ignored_any: bool,
}

impl AnyOrder {
    /// None for JSON Lines that lack their `key_columns`, and may not come in any order either.
    pub fn find(frames: [&Frame; 2], rules: &FileRules, own: &KeyRules) -> Result<Option<Self>, ReadError> {
        let [(baseline, old_ignored), (new, new_ignored)] = on_both(frames, Frame::load)?;
        let rows = [baseline, new];
        let ranks = match frames[0].kind {
            RowKind::Prose => Some(of_lines(&rows, rules)),
            RowKind::Table | RowKind::Records => Some(of_cells(frames, &rows, rules)?),
            RowKind::Trees => {
                let trees = on_both([0, 1], |side| {
                    let checked = |row| {
                        frames[side].rows.split(row, &mut Vec::new()).map(|()| Tree::of_valid(row.text))
                    };
                    rows[side].lines().map(checked).collect::<Result<Vec<_>, _>>()
                })?;
                let key = Key::default();
                items::by_keys(&key, &trees, rules, own)
                    .or_else(|| own.takes_any_order().then(|| items::in_any_order(&key, &trees, rules)))
            }
        };
        Ok(ranks.map(|ranks| Self { rows, ranks, ignored_any: old_ignored || new_ignored }))
    }
}

impl Align for AnyOrder {
    fn pair(&self, frames: [&Frame; 2], sink: &mut Sink) -> Result<Unpaired, ReadError> {
        let mut left = Unpaired { ignored_any: self.ignored_any, ..Unpaired::default() };
        for ranks in self.ranks.chunks(BATCH_PAIRS) {
            let lines = |ranks: &[usize; 2]| [0, 1].map(|side| self.rows[side].line(ranks[side]));
            let (comments, data): (Vec<_>, Vec<_>) = ranks.iter().partition(|ranks| {
                frames[0].rows.aside(self.rows[0].line(ranks[0]).text) == Some(Aside::Comment)
            });
            comments.iter().for_each(|ranks| left.add_comments(lines(ranks)));
            sink(RowPairs { batches: self.rows.each_ref(), ranks: &data })?;
        }
        for (side, ranks) in
            unpaired::ranks(&self.ranks, self.rows.each_ref().map(Batch::len)).into_iter().enumerate()
        {
            for line in ranks.into_iter().map(|rank| self.rows[side].line(rank)) {
                left.of(Key::default(), frames[side].rows.aside(line.text))
                    .add(side, line.number, || frames[side].quoted(line));
            }
        }
        Ok(left)
    }
}

/// A table's rows stay in their block, so that two steps' atoms cannot change places. Where lines with words
/// are shuffled, the blocks that they seem to form mean nothing.
fn of_lines(rows: &[Batch; 2], rules: &FileRules) -> Vec<[usize; 2]> {
    let block = |line: Line| line.block().map(|block| block.name);
    let [old_blocks, new_blocks] = rows.each_ref().map(|rows| {
        let mut blocks = Vec::from_iter(rows.lines().filter(|line| has_letters(line.text)).filter_map(block));
        blocks.sort_unstable();
        blocks
    });
    let (has_same_blocks, mut sketches) = (old_blocks == new_blocks, Sketches::new(rules, Purpose::Rows));
    for (side, rows) in rows.iter().enumerate() {
        sketches.side = side;
        for (rank, line) in rows.lines().enumerate() {
            sketches.exact(block(line).filter(|_| has_same_blocks || !has_letters(line.text)));
            sketches.line(line);
            sketches.end_row(rank);
        }
    }
    sketches.pairs()
}

fn of_cells(frames: [&Frame; 2], rows: &[Batch; 2], rules: &FileRules) -> Result<Vec<[usize; 2]>, ReadError> {
    let (columns, mut sketches) = (Columns::pair(frames, &[])?, Sketches::new(rules, Purpose::Rows));
    let placed = |sketches: &mut Sketches, shared: &SharedColumn| {
        (shared.first, shared.indices, sketches.slot(shared.column.key.clone(), shared.column.is_float32))
    };
    let (mut places, mut width) =
        (Vec::from_iter(columns.shared.iter().map(|shared| placed(&mut sketches, shared))), columns.width);
    for (side, rows) in rows.iter().enumerate() {
        sketches.side = side;
        let mut cells = Vec::new();
        for (rank, row) in rows.lines().enumerate() {
            cells.clear();
            match frames[side].rows.aside(row.text) {
                Some(aside) => sketches.exact(aside as u8),
                None => frames[side].rows.split(row, &mut cells).map_err(|error| error.in_side(side))?,
            }
            places.extend(
                (width..cells.len()).map(|index| placed(&mut sketches, &SharedColumn::unnamed(index))),
            );
            width = width.max(cells.len());
            for &(_, indices, slot) in places.iter().take_while(|(first, ..)| *first < cells.len()) {
                sketches.cell(
                    slot,
                    indices[side].and_then(|index| cells.get(index)).map_or(Cell::Empty, |cell| *cell),
                );
            }
            sketches.end_row(rank);
        }
    }
    Ok(sketches.pairs())
}
