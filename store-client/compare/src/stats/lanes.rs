//! Where a variable's values stand, as far as an ensemble keeps that.
//!
//! The values are dealt out in turn to [`WIDTH`] lanes, and each lane keeps its mean. So each value of a short list
//! has a lane of its own, and in a long one no lane mixes the components of vectors. But a grid whose width the
//! lanes divide can be flipped without moving any of them, so a long list is also scattered over [`GROUPS`] more.

use basemint_model::mesh::{CELL, POINT};
use basemint_model::{Array, Block, Decoder, ReadError, Tiling, WIDE_FILL};

/// Two to six components, and ten or twelve, divide it.
pub(crate) const WIDTH: u64 = 60;
const GROUPS: u64 = 30;

#[derive(Clone, Default)]
pub(super) struct Lanes {
    dealt: Sums,
    scattered: Sums,
    /// The position after the last value.
    end: u64,
}

/// The sum of each lane's finite values, and their number.
#[derive(Clone, Default)]
struct Sums(Vec<(f64, u64)>);

impl Sums {
    fn add(&mut self, lane: u64, (sum, count): (f64, u64)) {
        let lane = lane as usize;
        self.0.resize(self.0.len().max(lane + 1), (0.0, 0));
        self.0[lane] = (self.0[lane].0 + sum, self.0[lane].1 + count);
    }

    fn means(&self) -> impl Iterator<Item = f64> {
        self.0.iter().map(|(sum, count)| sum / *count as f64)
    }
}

/// Stored members depend on this hash, so it must never change.
fn group(position: u64) -> u64 {
    let stir = |word: u64| (word ^ word >> 32).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    (stir(stir(stir(position))) >> 32) % GROUPS
}

impl Lanes {
    pub fn add(&mut self, position: u64, value: f64) {
        self.dealt.add(position % WIDTH, (value, 1));
        self.scattered.add(group(position), (value, 1));
        self.end = self.end.max(position + 1);
    }

    /// Adds the values that stand from `position` on.
    pub fn append(&mut self, position: u64, later: Self) {
        (position..).zip(later.dealt.0).for_each(|(lane, sum)| self.dealt.add(lane % WIDTH, sum));
        // Their own positions are gone, so their groups move on together.
        (group(position)..)
            .zip(later.scattered.0)
            .for_each(|(lane, sum)| self.scattered.add(lane % GROUPS, sum));
        self.end = self.end.max(position + later.end);
    }

    /// NaN for a lane without a number. The scattered ones start at [`WIDTH`].
    pub fn means(&self) -> Vec<f64> {
        let mut means = Vec::from_iter(self.dealt.means());
        if self.end > WIDTH {
            means.resize(WIDTH as usize, f64::NAN);
            means.extend(self.scattered.means());
        }
        means
    }

    /// A mesh may be numbered in any way, so there only the components have a place.
    pub fn of_array(array: &Array) -> Result<Self, ReadError> {
        let along_mesh = array.axis(POINT).or(array.axis(CELL));
        let period = along_mesh.map_or(u64::MAX, |axis| array.shape[axis + 1..].iter().product());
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
