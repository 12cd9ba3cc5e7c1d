//! The rows that an alignment did not hand on as data.

use std::collections::BTreeMap;

use crate::outcome::Difference;
use basemint_model::{Aside, Batch, Key, Line};

#[derive(Default)]
pub(crate) struct Unpaired {
    /// By the quantity that the rows name, and by what they are if they may be no data.
    pub rows: BTreeMap<(Key, Option<Aside>), RowCounts>,
    /// The comments that both sides have. They are text, and not cells.
    pub comments: [Batch; 2],
    /// A rule left rows out.
    pub ignored_any: bool,
}

/// For each side: how many rows only it has, and the line and the description of the first.
#[derive(Default)]
pub(crate) struct RowCounts([(u64, Option<(u64, String)>); 2]);

impl Unpaired {
    pub fn of(&mut self, quantity: Key, aside: Option<Aside>) -> &mut RowCounts {
        self.rows.entry((quantity, aside)).or_default()
    }

    pub fn add_comments(&mut self, lines: [Line; 2]) {
        self.comments.iter_mut().zip(lines).for_each(|(comments, line)| comments.push(line));
    }
}

impl RowCounts {
    pub fn add(&mut self, side: usize, line: u64, describe: impl FnOnce() -> String) {
        let (count, first) = &mut self.0[side];
        *count += 1;
        if first.as_ref().is_none_or(|(earliest, _)| line < *earliest) {
            *first = Some((line, describe()));
        }
    }

    pub fn differences(self) -> impl Iterator<Item = Difference> {
        let [missing, extra] = self.0.map(|(count, first)| Some((count, first?.1)));
        let missing = missing.map(|(count, first)| Difference::MissingRows { count, first });
        missing.into_iter().chain(extra.map(|(count, first)| Difference::ExtraRows { count, first }))
    }
}
