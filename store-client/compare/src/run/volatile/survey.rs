//! What several runs' logs show of each kind of line, and of each column of their tables.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::Machine;
use super::cues::{self, Cue, Kind, Part};
use crate::align::hash;
use crate::rules::Rules;
use crate::run::survey::read;
use basemint_model::json::round;
use basemint_model::prose::{Label, Pieces, has_letters, words};
use basemint_model::{Input, Key, Line, Node, ReadError, RowKind, Slots, number};

/// Noise in a result's last digits moves it less than this, and a timing moves more.
const JUMP: f64 = 1e-4;

const KEPT_VALUES: usize = 256;

/// One line, for all that have its words.
pub(super) struct Sample {
    pub text: Vec<u8>,
    /// Those whose cue is sure are volatile.
    pub parts: Vec<Part>,
    pub files: BTreeSet<String>,
}

pub(super) struct Column {
    pub cue: Cue,
    pub files: BTreeSet<String>,
}

/// A table in a log, and the name of one of its columns.
pub(super) type ColumnId = (u64, String);

#[derive(Default)]
pub struct Survey {
    pub(super) lines: BTreeMap<u64, Sample>,
    pub(super) columns: BTreeMap<ColumnId, Column>,
    /// Of every number in text, with its file and its column.
    pub(super) keys: BTreeSet<(String, Key, Option<ColumnId>)>,
    /// What was seen to be volatile, though its wording was not enough.
    moved: BTreeSet<Place>,
    /// What is worded as a timing and stood still as no clock would, and what changed in any case.
    steady: BTreeSet<Place>,
    changed: BTreeSet<Place>,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Place {
    Part(u64, usize),
    Column(ColumnId),
}

impl Place {
    /// Its line's wording, or its table.
    fn holder(&self) -> u64 {
        match self {
            Self::Part(holder, _) | Self::Column((holder, _)) => *holder,
        }
    }
}

/// What one run has at one place.
#[derive(Default)]
struct Tally {
    count: u64,
    sum: f64,
    /// Of a stamp or a name.
    first: Option<Vec<u8>>,
    /// Its first numbers. None for a share or a zero, which say nothing of whether a clock stood still.
    values: Vec<Option<f64>>,
}

impl Tally {
    fn jumps_to(&self, other: &Self) -> bool {
        self.first != other.first || (self.sum - other.sum).abs() > JUMP * self.sum.max(other.sum)
    }

    /// Whether its numbers repeat in all `others` as no clock's would: a precise one, or half of those that `count`.
    fn stands_still<'t>(
        &self,
        others: impl Iterator<Item = &'t Self> + Clone,
        count: impl Fn(f64) -> bool,
    ) -> bool {
        let is_steady = |&(nth, value): &(usize, &Option<f64>)| {
            others.clone().all(|other| other.values.get(nth) == Some(value))
        };
        let steady =
            Vec::from_iter(self.values.iter().enumerate().filter(is_steady).filter_map(|(_, value)| *value));
        let counted = steady.iter().filter(|value| count(**value)).count();
        let is_precise = |value: &f64| round(*value, 4) != *value;
        (steady.iter().any(is_precise) || counted > 0 && 2 * counted >= self.values.len())
            && others.count() > 0
    }
}

impl Survey {
    /// Takes one file, as each run wrote it. What is no text is passed over.
    pub fn add(
        &mut self,
        name: &str,
        runs: &[Input],
        rules: &Rules,
        machine: &Machine,
    ) -> Result<(), ReadError> {
        let (for_file, mut tallies) = (rules.for_file(name), Vec::new());
        if rules.ignores_file(name) || !basemint_formats::may_be_text(name, &for_file.read) {
            return Ok(());
        }
        for &input in runs {
            let Some(Node::Frame(frame)) = read(input, &for_file)? else { return Ok(()) };
            let (mut tally, mut slots) = (HashMap::new(), Slots::default());
            frame.each_row(|line| {
                let keys = numbers(line, &mut slots, |key| for_file.ignores(key));
                self.line(name, line, &keys, machine, &mut tally);
                Ok(frame.kind == RowKind::Prose)
            })?;
            self.keys.extend(slots.all.into_iter().map(|(key, (column, _))| (name.into(), key, column)));
            tallies.push(tally);
        }
        let Some((first, later)) = tallies.split_first() else { return Ok(()) };
        let others = |place| later.iter().filter_map(move |tally| tally.get(place));
        let jumping = Vec::from_iter(
            first.iter().filter(|(place, own)| others(*place).any(|other| own.jumps_to(other))),
        );
        for (place, own) in first.iter().filter(|(place, _)| self.cue(place) == Cue::Sure).collect::<Vec<_>>()
        {
            if others(place).any(|other| other.sum != own.sum) {
                self.changed.insert(place.clone());
            } else if own.stands_still(others(place), |size| !is_coarse(size)) {
                self.steady.insert(place.clone());
            }
        }
        // Where results move as much, that a time moved says nothing.
        let results_move = jumping.iter().any(|(place, _)| self.cue(place) == Cue::None);
        for (place, own) in jumping {
            // Lines with one wording may tell two kinds of time, which a table's column does not.
            let counts = |size| matches!(place, Place::Part(..)) || !is_coarse(size);
            if self.cue(place) == Cue::Likely
                && (own.first.is_some() || !results_move)
                && others(place).all(|other| other.count == own.count)
                && !own.stands_still(others(place), counts)
            {
                self.moved.insert(place.clone());
            }
        }
        Ok(())
    }

    /// `is_ignored` says for each of its numbers whether a rule leaves it out already.
    fn line(
        &mut self,
        file: &str,
        line: Line,
        is_ignored: &[bool],
        machine: &Machine,
        tallies: &mut HashMap<Place, Tally>,
    ) {
        let mut parts = cues::parts(line.text, machine);
        let are_numbers =
            parts.len() == is_ignored.len() && parts.iter().all(|part| part.kind == Kind::Number);
        let starts = [0].into_iter().chain(parts.iter().map(|part| part.span.end));
        let ends =
            parts.iter().map(|part| (part.span.start, Some(part.kind))).chain([(line.text.len(), None)]);
        let wording = starts.zip(ends).fold(0, |sum, (start, (end, kind))| {
            hash((words(&line.text[start..end]).fold(sum, |sum, word| hash((sum, word))), kind))
        });
        for (rank, part) in parts.iter_mut().enumerate() {
            let column = column(line, rank).filter(|_| are_numbers);
            if column.is_some() || (are_numbers && is_ignored[rank]) {
                part.cue = Cue::None;
            }
            if are_numbers && is_ignored[rank] {
                continue;
            }
            if let Some(id) = &column {
                let known = self
                    .columns
                    .entry(id.clone())
                    .or_insert_with(|| Column { cue: column_cue(line, &id.1), files: BTreeSet::new() });
                known.files.extend((!known.files.contains(file)).then(|| file.into()));
            }
            let (tally, text) = (
                tallies.entry(column.map_or(Place::Part(wording, rank), Place::Column)).or_default(),
                &line.text[part.span.clone()],
            );
            tally.count += 1;
            match part.kind {
                Kind::Number => {
                    let size = number::parse(text).map_or(0.0, |number| number.to_f64().abs());
                    let is_share = line.text.get(part.span.end) == Some(&b'%');
                    tally.sum += size;
                    if tally.values.len() < KEPT_VALUES {
                        tally.values.push(Some(size).filter(|_| !is_share && size != 0.0));
                    }
                }
                Kind::Stamp | Kind::Name => drop(tally.first.get_or_insert_with(|| text.into())),
            }
        }
        if has_letters(line.text) || !are_numbers {
            let sample = self.lines.entry(wording).or_insert_with(|| Sample {
                text: line.text.into(),
                parts: parts.clone(),
                files: BTreeSet::new(),
            });
            sample.files.extend((!sample.files.contains(file)).then(|| file.into()));
            // A simulated calendar may pass through today.
            sample.parts.iter_mut().zip(parts).for_each(|(known, part)| known.cue = known.cue.min(part.cue));
        }
    }

    fn cue(&self, place: &Place) -> Cue {
        match place {
            Place::Part(wording, rank) => {
                self.lines.get(wording).map_or(Cue::None, |sample| sample.parts[*rank].cue)
            }
            Place::Column(id) => self.columns[id].cue,
        }
    }

    /// Adds another case.
    pub fn merge(&mut self, other: Self) {
        for (wording, sample) in other.lines {
            let known = self.lines.entry(wording).or_insert_with(|| Sample {
                text: sample.text,
                parts: sample.parts.clone(),
                files: BTreeSet::new(),
            });
            known.files.extend(sample.files);
            known
                .parts
                .iter_mut()
                .zip(sample.parts)
                .for_each(|(known, part)| known.cue = known.cue.min(part.cue));
        }
        for (id, Column { cue, files }) in other.columns {
            self.columns.entry(id).or_insert(Column { cue, files: BTreeSet::new() }).files.extend(files);
        }
        self.keys.extend(other.keys);
        self.moved.extend(other.moved);
        self.steady.extend(other.steady);
        self.changed.extend(other.changed);
    }

    /// Makes sure of what has moved. In a table of timings, one column that moved speaks for the others.
    pub(super) fn conclude(&mut self) {
        // A clock of whole seconds may stand still beside a finer one.
        let changed = BTreeSet::from_iter(self.changed.iter().map(Place::holder));
        for place in
            std::mem::take(&mut self.steady).iter().filter(|place| !changed.contains(&place.holder()))
        {
            let cue = match place {
                Place::Part(wording, rank) => {
                    self.lines.get_mut(wording).map(|sample| &mut sample.parts[*rank].cue)
                }
                Place::Column(id) => self.columns.get_mut(id).map(|column| &mut column.cue),
            };
            cue.into_iter().for_each(|cue| *cue = Cue::Likely);
        }
        for place in std::mem::take(&mut self.moved) {
            match place {
                Place::Part(wording, rank) => self
                    .lines
                    .get_mut(&wording)
                    .into_iter()
                    .for_each(|sample| sample.parts[rank].cue = Cue::Sure),
                Place::Column(id) => {
                    let is_breakdown = self.keys.iter().any(|(_, key, column)| {
                        column.as_ref() == Some(&id)
                            && key.below_heading().unwrap_or(key.path()).contains('/')
                    });
                    let spoken_for = self.columns.iter_mut().filter(|(other, column)| {
                        **other == id || (is_breakdown && other.0 == id.0 && column.cue == Cue::Likely)
                    });
                    spoken_for.for_each(|(_, column)| column.cue = Cue::Sure);
                }
            }
        }
    }

    /// Another number of a log that a rule for `key` would also select, as `column 5` does any table's fifth.
    pub fn namesake(&self, file: &str, key: &str) -> Option<&str> {
        let mut keys = self.keys.iter().filter(|(name, ..)| name == file).map(|(_, key, _)| key);
        let own = keys.clone().find(|known| known.shown() == key)?;
        keys.find(|other| other.shown() != key && other.paths().iter().any(|path| path == own.path()))
            .map(Key::shown)
    }
}

/// Whether a clock may show this in run after run: a second at most, to two digits.
fn is_coarse(size: f64) -> bool {
    size <= 1.0 && round(size, 2) == size
}

fn column(line: Line, rank: usize) -> Option<ColumnId> {
    Some((line.block()?.table, line.section()?.names.columns.get(rank)?.clone()))
}

/// Beside a column of times, one of shares may be of those times.
fn column_cue(line: Line, name: &str) -> Cue {
    let cue = |name: &str| cues::of_words(name.as_bytes(), b"");
    let is_timed = line.section().is_some_and(|section| {
        section.names.row.is_some() && section.names.columns.iter().any(|name| cue(name) != Cue::None)
    });
    let has_imaginary = line.section().is_some_and(|section| {
        section.names.columns.iter().any(|name| name.to_lowercase().starts_with("im"))
    });
    if has_imaginary && name.eq_ignore_ascii_case("real") {
        Cue::None
    } else if is_timed && name.contains('%') {
        Cue::Likely
    } else {
        cue(name)
    }
}

/// Notes the key of each of a line's numbers, and says of each whether it is ignored.
fn numbers(
    line: Line,
    slots: &mut Slots<(Option<ColumnId>, bool)>,
    ignores: impl Fn(&Key) -> bool,
) -> Vec<bool> {
    let (mut pieces, mut label, mut all) = (Pieces(line.text), Label::default(), Vec::new());
    while let (words, Some(_)) = pieces.advance() {
        label.advance(words);
        let slot =
            slots.of_number(line.section(), label, all.len(), |key| (column(line, all.len()), ignores(key)));
        all.push(slots[slot].1);
    }
    all
}
