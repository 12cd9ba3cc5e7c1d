//! Judges one tile of two numeric arrays.

use std::ops::Range;

use super::screen::{self, Fills, Float, Screen};
use super::strip::{Gauge, Measure};
use super::{Judge, Limits};
use crate::model::{Block, Decoder, WIDE_FILL};

/// Values are screened in strips, so that one failure sends few others down a slower path.
const STRIP: usize = 512;

pub(crate) struct Tile<'t> {
    pub decoders: &'t [Decoder; 2],
    pub blocks: &'t [Block; 2],
    /// Turns an offset in the blocks into a position in the array.
    pub position: &'t dyn Fn(usize) -> u64,
}

impl Tile<'_> {
    pub fn judge(&self, judge: &mut Judge) {
        let ([old, fresh], len) = (self.decoders, self.blocks[0].len());
        match (self.blocks, old.plain_fills().zip(fresh.plain_fills())) {
            ([Block::F32(baseline), Block::F32(new)], Some(fills)) => {
                self.floats(judge, [baseline, new], fills.into())
            }
            ([Block::F64(baseline), Block::F64(new)], Some(fills)) => {
                self.floats(judge, [baseline, new], fills.into())
            }
            ([baseline, new], _)
                if self.are_integers()
                    && judge.rules.integers.floor == 0.0
                    && old.integer_fills == fresh.integer_fills
                    && baseline == new =>
            {
                judge.total += len as u64;
            }
            // No float holds all of these.
            ([Block::I64(_) | Block::U64(_), _] | [_, Block::I64(_) | Block::U64(_)], _) => {
                self.widen_range(judge, &old.widen(&self.blocks[0], 0..len));
                strips(len).for_each(|strip| self.cells(judge, strip));
            }
            ([baseline, new], _) => {
                self.floats(
                    judge,
                    [&old.widen(baseline, 0..len), &fresh.widen(new, 0..len)],
                    [[WIDE_FILL; 2]; 2],
                );
            }
        }
    }

    fn are_integers(&self) -> bool {
        self.decoders.iter().all(|decoder| decoder.is_integer)
    }

    fn cells(&self, judge: &mut Judge, strip: Range<usize>) {
        let [baseline, new] = [0, 1].map(|side| self.decoders[side].cells(&self.blocks[side], strip.clone()));
        for (offset, (old, fresh)) in strip.zip(baseline.into_iter().zip(new)) {
            judge.cells([old, fresh], || ((self.position)(offset), String::new()));
        }
    }

    /// Without `imaginary`, the parts of each number stand side by side.
    pub fn judge_complex(&self, judge: &mut Judge, imaginary: Option<&Self>) {
        for strip in strips(self.blocks[0].len()) {
            let widen =
                |tile: &Self| [0, 1].map(|side| tile.decoders[side].widen(&tile.blocks[side], strip.clone()));
            let (first, second) = (widen(self), imaginary.map(widen));
            self.widen_range(judge, &first[0]);
            second.iter().for_each(|second| self.widen_range(judge, &second[0]));
            for at in (0..strip.len()).step_by(if second.is_some() { 1 } else { 2 }) {
                let number = |side: usize| {
                    [
                        first[side][at],
                        second.as_ref().map_or_else(|| first[side][at + 1], |second| second[side][at]),
                    ]
                };
                judge.complex([number(0), number(1)], || ((self.position)(strip.start + at), String::new()));
            }
        }
    }

    fn widen_range(&self, judge: &mut Judge, values: &[f64]) {
        judge.course.widen(screen::range(values, [WIDE_FILL; 2], &self.decoders[0].counted));
    }

    fn floats<T: Float>(&self, judge: &mut Judge, [baseline, new]: [&[T]; 2], fills: [Fills; 2]) {
        judge.course.widen(screen::range(baseline, fills[0], &self.decoders[0].counted));
        let (tolerance, mut limits) =
            (*judge.tolerance(self.are_integers()), Limits { scale: judge.scale(), ..judge.limits });
        if self.are_integers() {
            (limits.crossing, limits.zero) = (0.0, 0.0);
        }
        let screen = Screen::new(&tolerance, &limits, fills);
        let gauge = Gauge { tolerance, limits, fills, nan_is_fill: self.decoders[0].nan_is_fill };
        let mut measured = Vec::new();
        for strip in strips(baseline.len()) {
            let (old, fresh) = (&baseline[strip.clone()], &new[strip.clone()]);
            if screen.passes(old, fresh) {
                judge.total += strip.len() as u64;
            } else if judge.rules.goal.is_some() {
                self.cells(judge, strip);
            } else {
                measured.push((strip, gauge.measure(old, fresh)));
            }
        }
        // The strips that hold the pairs which a finding may name are judged pair by pair.
        let first_with_most = |size: fn(&Measure) -> f64| {
            let sizes = measured.iter().map(|(_, measure)| size(measure)).enumerate().rev();
            sizes
                .filter(|(_, size)| *size > 0.0)
                .max_by(|one, other| one.1.total_cmp(&other.1))
                .map(|(nth, _)| nth)
        };
        let named = [
            first_with_most(|measure| measure.distances.widest),
            first_with_most(|measure| measure.largest_relative),
            first_with_most(|measure| measure.mismatches.min(1) as f64),
        ];
        let has_close_calls = measured.iter().any(|(_, measure)| measure.has_close_call);
        for (nth, (strip, measure)) in measured.into_iter().enumerate() {
            if has_close_calls || named.contains(&Some(nth)) {
                self.cells(judge, strip);
                continue;
            }
            judge.total += strip.len() as u64;
            judge.by_allowance += measure.by_allowance;
            if measure.beyond + measure.mismatches > 0 {
                judge.failures().count += measure.beyond + measure.mismatches;
                judge.failures().add_distances(measure.distances);
            }
        }
    }
}

fn strips(len: usize) -> impl Iterator<Item = Range<usize>> {
    (0..len).step_by(STRIP).map(move |start| start..len.min(start + STRIP))
}
