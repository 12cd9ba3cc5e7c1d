//! Findings as aligned columns, for a terminal.

use std::collections::BTreeSet;

use basemint_compare::json::Value;
use basemint_compare::{Change, Datum, Difference, Finding};

use crate::terminal::layout::{GAP, aligned, elided, widths, wrapped};
use crate::terminal::numbers::apart;

const HEADER: [&str; 6] = ["QUANTITY", "CHANGE", "BASELINE", "NEW", "DIFFER", "AT"];
/// A longer value is text, and gets a line of its own.
const VALUE_ROOM: usize = 24;

/// One difference: a finding in a file, or what became of a whole file.
pub(super) enum Entry<'a> {
    Finding(&'a str, &'a Finding),
    Sentence(String),
}

/// A finding that has two values to show.
struct Row {
    cells: [String; 6],
    /// The values, where they are too long for their cells.
    texts: Option<[String; 2]>,
}

/// The file and the key.
pub(super) fn label(path: &str, finding: &Finding) -> String {
    Some(finding.label())
        .filter(|label| !label.is_empty())
        .map_or(path.into(), |label| format!("{path}: {label}"))
}

pub(super) fn values(path: &str, finding: &Finding) -> Option<[String; 2]> {
    Row::of(path, finding).map(|Row { cells: [_, _, baseline, new, ..], .. }| [baseline, new])
}

impl Row {
    fn of(path: &str, finding: &Finding) -> Option<Self> {
        let (values, differing, place) = match &finding.difference {
            Difference::Values(values) => {
                let sample = values.telling(finding.change)?;
                let differing =
                    (values.total > 1).then(|| format!("{} of {}", values.differing, values.total));
                (spelled([&sample.baseline, &sample.new]), differing.unwrap_or_default(), sample.place())
            }
            Difference::Statistic { statistic, baseline, new, allowed, .. } if *allowed > 0.0 => {
                let [baseline, new] = [baseline, new].map(|value| Datum::Value(value.clone()));
                (spelled([&baseline, &new]), String::new(), format!("its {statistic}"))
            }
            _ => return None,
        };
        let is_long = values.iter().any(|value| value.len() > VALUE_ROOM);
        let [baseline, new] = if is_long { Default::default() } else { values.clone() };
        let cells = [label(path, finding), finding.change.to_string(), baseline, new, differing, place];
        Some(Self { cells: cells.map(|cell| visible(&cell)), texts: is_long.then_some(values) })
    }

    fn lines(mut self, widths: &[usize; 6], room: usize) -> Vec<String> {
        let mut take = |column: usize| {
            let is_too_long = console::measure_text_width(&self.cells[column]) > widths[column];
            is_too_long.then(|| std::mem::take(&mut self.cells[column]))
        };
        let (label, place) = (take(0), take(5));
        let mut lines = Vec::from_iter(label.map(|label| elided(&label, room)));
        lines.push(aligned(&self.cells, widths));
        lines.extend(place.map(|place| elided(&format!("  at {place}"), room)));
        lines.extend(self.texts.into_iter().flat_map(|texts| around_difference(texts, room)));
        lines
    }
}

/// With as many digits as show the difference.
fn spelled(pair: [&Datum; 2]) -> [String; 2] {
    match pair {
        [Datum::Value(Value::Float(baseline)), Datum::Value(Value::Float(new))] => {
            apart([*baseline, *new], 4)
        }
        _ => pair.map(Datum::to_string),
    }
}

/// Spells out what cannot be told by eye, such as a space of another kind.
fn visible(text: &str) -> String {
    let spell =
        |c: char| if c.is_control() || !c.is_ascii() { c.escape_debug().collect() } else { c.to_string() };
    text.chars().map(spell).collect()
}

fn around_difference(texts: [String; 2], room: usize) -> [String; 2] {
    let texts = texts.map(|text| visible(&text));
    let shared = texts[0].chars().zip(texts[1].chars()).take_while(|(old, new)| old == new).count();
    let skipped = if shared > room * 2 / 3 { shared - room / 3 } else { 0 };
    let line = |sign: char, text: &str| {
        let rest = String::from_iter(text.chars().skip(skipped));
        console::truncate_str(&format!("  {sign} {}{rest}", if skipped > 0 { "…" } else { "" }), room, "…")
            .into()
    };
    [line('-', &texts[0]), line('+', &texts[1])]
}

/// `entries` in their order, and then the tolerances that they broke. A line takes `room` at most.
pub(super) fn table(entries: &[Entry], room: usize) -> Vec<String> {
    let as_row = |entry: &Entry| match entry {
        Entry::Finding(path, finding) => Row::of(path, finding).ok_or_else(|| match finding.change {
            Change::Wording => format!("{path}: {finding}; {}", finding.change),
            _ => format!("{path}: {finding}"),
        }),
        Entry::Sentence(sentence) => Err(sentence.clone()),
    };
    let rows = Vec::from_iter(entries.iter().map(as_row));
    let mut cells = Vec::from_iter(rows.iter().flatten().map(|row| row.cells.clone()));
    let is_used = widths(&cells).map(|width| width > 0);
    let header =
        std::array::from_fn(|column| if is_used[column] { HEADER[column].into() } else { String::new() });
    cells.push(header.clone());

    let mut widths = widths(&cells);
    let free = room.saturating_sub(widths[1..5].iter().sum::<usize>() + 5 * GAP);
    // Labels and places share what is free, so that the fewest need a line of their own.
    let sizes = Vec::from_iter(
        cells.iter().map(|row| [0, 5].map(|column| console::measure_text_width(&row[column]))),
    );
    let cut = |share: &usize| {
        sizes
            .iter()
            .map(|[label, place]| usize::from(label > share) + usize::from(share + place > free))
            .sum::<usize>()
    };
    let shares = BTreeSet::from_iter(
        sizes
            .iter()
            .map(|[label, _]| *label)
            .filter(|label| *label >= HEADER[0].len() && label + HEADER[5].len() <= free),
    );
    widths[0] = shares.into_iter().rev().min_by_key(cut).unwrap_or(HEADER[0].len());
    widths[5] = widths[5].min(free.saturating_sub(widths[0]));

    let (mut lines, mut header) = (Vec::new(), Some(aligned(&header, &widths)));
    for row in rows {
        match row {
            Ok(row) => lines.extend(header.take().into_iter().chain(row.lines(&widths, room))),
            Err(sentence) => lines.extend(wrapped(&sentence, room)),
        }
    }
    lines
}

/// What the numbers among `entries` were held to, each limit once.
pub(super) fn limits(entries: &[Entry]) -> Vec<String> {
    let mut limits = Vec::new();
    for entry in entries {
        let limit = match entry {
            Entry::Finding(_, Finding { difference: Difference::Values(values), .. })
                if values.largest_absolute.is_some() =>
            {
                values.limit() + &values.norm.map(|norm| format!("; {norm}")).unwrap_or_default()
            }
            Entry::Finding(
                _,
                Finding { difference: Difference::Statistic { tolerance, rule, allowed, .. }, .. },
            ) if *allowed > 0.0 => {
                format!("{tolerance}, from {rule}")
            }
            _ => continue,
        };
        if !limits.contains(&limit) {
            limits.push(limit);
        }
    }
    limits
}
