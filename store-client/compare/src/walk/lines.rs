//! Judges pairs of lines of text: their words exactly, their numbers within tolerance.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use regex::bytes::{Captures, Regex};

use super::judges::{Judges, is_id};
use crate::align::{Align, RowPairs, Spot, on_both};
use crate::evidence::{ChangedLine, Pair, Verdict, Worst};
use crate::judge::{Judge, Role};
use crate::outcome::{Aspect, Finding};
use crate::rules::DEFAULT_RTOL;
use crate::stats::series_of;
use basemint_model::estimate::between_blanks;
use basemint_model::grid::{self, Edges, Ruler};
use basemint_model::prose::{Label, Pieces, numbers, same_words, wording};
use basemint_model::{Cell, Frame, Line, Number, ReadError, number, uncertainty};

/// What the lines show apart from their numbers.
pub(super) struct Wording {
    /// Counts lines, and those whose words differ.
    pub judge: Judge,
    /// Some words stand far from their counterparts.
    pub has_moved: bool,
    /// Lines whose words differ hold other numbers too.
    pub has_other_numbers: bool,
}

impl Wording {
    pub fn judge(
        &mut self,
        judges: &mut Judges,
        pairs: RowPairs,
        mut watch: Option<&mut Worst<ChangedLine>>,
    ) {
        for lines in pairs.iter() {
            let mut worst = None;
            if line(judges, lines, &mut worst) {
                self.judge.total += 1;
                self.has_moved = self.has_moved || grid::may_have_moved(lines.map(|line| line.text));
            } else {
                let texts = lines.map(|line| line.text.trim_ascii());
                self.has_other_numbers = self.has_other_numbers || !hold_same_numbers(texts);
                self.judge.mismatch(texts.map(Cell::Text), (lines[1].number, String::new()));
                worst = Some((Pair { verdict: Verdict::Mismatch, ..Pair::BLANK }, None));
            }
            if let Some((watch, (pair, nth))) = watch.as_deref_mut().zip(worst) {
                watch.offer(&pair, || ChangedLine::new(lines, nth));
            }
        }
    }
}

fn hold_same_numbers(lines: [&[u8]; 2]) -> bool {
    let [old, fresh] = lines.map(|line| Vec::from_iter(numbers(line).map(Number::to_f64)));
    let is_near =
        |(old, fresh): (&f64, &f64)| (old - fresh).abs() <= DEFAULT_RTOL * old.abs().min(fresh.abs());
    old.len() == fresh.len() && old.iter().zip(&fresh).all(is_near)
}

/// Says whether the words are the same. On a watching pass, `worst` gets the worst number and its rank.
#[inline]
fn line<'t>(judges: &mut Judges, lines: [Line<'t>; 2], worst: &mut Option<(Pair, Option<usize>)>) -> bool {
    let (mut old, mut fresh, mut label) = (Pieces(lines[0].text), Pieces(lines[1].text), Label::default());
    let section = lines[0].section();
    let slot_of = |judges: &mut Judges, label, rank| {
        judges.slots.of_number(section, label, rank, |key| judges.source.judge(key))
    };
    let place = || (lines[1].number, String::new());
    let mut rank = 0;
    loop {
        // Most floats pass on their estimates.
        while judges.curves.is_none()
            && let Some((from, rest)) = between_blanks(old.0)
            && let Some((to, new_rest)) = between_blanks(fresh.0)
            && !may_go_on(rest)
        {
            let slot = slot_of(judges, label.next(), rank);
            if !judges.slots[slot].passes_roughly(from, to) {
                break;
            }
            (old.0, fresh.0, label, rank) = (rest, new_rest, label.next(), rank + 1);
        }
        let ((words, from), (new_words, to)) = (old.next_cell(), fresh.next_cell());
        let (true, Some(from), Some(to)) = (same_words(words, new_words), from, to) else {
            return same_words(words, new_words) && from.is_none() && to.is_none();
        };
        label.advance(words);
        let slot = slot_of(judges, label, rank);
        let judge = &mut judges.slots[slot];
        if let Some(readings) = judge.readings.as_mut().filter(|readings| readings.role == Role::Inline)
            && let Some((before, now)) = uncertainty::after(from, old.0).zip(uncertainty::after(to, fresh.0))
        {
            readings.push_inline([&before, &now], place());
            judge.total += 1;
            // The numbers after it keep the keys that they have without this rule.
            let mut error = Pieces(&old.0[..before.length]);
            while let (words, Some(_)) = error.advance() {
                label.advance(words);
                rank += 1;
            }
            (old.0, fresh.0, rank) = (&old.0[before.length..], &fresh.0[now.length..], rank + 1);
            continue;
        }
        judge.enter(|| series_of(lines[0], rank));
        let judge = &judges.slots[slot];
        let flips = judges.source.flips(judge, [from, to], || spot(lines[0], rank, [from, to], judge));
        let cells = [from, if flips { to.negated() } else { to }];
        let mut verdict = None;
        if let Some(((imaginary, _), (new_imaginary, _))) =
            number::imaginary_part(old.0).zip(number::imaginary_part(fresh.0))
        {
            // A rule for one of the parts takes them apart.
            let other = slot_of(judges, label.next(), rank + 1);
            if Arc::ptr_eq(&judges.slots[slot].rules, &judges.slots[other].rules) {
                let [real, new_real] = cells.map(|cell| cell.number().map_or(f64::NAN, Number::to_f64));
                let parts =
                    [[real, imaginary], [new_real, if flips { -new_imaginary } else { new_imaginary }]];
                verdict = Some(judges.slots[slot].complex(parts, place));
                (_, _, label) = (old.advance(), fresh.advance(), label.next());
            }
        }
        let step = 1 + usize::from(verdict.is_some());
        let verdict = verdict.unwrap_or_else(|| judges.slots[slot].cells(cells, place));
        if judges.curves(slot).is_some() {
            let pair = judges.slots[slot].evidence(cells, verdict);
            judges
                .curves(slot)
                .into_iter()
                .for_each(|curves| curves.loose.push(Some(lines[1].number as f64), pair));
            if verdict != Verdict::Passes
                && worst.is_none_or(|(worst, _)| pair.relative_rank() > worst.relative_rank())
            {
                *worst = Some((pair, Some(rank)));
            }
        }
        rank += step;
    }
}

/// Outside a table, numbers make a vector only if a rule names them.
fn spot(line: Line, rank: usize, cells: [Cell; 2], judge: &Judge) -> Option<Spot> {
    let whole = match line.block() {
        Some(block) => block.first_line,
        None => judge.rules.align.free_sign.by_key().map(|_| wording(line.text))?,
    };
    let is_id = rank == 0 && is_id(cells) && line.text.contains(&b'.');
    (!is_id).then_some(Spot { whole, matrix: 0, row: line.number, column: rank as u64 })
}

/// Whether what follows a number may be its imaginary part, as in `1.0 + 2.0im`.
#[inline(always)]
fn may_go_on(rest: &[u8]) -> bool {
    matches!(rest, [_, b'+' | b'-', b' ', ..])
}

/// Finds the lines whose values stand in other columns than before, since another cell is empty.
pub(super) fn moved_cells(
    frames: [&Frame; 2],
    align: &dyn Align,
    wording: &mut Judge,
) -> Result<(), ReadError> {
    let edges = on_both(frames, |frame| {
        let mut edges = Edges::default();
        frame.each_row(|line| {
            edges.add(line.text);
            Ok(true)
        })?;
        Ok(edges)
    })?;
    let mut rulers = <[Ruler; 2]>::default();
    align.pair(frames, &mut |pairs| {
        for lines in pairs.iter() {
            let texts = lines.map(|line| line.text);
            let placed = [0, 1].map(|side| rulers[side].place(texts[side]));
            if let Some([from, to]) =
                grid::may_have_moved(texts).then(|| moved(texts, placed, &edges)).flatten()
            {
                wording.structure(|| {
                    Finding::change(&format!("line {}", lines[1].number), Aspect::Columns, from, to)
                });
            }
        }
        Ok(())
    })?;
    Ok(())
}

/// Words where the cells of two lines stand, if that differs. `placed` are their columns under a header.
fn moved(lines: [&[u8]; 2], placed: [Option<Vec<usize>>; 2], edges: &[Edges; 2]) -> Option<[String; 2]> {
    let tabs = lines.map(|line| memchr::memchr_iter(b'\t', line).count());
    let columns = match placed {
        [Some(old), Some(fresh)] => [old, fresh],
        // Tabs that only pad would not keep their number.
        _ if tabs[0] == tabs[1] => lines.map(grid::tab_columns),
        _ => Default::default(),
    };
    if columns[0].len() != columns[1].len() || columns[0] == columns[1] {
        return Edges::jump(edges, lines)
            .map(|places| places.map(|place| format!("character {}", place + 1)));
    }
    let [from, to] = columns
        .map(|columns| Vec::from_iter(columns.iter().map(|column| (column + 1).to_string())).join(", "));
    Some([format!("columns {from}"), to])
}

/// The last heading above each of these lines that has one.
pub(super) fn headings(
    frame: &Frame,
    pattern: &Regex,
    wanted: BTreeSet<u64>,
) -> Result<BTreeMap<u64, String>, ReadError> {
    let (mut heading, mut found) = (None, BTreeMap::new());
    frame.each_row(|line| {
        heading = pattern.captures(line.text).map(|captures| spell(pattern, &captures)).or(heading.take());
        found.extend(
            heading
                .as_ref()
                .filter(|_| wanted.contains(&line.number))
                .map(|heading| (line.number, heading.clone())),
        );
        Ok(wanted.last() > Some(&line.number))
    })?;
    Ok(found)
}

/// The named groups, as `link=80`, or with none the whole match.
fn spell(pattern: &Regex, captures: &Captures) -> String {
    const LENGTH: usize = 80;
    let text =
        |bytes: &[u8]| String::from_iter(String::from_utf8_lossy(bytes.trim_ascii()).chars().take(LENGTH));
    let named = |name| Some(format!("{name}={}", text(captures.name(name)?.as_bytes())));
    let groups: Vec<_> = pattern.capture_names().flatten().filter_map(named).collect();
    if groups.is_empty() { text(&captures[0]) } else { groups.join(", ") }
}
