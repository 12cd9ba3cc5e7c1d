//! Judges two images of one size, pixel by pixel.

use crate::outcome::{Change, Difference, Finding, Outcome};
use crate::rules::KeyRules;
use basemint_model::{Block, Key, ReadError};

/// One level of 255, in the 16-bit levels that both depths are compared in.
const LEVEL: u16 = 257;

pub(crate) struct PixelJudge {
    threshold: f64,
    share: f64,
    rule: String,
    differing: u64,
    /// The largest change, and the position of its pixel.
    largest: (u16, u64),
}

impl PixelJudge {
    pub fn new(rules: &KeyRules) -> Self {
        let (threshold, share, rule) = rules.judge.pixels();
        Self { threshold, share, rule, differing: 0, largest: (0, 0) }
    }

    /// How far the pixel moved, in levels of 255, or 0 if that is within the threshold.
    #[inline]
    pub fn pixel(&mut self, [baseline, new]: [&[u16; 4]; 2], position: u64) -> u8 {
        // The colour of a pixel that neither image shows does not count.
        let shown = baseline.iter().zip(new).filter(|_| baseline[3] > 0 || new[3] > 0);
        let distance = shown.map(|(old, fresh)| old.abs_diff(*fresh)).max().unwrap_or(0);
        if distance > self.largest.0 {
            self.largest = (distance, position);
        }
        let differs = f64::from(distance) > self.threshold * f64::from(LEVEL);
        self.differing += u64::from(differs);
        if differs { distance.div_ceil(LEVEL) as u8 } else { 0 }
    }

    pub fn finish(self, key: &Key, [width, height]: [u64; 2]) -> Outcome {
        let (Self { threshold, share, rule, differing, largest: (largest, position) }, total) =
            (self, width * height);
        if differing as f64 <= share * total as f64 {
            return Outcome::SAME;
        }
        let at = format!("x={}, y={}", position % width, position / width);
        let largest = f64::from(largest) / f64::from(LEVEL);
        let pixels = Difference::Pixels { differing, total, largest, at, threshold, share, rule };
        Finding::new(key.shown(), Change::Pixels(differing as f64 / total as f64), pixels).into()
    }
}

pub(crate) fn levels(block: &Block) -> Result<Vec<u16>, ReadError> {
    match block {
        Block::U8(levels) => Ok(levels.iter().map(|&level| u16::from(level) * LEVEL).collect()),
        Block::U16(levels) => Ok(levels.clone()),
        _ => Err(ReadError::new("an image must have 8 or 16 bits per channel")),
    }
}
