//! The columns that say what a row is: its key columns, and the one that names its quantity.

use std::fmt::Write;

use crate::rules::FileRules;
use basemint_model::json::Value;
use basemint_model::{Cell, Frame, Key, Naming, Number, ReadError, RowKind, number};

/// In `key_columns`, every column that holds no number.
const ALL_WORDS: &str = "*";

#[derive(Default)]
pub(crate) struct Labels {
    /// They include `name`.
    pub keys: Vec<String>,
    pub name: Option<String>,
    /// A rule lists the key columns, so that two rows with one key are a mistake.
    pub are_listed: bool,
    /// The rules do more than list them.
    pub are_elaborate: bool,
    naming: Naming,
    /// Rows whose numbers are all of smaller magnitude do not count.
    least: f64,
}

impl Labels {
    pub fn listed(keys: &[String]) -> Self {
        Self { keys: keys.into(), are_listed: true, ..Self::default() }
    }

    /// None if rows pair by position.
    pub fn of(frames: &[&Frame], rules: &FileRules) -> Result<Option<Self>, ReadError> {
        if frames[0].kind != RowKind::Table {
            return Ok(None);
        }
        let (by, align) = (rules.general.key_columns(), &rules.general.align);
        let names = align.name_column.as_ref().into_iter().flatten();
        let mut names = names.flat_map(|name| [Some(name), rules.read.naming.aliases.get(name)]).flatten();
        let name = names.find(|name| frames[0].index_of(name).is_some()).cloned();
        let all_words = by.iter().any(|key| key == ALL_WORDS);
        let mut keys = if all_words { word_columns(frames, rules)? } else { Vec::new() };
        for key in by.iter().filter(|key| *key != ALL_WORDS).chain(&name) {
            let key = rules
                .read
                .naming
                .aliases
                .get(key)
                .filter(|_| frames[0].index_of(key).is_none())
                .unwrap_or(key);
            keys.extend((!keys.contains(key)).then(|| key.clone()));
        }
        let least = align.drop_below.get().unwrap_or(0.0);
        Ok((!keys.is_empty() || least > 0.0).then(|| Self {
            are_listed: !all_words && !by.is_empty(),
            are_elaborate: name.is_some() || all_words || rules.reshapes_rows(),
            naming: rules.read.naming.clone(),
            keys,
            name,
            least,
        }))
    }

    pub fn in_frame(&self, frame: &Frame) -> Result<RowLabels<'_>, ReadError> {
        let index_of = |wanted: &String| match frame.index_of(wanted) {
            Some(index) if frame.column(index).item.is_none() => Ok(index),
            Some(_) => Err(format!("`key_columns` names `{wanted}`, which is not one value per record")),
            None if frame.columns.is_empty() => Err(format!(
                "no header was found for `{wanted}`; set `header_line`, or name it as \"column 1\""
            )),
            None => {
                let present = frame.columns.iter().filter_map(|column| column.name.as_deref());
                let present = Vec::from_iter(present.take(20)).join(", ");
                Err(format!("`key_columns` names `{wanted}`, which is not among the columns: {present}"))
            }
        };
        let keys = self.keys.iter().map(index_of).collect::<Result<_, _>>().map_err(ReadError::new)?;
        Ok(RowLabels { labels: self, keys, name: self.name.as_ref().and_then(|name| frame.index_of(name)) })
    }
}

/// Where one frame has its labels.
pub(crate) struct RowLabels<'l> {
    labels: &'l Labels,
    pub keys: Vec<usize>,
    name: Option<usize>,
}

fn at<'a>(cells: &[Cell<'a>], index: usize) -> Cell<'a> {
    cells.get(index).copied().unwrap_or(Cell::Empty)
}

impl RowLabels<'_> {
    pub fn is_ignored(&self, cells: &[Cell]) -> bool {
        let naming = &self.labels.naming;
        let ignores = |&index: &usize| Some(index) != self.name && naming.ignores(&at(cells, index).text());
        !naming.ignored.is_empty() && self.keys.iter().any(ignores)
    }

    /// Such as `station="A", day=3`, before prefixes and aliases.
    pub fn written(&self, cells: &[Cell]) -> String {
        self.spell(cells, |_| None)
    }

    /// The same after them.
    pub fn identity(&self, cells: &[Cell]) -> String {
        let naming = &self.labels.naming;
        if naming.changes_nothing() {
            return self.written(cells);
        }
        self.spell(cells, |cell| {
            let written = cell.text();
            match naming.canonical(&written) {
                same if same == written => None,
                name => Some(
                    number::parse(name.as_bytes())
                        .filter(|_| !number::has_telling_zeros(name.as_bytes()))
                        .map_or_else(|| name.into(), Value::from),
                ),
            }
        })
    }

    /// A whole float is spelled as an integer.
    fn spell<'a>(&self, cells: &[Cell<'a>], renamed: impl Fn(Cell<'a>) -> Option<Value>) -> String {
        let mut text = String::with_capacity(32);
        for (name, &index) in self.labels.keys.iter().zip(&self.keys) {
            text.extend([if text.is_empty() { "" } else { ", " }, name, "="]);
            let _ = match (at(cells, index), renamed(at(cells, index))) {
                (Cell::Fill, _) => write!(text, "fill value"),
                (Cell::Number(Number::Int(integer)), None) => write!(text, "{integer}"),
                (cell, renamed) => match renamed.unwrap_or_else(|| cell.value()) {
                    Value::Float(float) if float.fract() == 0.0 && float.abs() < 1e18 => {
                        write!(text, "{}", float as i64)
                    }
                    value => write!(text, "{value}"),
                },
            };
        }
        text
    }

    /// What the name column holds, if there is one.
    pub fn quantity(&self, cells: &[Cell]) -> Option<Key> {
        Some(Key::default().member(self.labels.naming.canonical(&at(cells, self.name?).text())))
    }

    /// Whether it holds numbers beside its labels, and all of them below `drop_below`.
    pub fn is_small(&self, cells: &[Cell]) -> bool {
        let values = cells.iter().enumerate().filter(|(index, _)| !self.keys.contains(index));
        let sizes = values.filter_map(|(_, cell)| match cell {
            Cell::Ambiguous(_) | Cell::Complex(_) => Some(f64::INFINITY),
            _ => Some(cell.number()?.to_f64().abs()),
        });
        let (least, mut sizes) = (self.labels.least, sizes.peekable());
        least > 0.0 && sizes.peek().is_some() && sizes.all(|size| size < least)
    }
}

/// The columns that all the frames have, and in which they hold words and no number.
fn word_columns(frames: &[&Frame], rules: &FileRules) -> Result<Vec<String>, ReadError> {
    let mut shared: Option<Vec<Key>> = None;
    for (side, frame) in frames.iter().enumerate() {
        let mut has_number = vec![false; frame.columns.len()];
        let read = frame.each_row(|row| {
            let mut cells = Vec::new();
            frame.rows.split(row, &mut cells)?;
            let extent =
                cells.iter().rposition(|cell| !matches!(cell, Cell::Empty)).map_or(0, |last| last + 1);
            has_number.resize(has_number.len().max(extent), false);
            for (cell, found) in cells.iter().zip(&mut has_number) {
                *found |= matches!(
                    cell,
                    Cell::Number(_)
                        | Cell::Rough(..)
                        | Cell::Printed(..)
                        | Cell::Complex(_)
                        | Cell::Ambiguous(_)
                );
            }
            Ok(true)
        });
        read.map_err(|error| error.in_side(side))?;
        let columns =
            (0..has_number.len()).filter(|&index| !has_number[index]).map(|index| frame.column(index));
        let own = columns
            .filter(|column| frame.columns.is_empty() || column.name.is_some())
            .map(|column| column.key);
        let own = Vec::from_iter(own);
        let known = std::collections::HashSet::<_>::from_iter(&own);
        shared.get_or_insert_with(|| own.clone()).retain(|key| known.contains(key));
    }
    Ok(shared.into_iter().flatten().filter(|key| !rules.ignores(key)).map(|key| key.shown().into()).collect())
}
