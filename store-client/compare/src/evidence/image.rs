//! Two images, scaled down, and where they differ.

/// The most pixels along a side of a picture.
const SIDE: u64 = 900;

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

/// Square blocks of an image's pixels, each of which becomes one.
pub(crate) struct Canvas {
    original: [u64; 2],
    step: u64,
    size: [usize; 2],
    /// The sum of each channel, and then the count.
    sums: Vec<[u64; 5]>,
}

impl Canvas {
    pub fn new(original: [u64; 2]) -> Self {
        let step = original[0].max(original[1]).div_ceil(SIDE).max(1);
        let size = original.map(|side| side.div_ceil(step) as usize);
        Self { original, step, size, sums: vec![[0; 5]; size[0] * size[1]] }
    }

    pub fn blocks(&self) -> usize {
        self.sums.len()
    }

    /// Of the pixel at a row-major position.
    pub fn block(&self, position: u64) -> usize {
        let [x, y] =
            [position % self.original[0], position / self.original[0]].map(|at| (at / self.step) as usize);
        y * self.size[0] + x
    }

    /// The pixel is in 16-bit levels.
    pub fn add(&mut self, position: u64, pixel: &[u16; 4]) {
        let block = self.block(position);
        self.sums[block]
            .iter_mut()
            .zip(pixel.iter().chain(&[1]))
            .for_each(|(sum, level)| *sum += u64::from(*level));
    }

    pub fn picture(self) -> Picture {
        let mean = |sum: [u64; 5]| [0, 1, 2, 3].map(|channel| ((sum[channel] / sum[4].max(1)) >> 8) as u8);
        Picture {
            original: self.original,
            size: self.size,
            pixels: self.sums.into_iter().map(mean).collect(),
        }
    }
}
