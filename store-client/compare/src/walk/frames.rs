//! Two frames of any format: aligns their rows and columns, and has the pairs judged on all threads.

use std::collections::{BTreeMap, BTreeSet};

use rayon::prelude::*;

use super::forgotten::Forgotten;
use super::judges::{self, Judges, Source};
use super::lines::{self, Wording};
use super::rows::Table;
use super::uncertain::Numbers;
use super::{Walk, leftovers, places};
use crate::align::{self, Align, ByPosition, Columns, Signs, Unpaired};
use crate::evidence::{Axis, Figure, RowWatch};
use crate::judge::{Beside, Judge, Quantity, Setting};
use crate::outcome::{Aspect, Change, Finding, Outcome};
use crate::rules::KeyRules;
use crate::select::Ask;
use crate::stats::Labels;
use basemint_model::{Batch, Frame, Key, ReadError, RowKind, Slots};

struct FramePair<'p> {
    frames: [&'p Frame<'p>; 2],
    labels: Option<&'p Labels>,
    align: Box<dyn Align + 'p>,
    /// None for text, whose numbers are named by the words before them.
    table: Option<Table<'p>>,
    source: Source<'p>,
}

/// What a pass finds beside the verdicts on values.
struct Rest {
    unpaired: Unpaired,
    wording: Wording,
    rows: u64,
    forgotten: Forgotten,
    signs: Option<Signs>,
}

/// `key` is empty, unless the frames are a part of their file. `own` are the rules for their rows.
pub(super) fn compare(
    walk: &mut Walk,
    key: &Key,
    frames: [&Frame; 2],
    own: &KeyRules,
) -> Result<(), ReadError> {
    if frames[0].ends_in_block != frames[1].ends_in_block {
        let [from, to] = frames.map(|frame| {
            if frame.ends_in_block { "within a block of `between`" } else { "after the last block" }
        });
        walk.ledger.record(key, Finding::change(key.shown(), Aspect::Ending, from, to).into());
    }
    let Some((resampled, findings)) =
        own.coordinate().map(|name| align::resampled(frames, name)).transpose()?.flatten()
    else {
        return rows(walk, key, frames, own, None);
    };
    walk.met.note(Ask::Interpolate);
    findings.into_iter().for_each(|finding| walk.ledger.record(key, finding.into()));
    rows(walk, key, resampled.each_ref(), own, own.coordinate())
}

fn rows(
    walk: &mut Walk,
    key: &Key,
    frames: [&Frame; 2],
    own: &KeyRules,
    coordinate: Option<&str>,
) -> Result<(), ReadError> {
    let labels = match frames[0].kind {
        RowKind::Records => Some(own.key_columns()).filter(|keys| !keys.is_empty()).map(Labels::listed),
        _ => Labels::of(&frames, walk.rules)?,
    };
    if own.takes_any_order() {
        walk.met.note(Ask::Order);
    }
    let titles = asides(walk, frames.map(|frame| frame.titles.clone()))?;
    let mut pair = FramePair::new(
        walk,
        frames,
        labels.as_ref(),
        align::choose(frames, labels.as_ref(), walk.rules, own)?,
    )?;
    pair.source.quantity.is_unordered =
        labels.is_some() || own.takes_any_order() || !own.key_columns().is_empty();
    if let Some(table) = &mut pair.table {
        table.coordinate =
            coordinate.and_then(|name| Some((name, [frames[0].index_of(name)?, frames[1].index_of(name)?])));
    }
    for (key, difference) in
        pair.table.iter_mut().flat_map(|table| std::mem::take(&mut table.columns.one_sided))
    {
        if walk.rules.ignores(&key) {
            walk.ledger.record(&key, Outcome::Ignored)
        } else {
            walk.ledger.record_one_sided(&key, difference)
        }
    }
    let (mut judges, mut rest) = pair.judge()?;
    if let Some(better) =
        align::retry(frames, labels.as_ref(), walk.rules, &rest.unpaired, rest.wording.judge.differing() > 0)?
    {
        pair.align = better;
        (judges, rest) = pair.judge()?;
    }
    if walk.watched.is_some() {
        pair.plot(walk, &judges, rest.signs.as_ref())?;
    }
    asides(walk, std::mem::take(&mut rest.unpaired.comments))?;
    leftovers::record(walk, key, frames, titles, std::mem::take(&mut rest.unpaired), &judges);
    pair.record(walk, judges, rest, true)
}

impl<'p> FramePair<'p> {
    fn new<'w: 'p>(
        walk: &Walk<'w>,
        frames: [&'p Frame; 2],
        labels: Option<&'p Labels>,
        align: Box<dyn Align + 'p>,
    ) -> Result<Self, ReadError> {
        let kind = frames[0].kind;
        let of_side = |side: usize| {
            labels
                .map(|labels| labels.in_frame(frames[side]))
                .transpose()
                .map_err(|error| error.in_side(side))
        };
        let (old, fresh) = (of_side(0)?, of_side(1)?);
        let columns = Columns::pair(frames, old.as_ref().map_or(&[], |labels| &labels.keys))?;
        let table =
            (kind != RowKind::Prose).then_some(Table { frames, columns, labels: fresh, coordinate: None });
        let quantity = Quantity {
            is_free_text: kind == RowKind::Prose,
            is_lone: kind == RowKind::Trees,
            // Where each number is a line of its own, no layout tells the quantities apart.
            is_labelled: walk.rules.read.format.as_deref() == Some("fortran-list")
                || labels
                    .is_some_and(|labels| labels.keys.iter().any(|key| Some(key) != labels.name.as_ref())),
            rounding: walk.rounding,
            ..Quantity::default()
        };
        Ok(Self { frames, labels, align, table, source: Source::new(walk, quantity) })
    }

    fn judge(&self) -> Result<(Slots<Judge>, Rest), ReadError> {
        let signs = self.source.learn_signs(|judges| self.pass(judges, true).map(drop))?;
        let source = self.source.with_signs(signs.as_ref());
        let mut first = Judges::new(source, false);
        let mut rest = self.pass(&mut first, true)?;
        let (recurring, pass) =
            (rest.forgotten.recurring(&first.slots), |again: &mut Judges| self.pass(again, false).map(drop));
        judges::repeat(source, &mut first.slots, &recurring, pass, |partial, whole| *partial = whole)?;
        judges::settle(
            source,
            &mut first.slots,
            |gatherer| gatherer.frame(self.frames[0], self.labels, |_| true),
            pass,
        )?;
        if rest.wording.has_moved {
            lines::moved_cells(self.frames, &*self.align, &mut rest.wording.judge)?;
        }
        let judges = first.slots;
        Ok((judges, Rest { signs, ..rest }))
    }

    /// Its keys are its columns.
    fn is_plain_table(&self) -> bool {
        self.frames[0].kind == RowKind::Table && self.labels.is_none_or(|labels| labels.name.is_none())
    }

    fn wording(&self) -> Wording {
        Wording {
            judge: Judge::new(self.source.rules.general.clone(), Quantity::default()),
            has_moved: false,
            has_other_numbers: false,
        }
    }

    fn pass(&self, judges: &mut Judges, may_forget: bool) -> Result<Rest, ReadError> {
        let mut forgotten = Forgotten::default();
        let (mut wording, mut rows, source) = (self.wording(), 0, judges.source);
        let unpaired = self.align.pair(self.frames, &mut |pairs| {
            let judge_part = |part| {
                let (mut judges, mut wording) = (Judges::new(source, false), self.wording());
                match &self.table {
                    Some(table) => table.judge(&mut judges, part, None)?,
                    None => wording.judge(&mut judges, part, None),
                }
                Ok::<_, ReadError>((judges.slots, wording))
            };
            for part in pairs.parts().into_par_iter().map(judge_part).collect::<Vec<_>>() {
                let (slots, words) = part?;
                judges.append(slots);
                wording.judge.absorb(words.judge);
                wording.has_moved |= words.has_moved;
                wording.has_other_numbers |= words.has_other_numbers;
            }
            // A wide table's columns would all come again.
            if may_forget && !self.is_plain_table() {
                forgotten.thin(&mut judges.slots);
            }
            rows += pairs.len() as u64;
            Ok(())
        })?;
        Ok(Rest { unpaired, wording, rows, forgotten, signs: None })
    }

    fn plot(&self, walk: &mut Walk, judges: &Slots<Judge>, signs: Option<&Signs>) -> Result<(), ReadError> {
        let (mut rows, mut lines) = (RowWatch::default(), Default::default());
        let curves = judges::watch(walk, self.source.with_signs(signs), judges, |watchers| {
            let unpaired = self.align.pair(self.frames, &mut |pairs| {
                match &self.table {
                    Some(table) => table.judge(watchers, pairs, Some(&mut rows))?,
                    None => self.wording().judge(watchers, pairs, Some(&mut lines)),
                }
                Ok(())
            });
            unpaired.map(drop)
        })?;
        let first = Some(self.frames[0].column(self.table.as_ref().map_or(0, Table::leading)).key)
            .filter(|first| !walk.watches(first));
        for (key, curves) in curves {
            let series = match self.frames[0].kind {
                RowKind::Prose => curves.series(&key, Axis::counting("line")),
                RowKind::Trees => curves.series(&key, Axis::counting("index")),
                RowKind::Table | RowKind::Records => rows.series(&key, curves, first.as_ref()),
            };
            walk.plot(&key, series.map(Figure::Series));
        }
        let heading = if self.labels.is_some() { "key" } else { first.as_ref().map_or("", Key::shown) };
        walk.plot(&Key::default(), rows.changed(heading).map(Figure::Rows));
        walk.plot(&Key::default(), lines.changed().map(Figure::Lines));
        Ok(())
    }

    /// What is no data cannot vouch for a file whose data are all ignored.
    fn record(
        &self,
        walk: &mut Walk,
        judges: Slots<Judge>,
        Rest { wording, rows, forgotten, .. }: Rest,
        are_data: bool,
    ) -> Result<(), ReadError> {
        let kind = self.frames[0].kind;
        let (mut headings, has_failures) =
            (BTreeMap::new(), judges.all.iter().any(|(_, judge)| judge.differing() > 0));
        let all = judges.all.iter().map(|(_, judge)| judge).chain([&wording.judge]);
        let (wanted, mut coordinates) =
            (BTreeSet::from_iter(all.flat_map(Judge::named_positions)), BTreeMap::new());
        if kind == RowKind::Table {
            coordinates = places::in_table(self.frames[1], &judges, &wanted).map_err(ReadError::in_new)?;
        }
        if let Some(pattern) = walk.rules.read.heading.as_ref().filter(|_| kind == RowKind::Prose) {
            headings = lines::headings(self.frames[1], pattern, wanted).map_err(ReadError::in_new)?;
        }
        let place = |line: u64| match headings.get(&line) {
            Some(heading) => format!("line {line}, under {heading}"),
            None => self.frames[1].place(line),
        };
        let setting = Setting {
            place: &place,
            coordinates: &|line| coordinates.get(&line).cloned().unwrap_or_default(),
            ..Setting::plain(walk.rules.name)
        };
        let (mut largest, mut largest_moved) = (BTreeMap::<_, f64>::new(), 0.0_f64);
        for (key, judge) in judges.all.iter().filter(|_| has_failures) {
            let known = largest.entry(family(key, kind).to_owned()).or_default();
            *known = known.max(judge.largest());
            largest_moved = largest_moved.max(if judge.differing() > 0 { judge.largest() } else { 0.0 });
        }
        let mut has_values = false;
        for outcome in forgotten.outcomes() {
            has_values = true;
            walk.conclude(&Key::default(), outcome, None, are_data);
        }
        for (key, mut judge) in judges.all.into_iter().filter(|(_, judge)| judge.has_outcome()) {
            // The rest are cells that neither row reached.
            judge.total = if self.is_plain_table() { rows } else { judge.total };
            has_values = true;
            let numbers = Numbers::of(&mut judge, Some(kind.row_name()));
            let largest = largest.get(family(&key, kind)).copied().unwrap_or_default();
            let are_components = !family(&key, kind).is_empty() && Key::column_index(key.name()).is_some();
            let setting = Setting { beside: Beside { largest, are_components, largest_moved }, ..setting };
            walk.conclude(&key, judge.finish(&key, &setting), numbers, are_data);
        }
        // Where rows hold nothing else, their words or their keys are the data.
        if rows > 0 && (kind == RowKind::Prose || !has_values) {
            let key = Key::default().member("text");
            let mut outcome = wording.judge.finish(&key, &setting);
            if let (Outcome::Differs(findings, _), false) = (&mut outcome, wording.has_other_numbers) {
                let of_words = findings.iter_mut().filter(|finding| finding.change == Change::Mismatch);
                of_words.for_each(|finding| finding.change = Change::Wording);
            }
            walk.conclude(&key, outcome, None, are_data && !has_values);
        }
        Ok(())
    }
}

/// What the keys share that stand side by side: a table, or in a text their label or heading.
fn family(key: &Key, kind: RowKind) -> &str {
    match key.path().rsplit_once('/') {
        Some((above, _)) if key.is_in_text() || key.label().is_some() => above,
        _ if kind == RowKind::Table || Key::column_index(key.path()).is_some() => "",
        _ => key.path(),
    }
}

/// Judges lines that stand beside a table's data as text, and gives those that only one side has.
fn asides(walk: &mut Walk, lines: [Batch; 2]) -> Result<Unpaired, ReadError> {
    if lines.iter().all(Batch::is_empty) {
        return Ok(Unpaired::default());
    }
    let frames = lines.map(|lines| Frame::new(RowKind::Prose, Vec::new(), lines));
    let pair = FramePair::new(walk, frames.each_ref(), None, Box::new(ByPosition))?;
    let (judges, mut rest) = pair.judge()?;
    let unpaired = std::mem::take(&mut rest.unpaired);
    pair.record(walk, judges, rest, false).map(|()| unpaired)
}
