//! Compares two compound arrays whose records are paired by key.

use super::join::{Join, no_such_column, require_room, row_name};
use super::{Comparison, Paired, pair_up, refused};
use crate::json::Value;
use crate::key::Key;
use crate::model::{Array, Block, Group, Node, Region, with_numbers};
use crate::{Aspect, ReadError};

/// The records that both sides have: their rows on each side, and their names.
#[derive(Default)]
struct Shared {
    baseline: Vec<u64>,
    new: Vec<u64>,
    names: Vec<String>,
}

impl Comparison<'_> {
    pub(super) fn keyed_records(
        &mut self,
        key: &Key,
        baseline: &Group,
        new: &Group,
        by: &[String],
    ) -> Result<(), ReadError> {
        let in_baseline = |error: ReadError| error.in_key(key).in_baseline();
        let in_new = |error: ReadError| error.in_key(key).in_new();
        let (mut join, mut shared) = (Join::default(), Shared::default());
        for name in names(baseline, by).map_err(in_baseline)? {
            let held = name.len() + size_of::<(u64, u64, String)>();
            join.add_baseline(name, held).map_err(in_baseline)?;
        }
        for (row, name) in (0..).zip(names(new, by).map_err(in_new)?) {
            if let Some(old_row) = join.find(&name).map_err(in_new)? {
                shared.baseline.push(old_row as u64);
                shared.new.push(row);
                shared.names.push(name);
            }
        }
        self.add_unpaired(key.shown(), join.finish());
        self.shared_fields(key, baseline, new, &shared)
    }

    fn shared_fields(
        &mut self,
        key: &Key,
        baseline: &Group,
        new: &Group,
        shared: &Shared,
    ) -> Result<(), ReadError> {
        self.attributes(key, &baseline.attributes, &new.attributes);
        for (name, paired) in pair_up(&baseline.members, &new.members) {
            let key = key.variable(name);
            match paired {
                Paired::One(node, _) | Paired::Both(node, _) if self.skips_node(&key, node) => {}
                Paired::One(_, difference) => self.add_one_sided(&key, key.shown(), difference),
                Paired::Both(Node::Array(old), Node::Array(fresh)) => {
                    self.shared_field(&key, old, fresh, shared)?
                }
                Paired::Both(Node::Records(old), Node::Records(fresh)) => {
                    self.shared_fields(&key, old, fresh, shared)?
                }
                Paired::Both(Node::Unreadable(cause), _) => return Err(refused(&key, cause).in_baseline()),
                Paired::Both(old, fresh) => self.nodes(&key, old, fresh)?,
            }
        }
        Ok(())
    }

    fn shared_field(
        &mut self,
        key: &Key,
        baseline: &Array,
        new: &Array,
        shared: &Shared,
    ) -> Result<(), ReadError> {
        self.attributes(key, &baseline.attributes, &new.attributes);
        if baseline.shape.get(1..) != new.shape.get(1..) {
            self.add_change(
                key.shown(),
                Aspect::Shape,
                format!("{:?}", baseline.shape),
                format!("{:?}", new.shape),
            );
        } else if self.describe_alike(key, baseline, new) {
            let old = rows_of(baseline, &shared.baseline).map_err(|error| error.in_key(key).in_baseline())?;
            let fresh = rows_of(new, &shared.new).map_err(|error| error.in_key(key).in_new())?;
            let per_row = old.len() / (shared.names.len() as u64).max(1);
            self.arrays_with_places(key, &old, &fresh, |position| {
                let name = &shared.names[(position / per_row) as usize];
                if per_row == 1 {
                    format!("[{name}]")
                } else {
                    format!("[{name}, item {}]", position % per_row)
                }
            })?;
        }
        Ok(())
    }
}

fn names<'a>(records: &Group, by: &'a [String]) -> Result<impl Iterator<Item = String> + use<'a>, ReadError> {
    let read = |name: &String| match records.members.get(name) {
        Some(Node::Array(field)) if field.shape.len() == 1 => read_whole(field),
        Some(_) => {
            Err(ReadError::new(format!("`key_columns` names `{name}`, which is not one value per record")))
        }
        None => Err(no_such_column(name, records.members.keys().map(String::as_str))),
    };
    let fields: Vec<Block> = by.iter().map(read).collect::<Result<_, _>>()?;
    let value = |field: &Block, row: usize| -> Value {
        with_numbers!(field, numbers => numbers[row].into(), values => values[row].clone())
    };
    let rows = fields.iter().map(Block::len).min().unwrap_or(0);
    Ok((0..rows).map(move |row| row_name(by, fields.iter().map(|field| value(field, row)))))
}

fn read_whole(field: &Array) -> Result<Block, ReadError> {
    // Twice, since the rows are then copied into the other side's order.
    require_room(field.len().saturating_mul(2 * field.element.size().unwrap_or(size_of::<Value>()) as u64))?;
    let mut block = Block::default();
    if !field.is_empty() {
        field.read(&Region::whole(&field.shape), &mut block)?;
    }
    Ok(block)
}

/// The given rows of a field, in that order.
fn rows_of(field: &Array, rows: &[u64]) -> Result<Array, ReadError> {
    let per_row = field.len() / field.shape.first().map_or(1, |&rows| rows.max(1));
    let ranges = rows.iter().map(|row| row * per_row..(row + 1) * per_row);
    let block = read_whole(field)?.select(ranges).ok_or_else(ReadError::truncated)?;
    let picked = Array::in_memory(field.element, vec![block.len() as u64], block);
    Ok(Array { fills: field.fills.clone(), packing: field.packing, ..picked })
}
