//! Decides what is compared with what. Whatever finds no partner is handed back, and never dropped.

mod by_key;
mod by_position;
mod columns;
mod names;
mod sorted;
mod unpaired;

pub(crate) use columns::{Columns, SharedColumn};
pub(crate) use names::{Paired, by_name};
pub(crate) use unpaired::Unpaired;

use crate::stats::Labels;
use basemint_model::{Batch, Frame, Line, ReadError};

/// A way to pair the rows of two frames, whatever their format.
pub(crate) trait Align: Sync {
    /// Gives `sink` the pairs, a batch at a time, and the same ones in the same order on each call.
    fn pair(&self, frames: [&Frame; 2], sink: &mut Sink) -> Result<Unpaired, ReadError>;
}

pub(crate) type Sink<'s> = dyn FnMut(RowPairs) -> Result<(), ReadError> + 's;

/// The alignment that a frame's rules ask for.
pub(crate) fn choose(labels: Option<&Labels>) -> Box<dyn Align + '_> {
    match labels {
        Some(labels) => Box::new(by_key::ByKey(labels)),
        None => Box::new(by_position::ByPosition),
    }
}

#[derive(Clone, Copy)]
pub(crate) struct RowPairs<'b> {
    batches: [&'b Batch; 2],
    ranks: &'b [[usize; 2]],
}

impl<'b> RowPairs<'b> {
    pub fn len(self) -> usize {
        self.ranks.len()
    }

    pub fn iter(self) -> impl Iterator<Item = [Line<'b>; 2]> {
        self.ranks.iter().map(move |ranks| [self.batches[0].line(ranks[0]), self.batches[1].line(ranks[1])])
    }

    /// Cuts them into runs, one for each thread.
    pub fn parts(self) -> Vec<Self> {
        const LEAST_ROWS: usize = 64;
        let size = self.ranks.len().div_ceil(rayon::current_num_threads()).max(LEAST_ROWS);
        self.ranks.chunks(size).map(|ranks| Self { ranks, ..self }).collect()
    }
}

/// Does the same for both sides at once, and says on which an error arose.
pub(crate) fn on_both<S: Send, T: Send>(
    [baseline, new]: [S; 2],
    work: impl Fn(S) -> Result<T, ReadError> + Sync,
) -> Result<[T; 2], ReadError> {
    let (old, fresh) = rayon::join(|| work(baseline), || work(new));
    Ok([old.map_err(ReadError::in_baseline)?, fresh.map_err(ReadError::in_new)?])
}
