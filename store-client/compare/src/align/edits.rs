//! Pairs the lines of two texts, where some were inserted or removed.
//!
//! A shortest edit script takes quadratic time. This goes on from the nearest place where the texts agree
//! again, which is linear. It decides only how a failure is told: each line that it skips is a finding.

use std::collections::HashMap;
use std::ops::Range;

use super::by_position::ByPosition;
use super::unpaired::RowCounts;
use super::{Align, Sink, Unpaired, hash, on_both};
use basemint_model::prose::{numbers, wording};
use basemint_model::{Aside, Batch, Frame, Key, Line, Mapped, Number, ReadError, Rows, Scan};

/// How many lines ahead the texts may agree again.
const REACH: usize = 1 << 18;

/// The lines of each side between two places where they agree.
type Gap = [Range<usize>; 2];

/// A hash of each line's words; and one of its words and the leading digits of its numbers.
#[derive(Default)]
struct Hashes {
    words: Vec<u64>,
    values: Vec<u64>,
}

pub(super) struct ByEdits {
    skipped: [Vec<Range<usize>>; 2],
    counts: RowCounts,
}

impl ByEdits {
    /// None if the lines pair best by position, and all have a partner.
    pub fn find(frames: [&Frame; 2]) -> Result<Option<Self>, ReadError> {
        let gaps = plan(&on_both(frames, hashes)?);
        let skipped = [0, 1].map(|side| {
            let surplus = gaps.iter().map(|gap| gap[side].start + gap[1 - side].len()..gap[side].end);
            Vec::from_iter(surplus.filter(|lines| !lines.is_empty()))
        });
        let mut counts = RowCounts::in_places(skipped.each_ref().map(|places| places.len() as u64));
        for side in (0..2).filter(|&side| !skipped[side].is_empty()) {
            let mut is_skipped = cursor(frames[side], &skipped[side]);
            frames[side].each_row(|line| {
                if is_skipped(line) {
                    counts.add(side, line.number, || line.excerpt());
                    counts.have_numbers[side] |= basemint_model::prose::numbers(line.text).next().is_some();
                }
                Ok(true)
            })?;
        }
        Ok(skipped.iter().any(|places| !places.is_empty()).then_some(Self { skipped, counts }))
    }
}

impl Align for ByEdits {
    fn pair(&self, frames: [&Frame; 2], sink: &mut Sink) -> Result<Unpaired, ReadError> {
        let rest = [0, 1].map(|side| {
            Frame::new(frames[side].kind, Vec::new(), Without(frames[side], &self.skipped[side]))
        });
        let mut unpaired = ByPosition.pair(rest.each_ref(), sink)?;
        unpaired.of(Key::default(), None).merge(&self.counts);
        Ok(unpaired)
    }
}

struct Without<'w>(&'w Frame<'w>, &'w [Range<usize>]);

impl Rows for Without<'_> {
    fn scan(&self) -> Box<dyn Scan + '_> {
        let mut is_skipped = cursor(self.0, self.1);
        Box::new(Mapped::new(self.0.rows.scan(), move |line: Line, kept: &mut Batch| {
            if !is_skipped(line) {
                kept.push(line);
            }
        }))
    }

    fn aside(&self, row: &[u8]) -> Option<Aside> {
        self.0.rows.aside(row)
    }
}

/// Says of each line in turn whether its rank is among those skipped.
fn cursor<'c>(frame: &'c Frame, mut skipped: &'c [Range<usize>]) -> impl FnMut(Line) -> bool + Send + 'c {
    let mut next = 0;
    move |line| {
        if frame.rows.aside(line.text).is_some() {
            return false;
        }
        skipped = &skipped[usize::from(skipped.first().is_some_and(|lines| lines.end == next))..];
        next += 1;
        skipped.first().is_some_and(|lines| lines.start < next)
    }
}

fn hashes(frame: &Frame) -> Result<Hashes, ReadError> {
    // Twelve bits of the fraction are left, so that noise seldom changes the hash.
    let leading = |number| match number {
        Number::Int(integer) => integer as u64,
        Number::Float(float) => float.to_bits().wrapping_add(1 << 39) >> 40,
    };
    let mut hashes = Hashes::default();
    frame.each_row(|line| {
        if frame.rows.aside(line.text).is_none() {
            let words = wording(line.text);
            hashes.words.push(words);
            hashes.values.push(numbers(line.text).fold(words, |sum, number| hash((sum, leading(number)))));
        }
        Ok(true)
    })?;
    Ok(hashes)
}

/// Only their numbers tell the rows of a table apart, but numbers that have changed may mislead.
fn plan(sides: &[Hashes; 2]) -> Vec<Gap> {
    let (words, values) =
        (sides.each_ref().map(|side| &side.words[..]), sides.each_ref().map(|side| &side.values[..]));
    let narrowed = |steps: &[([&[u64]; 2], usize)]| {
        steps.iter().fold(vec![words.map(|side| 0..side.len())], |wide: Vec<Gap>, &(hashes, context)| {
            wide.into_iter().flat_map(|gap| gaps(hashes, gap, context)).collect()
        })
    };
    let shared = words[0].len().min(words[1].len());
    let reworded = (0..shared)
        .filter(|&rank| words[0][rank] != words[1][rank])
        .map(|rank| [rank..rank + 1, rank..rank + 1]);
    let by_position = reworded.chain([words.map(|side| shared..side.len())]).collect();
    let plans = [
        narrowed(&[(values, 3), (values, 1), (words, 3), (words, 1)]),
        narrowed(&[(words, 3), (words, 1)]),
        by_position,
    ];
    let cost = |gaps: &Vec<Gap>| gaps.iter().map(|[old, fresh]| old.len().max(fresh.len())).sum::<usize>();
    plans.into_iter().min_by_key(cost).unwrap_or_default()
}

/// A gap ends where `context` lines agree.
fn gaps(hashes: [&[u64]; 2], mut rest: Gap, context: usize) -> Vec<Gap> {
    let mut found = Vec::new();
    loop {
        let lines = |rest: &Gap| [0, 1].map(|side| &hashes[side][rest[side].clone()]);
        let [old, fresh] = lines(&rest);
        let same = old.iter().zip(fresh).take_while(|(old, fresh)| old == fresh).count();
        rest.iter_mut().for_each(|side| side.start += same);
        let Some(lengths) = agreement(lines(&rest), context) else {
            found.extend(rest.iter().any(|side| !side.is_empty()).then_some(rest));
            return found;
        };
        found.push([0, 1].map(|side| rest[side].start..rest[side].start + lengths[side]));
        (0..2).for_each(|side| rest[side].start += lengths[side]);
    }
}

/// How many lines of each side come before the nearest that agree.
fn agreement(lines: [&[u64]; 2], context: usize) -> Option<[usize; 2]> {
    let mut seen = [HashMap::new(), HashMap::new()];
    let reach = if lines.contains(&&[][..]) { 0 } else { lines[0].len().max(lines[1].len()).min(REACH) };
    (0..reach).find_map(|ahead| {
        let [old, fresh] = [0, 1].map(|side| {
            let run = hash(lines[side].get(ahead..)?.chunks(context).next()?);
            seen[side].entry(run).or_insert(ahead);
            Some(run)
        });
        let inserted = fresh.and_then(|run| Some([*seen[0].get(&run)?, ahead]));
        let removed = old.and_then(|run| Some([ahead, *seen[1].get(&run)?]));
        // Among equal lines, only the end of their run tells a new line from one that replaced another.
        let lasts = |&[old, fresh]: &[usize; 2]| {
            lines[0][old..].iter().zip(&lines[1][fresh..]).take_while(|(old, fresh)| old == fresh).count()
        };
        inserted.into_iter().chain(removed).max_by_key(lasts)
    })
}
