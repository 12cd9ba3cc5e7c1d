//! Reading a file. No byte leaves here before its block has matched its checksum.

use std::{fs::File, io, ops::Range};

use basemint_proto::Digest;
use bytes::Bytes;
use rustix::{
    buffer::spare_capacity,
    io::{pread, retry_on_intr},
};

use crate::{
    failpoint::failpoint,
    fault::Result,
    index::{BLOCK_SIZE, Entry, Index, Page, Stamp},
};

/// It stays readable if the blob is collected meanwhile.
pub struct OpenFile {
    pub digest: Digest,
    pub stamp: Stamp,
    file: File,
    page: Page,
}

impl OpenFile {
    pub(super) fn new(digest: &Digest, file: File, entry: Entry) -> Self {
        Self { digest: *digest, file, stamp: entry.stamp, page: entry.first_page }
    }

    /// `None` if a block is short, differs from its sum, or has none. The file or the index is then wrong, and
    /// only the sha256 can say which.
    pub fn read(&mut self, index: &Index, range: &Range<u64>, blocks: u64) -> Result<Option<Bytes>> {
        let first = range.start / BLOCK_SIZE;
        let start = first * BLOCK_SIZE;
        let end =
            range.end.next_multiple_of(BLOCK_SIZE).min(start + blocks * BLOCK_SIZE).min(self.stamp.size);
        failpoint("read the blob")?;
        // Unlike `read_exact_at`, this need not zero the buffer first.
        let mut buffer = Vec::with_capacity((end - start) as usize);
        while let position = start + buffer.len() as u64
            && position < end
        {
            let read = retry_on_intr(|| pread(&self.file, spare_capacity(&mut buffer), position));
            if read.map_err(io::Error::from)? == 0 {
                return Ok(None);
            }
        }
        for (block, bytes) in (first..).zip(buffer.chunks(BLOCK_SIZE as usize)) {
            if self.page.number != Page::number_for(block) {
                let Some(page) = index.page(&self.digest, Page::number_for(block))? else {
                    return Ok(None);
                };
                self.page = page;
            }
            if !self.page.vouches_for(block, bytes) {
                return Ok(None);
            }
        }
        Ok(Some(
            Bytes::from(buffer).slice((range.start - start) as usize..(range.end.min(end) - start) as usize),
        ))
    }
}
