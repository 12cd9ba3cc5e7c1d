//! Where a dataset's elements are, and how to copy one part of each out of a region.

use std::sync::Arc;

use crate::cursor::{Cursor, fault};
use hdf5_reader::messages::fill_value;

use super::assembled::Mappings;
use crate::attributes::Dataspace;
use crate::chunks::Chunks;
use crate::file::{File, damaged, unsupported};
use crate::header::{Header, kind};
use basemint_model::binary::chunked::Chunked;
use basemint_model::binary::elements::{Elements, Part};
use basemint_model::binary::strided::row_major;
use basemint_model::{ReadError, Region, Source};

pub(crate) struct Storage {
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
    /// With the shape of the pieces that are cheapest to read whole.
    Chunked(Box<Chunked>, Vec<u64>),
}

impl Storage {
    /// `used_bytes` of each element belong to some part. The rest are padding.
    pub fn open(
        file: &Arc<File>,
        header: &Header,
        space: &Dataspace,
        element_bytes: u64,
        used_bytes: u64,
        mappings: Option<&Mappings>,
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
        let fill = fill(file, header, element_bytes)?;
        let chunked = |chunks: Chunks| {
            let piece = chunks.piece();
            Layout::Chunked(chunks.opened(fill.clone()).into(), piece)
        };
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
            (4 | 5, 3) if let Some(mappings) = mappings => {
                Layout::Contiguous(mappings.assemble(file, header, &space.shape, &fill)?)
            }
            (1 | 2, rank) => match cursor.read_bytes(6)?[0] {
                1 => contiguous(file.address(&mut cursor)?)?,
                2 => with_old_index(rank, &mut cursor)?,
                _ => return Err(unsupported("the compact layout of HDF5 before 1.6.3")),
            },
            (version, class) => return Err(unsupported(format_args!("layout {class} of version {version}"))),
        };
        Ok(Self { extent: space.shape.clone(), element_bytes, fill, layout })
    }

    /// The shape of the pieces that are cheapest to read whole, along the dataset's own axes.
    pub fn piece(&self) -> Option<Vec<u64>> {
        if let Layout::Chunked(_, piece) = &self.layout { Some(piece.clone()) } else { None }
    }
}

impl Elements for Storage {
    fn read(&self, part: &Part, region: &Region, output: &mut [u8]) -> Result<(), ReadError> {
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
            Layout::Chunked(chunks, _) => chunks.read_placed(part, &stored, &placing, output),
        }
    }
}

fn fill(file: &File, header: &Header, element_bytes: u64) -> Result<Source, ReadError> {
    let (offsets, lengths) = (file.address_bytes, file.length_bytes);
    let declared = match (header.find(kind::FILL), header.find(kind::OLD_FILL)) {
        (Some(new), _) => {
            fill_value::parse_new(&mut Cursor::new(new).0, offsets, lengths, new.len()).map_err(fault)?.value
        }
        (_, Some(old)) => {
            fill_value::parse_old(&mut Cursor::new(old).0, offsets, lengths, old.len()).map_err(fault)?.value
        }
        _ => None,
    };
    match declared {
        Some(value) if value.len() as u64 != element_bytes => Err(damaged("a fill value has the wrong size")),
        value => Ok(value.map_or_else(|| Source::zeros(element_bytes), Source::from)),
    }
}
