//! Compares the values of two arrays of one shape, tile by tile, on several threads.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use rayon::prelude::*;

use super::Comparison;
use super::blocks::{Side, judge};
use super::column::Column;
use super::values::Walk;
use crate::ReadError;
use crate::key::Key;
use crate::model::{Array, Block, ElementType, Region, Tiling};

impl Comparison<'_> {
    pub(super) fn arrays(&mut self, key: &Key, baseline: &Array, new: &Array) -> Result<(), ReadError> {
        self.arrays_with_places(key, baseline, new, |position| index_text(baseline, position))
    }

    pub(super) fn arrays_with_places(
        &mut self,
        key: &Key,
        baseline: &Array,
        new: &Array,
        place: impl Fn(u64) -> String,
    ) -> Result<(), ReadError> {
        let pair = ArrayPair::new(key, baseline, new);
        if baseline.element.size().is_none() {
            return self.value_arrays(&pair, place);
        }
        let is_float32 = baseline.element == ElementType::F32 || new.element == ElementType::F32;
        let blank = Column::new(&self.rules.settings(key), is_float32);
        let (mut column, failed) = pair.sweep(&blank, pair.tiling.count(), |nth| nth)?;
        if column.needs_second_pass() {
            let total = column.total();
            (column, _) = pair.sweep(&column, failed.len() as u64, |nth| failed[nth as usize])?;
            column.pass(total - column.total());
        }
        self.add_column(key, column, place);
        Ok(())
    }

    fn value_arrays(&mut self, pair: &ArrayPair, place: impl Fn(u64) -> String) -> Result<(), ReadError> {
        let mut walk = Walk::new(self, pair.key);
        let mut blocks = Default::default();
        for tile in 0..pair.tiling.count() {
            let region = pair.read(tile, &mut blocks)?;
            let [Block::Values(baseline), Block::Values(new)] = &blocks else {
                return Err(ReadError::new("numbers cannot be paired with strings"));
            };
            for (offset, (old, fresh)) in (0..).zip(baseline.iter().zip(new)) {
                if old != fresh {
                    let position = region.position(offset, &pair.baseline.shape);
                    walk.origin = format!("{}{}", pair.key.shown(), place(position));
                }
                walk.compare(old, fresh);
            }
        }
        walk.finish();
        Ok(())
    }
}

pub(super) struct ArrayPair<'a> {
    key: &'a Key,
    baseline: &'a Array,
    new: &'a Array,
    pub tiling: Tiling,
}

impl<'a> ArrayPair<'a> {
    pub fn new(key: &'a Key, baseline: &'a Array, new: &'a Array) -> Self {
        Self { key, baseline, new, tiling: Tiling::new(&baseline.shape, &[baseline, new]) }
    }

    pub fn read(&self, tile: u64, [baseline, new]: &mut [Block; 2]) -> Result<Region, ReadError> {
        let region = self.tiling.region(tile);
        // Threads that share one large chunk on each side then decompress both at once.
        let early = (tile % 2 == 1).then(|| self.new.read(&region, new));
        self.baseline.read(&region, baseline).map_err(|error| error.in_key(self.key).in_baseline())?;
        let read = early.unwrap_or_else(|| self.new.read(&region, new));
        read.map_err(|error| error.in_key(self.key).in_new())?;
        Ok(region)
    }

    /// Judges `count` tiles, and lists those in which a value failed.
    fn sweep(
        &self,
        settings: &Column,
        count: u64,
        tile_at: impl Fn(u64) -> u64 + Sync,
    ) -> Result<(Column, Vec<u64>), ReadError> {
        let next = AtomicU64::new(0);
        let sides = [Side::new(self.baseline), Side::new(self.new)];
        let work = |_| {
            let (mut column, mut failed) = (settings.restarted(), Vec::new());
            let mut blocks = Default::default();
            loop {
                let nth = next.fetch_add(1, Relaxed);
                if nth >= count {
                    return Ok((column, failed));
                }
                let region =
                    self.read(tile_at(nth), &mut blocks).inspect_err(|_| next.store(count, Relaxed))?;
                let differing = column.differing();
                judge(&mut column, &sides, &blocks, |offset| {
                    region.position(offset as u64, &self.baseline.shape)
                });
                if column.differing() > differing {
                    failed.push(tile_at(nth));
                }
            }
        };
        let shares: Result<Vec<_>, ReadError> =
            (0..self.tiling.workers()).into_par_iter().map(work).collect();
        let (mut column, mut failed) = (settings.restarted(), Vec::new());
        for (share, tiles) in shares? {
            column.merge(share);
            failed.extend(tiles);
        }
        Ok((column, failed))
    }
}

/// A row-major position as `[time=3, y=7]`, or `[3, 7]` where the axes have no names.
fn index_text(array: &Array, mut position: u64) -> String {
    let mut indices = Vec::new();
    for (axis, side) in array.shape.iter().enumerate().rev() {
        let name = array.dimensions.get(axis).filter(|name| !name.is_empty());
        indices.push(format!(
            "{}{}",
            name.map(|name| format!("{name}=")).unwrap_or_default(),
            position % side
        ));
        position /= side;
    }
    indices.reverse();
    if indices.is_empty() { String::new() } else { format!("[{}]", indices.join(", ")) }
}
