//! Arrow's files and streams, which Feather 2 is too. A batch is read whole, so all are read once, and their
//! columns are set aside in a temporary file.

use std::sync::Arc;

use arrow_array::RecordBatchReader;
use arrow_ipc::reader::{FileReader, StreamReader};

use super::values::{self, Kind};
use super::{Blocks, table};
use crate::dtype::{self, NATIVE};
use crate::unpack::Spool;
use crate::{Format, Probe, ReadRules};
use basemint_model::binary::{damaged, guarded, unsupported};
use basemint_model::json::{self, Value};
use basemint_model::limits::PIECE_BYTES;
use basemint_model::rearranged::running_sums;
use basemint_model::{Block, ElementType, Node, ReadError, Source};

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
        guarded(|| match head.starts_with(MAGIC) {
            _ if head.starts_with(b"FEA1") => Err(unsupported("Feather 1")),
            true if tail.ends_with(MAGIC) => {
                read(source, FileReader::try_new(source.buffered(), None).map_err(damaged)?)
            }
            // A stream that was cut between two batches reads as a shorter one.
            false if tail == END_OF_STREAM => {
                read(source, StreamReader::try_new(source.buffered(), None).map_err(damaged)?)
            }
            _ => Err(ReadError::truncated()),
        })
    }
}

fn read(source: &Source, reader: impl RecordBatchReader) -> Result<Node, ReadError> {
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
    table(&schema, ends.last().copied().unwrap_or(0), PIECE_ROWS as u64, opener).map(Node::Records)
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
