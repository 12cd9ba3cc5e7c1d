//! Uncompressed arrays whose elements lie at regular distances in a file.

use crate::array::{ArrayData, Block, ElementType, Region};
use crate::error::ReadError;
use crate::file::Source;

/// The most that is read at once to pick scattered elements out of.
const WINDOW_BYTES: u64 = 1 << 20;
/// Reading this many unwanted bytes costs about as much as another read.
const GAP_BYTES: u64 = 4096;

/// Element `[i, j, ..]` starts at `offset + i * strides[0] + j * strides[1] + ..`.
pub struct Strided {
    source: Source,
    offset: u64,
    strides: Vec<u64>,
    item_bytes: u64,
}

/// One axis of a region, with its step in the file and in the output, both in bytes.
#[derive(Clone, Copy)]
struct Axis {
    count: u64,
    in_file: u64,
    in_output: u64,
}

/// The byte strides of plain row-major storage. They saturate, which [`Strided::new`] then refuses.
pub fn row_major(shape: &[u64], item_bytes: u64) -> Vec<u64> {
    (0..shape.len())
        .map(|axis| shape[axis + 1..].iter().copied().fold(item_bytes, u64::saturating_mul))
        .collect()
}

impl Strided {
    /// Fails if the array's last element lies beyond the end of the file.
    pub fn new(
        source: &Source,
        offset: u64,
        shape: &[u64],
        strides: Vec<u64>,
        item_bytes: u64,
    ) -> Result<Self, ReadError> {
        if !shape.contains(&0) {
            let reaches = shape.iter().zip(&strides).map(|(side, stride)| stride.saturating_mul(side - 1));
            source.require(offset, reaches.fold(item_bytes, u64::saturating_add))?;
        }
        Ok(Self { source: source.clone(), offset, strides, item_bytes })
    }

    /// Reads the items as numbers. `element` must have the items' size.
    pub fn numbers(self, element: ElementType, big_endian: bool) -> impl ArrayData + use<> {
        Numbers { items: self, element, big_endian }
    }

    fn read_into(&self, region: &Region, output: &mut [u8]) -> Result<(), ReadError> {
        if output.len() as u64 != region.len() as u64 * self.item_bytes {
            return Err(ReadError::new("the size of an element does not match its type"));
        }
        self.read_placed(region, &row_major(&region.count, self.item_bytes), output)
    }

    /// Copies the region's items into a box of a larger array, whose byte strides are `placing`.
    pub fn read_placed(&self, region: &Region, placing: &[u64], output: &mut [u8]) -> Result<(), ReadError> {
        let steps = self.strides.iter().zip(placing);
        let axes = region.count.iter().zip(steps).map(|(&count, (&in_file, &in_output))| Axis {
            count,
            in_file,
            in_output,
        });
        let mut axes: Vec<Axis> = axes.filter(|axis| axis.count > 1).collect();
        axes.sort_by_key(|axis| std::cmp::Reverse(axis.in_file));
        let start: u64 = region.start.iter().zip(&self.strides).map(|(index, stride)| index * stride).sum();
        self.read_axes(&mut axes, self.offset + start, output)
    }

    /// Halves the widest axis until what is left is worth one read.
    fn read_axes(&self, axes: &mut [Axis], offset: u64, output: &mut [u8]) -> Result<(), ReadError> {
        let (mut run, mut inner) = (self.item_bytes, axes.len());
        while inner > 0 && axes[inner - 1].in_file == run && axes[inner - 1].in_output == run {
            inner -= 1;
            run *= axes[inner].count;
        }
        if inner == 0 {
            return self.source.read_at(offset, &mut output[..run as usize]);
        }
        let span = self.item_bytes + axes.iter().map(|axis| (axis.count - 1) * axis.in_file).sum::<u64>();
        let runs: u64 = axes[..inner].iter().map(|axis| axis.count).product();
        if span <= WINDOW_BYTES && span <= runs * (run + GAP_BYTES) {
            gather(&axes[..inner], run as usize, &self.source.read_vec(offset, span)?, output);
            return Ok(());
        }
        let whole = axes[0];
        for (skipped, count) in [(0, whole.count / 2), (whole.count / 2, whole.count.div_ceil(2))] {
            axes[0].count = count;
            let rest = &mut axes[usize::from(count == 1)..];
            self.read_axes(
                rest,
                offset + skipped * whole.in_file,
                &mut output[(skipped * whole.in_output) as usize..],
            )?;
        }
        axes[0] = whole;
        Ok(())
    }
}

fn gather(axes: &[Axis], run: usize, window: &[u8], output: &mut [u8]) {
    let Some((axis, inner)) = axes.split_first() else { return };
    for index in 0..axis.count {
        let from = &window[(index * axis.in_file) as usize..];
        let to = &mut output[(index * axis.in_output) as usize..];
        match run {
            _ if !inner.is_empty() => gather(inner, run, from, to),
            // Copies of a constant size are single moves.
            4 => to[..4].copy_from_slice(&from[..4]),
            8 => to[..8].copy_from_slice(&from[..8]),
            _ => to[..run].copy_from_slice(&from[..run]),
        }
    }
}

struct Numbers {
    items: Strided,
    element: ElementType,
    big_endian: bool,
}

impl ArrayData for Numbers {
    fn read(&self, region: &Region, into: &mut Block) -> Result<(), ReadError> {
        self.items.read_into(region, into.bytes_mut(self.element, region.len()))?;
        into.make_native(self.big_endian);
        Ok(())
    }
}
