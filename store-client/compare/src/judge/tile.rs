//! Judges one tile of two numeric arrays.

use std::ops::Range;

use super::screen::{self, Fills, Float, Screen};
use super::sizes::Squares;
use super::strip::{Gauge, Measure};
use super::{Judge, Limits};
use basemint_model::{Block, Decoder, WIDE_FILL};

/// Values are screened in strips, so that one failure sends few others down a slower path.
const STRIP: usize = 1024;
/// So few are judged pair by pair.
const PIECE: usize = 32;

pub(crate) struct Tile<'t> {
    pub decoders: &'t [Decoder; 2],
    pub blocks: &'t [Block; 2],
    /// Turns an offset in the blocks into a position in the array.
    pub position: &'t dyn Fn(usize) -> u64,
}

impl Tile<'_> {
    pub fn judge(&self, judge: &mut Judge) {
        let ([old, fresh], len) = (self.decoders, self.blocks[0].len());
        let floats = &judge.rules.floats;
        match (self.blocks, old.plain_fills().zip(fresh.plain_fills())) {
            // The quick loops know of neither.
            _ if floats.norm.is_some() || floats.period > 0.0 => self.one_by_one(judge),
            ([Block::F32(baseline), Block::F32(new)], Some(fills)) => {
                self.floats(judge, [baseline, new], fills.into())
            }
            ([Block::F64(baseline), Block::F64(new)], Some(fills)) => {
                self.floats(judge, [baseline, new], fills.into())
            }
            ([baseline, new], _)
                if self.are_integers()
                    && judge.rules.integers.floor == 0.0
                    && judge.rules.integers.outlier_share == 0.0
                    && old.integer_fills == fresh.integer_fills
                    && baseline == new =>
            {
                judge.total += len as u64;
                judge.moves.count += len as u64;
            }
            // No float holds all of these.
            ([Block::I64(_) | Block::U64(_), _] | [_, Block::I64(_) | Block::U64(_)], _) => {
                self.one_by_one(judge)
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

    fn one_by_one(&self, judge: &mut Judge) {
        let len = self.blocks[0].len();
        self.widen_range(judge, &self.decoders[0].widen(&self.blocks[0], 0..len));
        strips(len).for_each(|strip| self.cells(judge, strip));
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
            (*judge.tolerance(self.are_integers()), Limits { extent: judge.extent(), ..judge.limits });
        if self.are_integers() {
            (limits.crossing, limits.zero) = (0.0, 0.0);
        }
        let screen = Screen::new(&tolerance, &limits, fills);
        let gauge = Gauge::new(&tolerance, &limits, fills, self.decoders[0].nan_is_fill);
        let (mut doubted, mut is_failing, mut moves) = (Vec::new(), false, judge.moves);
        for strip in strips(baseline.len()) {
            let (old, fresh) = (&baseline[strip.clone()], &new[strip.clone()]);
            moves.merge(Squares::of_differences(old, fresh, fills));
            // A failure seldom comes alone, so the screen would be wasted after one.
            if !is_failing && screen.passes(old, fresh) {
                judge.total += strip.len() as u64;
                continue;
            }
            let measure = gauge.measure(old, fresh).filter(|_| judge.rules.goal.is_none());
            is_failing = measure.as_ref().is_some_and(|measure| measure.beyond + measure.mismatches > 0);
            // Most strips' pairs are only counted, and a NaN may pass for a fill value.
            let is_lost = |(old, fresh): (&T, &T)| {
                old.is_finite() && !fresh.is_finite() && !fills[0].contains(&(*old).into())
            };
            if measure.as_ref().is_none_or(|measure| measure.mismatches > 0)
                && old.iter().zip(fresh).any(is_lost)
            {
                judge.failures().has_new_non_finite = true;
            }
            doubted.push((strip, measure));
        }
        self.count(judge, doubted, &|strip| gauge.measure(&baseline[strip.clone()], &new[strip]));
        // That has counted some pairs a second time.
        judge.moves = moves;
    }

    /// Takes the measures' word, but for the few pairs that a finding may name, which it narrows down.
    fn count(
        &self,
        judge: &mut Judge,
        strips: Vec<(Range<usize>, Option<Measure>)>,
        gauge: &dyn Fn(Range<usize>) -> Option<Measure>,
    ) {
        let first_with_most = |size: fn(&Measure) -> f64| {
            let sizes =
                strips.iter().map(|(_, measure)| measure.as_ref().map_or(0.0, size)).enumerate().rev();
            sizes
                .filter(|(_, size)| *size > 0.0)
                .max_by(|one, other| one.1.total_cmp(&other.1))
                .map(|(nth, _)| nth)
        };
        let named = [
            first_with_most(|measure| measure.distances.widest),
            first_with_most(|measure| measure.largest_relative),
            first_with_most(|measure| measure.mismatches.min(1) as f64),
            first_with_most(|measure| measure.beyond.min(1) as f64),
        ];
        for (nth, (strip, measure)) in strips.into_iter().enumerate() {
            match measure {
                Some(measure) if !named.contains(&Some(nth)) => {
                    judge.total += strip.len() as u64;
                    judge.by_allowance += measure.by_allowance;
                    if measure.beyond + measure.mismatches > 0 {
                        judge.failures().count += measure.beyond + measure.mismatches;
                        judge.failures().add_distances(measure.distances);
                    }
                    if measure.beyond > 0 {
                        judge.failures().moves.add_many(measure.distances.widest, measure.largest_relative);
                    }
                }
                _ if strip.len() <= PIECE || judge.rules.goal.is_some() => self.cells(judge, strip),
                _ => {
                    let pieces =
                        strip.clone().step_by(PIECE).map(|start| start..strip.end.min(start + PIECE));
                    self.count(judge, pieces.map(|piece| (piece.clone(), gauge(piece))).collect(), gauge);
                }
            }
        }
    }
}

fn strips(len: usize) -> impl Iterator<Item = Range<usize>> {
    (0..len).step_by(STRIP).map(move |start| start..len.min(start + STRIP))
}
