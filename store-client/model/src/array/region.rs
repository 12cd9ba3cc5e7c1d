//! Boxes within an array.

use std::ops::Range;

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
