//! The changed lines of a text file, and its changed numbers as curves.

use std::ops::Range;

use super::pair::Worst;
use super::series::Trace;
use super::{Axis, Figure, Pair, Plotter, Verdict};
use crate::engine::{Column, pair_lines};
use crate::key::Key;
use crate::model::Number;
use crate::readers::text::{ColumnIndex, Label, Line, Pieces, same_words};
use crate::{ReadError, Source};

/// The most bytes of a cell, or of a part of a line.
const EXCERPT: usize = 70;

pub struct ChangedLines {
    /// The worst, in the file's order.
    pub lines: Vec<ChangedLine>,
    /// How many differ in their words, or in a plotted key.
    pub count: u64,
}

pub struct ChangedLine {
    /// In the new file.
    pub number: u64,
    /// Of the baseline and the new line: what comes before the worst change, that change, and the rest.
    pub sides: [[String; 3]; 2],
}

struct Tracked {
    key: Key,
    column: Column,
    trace: Trace,
}

impl Plotter<'_> {
    pub(super) fn text(&mut self, sources: [&Source; 2]) -> Result<(), ReadError> {
        let mut tracked = Vec::new();
        let mut worst = self.read_lines(sources, &mut tracked)?;
        if tracked.iter().any(|tracked| tracked.column.needs_second_pass()) {
            for Tracked { column, trace, .. } in &mut tracked {
                (*column, *trace) = (column.restarted(), Trace::default());
            }
            worst = self.read_lines(sources, &mut tracked)?;
        }
        if !tracked.iter().all(|tracked| self.agrees(&tracked.key, &tracked.column)) {
            return Ok(());
        }
        for Tracked { key, trace, .. } in tracked {
            self.add(&key, trace.series(Axis::counting("line")).map(Figure::Series));
        }
        let (count, mut lines) = (worst.count, worst.into_items());
        lines.sort_by_key(|line| line.number);
        self.add(&Key::default(), (count > 0).then_some(Figure::Lines(ChangedLines { lines, count })));
        Ok(())
    }

    fn read_lines(
        &self,
        sources: [&Source; 2],
        tracked: &mut Vec<Tracked>,
    ) -> Result<Worst<ChangedLine>, ReadError> {
        let mut worst = Worst::new();
        pair_lines(sources, &self.rules, |baseline, new, count| {
            let mut index = ColumnIndex::new();
            for lines in (0..count).map(|nth| [baseline.line(nth), new.line(nth)]) {
                if let Some((pair, spans)) = self.line(lines, &mut index, tracked) {
                    let sides = || [0, 1].map(|side| parts(lines[side].text, spans[side].clone()));
                    worst.offer(&pair, || ChangedLine { number: lines[1].number, sides: sides() });
                }
            }
            Ok(())
        })?;
        Ok(worst)
    }

    /// The line's worst failure, and where it stands on each side.
    fn line<'t>(
        &self,
        lines: [Line<'t>; 2],
        index: &mut ColumnIndex<'t, Option<usize>>,
        tracked: &mut Vec<Tracked>,
    ) -> Option<(Pair, [Range<usize>; 2])> {
        let (mut pieces, mut label) = (lines.map(|line| Pieces(line.text)), Label::default());
        let mut worst: Option<(Pair, _)> = None;
        loop {
            let rests = [pieces[0].0, pieces[1].0];
            let [(words, from), (new_words, to)] = pieces.each_mut().map(Pieces::advance);
            let (from, to) = match (same_words(words, new_words), from, to) {
                (true, None, None) => return worst,
                (true, Some(from), Some(to)) => (from, to),
                _ => {
                    return Some((
                        Pair { verdict: Verdict::Mismatch, ..Pair::BLANK },
                        reworded(lines, rests),
                    ));
                }
            };
            label.advance(words);
            let Some(slot) = *index.get(label, |key| self.track(key, tracked)) else { continue };
            let Tracked { column, trace, .. } = &mut tracked[slot];
            if let Number::Float(float) = from {
                column.widen_scale(float);
            }
            let pair = Pair::judge(column, [Some(from), Some(to)]);
            trace.push(Some(lines[1].number as f64), pair);
            let is_worst =
                worst.as_ref().is_none_or(|(worst, _)| pair.relative_rank() > worst.relative_rank());
            if pair.verdict != Verdict::Passes && is_worst {
                let span = |side: usize, words: &[u8]| {
                    let from_number = rests[side].trim_ascii_start()[words.len()..].trim_ascii_start();
                    lines[side].text.len() - from_number.len()..lines[side].text.len() - pieces[side].0.len()
                };
                worst = Some((pair, [span(0, words), span(1, new_words)]));
            }
        }
    }

    fn track(&self, key: &Key, tracked: &mut Vec<Tracked>) -> Option<usize> {
        let known = tracked.iter().position(|tracked| tracked.key == *key);
        if known.is_some() || !self.wants(key) {
            return known;
        }
        tracked.push(Tracked { key: key.clone(), column: self.column(key, false), trace: Trace::default() });
        Some(tracked.len() - 1)
    }
}

/// What lies between the start and the end that `rests` share, in whole words.
fn reworded(lines: [Line; 2], rests: [&[u8]; 2]) -> [Range<usize>; 2] {
    let [old, fresh] = rests;
    let is_within_word = |byte: &u8| !byte.is_ascii() || byte.is_ascii_alphanumeric();
    let shared = old.iter().zip(fresh).take_while(|(old, fresh)| old == fresh).count();
    let head = shared - old[..shared].iter().rev().take_while(|byte| is_within_word(byte)).count();
    let shared = old[head..]
        .iter()
        .rev()
        .zip(fresh[head..].iter().rev())
        .take_while(|(old, fresh)| old == fresh)
        .count();
    let tail = shared - old[old.len() - shared..].iter().take_while(|byte| is_within_word(byte)).count();
    [0, 1].map(|side| lines[side].text.len() - rests[side].len() + head..lines[side].text.len() - tail)
}

fn parts(line: &[u8], span: Range<usize>) -> [String; 3] {
    let cut = span.start.saturating_sub(EXCERPT);
    let before = String::from_utf8_lossy(&line[cut..span.start]);
    [
        format!("{}{before}", if cut > 0 { "…" } else { "" }),
        excerpt(&line[span.clone()]),
        excerpt(&line[span.end..]),
    ]
}

pub(super) fn excerpt(text: &[u8]) -> String {
    let start = String::from_utf8_lossy(&text[..text.len().min(EXCERPT)]);
    format!("{start}{}", if text.len() > EXCERPT { "…" } else { "" })
}
