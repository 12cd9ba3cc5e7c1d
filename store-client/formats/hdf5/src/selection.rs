//! Selections within a dataset, as references to regions and virtual datasets store them.

use std::ops::Range;

use super::file::{damaged, unsupported};
use crate::cursor::Cursor;
use basemint_model::json::Value;
use basemint_model::limits::AXES;
use basemint_model::{ReadError, Region, indices};

pub(super) const UNLIMITED: u64 = u64::MAX;
const MOST_BOXES: u64 = 1 << 22;
const MOST_RUNS: usize = 1 << 26;

#[derive(Clone)]
pub(super) enum Selection {
    All,
    Regular(Vec<Slab>),
    Boxes(Vec<Region>),
}

/// Along one axis: `count` blocks, each `stride` after the last.
#[derive(Clone, Copy)]
pub(super) struct Slab {
    start: u64,
    stride: u64,
    count: u64,
    block: u64,
}

impl Slab {
    fn is_unlimited(self) -> bool {
        self.count == UNLIMITED || self.block == UNLIMITED
    }

    /// How many of its indices lie below `side`.
    fn below(self, side: u64) -> u64 {
        let room = side.saturating_sub(self.start);
        if self.block == UNLIMITED {
            room
        } else {
            (room / self.stride)
                .saturating_mul(self.block)
                .saturating_add((room % self.stride).min(self.block))
        }
    }

    /// The blocks of its first `most` indices.
    fn blocks(self, most: u64) -> impl ExactSizeIterator<Item = (u64, u64)> {
        let total = self.count.saturating_mul(self.block).min(most);
        let block = if self.block == self.stride { total } else { self.block }.max(1);
        (0..total.div_ceil(block) as usize).map(move |nth| {
            (
                self.start.saturating_add(self.stride.saturating_mul(nth as u64)),
                block.min(total - nth as u64 * block),
            )
        })
    }
}

impl Selection {
    pub fn parse(cursor: &mut Cursor) -> Result<Self, ReadError> {
        const IS_REGULAR: u8 = 1;
        let (class, version) = (cursor.read_u32_le()?, cursor.read_u32_le()?);
        let (flags, width) = match (class, version) {
            (0 | 3, 1) => {
                return cursor.skip(8).map(|()| if class == 3 { Self::All } else { Self::Boxes(Vec::new()) });
            }
            (1 | 2, 1) => cursor.skip(8).map(|()| (0, 4))?,
            (1, 2) => (0, cursor.read_u8()?),
            (2, 2) => (cursor.read_u8()?, cursor.skip(4).map(|()| 8)?),
            (2, 3) => (cursor.read_u8()?, cursor.read_u8()?),
            _ => return Err(unsupported(format_args!("a selection of class {class} and version {version}"))),
        };
        let rank = cursor.read_u32_le()? as usize;
        if !(1..=AXES).contains(&rank) || ![2, 4, 8].contains(&width) {
            return Err(damaged("an impossible selection"));
        }
        let mut numbers =
            |count| (0..count).map(|_| cursor.read_uvar(width.into())).collect::<Result<Vec<_>, _>>();
        if flags & IS_REGULAR != 0 {
            let widened =
                |number: u64| if number == u64::MAX >> (64 - 8 * width) { UNLIMITED } else { number };
            let slab = |four: &[u64]| Slab {
                start: four[0],
                stride: four[1].max(1),
                count: widened(four[2]),
                block: widened(four[3]),
            };
            return Ok(Self::Regular(numbers(4 * rank)?.chunks(4).map(slab).collect()));
        }
        let count = numbers(1)?[0];
        let one = |_| {
            let start = numbers(rank)?;
            let last = if class == 1 { start.clone() } else { numbers(rank)? };
            let count = start
                .iter()
                .zip(last)
                .map(|(start, last)| last.saturating_sub(*start).saturating_add(1))
                .collect();
            Ok(Region { start, count })
        };
        (0..count).map(one).collect::<Result<_, _>>().map(Self::Boxes)
    }

    /// How many indices its unlimited axis has within `shape`, if it has such an axis.
    pub fn reach(&self, shape: &[u64]) -> Option<u64> {
        let Self::Regular(slabs) = self else { return None };
        slabs.iter().zip(shape).find(|(slab, _)| slab.is_unlimited()).map(|(slab, side)| slab.below(*side))
    }

    /// With `reach` indices along its unlimited axis.
    pub fn boxes(&self, shape: &[u64], reach: u64) -> Result<Vec<Region>, ReadError> {
        let slabs = match self {
            Self::All => return Ok(vec![Region::whole(shape)]),
            Self::Boxes(boxes) => return Ok(boxes.clone()),
            Self::Regular(slabs) => slabs,
        };
        let blocks = |slab: &Slab| slab.blocks(if slab.is_unlimited() { reach } else { UNLIMITED });
        let counts = Vec::from_iter(slabs.iter().map(|slab| blocks(slab).len() as u64));
        let total = counts.iter().copied().fold(1, u64::saturating_mul);
        if counts.iter().chain([&total]).any(|count| *count > MOST_BOXES) {
            return Err(unsupported(format_args!("a selection of more than {MOST_BOXES} blocks")));
        }
        let blocks = Vec::from_iter(slabs.iter().map(|slab| Vec::from_iter(blocks(slab))));
        let one = |nth| {
            let (start, count) =
                indices(nth, &counts).iter().zip(&blocks).map(|(nth, blocks)| blocks[*nth as usize]).unzip();
            Region { start, count }
        };
        Ok((0..total).map(one).collect())
    }

    /// The corner and the shape of each block, or null for all.
    pub fn value(&self) -> Result<Value, ReadError> {
        let list = |numbers: &[u64]| Value::Array(numbers.iter().copied().map(Value::from).collect());
        let one = |region: &Region| Value::Array(vec![list(&region.start), list(&region.count)]);
        Ok(if let Self::All = self {
            Value::Null
        } else {
            Value::Array(self.boxes(&[], 0)?.iter().map(one).collect())
        })
    }
}

/// The row-major positions that `boxes` cover, rising.
pub(super) fn runs(boxes: &[Region], shape: &[u64]) -> Result<Vec<Range<u64>>, ReadError> {
    let mut runs = Vec::new();
    for region in boxes {
        let fits = |axis: usize| region.start[axis].saturating_add(region.count[axis]) <= shape[axis];
        if region.start.len() != shape.len() || !(0..shape.len()).all(fits) {
            return Err(ReadError::new(
                "it takes more of a dataset than that has; check that its sources are complete",
            ));
        }
        runs.extend(region.runs(shape).take(MOST_RUNS - runs.len()));
        if runs.len() == MOST_RUNS {
            return Err(unsupported(format_args!("a selection in more than {MOST_RUNS} stretches")));
        }
    }
    runs.sort_by_key(|run| run.start);
    Ok(runs)
}
