//! Block checksums, which let a read verify just the part of a blob that it sends.

use std::{
    io::{self, Read, Seek, Write},
    ops::Range,
    path::Path,
};

use bytes::Bytes;
use tempfile::SpooledTempFile;

pub const BLOCK_SIZE: u64 = 64 * 1024;
/// The first 128 bits of a block's BLAKE3 hash.
const SUM_SIZE: usize = 16;
const BLOCKS_PER_PAGE: u64 = 256;
pub const PAGE_SIZE: usize = BLOCKS_PER_PAGE as usize * SUM_SIZE;
/// The sums of 256 MiB. Those of a larger blob wait in a file, so that memory does not grow with it.
const SUMS_IN_MEMORY: usize = 16 * PAGE_SIZE;

/// The sums of 16 MiB of a blob: the unit in which they are stored and fetched.
#[derive(Clone, Debug)]
pub struct Page {
    pub number: u32,
    pub sums: Vec<u8>,
}

impl Page {
    pub fn number_for(block: u64) -> u32 {
        (block / BLOCKS_PER_PAGE) as u32
    }

    pub fn vouches_for(&self, block: u64, bytes: &[u8]) -> bool {
        let at = (block % BLOCKS_PER_PAGE) as usize * SUM_SIZE;
        self.sums.get(at..at + SUM_SIZE) == Some(&blake3::hash(bytes).as_bytes()[..SUM_SIZE])
    }
}

/// Computes the sums of bytes that arrive in pieces of any size.
pub struct Summer {
    block: blake3::Hasher,
    sums: SpooledTempFile,
}

impl Summer {
    pub fn new(spill_dir: &Path) -> Self {
        Self { block: blake3::Hasher::new(), sums: tempfile::spooled_tempfile_in(SUMS_IN_MEMORY, spill_dir) }
    }

    pub fn update(&mut self, mut bytes: &[u8]) -> io::Result<()> {
        while !bytes.is_empty() {
            let room = (BLOCK_SIZE - self.block.count()) as usize;
            let (head, rest) = bytes.split_at(room.min(bytes.len()));
            if self.block.update(head).count() == BLOCK_SIZE {
                self.end_block()?;
            }
            bytes = rest;
        }
        Ok(())
    }

    pub fn finish(mut self) -> io::Result<Sums> {
        if self.block.count() > 0 {
            self.end_block()?;
        }
        Ok(Sums(self.sums))
    }

    fn end_block(&mut self) -> io::Result<()> {
        self.sums.write_all(&self.block.finalize().as_bytes()[..SUM_SIZE])?;
        self.block.reset();
        Ok(())
    }
}

/// All the sums of one blob.
pub struct Sums(SpooledTempFile);

impl Sums {
    /// Empty past the blob's end.
    pub fn page(&mut self, number: u32) -> io::Result<Page> {
        self.0.seek(io::SeekFrom::Start(u64::from(number) * PAGE_SIZE as u64))?;
        let mut sums = Vec::new();
        (&mut self.0).take(PAGE_SIZE as u64).read_to_end(&mut sums)?;
        Ok(Page { number, sums })
    }
}

/// Even an empty blob has its first page.
pub fn page_count(size: u64) -> u32 {
    size.div_ceil(BLOCK_SIZE * BLOCKS_PER_PAGE).max(1) as u32
}

/// The bytes of the first `blocks` blocks that `range` touches, in a blob of this size.
pub fn blocks_around(range: &Range<u64>, blocks: u64, size: u64) -> Range<u64> {
    let start = range.start / BLOCK_SIZE * BLOCK_SIZE;
    start..range.end.next_multiple_of(BLOCK_SIZE).min(start + blocks * BLOCK_SIZE).min(size)
}

/// What `range` has of `bytes`, which are those of `span`.
pub fn cut_to(range: &Range<u64>, span: &Range<u64>, bytes: Vec<u8>) -> Bytes {
    Bytes::from(bytes)
        .slice((range.start - span.start) as usize..(range.end.min(span.end) - span.start) as usize)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sums_of_a_large_blob_leave_memory_and_still_vouch_for_each_block() {
        let scratch = tempfile::tempdir().unwrap();
        let block = |number: u64| number.to_le_bytes().repeat(BLOCK_SIZE as usize / 8);
        let blocks = 17 * BLOCKS_PER_PAGE;
        let mut summer = Summer::new(scratch.path());
        for number in 0..blocks {
            block(number).chunks(50_000).for_each(|piece| summer.update(piece).unwrap());
        }
        summer.update(b"tail").unwrap();
        let mut sums = summer.finish().unwrap();

        assert!(sums.0.is_rolled());
        assert_eq!(page_count(blocks * BLOCK_SIZE + 4), 18);
        for number in [0, 255, 256, blocks - 1] {
            let page = sums.page(Page::number_for(number)).unwrap();
            assert!(page.vouches_for(number, &block(number)));
            assert!(!page.vouches_for(number, &block(number + 1)));
        }
        assert!(sums.page(17).unwrap().vouches_for(blocks, b"tail"));
        assert!(!sums.page(17).unwrap().vouches_for(blocks + 1, b""));
    }
}
