//! Boxes within an array, and how an array is cut into them.

use std::ops::Range;

use super::Array;

/// `count` values along each axis, from `start`. Both are empty for a scalar.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Region {
    pub start: Vec<u64>,
    pub count: Vec<u64>,
}

impl Region {
    pub fn whole(shape: &[u64]) -> Self {
        Self { start: vec![0; shape.len()], count: shape.to_vec() }
    }

    pub fn len(&self) -> usize {
        self.count.iter().product::<u64>() as usize
    }

    pub fn is_empty(&self) -> bool {
        self.count.contains(&0)
    }

    /// Where the region's value number `offset` lies in the row-major order of the whole array.
    pub fn position(&self, mut offset: u64, shape: &[u64]) -> u64 {
        let (mut position, mut stride) = (0, 1);
        for axis in (0..shape.len()).rev() {
            position += (self.start[axis] + offset % self.count[axis]) * stride;
            offset /= self.count[axis];
            stride *= shape[axis];
        }
        position
    }

    /// Cuts it along a grid of chunks: each one's place in the grid, and the region's part within that chunk.
    pub fn pieces<'a>(&'a self, chunk: &'a [u64]) -> impl Iterator<Item = (Vec<u64>, Self)> + 'a {
        let end = |axis: usize| self.start[axis] + self.count[axis];
        let first = Vec::from_iter(self.start.iter().zip(chunk).map(|(start, side)| start / side));
        let counts =
            Vec::from_iter((0..chunk.len()).map(|axis| end(axis).div_ceil(chunk[axis]) - first[axis]));
        (0..counts.iter().product()).map(move |nth| {
            let (mut position, mut inside) = (indices(nth, &counts), self.clone());
            for (axis, side) in chunk.iter().enumerate() {
                position[axis] += first[axis];
                let corner = position[axis] * side;
                let start = corner.max(self.start[axis]);
                (inside.start[axis], inside.count[axis]) =
                    (start - corner, end(axis).min(corner.saturating_add(*side)) - start);
            }
            (position, inside)
        })
    }

    /// The region as the longest possible ranges of row-major positions, in order.
    pub fn runs<'a>(&'a self, shape: &'a [u64]) -> impl Iterator<Item = Range<u64>> + 'a {
        let partial = (0..shape.len()).rfind(|&axis| self.count[axis] != shape[axis]).unwrap_or(0);
        let run: u64 = self.count[partial..].iter().product();
        (0..self.len() as u64).step_by(run.max(1) as usize).map(move |offset| {
            let start = self.position(offset, shape);
            start..start + run
        })
    }
}

/// Along each axis, of a row-major position.
pub fn indices(mut position: u64, shape: &[u64]) -> Vec<u64> {
    let mut indices = vec![0; shape.len()];
    for (index, side) in indices.iter_mut().zip(shape).rev() {
        (*index, position) = (position % side, position / side);
    }
    indices
}

/// Small enough that two tiles stay in the processor's cache.
const TARGET_BYTES: u64 = 256 << 10;
/// Chunks beyond this are read in parts.
const LARGEST_BYTES: u64 = 16 << 20;
/// What the tiles of all threads may take, on each side.
const WORKING_BYTES: u64 = 32 << 20;
/// A guess at the memory of one string or ragged element.
const VALUE_BYTES: u64 = 64;

/// Cuts arrays of one shape into regions that hold whole chunks where possible. The cut depends on
/// the arrays alone, never on the number of threads.
pub struct Tiling {
    shape: Vec<u64>,
    tile: Vec<u64>,
    tile_bytes: u64,
}

impl Tiling {
    pub fn new(shape: &[u64], arrays: &[&Array]) -> Self {
        let width = |array: &&Array| match array.element.size() {
            Some(_) if array.packing.is_some() => 8,
            Some(size) => size.max(4) as u64,
            None => array.value_bytes.unwrap_or(VALUE_BYTES),
        };
        let width = arrays.iter().map(width).max().unwrap_or(VALUE_BYTES);
        let bytes = |tile: &[u64]| tile.iter().copied().fold(width, u64::saturating_mul);
        let widest_chunk = |axis: usize| {
            let sides = arrays.iter().filter_map(|array| array.chunk.as_ref()?.get(axis).copied());
            sides.max().unwrap_or(1).min(shape[axis]).max(1)
        };
        let mut tile: Vec<u64> = (0..shape.len()).map(widest_chunk).collect();
        for axis in 0..shape.len() {
            while bytes(&tile) > LARGEST_BYTES && tile[axis] > 1 {
                tile[axis] = tile[axis].div_ceil(2);
            }
        }
        for axis in (0..shape.len()).rev() {
            let factor = (TARGET_BYTES / bytes(&tile)).max(1);
            tile[axis] = (tile[axis] * factor).min(shape[axis]).max(1);
        }
        Self { shape: shape.to_vec(), tile_bytes: bytes(&tile), tile }
    }

    pub fn count(&self) -> u64 {
        self.shape
            .iter()
            .zip(&self.tile)
            .map(|(side, tile)| side.div_ceil(*tile))
            .fold(1, u64::saturating_mul)
    }

    pub fn region(&self, mut index: u64) -> Region {
        let mut region = Region::whole(&self.shape);
        for (axis, (&side, &tile)) in self.shape.iter().zip(&self.tile).enumerate().rev() {
            region.start[axis] = index % side.div_ceil(tile) * tile;
            region.count[axis] = tile.min(side - region.start[axis]);
            index /= side.div_ceil(tile);
        }
        region
    }

    /// How many threads may hold a tile at once.
    pub fn workers(&self) -> usize {
        (WORKING_BYTES / self.tile_bytes).min(self.count()).clamp(1, rayon::current_num_threads() as u64)
            as usize
    }
}
