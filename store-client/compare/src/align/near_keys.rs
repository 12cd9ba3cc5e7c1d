//! Finds the keys that hold floats, and are within tolerance of one of the baseline's.

use std::collections::{HashMap, HashSet};

use super::sketch::{Purpose, Sketches};
use crate::rules::FileRules;
use crate::stats::Labels;
use basemint_model::{Cell, Frame, Number, ReadError};

/// The baseline's name for each new row whose own differs.
pub(super) fn find(
    frames: [&Frame; 2],
    labels: &Labels,
    rules: &FileRules,
) -> Result<HashMap<String, String>, ReadError> {
    let (mut has_floats, mut sketches) = (false, Sketches::new(rules, Purpose::Keys));
    let mut names = [Vec::new(), Vec::new()];
    // Keys of words and integers alone may be too many to hold.
    for frame in frames {
        each_row(frame, labels, |_, keys| {
            has_floats |= keys.iter().any(|cell| matches!(cell.number(), Some(Number::Float(_))));
            !has_floats
        })?;
    }
    for side in (0..2).filter(|_| has_floats) {
        sketches.side = side;
        let columns = labels.in_frame(frames[side])?.keys.into_iter().map(|index| frames[side].column(index));
        let slots = Vec::from_iter(columns.map(|column| sketches.slot(column.key, column.is_float32)));
        let mut seen = HashSet::new();
        each_row(frames[side], labels, |name, keys| {
            let name = name();
            if seen.insert(super::hash(&name)) {
                for (&slot, &cell) in slots.iter().zip(keys) {
                    match cell.number() {
                        Some(_) => sketches.cell(slot, cell),
                        None => sketches.exact((slot, rules.read.naming.canonical(&cell.text()))),
                    }
                }
                sketches.end_row(names[side].len());
                names[side].push(name);
            }
            true
        })?;
    }
    let renamed = sketches
        .pairs()
        .into_iter()
        .map(|ranks| [0, 1].map(|side| std::mem::take(&mut names[side][ranks[side]])));
    Ok(renamed.filter(|[old, fresh]| old != fresh).map(|[old, fresh]| (fresh, old)).collect())
}

/// Visits each row's name and its key cells, while `visit` gives true.
fn each_row(
    frame: &Frame,
    labels: &Labels,
    mut visit: impl FnMut(&dyn Fn() -> String, &[Cell]) -> bool,
) -> Result<(), ReadError> {
    let labels = labels.in_frame(frame)?;
    let rows = frame.each_row(|row| {
        let mut cells = Vec::with_capacity(frame.columns.len());
        frame.rows.split(row, &mut cells)?;
        let keys = Vec::from_iter(
            labels.keys.iter().map(|&index| cells.get(index).map_or(Cell::Empty, |cell| *cell)),
        );
        Ok(frame.rows.aside(row.text).is_some()
            || labels.is_ignored(&cells)
            || visit(&|| labels.identity(&cells), &keys))
    });
    rows.map(drop)
}
