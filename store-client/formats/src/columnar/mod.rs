//! Parquet and Arrow IPC: a table, as an array for each column.
//!
//! - Counts: columns by name, with lists, structs and maps. A null equals only a null, and a dictionary
//!   counts by its values.
//! - Does not count: row groups, batches, codecs, the writer, and its own copy of the schema.
//! - Refused: the LZO codec.

mod ipc;
mod parquet;
mod values;

use std::collections::HashMap;

use arrow_schema::{DataType, Field, Schema};
use parking_lot::Mutex;

pub(super) use self::parquet::Parquet;
pub(super) use ipc::Ipc;

use basemint_model::binary::guarded;
use basemint_model::json::{self, Object, Value};
use basemint_model::{Array, ArrayData, Block, Group, Node, ReadError, Region};
use values::Kind;

/// Who wrote it, and the schema again in that writer's words.
const PROVENANCE: &[&str] =
    &["created_by", "org.apache.spark.*", "pandas", "parquet.avro.schema", "writer.*"];
/// As many threads may each go on where they stopped.
const MOST_CURSORS: usize = 4;

type Blocks = Box<dyn Iterator<Item = Result<Block, ReadError>> + Send>;

/// `open` gives a column's values from the start of the batch that holds a row, and that start.
struct Column<F> {
    open: F,
    cursors: Mutex<Vec<Cursor>>,
    rows: u64,
    /// Over so many rows, reading on costs less than opening anew.
    reach: u64,
}

struct Cursor {
    /// The row of `held`'s first value.
    start: u64,
    held: Block,
    rest: Blocks,
}

impl<F: Fn(u64) -> Result<(u64, Blocks), ReadError> + Send + Sync> ArrayData for Column<F> {
    fn read(&self, region: &Region, into: &mut Block) -> Result<(), ReadError> {
        let (mut row, end, mut all) = (region.start[0], region.start[0] + region.count[0], None::<Block>);
        let mut cursors = self.cursors.lock();
        let reach = |cursor: &Cursor| (cursor.start + cursor.held.len() as u64).saturating_add(self.reach);
        let behind =
            (0..cursors.len()).filter(|nth| (cursors[*nth].start..=reach(&cursors[*nth])).contains(&row));
        let near = behind.max_by_key(|nth| cursors[*nth].start);
        let known = near.map(|nth| cursors.remove(nth));
        drop(cursors);
        let opened = || {
            guarded(|| (self.open)(row)).map(|(start, rest)| Cursor { start, held: Block::default(), rest })
        };
        let mut cursor = known.map_or_else(opened, Ok)?;
        while row < end {
            let held_end = cursor.start + cursor.held.len() as u64;
            if row >= held_end {
                (cursor.start, cursor.held) =
                    (held_end, guarded(|| cursor.rest.next().ok_or_else(ReadError::truncated)?)?);
                continue;
            }
            let part = if row == cursor.start && held_end <= end {
                cursor.start = held_end;
                std::mem::take(&mut cursor.held)
            } else {
                let range = row - cursor.start..end.min(held_end) - cursor.start;
                cursor.held.select(std::iter::once(range)).ok_or_else(ReadError::truncated)?
            };
            row += part.len() as u64;
            all = Some(match all {
                Some(earlier) => earlier.followed_by(part),
                None => part,
            });
        }
        *into = all.unwrap_or_default();
        let mut cursors = self.cursors.lock();
        cursors.extend((end < self.rows).then_some(cursor));
        if cursors.len() > MOST_CURSORS {
            cursors.remove(0);
        }
        Ok(())
    }
}

fn attributes(metadata: &HashMap<String, String>) -> Object {
    let value = |text: &String| {
        json::parse(text.as_bytes())
            .ok()
            .filter(|value| value.as_object().is_some())
            .unwrap_or_else(|| text.as_str().into())
    };
    metadata.iter().map(|(name, text)| (name.clone(), value(text))).collect()
}

/// A field's own notes, and the types and notes of those within it.
fn described(field: &Field) -> Result<Object, ReadError> {
    let inner = |name: &str, field: &Field| {
        let mut all = described(field)?;
        all.insert("#type".into(), Kind::of(field.data_type())?.spelled().into());
        Ok((format!("#{name}"), all.into()))
    };
    let within: Result<Vec<_>, ReadError> = match field.data_type() {
        DataType::List(item) | DataType::LargeList(item) | DataType::FixedSizeList(item, _) => {
            inner("items", item).map(|only| vec![only])
        }
        DataType::Struct(fields) => {
            fields.iter().map(|field| inner(&format!("field {}", field.name()), field)).collect()
        }
        DataType::Map(entry, _) if let DataType::Struct(fields) = entry.data_type() => {
            ["keys", "values"].into_iter().zip(fields).map(|(name, field)| inner(name, field)).collect()
        }
        _ => Ok(Vec::new()),
    };
    Ok(attributes(&field.metadata().clone().into_iter().collect()).into_iter().chain(within?).collect())
}

/// What pandas keeps nowhere but in its copy of the schema: an index that counts evenly, and a frame's `attrs`.
fn only_in_pandas(schema: &Value) -> Object {
    let is_usual = |index: &Value| {
        [("start", 0.into()), ("step", 1.into()), ("name", Value::Null)]
            .iter()
            .all(|(name, usual)| index.get(name).is_none_or(|own| own == usual))
    };
    let indexes = schema.get("index_columns").and_then(Value::as_array).unwrap_or_default();
    let attrs =
        schema.get("attributes").filter(|attrs| attrs.as_object().is_none_or(|attrs| !attrs.is_empty()));
    let found = [("index", indexes.iter().find(|index| !is_usual(index))), ("attrs", attrs)];
    found.into_iter().filter_map(|(name, value)| Some((name.into(), value?.clone()))).collect()
}

/// `opener` takes a column's number. `batch` rows are cheapest to read together.
fn table<F>(schema: &Schema, rows: u64, batch: u64, opener: impl Fn(usize) -> F) -> Result<Group, ReadError>
where
    F: Fn(u64) -> Result<(u64, Blocks), ReadError> + Send + Sync + 'static,
{
    let mut table = Group {
        attributes: attributes(&schema.metadata().clone().into_iter().collect()),
        provenance: PROVENANCE,
        ..Group::default()
    };
    let own = table.attributes.get("pandas").map(only_in_pandas).unwrap_or_default();
    table
        .attributes
        .extend(own.into_iter().chain(schema.fields().is_empty().then(|| ("rows".into(), rows.into()))));
    let column = |nth, field: &Field| {
        let kind = Kind::of(field.data_type())?;
        let reach = if field.data_type().is_nested() { batch / 2 } else { 0 };
        let array = Array::new(
            kind.element,
            vec![rows],
            Column { open: opener(nth), cursors: Mutex::default(), rows, reach },
        );
        Ok(kind.describe(Array { chunk: Some(vec![batch]), attributes: described(field)?, ..array }))
    };
    for (nth, field) in schema.fields().iter().enumerate() {
        table.add(field.name(), Node::from(column(nth, field)))?;
    }
    Ok(table)
}
