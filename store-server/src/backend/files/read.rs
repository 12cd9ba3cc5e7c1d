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
    index::{BLOCK_SIZE, Entry, Index, Page, Stamp, blocks_around, cut_to},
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
        let span = blocks_around(range, blocks, self.stamp.size);
        failpoint("read the blob")?;
        let Some(buffer) = read_span(&self.file, &span)? else { return Ok(None) };
        for (block, bytes) in (span.start / BLOCK_SIZE..).zip(buffer.chunks(BLOCK_SIZE as usize)) {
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
        Ok(Some(cut_to(range, &span, buffer)))
    }
}

/// Unverified. `None` if the file ends before the span does.
pub fn read_span(file: &File, span: &Range<u64>) -> io::Result<Option<Vec<u8>>> {
    // Unlike `read_exact_at`, this need not zero the buffer first.
    let mut buffer = Vec::with_capacity((span.end - span.start) as usize);
    while let position = span.start + buffer.len() as u64
        && position < span.end
    {
        if retry_on_intr(|| pread(file, spare_capacity(&mut buffer), position))? == 0 {
            return Ok(None);
        }
    }
    Ok(Some(buffer))
}
