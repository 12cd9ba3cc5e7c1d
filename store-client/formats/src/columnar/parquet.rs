//! Parquet. Each column is decoded on its own, a batch at a time.

use std::io::{BufReader, Read};
use std::sync::Arc;

use bytes::Bytes;
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::{ArrowReaderMetadata, ParquetRecordBatchReaderBuilder};
use parquet::errors::ParquetError;
use parquet::file::reader::{ChunkReader, Length};

use super::{Blocks, table, values};
use basemint_model::binary::{damaged, guarded};
use basemint_model::rearranged::running_sums;
use basemint_model::{Format, Node, Probe, ReadError, ReadRules, Source};

const MAGIC: &[u8] = b"PAR1";
/// What the batches of all columns may hold together, in values.
const HELD_VALUES: usize = 1 << 20;

pub(crate) struct Parquet;

impl Format for Parquet {
    fn id(&self) -> &'static str {
        "parquet"
    }

    fn name(&self) -> Option<&'static str> {
        Some("Parquet")
    }

    /// A table of text may start with these letters too.
    fn has_signature(&self, probe: &Probe) -> bool {
        (probe.head.starts_with(MAGIC) || probe.head.starts_with(b"PARE"))
            && (probe.extension == "parquet" || probe.head.contains(&0))
    }

    fn read(&self, source: &Source, _: &ReadRules) -> Result<Node, ReadError> {
        if source.read_vec(source.len().saturating_sub(4).max(4), 3)? != MAGIC[..3] {
            return Err(ReadError::truncated());
        }
        let file = File(source.clone());
        let metadata = guarded(|| ArrowReaderMetadata::load(&file, Default::default()).map_err(damaged))?;
        let (groups, whole) = (metadata.metadata().row_groups(), metadata.metadata().file_metadata());
        let ends: Arc<[u64]> = running_sums(groups.iter().map(|group| group.num_rows() as u64)).into();
        let rows = ends.last().copied().unwrap_or(0);
        if rows != whole.num_rows() as u64 {
            return Err(damaged("its groups do not have the rows that it counts"));
        }
        let batch = (HELD_VALUES / metadata.schema().fields().len().max(1)).clamp(1024, 32 << 10);
        let opener = |column: usize| {
            let (file, metadata, ends) = (file.clone(), metadata.clone(), ends.clone());
            move |row: u64| {
                let (file, metadata, ends) = (file.clone(), metadata.clone(), ends.clone());
                let groups = ends.partition_point(|end| *end <= row)..ends.len();
                // In a damaged list, the library's skipping never ends. Its reading does.
                let is_nested = metadata.schema().field(column).data_type().is_nested();
                let row = if is_nested {
                    groups.start.checked_sub(1).map_or(0, |before| ends[before])
                } else {
                    row
                };
                // A reader for each group, so that no batch reaches into one that nobody wants.
                let of_group = move |group: usize| -> Blocks {
                    let skipped = row.saturating_sub(group.checked_sub(1).map_or(0, |before| ends[before]));
                    let mask = ProjectionMask::roots(metadata.parquet_schema(), [column]);
                    let builder =
                        ParquetRecordBatchReaderBuilder::new_with_metadata(file.clone(), metadata.clone());
                    let builder =
                        builder.with_projection(mask).with_row_groups(vec![group]).with_batch_size(batch);
                    match if skipped > 0 { builder.with_offset(skipped as usize) } else { builder }.build() {
                        Ok(reader) => {
                            Box::new(reader.map(|batch| values::block(batch.map_err(damaged)?.column(0))))
                        }
                        Err(error) => Box::new(std::iter::once(Err(damaged(error)))),
                    }
                };
                Ok((row, Box::new(groups.flat_map(of_group)) as Blocks))
            }
        };
        let mut table =
            table(metadata.schema(), rows, ends.first().map_or(1, |first| (*first).max(1)), opener)?;
        table.attributes.extend(whole.created_by().map(|writer| ("created_by".into(), writer.into())));
        Ok(Node::Records(table))
    }
}

#[derive(Clone)]
struct File(Source);

impl Length for File {
    fn len(&self) -> u64 {
        self.0.len()
    }
}

impl ChunkReader for File {
    type T = Box<dyn Read>;

    fn get_read(&self, start: u64) -> Result<Self::T, ParquetError> {
        let rest = self
            .0
            .slice(start, self.0.len().saturating_sub(start))
            .map_err(|error| ParquetError::External(error.into()))?;
        Ok(Box::new(BufReader::with_capacity(1024, rest.stream())))
    }

    fn get_bytes(&self, start: u64, length: usize) -> Result<Bytes, ParquetError> {
        self.0
            .read_vec(start, length as u64)
            .map(Bytes::from)
            .map_err(|error| ParquetError::External(error.into()))
    }
}
