//! Finds the tables within a text, so that their numbers are named by the lines above them.
//!
//! The first table to use a name keeps it. A later one's names stand below its heading.

mod header;
mod shape;

use std::collections::HashMap;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};
use std::sync::Arc;

use regex::bytes::{Captures, Regex, RegexSet};

use basemint_model::conventions::names_steps;
use basemint_model::prose::{matched, numbers, wording};
use basemint_model::{Batch, Line, Mapped, Names, Number, ReadError, ReadRules, RowBlock, Scan, Section};
use shape::Shape;

/// Applies `ignore_text` and the aliases to the lines of `scan`, and gives each its section.
pub(super) fn outlined<'s>(mut scan: Box<dyn Scan + 's>, rules: &'s ReadRules) -> Box<dyn Scan + 's> {
    if !rules.ignore_text.is_empty() {
        scan = Box::new(Mapped::new(scan, |line: Line, lines: &mut Batch| {
            match blanked(line.text, &rules.ignore_text) {
                None => lines.push(line),
                Some(text) if text.trim_ascii().is_empty() => {}
                Some(text) => lines.push(Line { text: &text, ..line }),
            }
        }));
    }
    if let Some(former) = former_names(rules) {
        let renamed = |found: &Captures| rules.naming.aliases[&*String::from_utf8_lossy(&found[0])].clone();
        scan = Box::new(Mapped::new(scan, move |line: Line, lines: &mut Batch| {
            lines.push(Line { text: &former.replace_all(line.text, renamed), ..line });
        }));
    }
    Box::new(Outlined(
        scan,
        Outline {
            ignores_text: !rules.ignore_text.is_empty(),
            selected: rules.selected_lines.clone(),
            ..Outline::default()
        },
    ))
}

/// With a blank for each part that `patterns` match. None if there is no such part.
fn blanked(line: &[u8], patterns: &[Regex]) -> Option<Vec<u8>> {
    let (spans, mut kept, mut end) = (matched(line, patterns), Vec::new(), 0);
    for span in &spans {
        kept.extend(line[end..span.start.max(end)].iter().chain(b" "));
        end = end.max(span.end);
    }
    (!spans.is_empty()).then(|| [&kept, &line[end..]].concat())
}

/// Matches each as whole words, the longest first. A number is no name.
fn former_names(rules: &ReadRules) -> Option<Regex> {
    let names = rules.naming.aliases.keys().rev().filter(|name| name.starts_with(char::is_alphabetic));
    let names = Vec::from_iter(names.map(|name| format!(r"\b{}\b{{end-half}}", regex::escape(name))));
    Regex::new(&names.join("|")).ok().filter(|_| !names.is_empty())
}

struct Outlined<'s>(Box<dyn Scan + 's>, Outline);

impl Scan for Outlined<'_> {
    fn fill(&mut self) -> Result<&mut Batch, ReadError> {
        let batch = self.0.fill()?;
        for (number, range, section) in &mut batch.rows[batch.placed..] {
            *section = self.1.place(*number, &batch.bytes[range.clone()]);
        }
        batch.placed = batch.rows.len();
        Ok(batch)
    }

    fn ignored_any(&self) -> bool {
        self.0.ignored_any() || self.1.ignores_text
    }
}

fn counts_steps(line: &[u8]) -> bool {
    let is_step = |word: &str| names_steps(word) || word.to_lowercase().starts_with("inc");
    numbers(line).next().is_some()
        && String::from_utf8_lossy(line).split(|mark: char| !mark.is_alphabetic()).any(is_step)
}

fn hash(value: impl Hash) -> u64 {
    BuildHasherDefault::<DefaultHasher>::new().hash_one(value)
}

#[derive(Default)]
struct Outline {
    ignores_text: bool,
    selected: Option<RegexSet>,
    /// The last line with words, and the one before it. Each is empty if a row came between.
    above: [Vec<u8>; 2],
    /// The table that the last line was a row of.
    table: Option<Table>,
    /// The table that first used each name of a column or a row.
    owners: HashMap<u64, u64>,
    /// Of each table that has needed one, and how many have each spelling.
    headings: HashMap<u64, String>,
    spellings: HashMap<String, usize>,
    blocks: HashMap<u64, u64>,
    names: HashMap<u64, Arc<Names>>,
    /// The last section, and what it was made of.
    last: Option<(Style, Arc<Section>)>,
}

struct Table {
    block: RowBlock,
    /// The line above its rows, and the one above that.
    top: [Vec<u8>; 2],
    /// What that line calls the numbers of its first row, if it is a header.
    columns: Arc<[String]>,
    /// How many cells that row has, if it has no words.
    width: usize,
    starts_with_label: bool,
}

/// All that decides a line's section.
#[derive(Clone, Default, PartialEq)]
struct Style {
    block: Option<RowBlock>,
    has_heading: bool,
    row: Option<String>,
    columns: Option<Arc<[String]>>,
    lines: Vec<usize>,
}

impl Outline {
    fn place(&mut self, number: u64, text: &[u8]) -> Option<Arc<Section>> {
        let selected = self.selected.as_ref().filter(|patterns| patterns.is_match(text));
        let lines = selected.map(|patterns| Vec::from_iter(patterns.matches(text))).unwrap_or_default();
        let shape = shape::of(text);
        // Most lines of a large file go on as the one before.
        if let (Shape::Bare, Some(table), Some((style, section))) = (shape, &self.table, &self.last)
            && self.above[1].is_empty()
            && (style.block, &style.row) == (Some(table.block), &None)
            // `==` calls memcmp, which is slow on empty lists.
            && style.lines.iter().eq(&lines)
            && (table.columns.is_empty()
                || (table.width == shape::width(text)
                    && style.columns.as_ref().is_some_and(|columns| Arc::ptr_eq(columns, &table.columns))))
        {
            return Some(section.clone());
        }
        let style = match shape {
            Shape::Aside => Style::default(),
            Shape::Sentence => {
                // A row is no title.
                if self.table.take().is_some() {
                    self.above[1].clear();
                }
                self.set_above(text);
                Style::default()
            }
            Shape::Bare | Shape::Numbered => self.row(number, text, shape),
            Shape::Labelled { .. } => {
                let style = self.labelled_row(number, text, shape);
                // It may as well be the heading of what follows.
                self.set_above(text);
                style
            }
        };
        self.section(Style { lines, ..style })
    }

    fn set_above(&mut self, text: &[u8]) {
        self.above.swap(0, 1);
        self.above[1].clear();
        self.above[1].extend_from_slice(text);
    }

    fn open(&mut self, first_line: u64, row: &[u8], shape: Shape) {
        let [title, top] = std::mem::take(&mut self.above);
        let columns: Arc<[String]> = header::names(&top, row, shape).into();
        let is_header = !columns.is_empty() || (header::may_be_one(&top) && shape::width(&top) > 1);
        let title = if is_header { title } else { Vec::new() };
        let whole = |number| if let Number::Int(integer) = number { Some(integer) } else { None };
        let integers =
            Vec::from_iter([&title, &top].into_iter().flat_map(|line| numbers(line)).filter_map(whole));
        // A header may be repeated on each page, with no title.
        let table = match self.owners.get(&hash((&top, "header"))) {
            Some(&table) if title.is_empty() && is_header => table,
            // Blocks that count steps are one series. Any other number, as in `Region 2`, makes another table.
            _ if [&title, &top].into_iter().any(|line| counts_steps(line)) => {
                hash((wording(&top), wording(&title)))
            }
            _ => hash((wording(&top), wording(&title), &integers)),
        };
        if is_header {
            self.owners.insert(hash((&top, "header")), table);
        }
        let name = hash((table, integers));
        let rank = self.blocks.entry(name).and_modify(|count| *count += 1).or_default();
        let block = RowBlock { first_line, table, name: hash((name, *rank)) };
        self.table = Some(Table {
            block,
            top: [top, title],
            columns,
            width: shape::width(row),
            starts_with_label: matches!(shape, Shape::Labelled { .. }),
        });
    }

    /// A row that starts with a number.
    fn row(&mut self, number: u64, text: &[u8], shape: Shape) -> Style {
        if self.table.is_none() || !self.above[1].is_empty() {
            self.open(number, text, shape);
        }
        let Some(table) = &self.table else { return Style::default() };
        let fits = !table.columns.is_empty()
            && numbers(text).count() == table.columns.len()
            && (shape != Shape::Bare || table.width == shape::width(text));
        let (block, columns, is_headed) =
            (table.block, fits.then(|| table.columns.clone()), !table.top[0].is_empty());
        let has_heading = match &columns {
            Some(columns) => {
                columns.iter().fold(false, |is_taken, name| is_taken | self.is_taken(name, block))
            }
            None => is_headed,
        };
        Style { block: Some(block), has_heading, columns, ..Style::default() }
    }

    /// A row that starts with words.
    fn labelled_row(&mut self, number: u64, text: &[u8], shape: Shape) -> Style {
        let Shape::Labelled { label, has_several } = shape else { return Style::default() };
        if !has_several && self.table.take_if(|table| !table.starts_with_label).is_some() {
            return Style::default();
        }
        // `energy 1.5` below `step 3` is a line of its own.
        let is_alone = self.table.is_none()
            && !has_several
            && (self.above[1].is_empty() || numbers(&self.above[1]).next().is_some());
        if is_alone {
            return Style::default();
        }
        if self.table.is_none() {
            self.open(number, text, shape);
        }
        let Some(table) = &self.table else { return Style::default() };
        let (has_bar, label) = (text[..label].contains(&b'|'), shape::name(&text[..label]));
        let columns = Some(header::names(&table.top[0], text, shape)).filter(|names| !names.is_empty());
        let (block, is_headed) = (table.block, !table.top[0].is_empty());
        Style {
            block: Some(block),
            has_heading: self.is_taken(&label, block) && is_headed,
            // A bar parts the words from the number, which then has no label.
            row: (columns.is_some() || has_bar).then_some(label),
            columns: columns.map(Arc::from),
            lines: Vec::new(),
        }
    }

    fn is_taken(&mut self, name: &str, block: RowBlock) -> bool {
        *self.owners.entry(hash(name)).or_insert(block.table) != block.table
    }

    fn section(&mut self, style: Style) -> Option<Arc<Section>> {
        if style == Style::default() {
            return None;
        }
        if self.last.as_ref().is_none_or(|(last, _)| *last != style) {
            let Style { block, has_heading, row, columns, lines } = &style;
            let heading = self.table.as_ref().filter(|_| *has_heading).map(|table| {
                let heading = self.headings.entry(table.block.table).or_insert_with(|| {
                    let name = shape::heading(
                        &table.top[usize::from(!table.columns.is_empty() && !table.top[1].is_empty())],
                    );
                    match *self.spellings.entry(name.clone()).and_modify(|count| *count += 1).or_insert(1) {
                        1 => name,
                        count => format!("{name} ({count})"),
                    }
                });
                heading.clone()
            });
            let id = self.names.len() + 1;
            let patterns = self.selected.as_ref().map_or(&[][..], RegexSet::patterns);
            let names = self.names.entry(hash((&heading, row, columns, lines))).or_insert_with(|| {
                let lines = lines.iter().map(|&nth| patterns[nth].clone()).collect();
                Names { id, heading, row: row.clone(), columns: columns.clone().unwrap_or_default(), lines }
                    .into()
            });
            let section = Section { names: names.clone(), block: *block };
            self.last = Some((style, section.into()));
        }
        self.last.as_ref().map(|(_, section)| section.clone())
    }
}
