//! Compares text with numbers in it: the words exactly, the numbers within tolerance.

use std::collections::BTreeMap;
use std::ops::Range;

use rayon::prelude::*;

use super::column::{Column, excerpts};
use super::lines::pair_lines;
use super::{Comparison, headings};
use crate::json::Value;
use crate::key::Key;
use crate::model::Number;
use crate::readers::text::estimate::{self, estimate};
use crate::readers::text::{Batch, ColumnIndex, Label, Line, Pieces, same_words};
use crate::rules::FileRules;
use crate::{ReadError, Source};

/// Each batch is cut into this many parts whatever the number of threads, so reports do not vary.
const PARTS: usize = 16;
/// Keys beyond this many are concluded part by part, so that memory stays bounded.
const TRACKED_KEYS: usize = 20_000;

/// None for a key that the rules ignore.
type Columns = BTreeMap<Key, Option<Column>>;

/// What some pairs of lines showed.
pub(super) struct Part<'t, 'a> {
    rules: &'t FileRules<'a>,
    known: &'t Columns,
    numbers: ColumnIndex<'t, Option<Column>>,
    /// Counts lines, and those whose words differ.
    wording: Column,
}

impl Comparison<'_> {
    pub fn text(&mut self, baseline: &Source, new: &Source) -> Result<(), ReadError> {
        let mut first_try = Self::new(self.rules.clone(), self.rounding);
        let mut columns = Columns::new();
        let mut wording = first_try.text_pass([baseline, new], &mut columns)?;
        if columns.values().flatten().any(Column::needs_second_pass) {
            columns.values_mut().flatten().for_each(|column| *column = column.restarted());
            wording = self.text_pass([baseline, new], &mut columns)?;
        } else {
            *self = first_try;
        }
        let wanted = columns.values().flatten().chain([&wording]).flat_map(Column::named_positions);
        let headings = headings::above(wanted.collect(), new, &self.rules).map_err(ReadError::in_new)?;
        self.conclude_text(wording, columns, &|line| match headings.get(&line) {
            Some(heading) => format!("line {line}, under {heading}"),
            None => line_text(line),
        });
        Ok(())
    }

    /// Compares the lines above two tables' headers.
    pub(super) fn few_lines<'t>(&mut self, pairs: impl Iterator<Item = (Line<'t>, Line<'t>)>) {
        let (rules, known, compared_before) = (self.rules.clone(), Columns::new(), self.compared_any);
        let mut part = Part::new(&rules, &known);
        pairs.for_each(|(baseline, new)| part.line(baseline, new));
        self.conclude_text(part.wording, part.numbers.into_columns(), &line_text);
        self.compared_any = compared_before || !self.findings.is_empty();
    }

    fn text_pass(&mut self, sources: [&Source; 2], columns: &mut Columns) -> Result<Column, ReadError> {
        let rules = self.rules.clone();
        let mut wording = Part::new(&rules, columns).wording;
        let leftovers = pair_lines(sources, &rules, |baseline, new, count| {
            let compare = |part: usize| {
                Part::new(&rules, columns).lines(
                    baseline,
                    new,
                    part * count / PARTS..(part + 1) * count / PARTS,
                )
            };
            for (lines, numbers) in (0..PARTS).into_par_iter().map(compare).collect::<Vec<_>>() {
                wording.merge(lines);
                for (key, found) in numbers {
                    let has_room = columns.len() < TRACKED_KEYS;
                    match (columns.get_mut(&key), found) {
                        (Some(Some(column)), Some(found)) => column.merge(found),
                        (_, found) if has_room => drop(columns.insert(key, found)),
                        (_, found) => self.conclude_numbers(&key, found, &line_text),
                    }
                }
            }
            Ok(())
        })?;
        self.add_leftovers(leftovers);
        Ok(wording)
    }

    fn conclude_text(
        &mut self,
        wording: Column,
        columns: impl IntoIterator<Item = (Key, Option<Column>)>,
        place: &dyn Fn(u64) -> String,
    ) {
        let mut has_numbers = false;
        for (key, column) in columns {
            has_numbers = true;
            self.conclude_numbers(&key, column, place);
        }
        // Equal words must not vouch for a file whose numbers are all ignored.
        if wording.has_failed() || !has_numbers {
            self.add_column(&Key::default().member("text"), wording, place);
        }
    }

    fn conclude_numbers(&mut self, key: &Key, column: Option<Column>, place: &dyn Fn(u64) -> String) {
        match column {
            Some(column) => self.add_column(key, column, place),
            None => self.ignored_any = true,
        }
    }
}

pub(super) fn line_text(number: u64) -> String {
    format!("line {number}")
}

impl<'t, 'a> Part<'t, 'a> {
    fn new(rules: &'t FileRules<'a>, known: &'t Columns) -> Self {
        let wording = Column::new(&rules.settings(&Key::default()), false);
        Self { rules, known, numbers: ColumnIndex::new(), wording }
    }

    fn lines(
        mut self,
        baseline: &'t Batch,
        new: &'t Batch,
        range: Range<usize>,
    ) -> (Column, Vec<(Key, Option<Column>)>) {
        range.for_each(|index| self.line(baseline.line(index), new.line(index)));
        (self.wording, self.numbers.into_columns())
    }

    fn line(&mut self, baseline: Line<'t>, new: Line<'t>) {
        let (mut old, mut fresh, mut label) = (Pieces(baseline.text), Pieces(new.text), Label::default());
        loop {
            self.pass_plain_floats(&mut old, &mut fresh, &mut label);
            let ((words, from), (new_words, to)) = (old.advance(), fresh.advance());
            match (same_words(words, new_words), from, to) {
                (true, None, None) => return self.wording.pass(1),
                (true, Some(from), Some(to)) => {
                    label.advance(words);
                    self.number(label, from, to, new.number);
                }
                _ => {
                    let text =
                        |line: Line| Value::String(String::from_utf8_lossy(line.text.trim_ascii()).into());
                    return self
                        .wording
                        .mismatch((new.number, String::new()), || excerpts(&text(baseline), &text(new)));
                }
            }
        }
    }

    /// Moves past the pairs of floats whose estimates show that they pass.
    fn pass_plain_floats(&mut self, baseline: &mut Pieces, new: &mut Pieces, label: &mut Label<'t>) {
        while let Some((from, rest)) = estimate(baseline.0)
            && let Some((to, new_rest)) = estimate(new.0)
        {
            match self.column(label.next()) {
                Some(column) if column.surely_passes(from, to, estimate::ERROR) => column.pass(1),
                Some(_) => return,
                None => {}
            }
            (baseline.0, new.0, *label) = (rest, new_rest, label.next());
        }
    }

    #[inline(always)]
    fn column(&mut self, label: Label<'t>) -> &mut Option<Column> {
        self.numbers.get(label, |key| match self.known.get(key) {
            Some(known) => known.as_ref().map(Column::restarted),
            None => Column::unless_ignored(&self.rules.settings(key)),
        })
    }

    #[inline]
    fn number(&mut self, label: Label<'t>, baseline: Number, new: Number, line: u64) {
        if let Some(column) = self.column(label) {
            // In free text an integer is a count or an id, which says nothing of its neighbours' size.
            if let Number::Float(float) = baseline {
                column.widen_scale(float);
            }
            column.numbers(baseline, new, || (line, String::new()));
        }
    }
}
