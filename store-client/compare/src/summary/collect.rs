//! Gathers the statistics of one file's variables.

use std::collections::BTreeMap;

use rayon::prelude::*;

use super::checksum::Checksum;
use super::statistics::Statistics;
use super::{OPAQUE, TOO_MANY};
use crate::engine::{Side, WIDE_FILL, image_size, refused};
use crate::json::{Object, Value};
use crate::key::Key;
use crate::limits::SUMMARY_VARIABLES;
use crate::model::{Array, Block, ElementType, Node, Number, Tiling};
use crate::readers::table::{Cell, Row, Table, cell};
use crate::readers::text::{ColumnIndex, Label, Lines, Pieces, words};
use crate::readers::{self, Content, json_line};
use crate::rules::FileRules;
use crate::{ReadError, Source};

/// An array is summed in this many parts, in order, whatever the number of threads.
const PARTS: u64 = 32;

#[derive(Default)]
struct Variable {
    statistics: Statistics,
    /// An array's shape, type and units.
    description: Object,
    is_float32: bool,
}

/// Keeps the variables whose keys sort first, and counts the values of the others.
struct Collector<'r, 'a> {
    rules: &'r FileRules<'a>,
    variables: BTreeMap<String, Variable>,
    omitted_values: u64,
    /// Of all but the numbers of a text file.
    words: Checksum,
}

pub(super) fn entry(
    name: &str,
    source: Source,
    rules: &FileRules,
    figures: u32,
) -> Result<Object, ReadError> {
    let source = readers::gunzip(&source)?.unwrap_or(source);
    if source.is_empty() {
        return Ok(Object::from([("empty".into(), true.into())]));
    }
    let mut collector =
        Collector { rules, variables: BTreeMap::new(), omitted_values: 0, words: Checksum::default() };
    match readers::open(name, &source, rules)? {
        Content::Tree(node) => collector.node(&Key::default(), &node)?,
        Content::Table(table) => collector.table(&table)?,
        Content::Text => collector.text(Lines::new(&source, rules))?,
        Content::JsonLines => {
            let mut lines = Lines::new(&source, rules);
            while let Some(line) = lines.next()? {
                collector.value(&Key::default(), &json_line(line)?);
            }
        }
        Content::Bytes => {}
    }
    Ok(collector.finish(figures))
}

impl Collector<'_, '_> {
    fn add(&mut self, key: &Key, variable: Variable) {
        match self.variables.get_mut(key.path()) {
            Some(known) => known.statistics.merge(variable.statistics),
            None if self.rules.ignores(key) => {}
            None => drop(self.variables.insert(key.path().into(), variable)),
        }
        if self.variables.len() > SUMMARY_VARIABLES {
            self.omitted_values +=
                self.variables.pop_last().map_or(0, |(_, last)| last.statistics.count().max(1));
        }
    }

    fn add_statistics(&mut self, key: &Key, statistics: Statistics) {
        if statistics.count() > 0 {
            self.add(key, Variable { statistics, ..Variable::default() });
        }
    }

    fn node(&mut self, key: &Key, node: &Node) -> Result<(), ReadError> {
        let shape = |sides: &[u64]| {
            ("shape".to_owned(), Value::Array(sides.iter().map(|&side| side.into()).collect()))
        };
        match node {
            Node::Value(value) => self.value(key, value),
            Node::Group(group) | Node::Records(group) => {
                group.members.iter().try_for_each(|(name, member)| self.node(&key.variable(name), member))?;
            }
            _ if self.rules.ignores(key) => {}
            Node::Unreadable(cause) => return Err(refused(key, cause)),
            Node::Image(image) => {
                let [width, height] = image_size(image)?;
                let description = Object::from([shape(&[height, width]), ("type".into(), "image".into())]);
                self.add(key, Variable { description, ..Variable::default() });
            }
            Node::Array(array) => {
                let mut description =
                    Object::from([shape(&array.shape), ("type".into(), array.element.name().into())]);
                let units = array.units.clone().filter(|_| !self.rules.ignores(&key.attribute("units")));
                description.extend(units.map(|units| ("units".into(), units.into())));
                let statistics = array_statistics(array).map_err(|error| error.in_key(key))?;
                self.add(
                    key,
                    Variable { statistics, description, is_float32: array.element == ElementType::F32 },
                );
            }
        }
        Ok(())
    }

    fn value(&mut self, key: &Key, value: &Value) {
        let mut statistics = Statistics::default();
        for_each_item(value, &mut |item| match item {
            Value::Object(members) => {
                members.iter().for_each(|(name, member)| self.value(&key.member(name), member))
            }
            _ => statistics.add_value(item),
        });
        self.add_statistics(key, statistics);
    }

    fn table(&mut self, table: &Table) -> Result<(), ReadError> {
        let (mut rows, mut row, mut columns) = (table.rows(self.rules), Row::default(), Vec::new());
        while rows.read(&mut row)? {
            columns.resize_with(columns.len().max(row.record.len()), Statistics::default);
            for (text, statistics) in row.cells().zip(&mut columns) {
                match cell(text, table.decimal) {
                    Cell::Empty => {}
                    Cell::Number(number) => statistics.add(number),
                    other => statistics.add_value(&other.value(text)),
                }
            }
        }
        for (index, statistics) in columns.into_iter().enumerate() {
            self.add_statistics(&Key::default().member(&table.name(index)), statistics);
        }
        Ok(())
    }

    fn text(&mut self, mut lines: Lines) -> Result<(), ReadError> {
        loop {
            let batch = lines.fill()?;
            let (count, mut columns) = (batch.len(), ColumnIndex::new());
            if count == 0 {
                return Ok(());
            }
            for index in 0..count {
                let (mut pieces, mut label) = (Pieces(batch.line(index).text), Label::default());
                loop {
                    let (between, number) = pieces.advance();
                    if !between.is_empty() {
                        self.words.add(words(between).flat_map(|word| word.iter().chain(b" ")));
                    }
                    let Some(number) = number else { break };
                    label.advance(between);
                    columns.get(label, |_| Statistics::default()).add(number);
                }
            }
            columns
                .into_columns()
                .into_iter()
                .for_each(|(key, statistics)| self.add_statistics(&key, statistics));
            lines.consume(count);
        }
    }

    fn finish(self, figures: u32) -> Object {
        let mut entry = Object::new();
        entry.extend(self.words.to_json().map(|checksum| ("text_checksum".into(), checksum)));
        if self.omitted_values > 0 {
            entry.insert("omitted_values".into(), self.omitted_values.into());
            entry.insert("unseen".into(), TOO_MANY.into());
        }
        if !self.variables.values().any(|variable| variable.statistics.count() > 0) {
            entry.insert("unseen".into(), OPAQUE.into());
        }
        let describe = |(path, mut variable): (String, Variable)| {
            let floor = self.rules.settings(&Key::from_path(&path)).floats(variable.is_float32).floor;
            if variable.description.is_empty() && variable.statistics.count() > 1 {
                variable
                    .description
                    .insert("shape".into(), vec![Value::from(variable.statistics.count())].into());
            }
            variable.description.extend(variable.statistics.to_json(figures, floor));
            (path, Value::Object(variable.description))
        };
        if !self.variables.is_empty() {
            entry.insert(
                "variables".into(),
                Value::Object(self.variables.into_iter().map(describe).collect()),
            );
        }
        entry
    }
}

/// Visits what nested lists hold.
fn for_each_item(value: &Value, visit: &mut dyn FnMut(&Value)) {
    match value {
        Value::Array(items) => items.iter().for_each(|item| for_each_item(item, visit)),
        _ => visit(value),
    }
}

fn array_statistics(array: &Array) -> Result<Statistics, ReadError> {
    let (tiling, side) = (Tiling::new(&array.shape, &[array]), Side::new(array));
    let per_part = tiling.count().div_ceil(PARTS).max(1);
    let part = |first: &u64| {
        let (mut statistics, mut block) = (Statistics::default(), Block::default());
        for tile in *first..tiling.count().min(first + per_part) {
            array.read(&tiling.region(tile), &mut block)?;
            add_block(&mut statistics, &side, &block);
        }
        Ok(statistics)
    };
    let firsts: Vec<u64> = (0..tiling.count()).step_by(per_part as usize).collect();
    let mut statistics = Statistics::default();
    for wave in firsts.chunks(tiling.workers()) {
        let parts: Result<Vec<_>, ReadError> = wave.par_iter().map(part).collect();
        parts?.into_iter().for_each(|part| statistics.merge(part));
    }
    Ok(statistics)
}

fn add_block(statistics: &mut Statistics, side: &Side, block: &Block) {
    const STRIP: usize = 4096;
    if let Block::Values(values) = block {
        // Objects within ragged elements have keys and rules of their own, so they are left out.
        let mut add = |item: &Value| {
            if item.as_object().is_none() {
                statistics.add_value(item)
            }
        };
        return values.iter().for_each(|value| for_each_item(value, &mut add));
    }
    for start in (0..block.len()).step_by(STRIP) {
        let strip = start..block.len().min(start + STRIP);
        if side.is_integer {
            for integer in side.integers(block, strip) {
                match integer {
                    Some(integer) => statistics.add(Number::Int(integer)),
                    None => statistics.fills += 1,
                }
            }
        } else {
            for value in side.widen(block, strip) {
                if value == WIDE_FILL { statistics.fills += 1 } else { statistics.add_float(value) }
            }
        }
    }
}
