//! Where a dataset's elements are, and how to copy one part of each out of a region.

use std::sync::Arc;

use hdf5_reader::io::Cursor;
use hdf5_reader::messages::fill_value;

use super::attributes::Dataspace;
use super::chunks::Chunks;
use super::file::{File, damaged, unsupported};
use super::header::{Header, kind};
use crate::formats::strided::{Strided, row_major};
use crate::model::{ReadError, Region, Source};

/// What one array takes from each element: all of it, or one field. A part may have axes of its own,
/// which follow the dataset's.
#[derive(Clone)]
pub(super) struct Part {
    pub offset: u64,
    pub shape: Vec<u64>,
    pub strides: Vec<u64>,
    pub item_bytes: u64,
}

impl Part {
    pub fn whole(element_bytes: u64) -> Self {
        Self { offset: 0, shape: Vec::new(), strides: Vec::new(), item_bytes: element_bytes }
    }

    pub fn field(&self, offset: u64, item_bytes: u64) -> Self {
        Self { offset: self.offset + offset, item_bytes, ..self.clone() }
    }

    /// Sees each item as an array of smaller ones.
    pub fn split(&self, shape: &[u64], item_bytes: u64) -> Self {
        let strides = [&self.strides[..], &row_major(shape, item_bytes)].concat();
        Self { offset: self.offset, shape: [&self.shape, shape].concat(), strides, item_bytes }
    }

    pub fn bytes_per_element(&self) -> u64 {
        self.shape.iter().product::<u64>() * self.item_bytes
    }

    /// This part of the elements that lie in `source` at the given strides.
    pub fn within(&self, source: &Source, shape: &[u64], strides: &[u64]) -> Result<Strided, ReadError> {
        let (shape, strides) = ([shape, &self.shape].concat(), [strides, &self.strides].concat());
        Strided::new(source, self.offset, &shape, strides, self.item_bytes)
    }
}

pub(super) struct Storage {
    /// The stored shape. NetCDF-4 may read beyond it, and finds fill values there.
    extent: Vec<u64>,
    element_bytes: u64,
    /// The element that stands wherever nothing was written.
    pub fill: Source,
    layout: Layout,
}

enum Layout {
    Unwritten,
    Contiguous(Source),
    Chunked(Box<Chunks>),
}

impl Storage {
    /// `used_bytes` of each element belong to some part. The rest are padding.
    pub fn open(
        file: &Arc<File>,
        header: &Header,
        space: &Dataspace,
        element_bytes: u64,
        used_bytes: u64,
    ) -> Result<Self, ReadError> {
        if header.find(kind::EXTERNAL_FILES).is_some() {
            return Err(ReadError::new("its values are stored in another file, which is never opened"));
        }
        let bytes = space.shape.iter().copied().fold(element_bytes, u64::saturating_mul);
        let contiguous = |address: Option<u64>| {
            address
                .filter(|_| bytes > 0)
                .map_or(Ok(Layout::Unwritten), |at| file.source.slice(at, bytes).map(Layout::Contiguous))
        };
        let chunked = |chunks: Chunks| Layout::Chunked(Box::new(chunks));
        let element = [element_bytes, used_bytes];
        let with_old_index = |rank, cursor: &mut Cursor| {
            Chunks::with_old_index(file, header, space, element, rank, cursor).map(chunked)
        };
        let mut cursor = Cursor::new(header.require(kind::LAYOUT)?);
        let layout = match (cursor.read_u8()?, cursor.read_u8()?) {
            (3..=5, 0) => {
                let len = cursor.read_u16_le()?;
                Layout::Contiguous(Source::from(cursor.read_bytes(len.into())?.to_vec()).slice(0, bytes)?)
            }
            (3..=5, 1) => contiguous(file.address(&mut cursor)?)?,
            (3, 2) => with_old_index(cursor.read_u8()?, &mut cursor)?,
            (4 | 5, 2) => chunked(Chunks::with_new_index(file, header, space, element, &mut cursor)?),
            (4 | 5, 3) => {
                return Err(ReadError::new("it is a virtual dataset, whose sources are never opened"));
            }
            (1 | 2, rank) => match cursor.read_bytes(6)?[0] {
                1 => contiguous(file.address(&mut cursor)?)?,
                2 => with_old_index(rank, &mut cursor)?,
                _ => return Err(unsupported("the compact layout of HDF5 before 1.6.3")),
            },
            (version, class) => return Err(unsupported(format_args!("layout {class} of version {version}"))),
        };
        Ok(Self {
            extent: space.shape.clone(),
            element_bytes,
            fill: fill(file, header, element_bytes)?,
            layout,
        })
    }

    /// The shape of the pieces that are cheapest to read whole, along the dataset's own axes.
    pub fn piece(&self) -> Option<Vec<u64>> {
        if let Layout::Chunked(chunks) = &self.layout { Some(chunks.piece()) } else { None }
    }

    /// Fills `output` with the part's items in `region`, in row-major order.
    pub fn read(&self, part: &Part, region: &Region, output: &mut [u8]) -> Result<(), ReadError> {
        let placing = row_major(&region.count, part.item_bytes);
        let fill = |region: &Region, output: &mut [u8]| {
            let rank = self.extent.len();
            part.within(&self.fill, &vec![1; rank], &vec![0; rank])?.read_placed(region, &placing, output)
        };
        let mut stored = region.clone();
        for ((count, start), side) in stored.count.iter_mut().zip(&region.start).zip(&self.extent) {
            *count = side.saturating_sub(*start).min(*count);
        }
        if stored != *region {
            fill(region, output)?;
        }
        match &self.layout {
            _ if stored.is_empty() => Ok(()),
            Layout::Unwritten => fill(&stored, output),
            Layout::Contiguous(source) => part
                .within(source, &self.extent, &row_major(&self.extent, self.element_bytes))?
                .read_placed(&stored, &placing, output),
            Layout::Chunked(chunks) => chunks.read(part, &stored, &placing, output, fill),
        }
    }
}

fn fill(file: &File, header: &Header, element_bytes: u64) -> Result<Source, ReadError> {
    let (offsets, lengths) = (file.address_bytes, file.length_bytes);
    let declared = match (header.find(kind::FILL), header.find(kind::OLD_FILL)) {
        (Some(new), _) => fill_value::parse_new(&mut Cursor::new(new), offsets, lengths, new.len())?.value,
        (_, Some(old)) => fill_value::parse_old(&mut Cursor::new(old), offsets, lengths, old.len())?.value,
        _ => None,
    };
    file.metadata.spend(element_bytes)?;
    match declared {
        Some(value) if value.len() as u64 != element_bytes => Err(damaged("a fill value has the wrong size")),
        value => Ok(value.unwrap_or_else(|| vec![0; element_bytes as usize]).into()),
    }
}
