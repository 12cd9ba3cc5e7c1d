//! The stored elements of an array, whatever their type, and however they are laid out.

use super::strided::{Strided, row_major};
use crate::array::Region;
use crate::error::ReadError;
use crate::file::Source;

pub trait Elements: Send + Sync {
    /// Fills `output` with the part's items in `region`, in row-major order.
    fn read(&self, part: &Part, region: &Region, output: &mut [u8]) -> Result<(), ReadError>;

    fn read_items(&self, part: &Part, region: &Region) -> Result<Vec<u8>, ReadError> {
        let mut items = vec![0; region.len() * part.item_bytes as usize];
        self.read(part, region, &mut items).map(|()| items)
    }
}

/// What one array takes from each element: all of it, or one field. A part may have axes of its own,
/// which follow the dataset's.
#[derive(Clone)]
pub struct Part {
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

/// Elements at regular distances from the start of `source`.
pub struct Spaced {
    pub source: Source,
    pub shape: Vec<u64>,
    pub strides: Vec<u64>,
}

impl Spaced {
    /// Fails unless `source` holds exactly these elements.
    pub fn row_major(source: Source, shape: &[u64], element_bytes: u64) -> Result<Self, ReadError> {
        let bytes = shape.iter().copied().fold(element_bytes, u64::saturating_mul);
        if source.len() != bytes {
            return Err(super::damaged(format_args!(
                "an array or a chunk has {} bytes, not {bytes}",
                source.len()
            )));
        }
        Ok(Self { source, shape: shape.into(), strides: row_major(shape, element_bytes) })
    }

    /// The same bytes, where the axis `n` of what was stored is the axis `order[n]` of what it stands for.
    #[must_use]
    pub fn transposed(self, order: &[usize]) -> Self {
        let (mut shape, mut strides) = (self.shape.clone(), self.strides.clone());
        for (stored, &axis) in order.iter().enumerate() {
            (shape[axis], strides[axis]) = (self.shape[stored], self.strides[stored]);
        }
        Self { source: self.source, shape, strides }
    }

    pub fn column_major(source: Source, shape: &[u64], element_bytes: u64) -> Result<Self, ReadError> {
        let reversed = Vec::from_iter(shape.iter().rev().copied());
        Ok(Self::row_major(source, &reversed, element_bytes)?
            .transposed(&Vec::from_iter((0..shape.len()).rev())))
    }
}

impl Elements for Spaced {
    fn read(&self, part: &Part, region: &Region, output: &mut [u8]) -> Result<(), ReadError> {
        part.within(&self.source, &self.shape, &self.strides)?.read_placed(
            region,
            &row_major(&region.count, part.item_bytes),
            output,
        )
    }
}
