//! Arrays that are another's values in other places: a part of it, several joined, or a new order.

use std::ops::Range;
use std::sync::Arc;

use parking_lot::Mutex;

use super::derived::{derive, read};
use super::{Array, Block, Region, indices};
use crate::error::{ReadError, damaged};

fn join(blocks: impl Iterator<Item = Result<Block, ReadError>>) -> Result<Block, ReadError> {
    blocks.reduce(|all, next| Ok(all?.followed_by(next?))).unwrap_or_else(|| Err(ReadError::truncated()))
}

/// The values at some row-major positions.
fn read_range(array: &Array, range: Range<u64>) -> Result<Block, ReadError> {
    let [first, last] = [range.start, range.end - 1].map(|position| indices(position, &array.shape));
    let mut around = Region::whole(&array.shape);
    for axis in 0..first.len() {
        (around.start[axis], around.count[axis]) = (first[axis], last[axis] - first[axis] + 1);
        if around.count[axis] > 1 {
            break;
        }
    }
    let (block, skipped) = (read(array, &around)?, range.start - around.position(0, &array.shape));
    if block.len() as u64 == range.end - range.start {
        return Ok(block);
    }
    block.select(std::iter::once(skipped..skipped + range.end - range.start)).ok_or_else(ReadError::truncated)
}

/// The same values in row-major order.
pub fn reshaped(source: &Array, shape: Vec<u64>) -> Result<Array, ReadError> {
    if shape.iter().copied().fold(1, u64::saturating_mul) != source.len() {
        return Err(damaged(format_args!("an array has {} values where {shape:?} belong", source.len())));
    }
    if shape == source.shape {
        return Ok(source.clone());
    }
    let own = shape.clone();
    let array = derive(source, shape, move |source, region| {
        join(region.runs(&own).map(|run| read_range(source, run)))
    });
    Ok(Array { chunk: None, dimensions: Vec::new(), ..array })
}

/// What lies at one index of an axis, without that axis.
pub fn slice(source: &Array, axis: usize, index: u64) -> Result<Array, ReadError> {
    if source.shape.get(axis).is_none_or(|side| index >= *side) {
        return Err(damaged("an array has fewer entries than the file names"));
    }
    let mut array = derive(source, source.shape.clone(), move |source, region| {
        let mut whole = region.clone();
        whole.start.insert(axis, index);
        whole.count.insert(axis, 1);
        read(source, &whole)
    });
    array.shape.remove(axis);
    array.chunk.iter_mut().for_each(|chunk| _ = chunk.remove(axis));
    Ok(Array { dimensions: Vec::new(), ..array })
}

/// One after the other, along the first axis.
pub fn joined(mut parts: Vec<Array>) -> Result<Array, ReadError> {
    let is_alike = |part: &Array| {
        let first = &parts[0];
        part.element == first.element
            && part.attributes == first.attributes
            && part.shape.get(1..).is_some_and(|rest| Some(rest) == first.shape.get(1..))
    };
    if parts.is_empty() || !parts.iter().all(is_alike) {
        return Err(ReadError::new("its pieces differ in type or in their components"));
    }
    if parts.len() == 1 {
        return Ok(parts.remove(0));
    }
    let (first, ends) = (parts[0].clone(), running_sums(parts.iter().map(|part| part.shape[0])));
    let shape = [&ends[ends.len() - 1..], &first.shape[1..]].concat();
    let array = derive(&first, shape, move |_, region| {
        let (start, end) = (region.start[0], region.start[0] + region.count[0]);
        let reached = ends.partition_point(|own| *own <= start)..=ends.partition_point(|own| *own < end);
        join(reached.filter(|&nth| parts[nth].shape[0] > 0).map(|nth| {
            let (mut inside, corner) = (region.clone(), ends[nth] - parts[nth].shape[0]);
            inside.start[0] = start.saturating_sub(corner);
            inside.count[0] = end.min(ends[nth]) - corner - inside.start[0];
            read(&parts[nth], &inside)
        }))
    });
    Ok(Array { chunk: None, ..array })
}

pub fn running_sums(counts: impl Iterator<Item = u64>) -> Vec<u64> {
    let add = |sum: &mut u64, count| {
        *sum = sum.saturating_add(count);
        Some(*sum)
    };
    counts.scan(0, add).collect()
}

/// The entries at these indices of one axis. It holds one slab of the source in memory: all of that axis and
/// of those after it.
pub fn picked(source: &Array, axis: usize, order: Arc<[u32]>) -> Array {
    let mut shape = source.shape.clone();
    shape[axis] = order.len() as u64;
    let (own, held) = (shape.clone(), Mutex::new(None::<(Vec<u64>, Arc<Block>)>));
    let array = derive(source, shape, move |source, region| {
        let inner = Region { start: region.start[axis + 1..].into(), count: region.count[axis + 1..].into() };
        let (width, runs) =
            (own[axis + 1..].iter().product::<u64>(), Vec::from_iter(inner.runs(&own[axis + 1..])));
        let wanted = &order[region.start[axis] as usize..][..region.count[axis] as usize];
        join((0..region.count[..axis].iter().product()).map(|nth| {
            let outer = Vec::from_iter(
                indices(nth, &region.count[..axis])
                    .iter()
                    .zip(&region.start)
                    .map(|(index, start)| index + start),
            );
            let mut held = held.lock();
            let slab = match held.take().filter(|(known, _)| *known == outer) {
                Some((_, slab)) => slab,
                None => {
                    let mut whole = Region::whole(&source.shape);
                    whole.start[..axis].copy_from_slice(&outer);
                    whole.count[..axis].fill(1);
                    read(source, &whole)?.into()
                }
            };
            // Whoever reads the last entries is done with it.
            *held = (region.start[axis] + region.count[axis] < own[axis]).then(|| (outer, slab.clone()));
            drop(held);
            let ranges = wanted.iter().flat_map(|&index| {
                runs.iter()
                    .map(move |run| u64::from(index) * width + run.start..u64::from(index) * width + run.end)
            });
            slab.select(ranges).ok_or_else(ReadError::truncated)
        }))
    });
    Array { chunk: None, ..array }
}
