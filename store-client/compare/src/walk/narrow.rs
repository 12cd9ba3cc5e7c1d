//! Arrays of few columns, which are often tables: a time, and then quantities of any size.

use basemint_model::{Array, Block, Decoder, ReadError, Region, Tiling};

use crate::judge::{Judge, LARGE, hides_in_offset, is_rounding};
use crate::outcome::Doubt;
use crate::rules::DEFAULT_RTOL;
use crate::stats::{ColumnSizes, Course};

pub(super) fn sizes(array: &Array) -> Result<ColumnSizes, ReadError> {
    let (decoder, mut block, mut sizes) = (Decoder::new(array), Block::default(), ColumnSizes::default());
    for region in regions(&[array]) {
        array.read(&region, &mut block).map_err(ReadError::in_baseline)?;
        let columns = (region.start[1]..region.start[1] + region.count[1]).cycle();
        let values = columns.zip(decoder.widen(&block, 0..block.len()));
        values
            .filter(|(_, value)| decoder.counted.includes(*value))
            .for_each(|(column, value)| sizes.add(column as usize, value));
    }
    Ok(sizes)
}

/// The values of one column that moved. A marker stays as it is, and so is no scale.
#[derive(Clone, Copy, Default)]
struct Moved {
    largest: f64,
    widest: f64,
    /// The largest of those that moved by much of themselves.
    far: f64,
    flips: bool,
    /// Whether one was positive, and whether one was negative.
    signs: [bool; 2],
    /// The widest move of the others.
    noise: f64,
    /// Of all its values.
    course: Course,
}

/// The widest move in any column, as a share of that column's largest magnitude.
pub(super) fn change(sides: [&Array; 2]) -> Result<(f64, Option<Doubt>), ReadError> {
    let (decoders, mut block) = (Decoder::pair(sides), Block::default());
    let mut columns = vec![Moved::default(); sides[0].shape[1] as usize];
    for region in regions(&sides) {
        let mut read = |side: usize| {
            sides[side].read(&region, &mut block).map_err(|error| error.in_side(side))?;
            Ok::<_, ReadError>(decoders[side].widen(&block, 0..block.len()))
        };
        let indices = (region.start[1]..region.start[1] + region.count[1]).cycle();
        for (index, (old, fresh)) in indices.zip(read(0)?.into_iter().zip(read(1)?)) {
            let (column, distance) = (&mut columns[index as usize], (old - fresh).abs());
            if decoders[0].counted.includes(old) {
                column.course.widen([old; 2]);
            }
            if distance > 0.0 && distance.is_finite() {
                (column.largest, column.widest) =
                    (column.largest.max(old.abs()), column.widest.max(distance));
                if distance >= LARGE * old.abs() {
                    column.far = column.far.max(old.abs().max(fresh.abs()));
                } else {
                    column.noise = column.noise.max(distance);
                }
                column.flips |= old * fresh <= 0.0;
                column.signs[usize::from(old < 0.0)] = true;
            }
        }
    }
    let all = columns.iter().map(|column| column.largest).fold(0.0, f64::max);
    columns.retain(|column| !(column.flips && is_rounding(column.largest.max(column.widest), all, false)));
    let hides_one = |column: &Moved| {
        let is_by_chance = column.signs == [true; 2] && LARGE * column.widest <= column.noise;
        !is_by_chance && !is_rounding(column.far, column.largest, true)
    };
    let is_on_offset = |Moved { widest, course, .. }: &Moved| {
        *widest > DEFAULT_RTOL * course.largest() && hides_in_offset(*widest, [course.low, course.high])
    };
    let size = columns.iter().map(|column| column.widest / column.largest).fold(f64::EPSILON, f64::max);
    let small = (size < LARGE && columns.iter().any(hides_one)).then_some(Doubt::SmallValue);
    Ok((size, small.max(columns.iter().any(is_on_offset).then_some(Doubt::Offset))))
}

/// Holds the first column of two arrays that have `passed` to the limit of an axis, if it is one. Gives its
/// judge if it fails.
pub(super) fn first_column(sides: [&Array; 2], passed: &Judge) -> Result<Option<Judge>, ReadError> {
    let (decoders, mut block, mut course) = (Decoder::pair(sides), Block::default(), Course::default());
    let mut column = |side: usize, region: &Region| {
        sides[side].read(region, &mut block).map_err(|error| error.in_side(side))?;
        let cells = decoders[side].cells(&block, 0..block.len());
        Ok::<_, ReadError>(Vec::from_iter(cells.into_iter().step_by(region.count[1] as usize)))
    };
    let leftmost = || regions(&sides).filter(|region| region.start[1] == 0);
    for region in leftmost() {
        column(0, &region)?
            .into_iter()
            .filter_map(|cell| cell.number())
            .for_each(|number| course.add(number.to_f64()));
        if course.turns_back() {
            return Ok(None);
        }
    }
    let Some(mut judge) = passed.for_axis(&course) else { return Ok(None) };
    for region in leftmost() {
        for (row, cells) in (region.start[0]..).zip(column(0, &region)?.into_iter().zip(column(1, &region)?))
        {
            judge.cells(cells.into(), || (row * sides[0].shape[1], String::new()));
        }
    }
    Ok((judge.differing() > 0).then_some(judge))
}

fn regions(arrays: &[&Array]) -> impl Iterator<Item = Region> + use<> {
    let tiling = Tiling::new(&arrays[0].shape, arrays);
    (0..tiling.count()).map(move |tile| tiling.region(tile))
}
