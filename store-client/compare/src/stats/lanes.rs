//! Where a variable's values stand, as far as an ensemble keeps that.
//!
//! The values are dealt out in turn to [`WIDTH`] lanes, and each lane keeps its mean. So each value of a short list
//! has a lane of its own, and in a long one no lane mixes the components of vectors.

use basemint_model::mesh::{CELL, POINT};
use basemint_model::{Array, Block, Decoder, ReadError, Tiling, WIDE_FILL};

/// Two to six components, and ten or twelve, divide it.
const WIDTH: u64 = 60;

#[derive(Clone, Default)]
pub(super) struct Lanes {
    /// The sum of each one's finite values, and their number.
    sums: Vec<(f64, u64)>,
}

impl Lanes {
    pub fn add(&mut self, position: u64, value: f64) {
        self.add_sum(position, (value, 1));
    }

    fn add_sum(&mut self, position: u64, (sum, count): (f64, u64)) {
        let lane = (position % WIDTH) as usize;
        self.sums.resize(self.sums.len().max(lane + 1), (0.0, 0));
        self.sums[lane] = (self.sums[lane].0 + sum, self.sums[lane].1 + count);
    }

    /// Adds the values that stand from `position` on.
    pub fn append(&mut self, position: u64, later: Self) {
        (position..).zip(later.sums).for_each(|(position, sum)| self.add_sum(position, sum));
    }

    /// NaN for a lane without a number.
    pub fn means(&self) -> Vec<f64> {
        self.sums.iter().map(|(sum, count)| sum / *count as f64).collect()
    }

    /// A mesh may be numbered in any way, so there only the components have a place.
    pub fn of_array(array: &Array) -> Result<Self, ReadError> {
        let along_mesh = array.axis(POINT).or(array.axis(CELL));
        let period = along_mesh.map_or(WIDTH, |axis| array.shape[axis + 1..].iter().product());
        let (tiling, decoder) = (Tiling::new(&array.shape, &[array]), Decoder::new(array));
        let (mut lanes, mut block) = (Self::default(), Block::default());
        for tile in (0..tiling.count()).filter(|_| array.element.size().is_some() && period > 1) {
            let region = tiling.region(tile);
            array.read(&region, &mut block)?;
            for (position, value) in
                region.runs(&array.shape).flatten().zip(decoder.widen(&block, 0..block.len()))
            {
                if value.is_finite() && value != WIDE_FILL {
                    lanes.add(position % period, value);
                }
            }
        }
        Ok(lanes)
    }
}
