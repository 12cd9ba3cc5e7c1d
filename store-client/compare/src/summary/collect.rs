//! Gathers the statistics of one file's variables.

use std::collections::BTreeMap;

use rayon::prelude::*;

use super::checksum::Checksum;
use super::statistics::Statistics;
use super::{OPAQUE, TOO_MANY};
use crate::engine::{Side, WIDE_FILL, image_size, refused};
use crate::json::{Object, Value};
use crate::key::Key;

use crate::model::{Array, Block, ElementType, Node, Number, Tiling};
use crate::readers::table::{Cell, Labels, Row, Table, cell, cell_text, reshapes_rows};
use crate::readers::text::{ColumnIndex, Label, Lines, Pieces, words};
use crate::readers::{self, Content, json_line, pairs};
use crate::rules::FileRules;
use crate::{Format, ReadError, Source};

/// An array is summed in this many parts, in order, whatever the number of threads.
const PARTS: u64 = 32;

/// What to collect.
pub(crate) struct Scope<'s> {
    pub figures: u32,
    /// The most variables to list.
    pub most: usize,
    pub wants: &'s dyn Fn(&Key) -> bool,
    /// The figures are no summary's, so they need not survive noise, and may say more.
    pub is_survey: bool,
}

#[derive(Default)]
struct Variable {
    statistics: Statistics,
    /// An array's shape, type and units.
    description: Object,
    is_float32: bool,
    /// How many lists of a document share its key.
    lists: u64,
    /// The least of their largest magnitudes, zero aside, and the number of that list.
    faintest: Option<(f64, u64)>,
}

/// Keeps the variables whose keys sort first, and counts the values of the others.
struct Collector<'r, 'a> {
    rules: &'r FileRules<'a>,
    scope: &'r Scope<'r>,
    variables: BTreeMap<String, Variable>,
    omitted_values: u64,
    /// Of all but the numbers of a text file.
    words: Checksum,
}

pub(crate) fn entry(
    name: &str,
    source: Source,
    rules: &FileRules,
    scope: &Scope,
) -> Result<Object, ReadError> {
    let source = readers::gunzip(&source)?.unwrap_or(source);
    if source.is_empty() {
        return Ok(Object::from([("empty".into(), true.into())]));
    }
    let mut collector =
        Collector { rules, scope, variables: BTreeMap::new(), omitted_values: 0, words: Checksum::default() };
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
    if rules.get(|rule| rule.format) == Some(Format::Keyvalue) {
        for (name, entry) in pairs::read(&source, rules)? {
            if let Some((variable, rtol)) =
                collector.variables.get_mut(Key::default().member(&name).path()).zip(entry.rtol)
            {
                variable.description.insert("rtol".into(), rtol.into());
            }
        }
    }
    Ok(collector.finish())
}

impl Collector<'_, '_> {
    fn add(&mut self, key: &Key, variable: Variable) {
        match self.variables.get_mut(key.path()) {
            Some(known) => {
                let theirs = variable.faintest.map(|(scale, nth)| (scale, known.lists + nth));
                known.faintest =
                    known.faintest.into_iter().chain(theirs).min_by(|one, other| one.0.total_cmp(&other.0));
                known.lists += variable.lists;
                known.statistics.merge(variable.statistics);
            }
            None if !(self.scope.wants)(key) => {}
            None => drop(self.variables.insert(key.path().into(), variable)),
        }
        if self.variables.len() > self.scope.most {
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
            _ if !(self.scope.wants)(key) => {}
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
                    Variable {
                        statistics,
                        description,
                        is_float32: array.element == ElementType::F32,
                        ..Variable::default()
                    },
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
        if statistics.count() > 0 {
            let is_list = value.as_array().is_some();
            let faintest = (is_list && statistics.scale > 0.0).then_some((statistics.scale, 1));
            self.add(key, Variable { statistics, lists: is_list.into(), faintest, ..Variable::default() });
        }
    }

    /// The values of each quantity that a table's rows name.
    fn labelled_table(&mut self, table: &Table, labels: &Labels) -> Result<(), ReadError> {
        let keys = Vec::from_iter(labels.keys.iter().filter_map(|name| table.index_of(name)));
        let name_index = labels.name.as_ref().and_then(|name| table.index_of(name));
        let (naming, least) = (self.rules.naming(), self.rules.get(|rule| rule.drop_below).unwrap_or(0.0));
        let (mut rows, mut row) = (table.rows(self.rules), Row::default());
        while rows.read(&mut row)? {
            let is_ignored =
                |&index: &usize| Some(index) != name_index && naming.ignores(&cell_text(row.cell(index)));
            if keys.iter().any(is_ignored) || table.is_below(&row, &keys, least) {
                continue;
            }
            let name = name_index.map(|index| cell_text(row.cell(index))).unwrap_or_default();
            let quantity = Key::default().member(naming.canonical(&name));
            for (index, text) in
                row.cells().enumerate().filter(|(index, text)| !keys.contains(index) && !text.is_empty())
            {
                let mut statistics = Statistics::default();
                statistics.add_value(&cell(text, table.decimal).value(text));
                self.add_statistics(&quantity.member(&table.name(index)), statistics);
            }
        }
        Ok(())
    }

    fn table(&mut self, table: &Table) -> Result<(), ReadError> {
        match Labels::of(&[table], self.rules)? {
            // Two tables with other numbers of rows may then pass, so no statistic is safe.
            Some(_) if reshapes_rows(self.rules) && !self.scope.is_survey => return Ok(()),
            Some(labels) if labels.name.is_some() || self.scope.is_survey => {
                return self.labelled_table(table, &labels);
            }
            _ => {}
        }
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

    fn finish(self) -> Object {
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
            let floor = if self.scope.is_survey { 0.0 } else { floor };
            if variable.description.is_empty() && variable.statistics.count() > 1 {
                variable
                    .description
                    .insert("shape".into(), vec![Value::from(variable.statistics.count())].into());
            }
            variable.description.extend(variable.statistics.to_json(self.scope.figures, floor));
            if let Some((scale, nth)) = variable.faintest.filter(|_| self.scope.is_survey) {
                let figures = [
                    ("lists", variable.lists.into()),
                    ("faintest_list", nth.into()),
                    ("faintest_scale", scale.into()),
                ];
                variable.description.extend(figures.map(|(name, value)| (name.into(), value)));
            }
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
