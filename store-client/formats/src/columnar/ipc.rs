//! Arrow's files and streams, which Feather 2 is too. A batch is read whole, so all are read once, and their
//! columns are set aside in a temporary file.

use std::collections::BTreeMap;
use std::sync::Arc;

use arrow_array::RecordBatchReader;
use arrow_ipc::reader::{FileReader, StreamReader};

use super::values::{self, Kind};
use super::{Blocks, table};
use crate::dtype::{self, NATIVE};
use crate::unpack::Spool;
use basemint_model::binary::{damaged, guarded, unsupported};
use basemint_model::json::{self, Object, Value};
use basemint_model::limits::PIECE_BYTES;
use basemint_model::rearranged::running_sums;
use basemint_model::{Block, ElementType, Format, Group, Node, Probe, ReadError, ReadRules, Source};

const MAGIC: &[u8] = b"ARROW1";
const END_OF_STREAM: [u8; 8] = [255, 255, 255, 255, 0, 0, 0, 0];
const PIECE_ROWS: usize = 32 << 10;

pub(crate) struct Ipc;

impl Format for Ipc {
    fn id(&self) -> &'static str {
        "arrow"
    }

    fn name(&self) -> Option<&'static str> {
        Some("Arrow")
    }

    fn has_signature(&self, probe: &Probe) -> bool {
        let is_named = ["arrow", "arrows", "feather", "ipc"].contains(&probe.extension);
        probe.head.starts_with(b"ARROW1\0\0")
            || (is_named && matches!(probe.head, [255, 255, 255, 255, ..] | [b'F', b'E', b'A', b'1', ..]))
    }

    fn read(&self, source: &Source, _: &ReadRules) -> Result<Node, ReadError> {
        let (head, tail) = (source.read_vec(0, 8)?, source.read_vec(source.len() - 8.min(source.len()), 8)?);
        let table = guarded(|| match head.starts_with(MAGIC) {
            _ if head.starts_with(b"FEA1") => Err(unsupported("Feather 1")),
            true if tail.ends_with(MAGIC) => {
                let reader = FileReader::try_new(source.buffered(), None).map_err(damaged)?;
                let notes = Object::from_iter(
                    reader
                        .custom_metadata()
                        .iter()
                        .map(|(name, text)| (format!("footer: {name}"), text.as_str().into())),
                );
                let schema = reader.schema();
                // A writer may repeat the schema's notes there.
                let is_new = |(name, text): &(String, Value)| {
                    schema.metadata().get(&name["footer: ".len()..]).map(|own| own.as_str()) != text.as_str()
                };
                let notes = notes
                    .into_iter()
                    .filter(is_new)
                    .chain(batch_notes(source, batches_of_file(source)?)?)
                    .collect();
                read(source, reader, notes)
            }
            // A stream that was cut between two batches reads as a shorter one.
            false if tail == END_OF_STREAM => {
                let notes = batch_notes(source, messages_of_stream(source)?)?;
                read(source, StreamReader::try_new(source.buffered(), None).map_err(damaged)?, notes)
            }
            _ => Err(ReadError::truncated()),
        });
        table.map(Node::Records)
    }
}

fn word_at(source: &Source, offset: u64) -> Result<u64, ReadError> {
    Ok(source.read_vec(offset, 4)?.iter().rfold(0, |sum, byte| sum << 8 | u64::from(*byte)))
}

/// The head of the message at `offset`, and where that ends. It is empty at the end of a stream.
fn message_at(source: &Source, offset: u64) -> Result<(Vec<u8>, u64), ReadError> {
    let offset = offset + if word_at(source, offset)? == u32::MAX.into() { 4 } else { 0 };
    let len = word_at(source, offset)?;
    Ok((source.slice(offset + 4, len)?.read_whole(PIECE_BYTES)?, offset + 4 + len))
}

/// Where each starts. The library would take their lengths on trust, and stop at the first end.
fn messages_of_stream(source: &Source) -> Result<Vec<u64>, ReadError> {
    let (mut offsets, mut next) = (Vec::new(), 0);
    loop {
        let (head, end) = message_at(source, next)?;
        match head.is_empty() {
            true if end == source.len() => return Ok(offsets),
            true => return Err(ReadError::new("data follow its end; write one stream to a file")),
            false => offsets.push(next),
        }
        let body = arrow_ipc::root_as_message(&head).map_err(damaged)?.bodyLength() as u64;
        next = source.require(end, body).map(|()| end + body)?;
    }
}

fn batches_of_file(source: &Source) -> Result<Vec<u64>, ReadError> {
    let end = source.len() - 4 - MAGIC.len() as u64;
    let len = word_at(source, end)?;
    let footer = source.read_vec(end.saturating_sub(len), len)?;
    let batches = arrow_ipc::root_as_footer(&footer).map_err(damaged)?.recordBatches().into_iter().flatten();
    let within = |offset: u64, body: i64| source.require(offset, body as u64).map(|()| offset);
    batches.map(|batch| within(batch.offset() as u64, batch.bodyLength())).collect()
}

/// What the messages at these offsets note beside their data, which the library drops. Each name has a list.
fn batch_notes(source: &Source, offsets: Vec<u64>) -> Result<Object, ReadError> {
    let mut notes = BTreeMap::<String, Vec<Value>>::new();
    for offset in offsets {
        let (head, _) = message_at(source, offset)?;
        for note in
            arrow_ipc::root_as_message(&head).map_err(damaged)?.custom_metadata().into_iter().flatten()
        {
            notes
                .entry(format!("batches: {}", note.key().unwrap_or_default()))
                .or_default()
                .push(note.value().unwrap_or_default().into());
        }
    }
    Ok(notes.into_iter().map(|(name, texts)| (name, Value::Array(texts))).collect())
}

fn read(source: &Source, reader: impl RecordBatchReader, notes: Object) -> Result<Group, ReadError> {
    let (schema, mut spool, mut counts) = (reader.schema(), Spool::new(source)?, Vec::new());
    let elements = Vec::from_iter(
        schema.fields().iter().map(|field| Kind::of(field.data_type()).ok().map(|kind| kind.element)),
    );
    let mut columns = vec![Vec::new(); elements.len()];
    for batch in reader {
        let batch = batch.map_err(damaged)?;
        for start in (0..batch.num_rows()).step_by(PIECE_ROWS) {
            let piece = batch.slice(start, PIECE_ROWS.min(batch.num_rows() - start));
            spool.room.spend(64 * (1 + columns.len() as u64))?;
            counts.push(piece.num_rows() as u64);
            for nth in (0..columns.len()).filter(|nth| elements[*nth].is_some()) {
                columns[nth].push(match values::block(piece.column(nth))? {
                    Block::Values(values) => spool.append(Value::Array(values).to_string().as_bytes())?,
                    numbers => spool.append(numbers.bytes())?,
                });
            }
        }
    }
    let ends: Arc<[u64]> = running_sums(counts.into_iter()).into();
    let opener = |nth: usize| {
        let (pieces, ends, element) = (
            Arc::<[Source]>::from(&columns[nth][..]),
            ends.clone(),
            elements[nth].unwrap_or(ElementType::Text),
        );
        move |row| {
            let (first, pieces) = (ends.partition_point(|end| *end <= row), pieces.clone());
            let blocks = (first..pieces.len()).map(move |nth| restored(&pieces[nth], element));
            Ok((first.checked_sub(1).map_or(0, |before| ends[before]), Box::new(blocks) as Blocks))
        }
    };
    let mut table = table(&schema, ends.last().copied().unwrap_or(0), PIECE_ROWS as u64, opener)?;
    table.attributes.extend(notes);
    Ok(table)
}

fn restored(piece: &Source, element: ElementType) -> Result<Block, ReadError> {
    match element.size() {
        Some(size) => dtype::numbers(piece.clone(), &[piece.len() / size as u64], element, NATIVE)?.load(),
        None => match json::parse(&piece.read_whole(PIECE_BYTES)?).map_err(damaged)? {
            Value::Array(values) => Ok(values.into()),
            _ => Err(ReadError::truncated()),
        },
    }
}
