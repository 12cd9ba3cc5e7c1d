//! Reading. No byte leaves here before its block has matched its checksum.

use std::{fs::File, io, ops::Range};

use basemint_blobs::durable::if_exists;
use basemint_proto::Digest;
use bytes::Bytes;
use rustix::{
    buffer::spare_capacity,
    io::{pread, retry_on_intr},
};

use super::{Vault, Verification};
use crate::{
    failpoint::failpoint,
    fault::{Fault, Result},
    index::{BLOCK_SIZE, Entry, Page, Stamp},
    origin::Lease,
};

/// An open blob. It stays readable if the blob is collected meanwhile.
pub struct BlobReader {
    digest: Digest,
    file: File,
    stamp: Stamp,
    page: Page,
    _lease: Option<Lease>,
}

impl Vault {
    /// Whether this disk has it. The index can say yes, but only the files can say no.
    pub fn find(&self, digest: &Digest) -> Result<Option<Entry>> {
        match self.index.entry(digest)? {
            None => self.settle(digest, Verification::Stamp),
            indexed => Ok(indexed),
        }
    }

    pub fn open_blob(&self, digest: &Digest) -> Result<BlobReader> {
        let lease = self.lease(digest);
        if let Some(entry) = self.index.entry(digest)?
            && let Some(file) = if_exists(self.open_file(digest))?
        {
            return Ok(BlobReader::new(digest, file, entry, lease));
        }
        self.open_settled(digest, Verification::Stamp)
    }

    fn open_settled(&self, digest: &Digest, verification: Verification) -> Result<BlobReader> {
        let (lease, lock) = (self.lease(digest), self.locks.lock(digest)?);
        let entry = self.settle_or_fill(&lock, verification)?.ok_or_else(|| Fault::not_found(digest))?;
        Ok(BlobReader::new(digest, self.open_file(digest)?, entry, lease))
    }

    fn open_file(&self, digest: &Digest) -> io::Result<File> {
        failpoint("open the blob")?;
        Ok(fs_err::File::open(self.blobs.path_of(digest))?.into_parts().0)
    }
}

impl BlobReader {
    fn new(digest: &Digest, file: File, entry: Entry, lease: Option<Lease>) -> Self {
        Self { digest: *digest, file, stamp: entry.stamp, page: entry.first_page, _lease: lease }
    }

    pub fn stamp(&self) -> Stamp {
        self.stamp
    }

    /// The start of `range`, which must lie within the blob: as much as is in its first `blocks` blocks.
    pub fn read(&mut self, vault: &Vault, range: Range<u64>, blocks: u64) -> Result<Bytes> {
        if let Some(bytes) = self.read_verified(vault, &range, blocks)? {
            return Ok(bytes);
        }
        // The file or the index is wrong, and only the sha256 can say which.
        *self = vault.open_settled(&self.digest, Verification::Rehash)?;
        self.read_verified(vault, &range, blocks)?
            .ok_or_else(|| Fault::unavailable(format!("blob {} cannot be verified", self.digest)))
    }

    /// `None` if a block is short, differs from its sum, or has none.
    fn read_verified(&mut self, vault: &Vault, range: &Range<u64>, blocks: u64) -> Result<Option<Bytes>> {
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
                let Some(page) = vault.index.page(&self.digest, Page::number_for(block))? else {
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
