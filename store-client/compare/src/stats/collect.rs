//! Gathers the figures of one file's variables.

use std::collections::{BTreeMap, HashSet};

use rayon::prelude::*;

use super::checksum::Checksum;
use super::figures::APART;
use super::lanes::Lanes;
use super::statistics::Statistics;
use super::{Entry, Figures, Gather, Gatherer, Labels, Unseen};
use crate::rules::FileRules;
use basemint_model::mesh::{CELLS, Geometry};
use basemint_model::prose::{between_numbers, wording, words};
use basemint_model::{
    Array, Block, Cell, Decoder, Document, Frame, Group, Key, Node, ReadError, RowKind, Tiling, Tree,
    WIDE_FILL,
};

/// An array is summed in this many parts, in order, whatever the number of threads.
const PARTS: u64 = 32;
/// A frame's keys are handed on once there are this many, so that a log of many labels takes little memory.
const HELD_KEYS: usize = 200_000;

pub(crate) struct Scope<'s> {
    /// How many a summary keeps. Without, nothing is rounded or left out to keep noise from showing.
    pub figures: Option<u32>,
    /// The most variables to list.
    pub most: usize,
    /// The figures are of a run of an ensemble.
    pub is_member: bool,
    pub wants: &'s dyn Fn(&Key) -> bool,
}

/// Keeps the variables whose keys sort first, and counts the values of the others.
struct Collector<'r> {
    rules: &'r FileRules<'r>,
    scope: &'r Scope<'r>,
    variables: BTreeMap<String, (Key, Statistics, Figures)>,
    entry: Entry,
}

pub(crate) fn collect(node: &Node, rules: &FileRules, scope: &Scope) -> Result<Entry, ReadError> {
    let mut collector = Collector { rules, scope, variables: BTreeMap::new(), entry: Entry::default() };
    collector.node(&Key::default(), node)?;
    let Collector { variables, mut entry, .. } = collector;
    if variables.values().all(|(_, statistics, _)| statistics.count() == 0) {
        entry.unseen = Some(Unseen::Opaque);
    } else if entry.omitted_values > 0 {
        entry.unseen = Some(Unseen::TooMany);
    }
    for (path, (key, statistics, description)) in variables {
        let rules = rules.of(&key).with_own_rtol(description.rtol);
        let description =
            Figures { of_member: statistics.of_member().filter(|_| scope.is_member), ..description };
        entry.variables.insert(path, statistics.figures(description, scope.figures, &rules));
    }
    Ok(entry)
}

impl Collector<'_> {
    fn add(&mut self, key: Key, statistics: Statistics, description: Figures) {
        let mut name = key.lines().iter().fold(key.path().to_owned(), |name, line| name + APART + line);
        if self.variables.get(&name).is_some_and(|(known, ..)| known.in_text() != key.in_text()) {
            name = name + APART + key.position();
        }
        let description = Figures { in_text: key.in_text().cloned(), ..description };
        match self.variables.get_mut(&name) {
            Some((_, known, _)) => known.merge(statistics),
            None => drop(self.variables.insert(name, (key, statistics, description))),
        }
        if self.variables.len() > self.scope.most {
            self.entry.omitted_values +=
                self.variables.pop_last().map_or(0, |(_, last)| last.1.count().max(1));
        }
    }

    fn add_gathered(&mut self, gatherer: &mut Gatherer<Statistics>, rtol: Option<f64>) {
        for (key, statistics) in gatherer.take().filter(|(_, statistics)| statistics.count() > 0) {
            self.add(key, statistics, Figures { rtol, ..Figures::default() });
        }
    }

    fn node(&mut self, key: &Key, node: &Node) -> Result<(), ReadError> {
        let described = |shape: Vec<u64>, element: &str| Figures {
            shape: Some(shape),
            element: Some(element.into()),
            ..Figures::default()
        };
        match node {
            Node::Document(document) => self.tree(key, document.root(), document.rtol),
            Node::Frame(frame) => self.frame(frame)?,
            Node::Group(group) | Node::Records(group) => self.group(key, group)?,
            Node::Bytes => {}
            _ if !(self.scope.wants)(key) => {}
            Node::Unreadable(cause) => return Err(cause.refusing(key)),
            Node::Image(image) => {
                let [width, height] = image.image_size()?;
                self.add(key.clone(), Statistics::default(), described(vec![height, width], "image"));
            }
            Node::Array(array) => {
                let units = array.units.clone().filter(|_| !self.rules.ignores(&key.attribute("units")));
                let mut statistics = of_array(array).map_err(|error| error.in_key(key))?;
                if self.scope.is_member {
                    statistics.lanes = Some(Lanes::of_array(array).map_err(|error| error.in_key(key))?);
                }
                if array.is_complex {
                    statistics.add_modulus(statistics.largest() * std::f64::consts::SQRT_2);
                }
                self.add(
                    key.clone(),
                    statistics,
                    Figures { units, ..described(array.shape.clone(), array.element.name()) },
                );
            }
        }
        Ok(())
    }

    fn group(&mut self, key: &Key, group: &Group) -> Result<(), ReadError> {
        // A summary must not depend on how many pieces repeat a point.
        let merged = self.scope.figures.and_then(|_| super::pieces::merged(group).transpose()).transpose()?;
        let (group, cells) = (merged.as_ref().unwrap_or(group), key.variable(CELLS));
        if let Some(Geometry::Cells(count, _)) = group.geometry
            && (self.scope.wants)(&cells)
            && self.scope.figures.is_some()
        {
            self.add(
                cells,
                Statistics::default(),
                Figures { shape: Some(vec![count]), element: Some(CELLS.into()), ..Figures::default() },
            );
        }
        group.members.iter().try_for_each(|(name, member)| self.node(&group.key_of(key, name), member))?;
        for parts in group.complex_fields().into_iter().map(|names| names.map(|name| key.variable(name))) {
            let largest = |part: &Key| self.variables.get(part.path()).map_or(0.0, |known| known.1.largest());
            let modulus = largest(&parts[0]).hypot(largest(&parts[1]));
            for part in parts {
                self.variables.entry(part.path().into()).and_modify(|known| known.1.add_modulus(modulus));
            }
        }
        Ok(())
    }

    fn tree(&mut self, key: &Key, tree: Tree, rtol: Option<f64>) {
        if tree.is_object() {
            return tree
                .members()
                .into_iter()
                .for_each(|(name, member)| self.tree(&key.member(&name), member, rtol));
        }
        let Scope { wants, is_member, .. } = *self.scope;
        let create = |key: &Key| wants(key).then(|| Statistics::new(is_member));
        let mut gatherer = Gatherer::new(&create);
        gatherer.document(key, tree);
        self.add_gathered(&mut gatherer, rtol);
    }

    fn frame(&mut self, frame: &Frame) -> Result<(), ReadError> {
        let is_summary = self.scope.figures.is_some();
        let labels = Labels::of(&[frame], self.rules)?;
        // Two tables with other numbers of rows may then pass, so no statistic is safe.
        if is_summary && labels.is_some() && self.rules.reshapes_rows() {
            return Ok(());
        }
        let labels = labels.filter(|labels| labels.name.is_some() || (labels.are_elaborate && !is_summary));
        let Scope { wants, is_member, .. } = *self.scope;
        let create = |key: &Key| wants(key).then(|| Statistics::new(is_member));
        let mut gatherer = Gatherer::new(&create);
        gatherer.skips_comments = !is_summary;
        gatherer.frame(frame, labels.as_ref(), |gatherer| {
            if gatherer.slots.all.len() > HELD_KEYS {
                self.add_gathered(gatherer, None);
            }
            true
        })?;
        self.add_gathered(&mut gatherer, None);
        self.entry.text_checksum = gatherer.words.text();
        if self.scope.is_member && frame.kind == RowKind::Prose { self.wordings(frame) } else { Ok(()) }
    }

    /// How often a line comes is left to chance, so its words count once, and the lines are a quantity.
    fn wordings(&mut self, frame: &Frame) -> Result<(), ReadError> {
        let (mut known, mut checksum, mut lines) = (HashSet::new(), Checksum::default(), 0);
        frame.each_row(|line| {
            lines += 1;
            if known.insert(wording(line.text)) {
                checksum
                    .add(between_numbers(line.text).flat_map(words).flat_map(|word| word.iter().chain(b" ")));
            }
            Ok(true)
        })?;
        self.entry.text_checksum = checksum.text();
        self.add(
            Key::default().member("(lines)"),
            Statistics::default(),
            Figures { shape: Some(vec![lines]), ..Figures::default() },
        );
        Ok(())
    }
}

fn of_array(array: &Array) -> Result<Statistics, ReadError> {
    let (tiling, decoder) = (Tiling::new(&array.shape, &[array]), Decoder::new(array));
    let per_part = tiling.count().div_ceil(PARTS).max(1);
    let part = |first: &u64| {
        let (mut statistics, mut block) = (Statistics::default(), Block::default());
        for tile in *first..tiling.count().min(first + per_part) {
            array.read(&tiling.region(tile), &mut block)?;
            add_block(&mut statistics, &decoder, &block);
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

fn add_block(statistics: &mut Statistics, decoder: &Decoder, block: &Block) {
    const STRIP: usize = 4096;
    if let Block::Values(values) = block {
        for value in values {
            // Objects within ragged elements have keys and rules of their own, so they are left out.
            Document::from(value).root().each_leaf(&mut |item| {
                if item.is_scalar() {
                    statistics.add(item.cell(), 0);
                }
            });
        }
        return;
    }
    for strip in (0..block.len()).step_by(STRIP).map(|start| start..block.len().min(start + STRIP)) {
        if decoder.is_integer {
            decoder.cells(block, strip).into_iter().for_each(|cell| statistics.add(cell, 0));
        } else {
            for value in decoder.widen(block, strip) {
                if value == WIDE_FILL { statistics.add(Cell::Fill, 0) } else { statistics.add_float(value) }
            }
        }
    }
}
