//! Pairs rows in their order. A comment or a row of empty cells that only one side has is stepped over, so
//! that the rest stay in step.

use super::{Align, RowPairs, Sink, Unpaired, on_both};
use basemint_model::{Aside, Frame, Key, ReadError};

pub(crate) struct ByPosition;

impl Align for ByPosition {
    fn pair(&self, frames: [&Frame; 2], sink: &mut Sink) -> Result<Unpaired, ReadError> {
        let (mut scans, mut unpaired, mut ranks) =
            (frames.map(|frame| frame.rows.scan()), Unpaired::default(), Vec::new());
        let mut are_as_long = None;
        loop {
            let batches = on_both(scans.each_mut(), |scan| scan.fill())?;
            let (lengths, mut next) = (batches.each_ref().map(|batch| batch.len()), [0; 2]);
            if lengths == [0; 2] {
                unpaired.ignored_any = scans.iter().any(|scan| scan.ignored_any());
                return Ok(unpaired);
            }
            ranks.clear();
            // A side with no rows at all has ended. One that has used up its batch has more to come.
            while (0..2).all(|side| next[side] < lengths[side] || lengths[side] == 0) {
                let lines = [0, 1].map(|side| (lengths[side] > 0).then(|| batches[side].line(next[side])));
                let asides = [0, 1].map(|side| frames[side].rows.aside(lines[side]?.text));
                // Between tables of one length, a row of empty cells has taken another's place.
                if asides[0] != asides[1] && are_as_long.is_none() {
                    let [old, fresh] = on_both(frames, row_count)?;
                    are_as_long = Some(old == fresh);
                }
                let are_partners = asides[0] == asides[1]
                    || (are_as_long == Some(true) && !asides.contains(&Some(Aside::Comment)));
                if let ([Some(old), Some(fresh)], true) = (lines, are_partners) {
                    if asides[0] == Some(Aside::Comment) {
                        unpaired.add_comments([old, fresh])
                    } else {
                        ranks.push(next)
                    }
                    next = next.map(|rank| rank + 1);
                    continue;
                }
                let side = usize::from(lines[0].is_none() || (lines[1].is_some() && asides[1] > asides[0]));
                let line = batches[side].line(next[side]);
                unpaired
                    .of(Key::default(), asides[side])
                    .add(side, line.number, || frames[side].quoted(line));
                next[side] += 1;
            }
            sink(RowPairs { batches: [batches[0], batches[1]], ranks: &ranks })?;
            batches.into_iter().zip(next).for_each(|(batch, used)| batch.consume(used));
        }
    }
}

/// Comments aside.
fn row_count(frame: &Frame) -> Result<u64, ReadError> {
    let mut count = 0;
    frame.each_row(|row| {
        count += u64::from(frame.rows.aside(row.text) != Some(Aside::Comment));
        Ok(true)
    })?;
    Ok(count)
}
