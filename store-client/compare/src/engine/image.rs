//! Compares two images pixel by pixel.

use super::Comparison;
use super::arrays::ArrayPair;
use crate::key::Key;
use crate::model::{Array, Block};
use crate::{Aspect, Difference, ReadError, Severity};

const CHANNELS: usize = 4;
/// One level of 255, in the 16-bit levels that both depths are compared in.
pub(crate) const LEVEL: u16 = 257;

impl Comparison<'_> {
    pub(super) fn images(&mut self, key: &Key, baseline: &Array, new: &Array) -> Result<(), ReadError> {
        let ([width, height], new_size) = (size(baseline)?, size(new)?);
        if [width, height] != new_size {
            let spell = |[width, height]: [u64; 2]| format!("{width}x{height} pixels");
            self.add_change(key.shown(), Aspect::Size, spell([width, height]), spell(new_size));
            return Ok(());
        }
        let settings = self.rules.settings(key);
        let threshold = settings.get(|rule| rule.pixel_threshold).unwrap_or(0.0);
        let share = settings.get(|rule| rule.pixel_share).unwrap_or(0.0);

        let pair = ArrayPair::new(key, baseline, new);
        let (mut differing, mut largest, mut largest_at) = (0_u64, 0, 0);
        let mut blocks = Default::default();
        for tile in 0..pair.tiling.count() {
            let region = pair.read(tile, &mut blocks)?;
            let (old, fresh) = (levels(&blocks[0])?, levels(&blocks[1])?);
            let pixels = old.as_chunks::<CHANNELS>().0.iter().zip(fresh.as_chunks::<CHANNELS>().0);
            for (offset, (old, fresh)) in (0..).step_by(CHANNELS).zip(pixels) {
                let distance = distance(old, fresh);
                differing += u64::from(f64::from(distance) > threshold * f64::from(LEVEL));
                if distance > largest {
                    (largest, largest_at) =
                        (distance, region.position(offset, &baseline.shape) / CHANNELS as u64);
                }
            }
        }

        self.compared_any = true;
        let total = width * height;
        if differing as f64 > share * total as f64 {
            let rule =
                settings.origin(&[|rule| rule.pixel_threshold.is_some(), |rule| rule.pixel_share.is_some()]);
            let at = format!("x={}, y={}", largest_at % width, largest_at / width);
            let largest = f64::from(largest) / f64::from(LEVEL);
            let pixels = Difference::Pixels { differing, total, largest, at, threshold, share, rule };
            self.add(key.shown(), Severity::relative(differing as f64 / total as f64), pixels);
        }
        Ok(())
    }
}

/// The largest change in a channel. The colour of a pixel that neither image shows does not count.
pub(crate) fn distance(baseline: &[u16; CHANNELS], new: &[u16; CHANNELS]) -> u16 {
    if baseline[3] == 0 && new[3] == 0 {
        return 0;
    }
    baseline.iter().zip(new).map(|(old, fresh)| old.abs_diff(*fresh)).max().unwrap_or(0)
}

pub(crate) fn size(image: &Array) -> Result<[u64; 2], ReadError> {
    match image.shape[..] {
        [height, width, 4] => Ok([width, height]),
        _ => Err(ReadError::new("an image must have four channels")),
    }
}

pub(crate) fn levels(block: &Block) -> Result<Vec<u16>, ReadError> {
    match block {
        Block::U8(levels) => Ok(levels.iter().map(|&level| u16::from(level) * LEVEL).collect()),
        Block::U16(levels) => Ok(levels.clone()),
        _ => Err(ReadError::new("an image must have 8 or 16 bits per channel")),
    }
}
