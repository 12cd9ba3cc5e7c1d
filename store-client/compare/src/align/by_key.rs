//! Pairs rows by the values of their key columns.
//!
//! Integers and words must be equal. Floats pair within their tolerance, but no further than 1% of their
//! step. Two rows with one key are an error.

use std::collections::{HashMap, HashSet};

use super::sorted::{NamedRow, Sorted, Sorter};
use super::{Align, RowPairs, Sink, Unpaired, on_both};
use crate::stats::{Labels, RowLabels};
use basemint_model::{Aside, Batch, Frame, Key, Line, ReadError};

/// How much of the baseline makes a batch of pairs.
const BATCH_BYTES: usize = 1 << 20;

pub(super) struct ByKey<'l> {
    pub labels: &'l Labels,
    /// The baseline's names for new rows whose keys are only near to theirs.
    pub renamed: HashMap<String, String>,
}

struct Side<'s> {
    frame: &'s Frame<'s>,
    labels: RowLabels<'s>,
    sorted: Sorted,
    ignored_any: bool,
    /// Those of the name in hand.
    rows: Vec<NamedRow>,
}

/// A row, among those of one name.
#[derive(Default)]
struct Member<'r> {
    line: Line<'r>,
    /// Its name before prefixes and aliases.
    written: String,
    quantity: Key,
    /// All its numbers are below `drop_below`.
    is_small: bool,
}

impl Align for ByKey<'_> {
    fn pair(&self, frames: [&Frame; 2], sink: &mut Sink) -> Result<Unpaired, ReadError> {
        let mut sides = on_both([0, 1], |side| {
            Side::read(frames[side], self.labels, Some(&self.renamed).filter(|_| side == 1))
        })?;
        let mut unpaired =
            Unpaired { ignored_any: sides.iter().any(|side| side.ignored_any), ..Unpaired::default() };
        let mut batches = <[Batch; 2]>::default();
        loop {
            let names = sides.each_ref().map(|side| side.sorted.next_name());
            let least = names.into_iter().flatten().min();
            if least.is_none() || batches[0].bytes.len() >= BATCH_BYTES {
                let ranks = Vec::from_iter((0..batches[0].len()).map(|rank| [rank; 2]));
                sink(RowPairs { batches: batches.each_ref(), ranks: &ranks })?;
                batches.iter_mut().for_each(Batch::clear);
            }
            if least.is_none() {
                return Ok(unpaired);
            }
            let wanted = names.map(|name| name == least);
            sides
                .iter_mut()
                .zip(wanted)
                .try_for_each(|(side, wanted)| side.sorted.take(wanted, &mut side.rows))?;
            self.pair_name(&sides, &mut batches, &mut unpaired)?;
        }
    }
}

impl ByKey<'_> {
    /// Rows of one name pair in order. Where several names became one, each of their rows meets the other side's.
    fn pair_name(
        &self,
        sides: &[Side; 2],
        batches: &mut [Batch; 2],
        unpaired: &mut Unpaired,
    ) -> Result<(), ReadError> {
        let Some((first, side)) = sides.iter().find_map(|side| Some((side.rows.first()?, side))) else {
            return Ok(());
        };
        let aside = side.frame.rows.aside(first.line().text);
        let mut add = |lines: [Line; 2], unpaired: &mut Unpaired| match aside {
            Some(Aside::Comment) => unpaired.add_comments(lines),
            _ => batches.iter_mut().zip(lines).for_each(|(batch, line)| batch.push(line)),
        };
        if let ([old], [fresh], false) = (&sides[0].rows[..], &sides[1].rows[..], self.labels.are_elaborate) {
            add([old.line(), fresh.line()], unpaired);
            return Ok(());
        }
        let members =
            |side: usize| sides[side].members(aside, self.labels).map_err(|error| error.in_side(side));
        let [mut baseline, mut new] = [members(0)?, members(1)?];
        unpaired.ignored_any |= baseline.iter().chain(&new).any(|member| member.is_small);
        let is_merged = |many: &[Member], one: &[Member]| {
            let written = HashSet::<_>::from_iter(many.iter().map(|member| &member.written));
            one.len() == 1 && many.len() > 1 && many.len() == written.len()
        };
        let count = if is_merged(&baseline, &new) || is_merged(&new, &baseline) {
            baseline.len().max(new.len())
        } else {
            if baseline.len() != new.len() {
                [&mut baseline, &mut new]
                    .into_iter()
                    .for_each(|members| members.retain(|member| !member.is_small));
            }
            baseline.len().min(new.len())
        };
        for nth in 0..count {
            let [old, fresh] = [&baseline, &new].map(|members| &members[nth.min(members.len() - 1)]);
            if !(old.is_small && fresh.is_small) {
                add([old.line, fresh.line], unpaired);
            }
        }
        for (side, members) in [baseline, new].into_iter().enumerate() {
            for Member { line, quantity, .. } in members.into_iter().skip(count) {
                unpaired.of(quantity, aside).add(side, line.number, || match aside {
                    None if !first.name.is_empty() => String::from_utf8_lossy(&first.name).into(),
                    _ => sides[side].frame.quoted(line),
                });
            }
        }
        Ok(())
    }
}

impl<'s> Side<'s> {
    fn read(
        frame: &'s Frame<'s>,
        labels: &'s Labels,
        renamed: Option<&HashMap<String, String>>,
    ) -> Result<Self, ReadError> {
        let (labels, mut sorter, mut ignored_rows) = (labels.in_frame(frame)?, Sorter::default(), false);
        let ignored_lines = frame.each_row(|row| {
            let mut cells = Vec::with_capacity(frame.columns.len());
            frame.rows.split(row, &mut cells)?;
            match frame.rows.aside(row.text) {
                // No row of data has such a name.
                Some(aside) => sorter.push(&[0xff, aside as u8], row)?,
                None if labels.is_ignored(&cells) => ignored_rows = true,
                None => {
                    let name = labels.identity(&cells);
                    sorter
                        .push(renamed.and_then(|names| names.get(&name)).unwrap_or(&name).as_bytes(), row)?
                }
            }
            Ok(true)
        })?;
        Ok(Self {
            frame,
            labels,
            sorted: sorter.finish()?,
            ignored_any: ignored_lines || ignored_rows,
            rows: Vec::new(),
        })
    }

    fn members(&self, aside: Option<Aside>, labels: &Labels) -> Result<Vec<Member<'_>>, ReadError> {
        let (mut members, mut seen, mut cells) = (Vec::new(), HashSet::new(), Vec::new());
        for line in self.rows.iter().map(NamedRow::line) {
            if aside.is_some() {
                members.push(Member { line, ..Member::default() });
                continue;
            }
            cells.clear();
            self.frame.rows.split(line, &mut cells)?;
            let written = self.labels.written(&cells);
            if labels.are_listed && !seen.insert(written.clone()) {
                let cause =
                    format!("two rows have {written}; add a column to `key_columns` that tells them apart");
                return Err(ReadError::new(cause).within(self.frame.place(line.number)));
            }
            let quantity = self.labels.quantity(&cells).unwrap_or_default();
            members.push(Member { line, written, quantity, is_small: self.labels.is_small(&cells) });
        }
        Ok(members)
    }
}
