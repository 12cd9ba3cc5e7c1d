//! Two images, scaled down, and where they differ.

use crate::ReadError;
use crate::engine::{LEVEL, image_size, levels, pixel_distance};
use crate::model::{Array, Block, Region};

/// The most pixels along a side of a picture.
const SIDE: u64 = 900;
/// How many pixels of a row are read at once.
const RUN: u64 = 1 << 16;

pub struct Picture {
    /// The image's own width and height.
    pub original: [u64; 2],
    pub size: [usize; 2],
    /// Red, green, blue and alpha, row by row. Each is the mean of those that it covers.
    pub pixels: Vec<[u8; 4]>,
}

pub struct Images {
    pub pictures: [Picture; 2],
    /// For each pixel, the largest change beyond the threshold among those that it covers, in levels of 255.
    /// None if the images differ in size.
    pub changes: Option<Vec<u8>>,
}

pub(super) fn images(sides: [&Array; 2], threshold: f64) -> Result<Images, ReadError> {
    let pictures = [picture(sides[0])?, picture(sides[1])?];
    if pictures[0].original != pictures[1].original {
        return Ok(Images { pictures, changes: None });
    }
    let (grid, mut blocks) = (Grid::new(pictures[0].original), <[Block; 2]>::default());
    let mut changes = vec![0; pictures[0].pixels.len()];
    for run in grid.runs() {
        sides[0].read(&run, &mut blocks[0])?;
        sides[1].read(&run, &mut blocks[1])?;
        let (old, fresh) = (levels(&blocks[0])?, levels(&blocks[1])?);
        for (cell, (old, fresh)) in grid.cells(&run).zip(old.as_chunks().0.iter().zip(fresh.as_chunks().0)) {
            let distance = pixel_distance(old, fresh);
            if f64::from(distance) > threshold * f64::from(LEVEL) {
                changes[cell] = changes[cell].max(distance.div_ceil(LEVEL) as u8);
            }
        }
    }
    Ok(Images { pictures, changes: Some(changes) })
}

fn picture(image: &Array) -> Result<Picture, ReadError> {
    let (grid, mut block) = (Grid::new(image_size(image)?), Block::default());
    // The sum of each channel, and then the count.
    let mut sums = vec![[0_u64; 5]; grid.size[0] * grid.size[1]];
    for run in grid.runs() {
        image.read(&run, &mut block)?;
        for (cell, pixel) in grid.cells(&run).zip(levels(&block)?.as_chunks::<4>().0) {
            sums[cell]
                .iter_mut()
                .zip(pixel.iter().chain(&[LEVEL]))
                .for_each(|(sum, level)| *sum += u64::from(*level));
        }
    }
    let mean = |sum: [u64; 5]| [0, 1, 2, 3].map(|channel| (sum[channel] / sum[4].max(1)) as u8);
    Ok(Picture { original: grid.original, size: grid.size, pixels: sums.into_iter().map(mean).collect() })
}

/// Square blocks of pixels, each of which becomes one.
struct Grid {
    original: [u64; 2],
    step: u64,
    size: [usize; 2],
}

impl Grid {
    fn new(original: [u64; 2]) -> Self {
        let step = original[0].max(original[1]).div_ceil(SIDE).max(1);
        Self { original, step, size: original.map(|side| side.div_ceil(step) as usize) }
    }

    fn runs(&self) -> impl Iterator<Item = Region> {
        let [width, height] = self.original;
        let run = move |y, x: u64| Region { start: vec![y, x, 0], count: vec![1, RUN.min(width - x), 4] };
        (0..height).flat_map(move |y| (0..width).step_by(RUN as usize).map(move |x| run(y, x)))
    }

    /// The block of each pixel of `run`.
    fn cells(&self, run: &Region) -> impl Iterator<Item = usize> {
        let row = (run.start[0] / self.step) as usize * self.size[0];
        (run.start[1]..).map(move |x| row + (x / self.step) as usize)
    }
}
