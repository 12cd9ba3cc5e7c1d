//! Pairs rows by the values of their key columns, and counts the rows that only one side has.

use std::collections::HashMap;
use std::collections::hash_map::Entry;

use super::Comparison;
use crate::json::Value;
use crate::limits::{KEYED_BYTES, MIB};
use crate::{Difference, ReadError};

#[derive(Default)]
pub(crate) struct Unpaired {
    pub missing: RowCount,
    pub extra: RowCount,
}

#[derive(Default)]
pub(crate) struct RowCount {
    count: u64,
    first: Option<String>,
}

impl RowCount {
    pub fn add(&mut self, describe: impl FnOnce() -> String) {
        self.count += 1;
        self.first.get_or_insert_with(describe);
    }
}

impl Unpaired {
    pub fn differences(self) -> impl Iterator<Item = Difference> {
        let Self { missing, extra } = self;
        let missing = missing.first.map(|first| Difference::MissingRows { count: missing.count, first });
        missing
            .into_iter()
            .chain(extra.first.map(|first| Difference::ExtraRows { count: extra.count, first }))
    }
}

impl Comparison<'_> {
    pub(super) fn add_unpaired(&mut self, key: &str, unpaired: Unpaired) {
        unpaired.differences().for_each(|difference| self.add_structural(key, difference));
    }
}

/// A row's identity, such as `station="A", day=3`. A whole float is spelled as an integer.
pub(super) fn row_name(columns: &[String], values: impl Iterator<Item = Value>) -> String {
    let spell = |(column, value)| match value {
        Value::Float(float) if float.fract() == 0.0 && float.abs() < 1e18 => {
            format!("{column}={}", float as i64)
        }
        value => format!("{column}={value}"),
    };
    columns.iter().zip(values).map(spell).collect::<Vec<_>>().join(", ")
}

pub(super) fn no_such_column<'a>(wanted: &str, present: impl Iterator<Item = &'a str>) -> ReadError {
    let present: Vec<&str> = present.take(20).collect();
    ReadError::new(format!(
        "`key_columns` names `{wanted}`, which is not among the columns: {}",
        present.join(", ")
    ))
}

/// Give it every row of the baseline, then those of the new file.
#[derive(Default)]
pub(super) struct Join {
    rows: HashMap<Box<str>, Row>,
    bytes: u64,
    extra: RowCount,
}

struct Row {
    /// Its rank in the baseline, if it is there.
    baseline: Option<usize>,
    is_in_new: bool,
}

impl Join {
    /// `held` is the memory that the caller keeps for the row.
    pub fn add_baseline(&mut self, name: String, held: usize) -> Result<(), ReadError> {
        self.reserve(name.len() + held)?;
        let baseline = Some(self.rows.len());
        match self.rows.entry(name.into()) {
            Entry::Occupied(known) => return Err(duplicate(known.key())),
            Entry::Vacant(free) => free.insert(Row { baseline, is_in_new: false }),
        };
        Ok(())
    }

    /// The rank of the baseline's row of this name.
    pub fn find(&mut self, name: &str) -> Result<Option<usize>, ReadError> {
        if let Some(row) = self.rows.get_mut(name) {
            let was_in_new = std::mem::replace(&mut row.is_in_new, true);
            return if was_in_new { Err(duplicate(name)) } else { Ok(row.baseline) };
        }
        self.reserve(name.len())?;
        self.rows.insert(name.into(), Row { baseline: None, is_in_new: true });
        self.extra.add(|| name.into());
        Ok(None)
    }

    pub fn finish(self) -> Unpaired {
        let missing = || self.rows.iter().filter(|(_, row)| !row.is_in_new);
        let first = missing().min_by_key(|(_, row)| row.baseline).map(|(name, _)| name.to_string());
        Unpaired { missing: RowCount { count: missing().count() as u64, first }, extra: self.extra }
    }

    fn reserve(&mut self, bytes: usize) -> Result<(), ReadError> {
        const ENTRY_BYTES: usize = 96;
        self.bytes += (bytes + ENTRY_BYTES) as u64;
        require_room(self.bytes)
    }
}

pub(super) fn require_room(bytes: u64) -> Result<(), ReadError> {
    if bytes <= KEYED_BYTES {
        return Ok(());
    }
    Err(ReadError::new(format!(
        "pairing rows by key would take more than the limit of {} MiB; sort the rows and drop `key_columns`",
        KEYED_BYTES / MIB
    )))
}

pub(super) fn duplicate(name: &str) -> ReadError {
    ReadError::new(format!("two rows have {name}; add a column to `key_columns` that tells them apart"))
}
