//! Two frames, with their series brought to the points of both. Their rows are held in memory.

use std::collections::HashMap;
use std::io::Write;
use std::sync::Arc;

use super::{Timeline, items, on_both};
use crate::outcome::Finding;

use basemint_model::derived::Stencil;
use basemint_model::prose::{Label, Pieces, numbers, wording};
use basemint_model::{
    Aside, Batch, Cell, Frame, Key, Line, Number, ReadError, RowKind, Rows, Scan, Slots, Tree,
};

const BATCH_ROWS: usize = 16 << 10;
/// Starts a row of a table that stands for a point between two. No row that is no data starts so.
const BETWEEN: u8 = 0;

/// The rows of one series. In text, those are the lines of one wording in one block.
#[derive(Default)]
struct Series {
    /// The coordinate's place among a row's cells or numbers.
    index: usize,
    ranks: Vec<usize>,
    points: Vec<f64>,
}

#[derive(Clone, Copy)]
enum Step {
    Row(usize),
    Point { ranks: [usize; 2], weight: f64, index: usize, at: f64 },
}

struct Resampled<'f> {
    frame: &'f Frame<'f>,
    name: String,
    rows: Batch,
    ignored_any: bool,
    steps: Vec<Step>,
}

/// With a finding for each series whose range changed.
type Frames<'f> = ([Frame<'f>; 2], Vec<Finding>);

/// None unless both have a series along `name`.
pub(crate) fn resampled<'f>(frames: [&'f Frame; 2], name: &str) -> Result<Option<Frames<'f>>, ReadError> {
    let mut sides = on_both(frames, |frame| {
        let (rows, ignored_any) = frame.load()?;
        let series = series(frame, &rows, name)?;
        Ok((rows, ignored_any, series))
    })?;
    // A series' points all stand where its first row stood.
    let mut is_in_series = sides.each_ref().map(|(rows, ..)| vec![false; rows.len()]);
    let (mut runs, mut findings) = ([HashMap::new(), HashMap::new()], Vec::new());
    let [old, fresh] = sides.each_mut().map(|(.., series)| std::mem::take(series));
    for mut pair in old.into_iter().zip(fresh).map(<[Series; 2]>::from) {
        if frames[0].kind == RowKind::Prose && pair.iter().all(|series| series.ranks.len() == 1) {
            continue;
        }
        let timeline = Timeline::new(
            Key::default().member(name),
            name,
            pair.each_mut().map(|series| std::mem::take(&mut series.points)),
        )?;
        for (side, Series { index, ranks, .. }) in pair.into_iter().enumerate() {
            ranks.iter().for_each(|&rank| is_in_series[side][rank] = true);
            let step = |(stencil, &at): (&Stencil, &f64)| Step::Point {
                ranks: [ranks[stencil.left], ranks[stencil.right()]],
                weight: stencil.weight,
                index,
                at,
            };
            runs[side].insert(
                ranks[0],
                Vec::from_iter(timeline.stencils[side].iter().zip(&*timeline.points).map(step)),
            );
        }
        findings.extend(timeline.other_range);
    }
    if runs[0].is_empty() {
        return Ok(None);
    }
    let resampled = [0, 1].map(|side| {
        let mut all = Vec::new();
        for (rank, &is_in_series) in is_in_series[side].iter().enumerate() {
            if is_in_series {
                all.extend(runs[side].remove(&rank).into_iter().flatten())
            } else {
                all.push(Step::Row(rank))
            }
        }
        let (frame, (rows, ignored_any, _)) = (frames[side], std::mem::take(&mut sides[side]));
        let rows = Arc::new(Resampled { frame, name: name.into(), rows, ignored_any, steps: all });
        Frame { rows, columns: frame.columns.clone(), titles: frame.titles.clone(), ..*frame }
    });
    Ok(Some((resampled, findings)))
}

fn series(frame: &Frame, rows: &Batch, name: &str) -> Result<Vec<Series>, ReadError> {
    let (mut all, mut known, mut slots, mut cells) =
        (Vec::<Series>::new(), HashMap::new(), Slots::default(), Vec::new());
    let column = frame.index_of(name).filter(|&index| frame.column(index).item.is_none());
    for (rank, row) in rows.lines().enumerate().filter(|(_, row)| frame.rows.aside(row.text).is_none()) {
        cells.clear();
        frame.rows.split(row, &mut cells)?;
        let value = |cell: Option<Cell>| cell.and_then(Cell::number).map_or(f64::NAN, Number::to_f64);
        let found = match frame.kind {
            RowKind::Prose => in_line(row, name, &mut slots),
            RowKind::Trees => items::coordinate(Tree::of_valid(row.text), name).map(|point| (0, point)),
            RowKind::Table | RowKind::Records => {
                column.map(|index| (index, value(cells.get(index).copied())))
            }
        };
        let Some((index, point)) = found else { continue };
        let kind = (frame.kind == RowKind::Prose)
            .then(|| (row.block().map(|block| block.first_line), wording(row.text)));
        let nth = *known.entry(kind).or_insert(all.len());
        all.resize_with(all.len().max(nth + 1), || Series { index, ..Series::default() });
        all[nth].ranks.push(rank);
        all[nth].points.push(point);
    }
    Ok(all)
}

/// The rank and the value of the number that has this name.
fn in_line(line: Line, name: &str, slots: &mut Slots<bool>) -> Option<(usize, f64)> {
    let (mut pieces, mut label) = (Pieces(line.text), Label::default());
    for rank in 0.. {
        let (words, number) = pieces.advance();
        let number = number?;
        label.advance(words);
        let slot = slots.of_number(line.section(), label, rank, |key| {
            key.shown() == name || key.position() == name || key.below_heading() == Some(name)
        });
        if slots[slot] {
            return Some((rank, number.to_f64()));
        }
    }
    None
}

impl Resampled<'_> {
    fn write(&self, step: Step, batch: &mut Batch, text: &mut Vec<u8>) {
        let (ranks, weight, index, at) = match step {
            Step::Row(rank) => return batch.push(self.rows.line(rank)),
            Step::Point { ranks, weight, index, at } => (ranks, weight, index, at),
        };
        let (lines, stencil) = (ranks.map(|rank| self.rows.line(rank)), Stencil { left: 0, weight });
        text.clear();
        match self.frame.kind {
            RowKind::Trees => {
                *text = items::blended(
                    lines.map(|line| Tree::of_valid(line.text)),
                    stencil,
                    Some((&self.name, at)),
                )
            }
            RowKind::Prose => {
                let (mut pieces, mut rights) = (Pieces(lines[0].text), numbers(lines[1].text));
                for rank in 0.. {
                    let (words, left) = pieces.advance();
                    text.extend_from_slice(words);
                    let Some((left, right)) = left.zip(rights.next()) else { break };
                    // At one width, so that no cell seems to have moved.
                    let _ = match if rank == index {
                        Number::Float(at)
                    } else {
                        stencil.between([left, right])
                    } {
                        Number::Int(integer) => write!(text, " {integer:24} "),
                        Number::Float(float) => write!(text, " {float:24e} "),
                    };
                }
            }
            RowKind::Table | RowKind::Records => {
                let head = [weight.to_bits(), at.to_bits(), index as u64, lines[0].text.len() as u64];
                let right = if weight == 0.0 { &[] } else { lines[1].text };
                [&[BETWEEN], bytemuck::bytes_of(&head), lines[0].text, right]
                    .into_iter()
                    .for_each(|part| text.extend_from_slice(part));
            }
        }
        batch.push(Line { text, ..lines[0] });
    }

    /// The head and the two rows of a point in a table.
    fn point<'r>(&self, row: &'r [u8]) -> Option<([u64; 4], [&'r [u8]; 2])> {
        let has_cells = matches!(self.frame.kind, RowKind::Table | RowKind::Records);
        let (head, rest) =
            row.strip_prefix(&[BETWEEN]).filter(|_| has_cells)?.split_at_checked(size_of::<[u64; 4]>())?;
        let head: [u64; 4] = bytemuck::pod_read_unaligned(head);
        Some((head, rest.split_at_checked(head[3] as usize)?.into()))
    }
}

impl Rows for Resampled<'_> {
    fn scan(&self) -> Box<dyn Scan + '_> {
        Box::new(Cursor { resampled: self, steps: self.steps.chunks(BATCH_ROWS), batch: Batch::default() })
    }

    fn split<'r>(&self, row: Line<'r>, cells: &mut Vec<Cell<'r>>) -> Result<(), ReadError> {
        let Some(([weight, at, index, _], [left, right])) = self.point(row.text) else {
            return self.frame.rows.split(row, cells);
        };
        let (stencil, mut rights) =
            (Stencil { left: 0, weight: f64::from_bits(weight) }, Vec::with_capacity(cells.capacity()));
        self.frame.rows.split(Line { text: left, ..row }, cells)?;
        if stencil.weight != 0.0 {
            self.frame.rows.split(Line { text: right, ..row }, &mut rights)?;
            let width = cells.len().max(rights.len());
            [&mut *cells, &mut rights].into_iter().for_each(|cells| cells.resize(width, Cell::Empty));
        }
        for (cell, right) in cells.iter_mut().zip(rights) {
            *cell = cell.number().zip(right.number()).map_or(stencil.nearer([*cell, right]), |numbers| {
                Cell::Number(stencil.between(numbers.into()))
            });
        }
        cells
            .get_mut(index as usize)
            .into_iter()
            .for_each(|cell| *cell = Cell::Number(Number::Float(f64::from_bits(at))));
        Ok(())
    }

    fn aside(&self, row: &[u8]) -> Option<Aside> {
        self.frame.rows.aside(row).filter(|_| self.point(row).is_none())
    }
}

struct Cursor<'c> {
    resampled: &'c Resampled<'c>,
    steps: std::slice::Chunks<'c, Step>,
    batch: Batch,
}

impl Scan for Cursor<'_> {
    fn fill(&mut self) -> Result<&mut Batch, ReadError> {
        if self.batch.is_empty() {
            self.batch.clear();
            let mut text = Vec::new();
            self.steps
                .next()
                .into_iter()
                .flatten()
                .for_each(|step| self.resampled.write(*step, &mut self.batch, &mut text));
        }
        Ok(&mut self.batch)
    }

    fn ignored_any(&self) -> bool {
        self.resampled.ignored_any
    }
}
