//! The shuffle filter, which stores the first byte of every item, then every second byte, and so on.

use std::io::{self, BufReader};

use positioned_io::ReadAt;

use super::pour;
use basemint_model::binary::unsupported;
use basemint_model::limits::MIB;
use basemint_model::scratch::Scratch;
use basemint_model::{ReadError, Source};

/// Items that are put together at once, within the processor's cache.
const STEP_ITEMS: u64 = 16 << 10;
const WIDEST_ITEM_BYTES: u64 = 4 * MIB;

pub(super) fn undo(planes: Source, item_bytes: u64, scratch: &Scratch) -> Result<Source, ReadError> {
    let len = planes.len();
    if item_bytes <= 1 || len / item_bytes <= 1 {
        return Ok(planes);
    }
    let items = Source::new(Unshuffled { planes, item_bytes, items: len / item_bytes }, len);
    match item_bytes {
        ..=8 => Ok(items),
        // Each field of a wide record would put the whole record together again.
        9..=WIDEST_ITEM_BYTES => scratch.store(len, |output| {
            let step = (WIDEST_ITEM_BYTES / item_bytes * item_bytes).min(len);
            pour(BufReader::with_capacity(step as usize, items.stream()), output)
        }),
        _ => Err(unsupported(format_args!("an item of more than {} MiB", WIDEST_ITEM_BYTES / MIB))),
    }
}

/// Puts items together as they are read, which spares a second copy of the chunk.
struct Unshuffled {
    planes: Source,
    item_bytes: u64,
    items: u64,
}

impl Unshuffled {
    /// Fills `output` with whole items.
    fn read_items(&self, first: u64, output: &mut [u8]) -> io::Result<()> {
        let count = output.len() / self.item_bytes as usize;
        let mut planes = vec![0; output.len()];
        for (index, plane) in (0..).zip(planes.chunks_exact_mut(count)) {
            self.planes.read_exact_at(index * self.items + first, plane)?;
        }
        interleaved(&planes, self.item_bytes as usize, output);
        Ok(())
    }
}

/// `planes` are not empty, and hold whole items.
pub(super) fn interleaved(planes: &[u8], item_bytes: usize, output: &mut [u8]) {
    match item_bytes {
        2 => interleave::<2>(planes, output),
        4 => interleave::<4>(planes, output),
        8 => interleave::<8>(planes, output),
        width => {
            for (index, plane) in planes.chunks_exact(planes.len() / width).enumerate() {
                output[index..].iter_mut().step_by(width).zip(plane).for_each(|(to, from)| *to = *from);
            }
        }
    }
}

/// With a constant width, this compiles to vector shuffles.
fn interleave<const WIDTH: usize>(planes: &[u8], output: &mut [u8]) {
    let items = output.as_chunks_mut::<WIDTH>().0;
    let count = items.len();
    let planes: [&[u8]; WIDTH] = std::array::from_fn(|index| &planes[index * count..][..count]);
    for (index, item) in items.iter_mut().enumerate() {
        *item = std::array::from_fn(|byte| planes[byte][index]);
    }
}

impl ReadAt for Unshuffled {
    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<usize> {
        let (first, within) = (offset / self.item_bytes, (offset % self.item_bytes) as usize);
        if first >= self.items {
            // Bytes that make no whole item stay as they were.
            return ReadAt::read_at(&self.planes, offset, buffer);
        }
        let count = (buffer.len() as u64 / self.item_bytes).min(self.items - first).min(STEP_ITEMS);
        if within == 0 && count > 0 {
            let len = (count * self.item_bytes) as usize;
            return self.read_items(first, &mut buffer[..len]).map(|()| len);
        }
        let mut item = vec![0; self.item_bytes as usize];
        self.read_items(first, &mut item)?;
        item.read_at(within as u64, buffer)
    }
}
