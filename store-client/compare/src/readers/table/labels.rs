//! The columns that say what a row is: its key columns, and the one that names its quantity.

use super::{Cell, Row, Table, cell};
use crate::key::Key;
use crate::rules::FileRules;
use crate::{ReadError, Rule};

/// In `key_columns`, every column that holds no number.
const ALL_WORDS: &str = "*";

pub(crate) struct Labels {
    /// They include `name`.
    pub keys: Vec<String>,
    pub name: Option<String>,
    /// Whether a rule lists the key columns, so that two rows with one key are a mistake.
    pub are_listed: bool,
}

/// Whether the rules merge, rename or drop some of a table's rows.
pub(crate) fn reshapes_rows(rules: &FileRules) -> bool {
    rules.get(|rule| rule.drop_below).is_some_and(|least| least > 0.0) || !rules.naming().changes_nothing()
}

impl Labels {
    /// None if rows pair by position, or by the plain values of listed columns.
    pub fn of(tables: &[&Table], rules: &FileRules) -> Result<Option<Self>, ReadError> {
        let list = |setting: fn(&Rule) -> Option<&[String]>| rules.get(setting).unwrap_or_default();
        let (by, first) = (list(|rule| rule.key_columns.as_deref()), tables[0]);
        let name = list(|rule| rule.name_column.as_deref()).iter().find_map(|name| first.index_of(name));
        let (name, all_words) = (name.map(|index| first.name(index)), by.iter().any(|key| key == ALL_WORDS));
        if name.is_none() && !all_words && !reshapes_rows(rules) {
            return Ok(None);
        }
        let mut keys = if all_words { word_columns(tables, rules)? } else { Vec::new() };
        for key in by.iter().filter(|key| *key != ALL_WORDS).chain(&name) {
            if !keys.contains(key) {
                keys.push(key.clone());
            }
        }
        Ok(Some(Self { keys, name, are_listed: !all_words && !by.is_empty() }))
    }
}

/// The columns that all the tables have, and in which they hold words and no number.
fn word_columns(tables: &[&Table], rules: &FileRules) -> Result<Vec<String>, ReadError> {
    let mut sides = Vec::new();
    for (table, side) in tables.iter().zip([ReadError::in_baseline, ReadError::in_new]) {
        let (mut rows, mut row) = (table.rows(rules), Row::default());
        let mut has_number = vec![false; table.names.len()];
        while rows.read(&mut row).map_err(side)? {
            has_number.resize(has_number.len().max(row.extent()), false);
            for (text, found) in row.cells().zip(&mut has_number).filter(|(_, found)| !**found) {
                *found = matches!(cell(text, table.decimal), Cell::Number(_) | Cell::Ambiguous);
            }
        }
        let words = (0..has_number.len()).filter(|&index| !has_number[index]);
        let words = words.filter(|&index| table.names.is_empty() || table.is_named(index));
        sides.push(Vec::from_iter(words.map(|index| table.name(index))));
    }
    let mut columns = sides.remove(0);
    for others in sides.into_iter().map(std::collections::HashSet::<_>::from_iter) {
        columns.retain(|name| others.contains(name));
    }
    columns.retain(|name| !rules.ignores(&Key::default().member(name)));
    Ok(columns)
}
