//! `first` and `last` in a frame.
//!
//! In text, lines of one wording in one table make a series. Where a table comes again and starts over, as
//! one of nodes does at each step, its blocks are the steps.

use std::collections::HashMap;

use std::sync::Arc;

use super::is_kept;
use basemint_model::prose::{numbers, wording};
use basemint_model::{Aside, Batch, Cell, Frame, Line, Mapped, Number, ReadError, RowKind, Rows, Scan};

#[derive(Clone, Copy, Default)]
struct Series {
    rows: u64,
    blocks: u64,
    /// The first line of the last block, and the first number of the last row.
    last: Option<(u64, f64)>,
    /// Its first numbers have ever failed to rise within a block, or fallen from one block to the next.
    starts_over: bool,
}

impl Series {
    fn add(&mut self, line: Line, kind: RowKind) {
        let block = line.block().map_or(0, |block| block.first_line);
        let lead =
            (kind == RowKind::Prose).then(|| numbers(line.text).next()).flatten().map_or(0.0, Number::to_f64);
        let is_new_block = self.last.is_none_or(|(last, _)| last != block);
        self.starts_over |=
            self.last.is_some_and(|(_, last)| if is_new_block { lead < last } else { lead <= last });
        (self.rows, self.blocks, self.last) =
            (self.rows + 1, self.blocks + u64::from(is_new_block), Some((block, lead)));
    }

    /// How many steps it has taken, where `whole` is all of it.
    fn steps(&self, whole: &Self) -> u64 {
        if whole.starts_over && whole.blocks > 1 { self.blocks } else { self.rows }
    }
}

struct Cut {
    rows: Arc<dyn Rows>,
    kind: RowKind,
    ends: [u64; 2],
    series: HashMap<(u64, u64), Series>,
}

pub(super) fn cut(frame: Frame<'static>, ends: [u64; 2]) -> Result<Frame<'static>, ReadError> {
    let mut series = HashMap::<_, Series>::new();
    frame.each_row(|line| {
        series_of(&*frame.rows, frame.kind, line)
            .into_iter()
            .for_each(|name| series.entry(name).or_default().add(line, frame.kind));
        Ok(true)
    })?;
    Ok(Frame { rows: Arc::new(Cut { rows: frame.rows, kind: frame.kind, ends, series }), ..frame })
}

/// None for what is always kept.
fn series_of(rows: &dyn Rows, kind: RowKind, line: Line) -> Option<(u64, u64)> {
    match kind {
        // Neither a comment nor padding may take the place of the last row of data.
        _ if rows.aside(line.text).is_some() => None,
        RowKind::Prose => Some((line.block().map_or(0, |block| block.table), wording(line.text))),
        _ => Some((0, 0)),
    }
}

impl Rows for Cut {
    fn scan(&self) -> Box<dyn Scan + '_> {
        let mut so_far = HashMap::<_, Series>::new();
        Box::new(Mapped::new(self.rows.scan(), move |line: Line, kept: &mut Batch| {
            let known =
                series_of(&*self.rows, self.kind, line).and_then(|name| self.series.get_key_value(&name));
            let counts = known.is_none_or(|(name, whole)| {
                let part = so_far.entry(*name).or_default();
                part.add(line, self.kind);
                is_kept(self.ends, part.steps(whole) - 1, whole.steps(whole))
            });
            if counts {
                kept.push(line);
            }
        }))
    }

    fn split<'r>(&self, row: Line<'r>, cells: &mut Vec<Cell<'r>>) -> Result<(), ReadError> {
        self.rows.split(row, cells)
    }

    fn aside(&self, row: &[u8]) -> Option<Aside> {
        self.rows.aside(row)
    }
}
