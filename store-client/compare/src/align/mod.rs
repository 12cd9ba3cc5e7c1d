//! Decides what is compared with what. Whatever finds no partner is handed back, and never dropped.

mod any_order;
pub(crate) mod arrays;
mod by_key;
mod by_position;
mod columns;
mod edits;
pub(crate) mod items;
mod matching;
pub(crate) mod mesh;
mod names;
mod near_keys;
mod neighbours;
mod orientation;
pub(crate) mod places;
mod points;
mod resampled;
mod signs;
mod sketch;
mod sorted;
mod timeline;
mod unpaired;

use std::collections::HashMap;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};

pub(crate) use by_position::ByPosition;
pub(crate) use columns::{Columns, SharedColumn};
pub(crate) use names::{Paired, by_name};
pub(crate) use resampled::resampled;
pub(crate) use signs::{Signs, Spot, Standing};
pub(crate) use timeline::Timeline;
pub(crate) use unpaired::Unpaired;

use crate::rules::{FileRules, KeyRules};
use crate::stats::Labels;
use basemint_model::{Batch, Frame, Line, ReadError, RowKind};

/// A way to pair the rows of two frames, whatever their format.
pub(crate) trait Align: Sync {
    /// Gives `sink` the pairs, a batch at a time, and the same ones in the same order on each call.
    fn pair(&self, frames: [&Frame; 2], sink: &mut Sink) -> Result<Unpaired, ReadError>;
}

pub(crate) type Sink<'s> = dyn FnMut(RowPairs) -> Result<(), ReadError> + 's;

/// The alignment that a frame's `own` rules ask for.
pub(crate) fn choose<'l>(
    frames: [&Frame; 2],
    labels: Option<&'l Labels>,
    rules: &FileRules,
    own: &KeyRules,
) -> Result<Box<dyn Align + 'l>, ReadError> {
    if let Some(labels) = labels {
        return Ok(Box::new(by_key::ByKey { labels, renamed: HashMap::new() }));
    }
    let may_be_unordered =
        own.takes_any_order() || (frames[0].kind == RowKind::Trees && !own.key_columns().is_empty());
    Ok(match may_be_unordered.then(|| any_order::AnyOrder::find(frames, rules, own)).transpose()?.flatten() {
        Some(found) => Box::new(found),
        None => Box::new(ByPosition),
    })
}

/// A costlier alignment, for where the one chosen has `left` rows or paired lines of other words.
pub(crate) fn retry<'l>(
    frames: [&Frame; 2],
    labels: Option<&'l Labels>,
    rules: &FileRules,
    left: &Unpaired,
    is_reworded: bool,
) -> Result<Option<Box<dyn Align + 'l>>, ReadError> {
    match (labels, left.has_data()) {
        (Some(labels), [true, true]) => {
            let renamed = near_keys::find(frames, labels, rules)?;
            Ok((!renamed.is_empty()).then(|| Box::new(by_key::ByKey { labels, renamed }) as _))
        }
        (None, sides)
            if frames[0].kind == RowKind::Prose
                && !rules.general.takes_any_order()
                && (is_reworded || sides.contains(&true)) =>
        {
            Ok(edits::ByEdits::find(frames)?.map(|found| Box::new(found) as _))
        }
        _ => Ok(None),
    }
}

pub(crate) fn hash(value: impl Hash) -> u64 {
    BuildHasherDefault::<DefaultHasher>::new().hash_one(value)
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
