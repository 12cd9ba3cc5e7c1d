//! Reads regions of an array that is stored in chunks, decoding each chunk once however the regions cut it.

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;

use super::elements::{Elements, Part, Spaced};
use super::strided::row_major;
use crate::array::Region;
use crate::error::ReadError;
use crate::file::Source;

/// Beyond this many partly read chunks, further ones are decoded again for each part.
const MOST_KEPT: usize = 1 << 16;

/// A chunk's elements. None if it was never written.
type Loaded = Result<Option<Arc<Spaced>>, ReadError>;
type Load = dyn Fn(&[u64]) -> Result<Option<Spaced>, ReadError> + Send + Sync;

pub struct Chunked {
    extent: Vec<u64>,
    pub chunk: Vec<u64>,
    /// The element that stands wherever nothing was written.
    fill: Source,
    /// How much of each element belongs to some part. It is 0 where a chunk costs nothing to load again.
    pub used_bytes: u64,
    load: Box<Load>,
    /// Chunks that were read in part, by position, until the rest has been read too.
    kept: Mutex<HashMap<Vec<u64>, Kept>>,
}

struct Kept {
    loaded: Arc<OnceLock<Loaded>>,
    unread_bytes: u64,
}

impl Chunked {
    /// `load` takes a chunk's position in the grid. No side of `chunk` is 0.
    pub fn new(
        extent: Vec<u64>,
        chunk: Vec<u64>,
        fill: Source,
        load: impl Fn(&[u64]) -> Result<Option<Spaced>, ReadError> + Send + Sync + 'static,
    ) -> Self {
        Self { extent, chunk, used_bytes: fill.len(), fill, load: Box::new(load), kept: Mutex::default() }
    }

    /// `region` lies within the extent, and `placing` gives the byte strides of `output`.
    pub fn read_placed(
        &self,
        part: &Part,
        region: &Region,
        placing: &[u64],
        output: &mut [u8],
    ) -> Result<(), ReadError> {
        for (position, inside) in region.pieces(&self.chunk) {
            let from_start =
                |axis: usize| position[axis] * self.chunk[axis] + inside.start[axis] - region.start[axis];
            let output = &mut output
                [(0..position.len()).map(|axis| from_start(axis) * placing[axis]).sum::<u64>() as usize..];
            match self.elements(position, inside.len() as u64 * part.item_bytes)? {
                Some(chunk) => part.within(&chunk.source, &chunk.shape, &chunk.strides)?,
                None => part.within(&self.fill, &self.chunk, &vec![0; self.chunk.len()])?,
            }
            .read_placed(&inside, placing, output)?;
        }
        Ok(())
    }

    /// The caller is about to read `wanted_bytes` of them.
    fn elements(&self, position: Vec<u64>, wanted_bytes: u64) -> Loaded {
        let all_bytes = cropped(&self.extent, &self.chunk, &position)
            .into_iter()
            .fold(self.used_bytes, u64::saturating_mul);
        let load = || Ok((self.load)(&position)?.map(Arc::new));
        if wanted_bytes >= all_bytes {
            return load();
        }
        let mut kept = self.kept.lock();
        let mut chunk = kept
            .remove(&position)
            .unwrap_or_else(|| Kept { loaded: Arc::default(), unread_bytes: all_bytes });
        let loaded = chunk.loaded.clone();
        chunk.unread_bytes = chunk.unread_bytes.saturating_sub(wanted_bytes);
        if chunk.unread_bytes > 0 && kept.len() < MOST_KEPT {
            kept.insert(position.clone(), chunk);
        }
        drop(kept);
        loaded.get_or_init(load).clone()
    }
}

impl Elements for Chunked {
    fn read(&self, part: &Part, region: &Region, output: &mut [u8]) -> Result<(), ReadError> {
        self.read_placed(part, region, &row_major(&region.count, part.item_bytes), output)
    }
}

/// The shape of the part of a chunk that lies within the extent.
pub fn cropped(extent: &[u64], chunk: &[u64], position: &[u64]) -> Vec<u64> {
    chunk
        .iter()
        .zip(extent)
        .zip(position)
        .map(|((side, extent), index)| (extent - index * side).min(*side))
        .collect()
}

/// Where a chunk comes in the row-major order of all.
pub fn rank(extent: &[u64], chunk: &[u64], position: &[u64]) -> u64 {
    chunk.iter().zip(extent).zip(position).fold(0, |rank: u64, ((side, extent), index)| {
        rank.saturating_mul(extent.div_ceil(*side)).saturating_add(*index)
    })
}
