//! Pairs the lines of two files by position, and compares JSON Lines.

use super::Comparison;
use super::join::Unpaired;
use super::values::Walk;
use crate::key::Key;
use crate::readers::json_line;
use crate::readers::text::{Batch, Lines};
use crate::rules::FileRules;
use crate::{ReadError, Source};

/// The lines that were not compared.
pub(crate) struct Leftovers {
    unpaired: Unpaired,
    ignored_any: bool,
}

/// Calls `compare` with a batch of each file, and the number of their lines that pair up.
pub(crate) fn pair_lines(
    sources: [&Source; 2],
    rules: &FileRules,
    mut compare: impl FnMut(&Batch, &Batch, usize) -> Result<(), ReadError>,
) -> Result<Leftovers, ReadError> {
    let [mut baseline, mut new] = sources.map(|source| Lines::new(source, rules));
    loop {
        let (old, fresh) = rayon::join(|| baseline.fill(), || new.fill());
        let (old, fresh) = (old.map_err(ReadError::in_baseline)?, fresh.map_err(ReadError::in_new)?);
        let count = old.len().min(fresh.len());
        if count == 0 {
            break;
        }
        compare(old, fresh, count)?;
        baseline.consume(count);
        new.consume(count);
    }
    let mut unpaired = Unpaired::default();
    while let Some(line) = baseline.next().map_err(ReadError::in_baseline)? {
        unpaired.missing.add(|| line.quoted());
    }
    while let Some(line) = new.next().map_err(ReadError::in_new)? {
        unpaired.extra.add(|| line.quoted());
    }
    Ok(Leftovers { unpaired, ignored_any: baseline.ignored_any || new.ignored_any })
}

impl Comparison<'_> {
    pub fn json_lines(&mut self, baseline: &Source, new: &Source) -> Result<(), ReadError> {
        let rules = self.rules.clone();
        let mut walk = Walk::new(self, &Key::default());
        let leftovers = pair_lines([baseline, new], &rules, |baseline, new, count| {
            for (old, fresh) in (0..count).map(|index| (baseline.line(index), new.line(index))) {
                walk.origin = format!("[line {}]", fresh.number);
                walk.compare(
                    &json_line(old).map_err(ReadError::in_baseline)?,
                    &json_line(fresh).map_err(ReadError::in_new)?,
                );
            }
            Ok(())
        })?;
        walk.finish();
        self.add_leftovers(leftovers);
        Ok(())
    }

    pub(super) fn add_leftovers(&mut self, leftovers: Leftovers) {
        self.ignored_any |= leftovers.ignored_any;
        self.add_unpaired("", leftovers.unpaired);
    }
}
