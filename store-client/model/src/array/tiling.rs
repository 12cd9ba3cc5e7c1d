//! How an array is cut into the regions that are read at once.

use super::{Array, Region};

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
