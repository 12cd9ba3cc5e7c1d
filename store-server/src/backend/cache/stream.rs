//! Reads a large blob that is not cached. No byte leaves here before its block has matched the bucket's sums.

use std::{ops::Range, sync::Arc};

use basemint_proto::BlobInfo;
use bytes::Bytes;

use super::{
    Cache,
    fill::{Fill, State},
    pipe::Pipe,
};
use crate::{
    backend::{Extent, sums::BucketSums, unverifiable},
    fault::Result,
    index::{BLOCK_SIZE, Page, blocks_around, cut_to},
};

/// The sums of 256 MiB.
const PAGES_PER_REQUEST: u32 = 16;

pub struct Stream {
    cache: Arc<Cache>,
    sums: Arc<BucketSums>,
    blob: BlobInfo,
    extent: Extent,
    /// Where the bytes come from while it is near. Otherwise they come from the pipe.
    fill: Option<Arc<Fill>>,
    pipe: Pipe,
    pages: Vec<Page>,
    has_begun: bool,
}

impl Stream {
    pub fn new(cache: Arc<Cache>, sums: Arc<BucketSums>, blob: BlobInfo, extent: Extent) -> Self {
        let fill = cache.fills.get(&blob.digest);
        Self { cache, sums, blob, extent, fill, pipe: Pipe::default(), pages: Vec::new(), has_begun: false }
    }

    /// `None` if the reader is to go on with the cache's copy, and to fetch that if need be.
    pub fn read(&mut self, range: &Range<u64>, blocks: u64) -> Result<Option<Bytes>> {
        let is_first = !std::mem::replace(&mut self.has_begun, true);
        if is_first && self.fill.is_none() && self.is_worth_caching(range) {
            let lock = self.cache.local.files.lock(&self.blob.digest)?;
            if self.cache.has_indexed(&lock.digest) {
                return Ok(None);
            }
            self.fill = self.cache.start_filling(&lock, self.blob.size, None);
        }
        let span = blocks_around(range, blocks, self.blob.size);
        let until = range.end.next_multiple_of(BLOCK_SIZE).min(self.blob.size);
        let followed = self.fill.clone().filter(|fill| !fill.is_far_from(span.start));
        let mut staged = None;
        if let Some(fill) = followed {
            match fill.wait_for(span.end, &self.cache.waiting)? {
                State::Written(_) => staged = fill.read(&span)?,
                State::Kept => return Ok(None),
                State::Refuted(fault) => return Err(fault),
                State::Failed => self.fill = None,
            }
        }
        if !self.load_pages(&span, until)? && !self.have_pages_made(&span, until)? {
            return self.wait_for_the_whole();
        }
        let bytes = staged.map_or_else(|| self.read_past_the_cache(&span, until), Ok)?;
        if self.is_vouched_for(&span, &bytes) {
            return Ok(Some(cut_to(range, &span, bytes)));
        }
        self.cache.suspect(&self.blob.digest);
        // Only the sha256 can say whether the blob is lost. An answer that has begun does not wait for that.
        if is_first { self.wait_for_the_whole() } else { Err(unverifiable(&self.blob.digest)) }
    }

    /// Once ranges have cost as much as the whole would have, the next one fetches it.
    fn is_worth_caching(&self, range: &Range<u64>) -> bool {
        self.extent == Extent::Whole
            || *range == (0..self.blob.size)
            || self.cache.fills.passed(&self.blob.digest) >= Some(self.blob.size)
    }

    fn read_past_the_cache(&mut self, span: &Range<u64>, until: u64) -> Result<Vec<u8>> {
        let _turn = self.cache.waiting.enter()?;
        let bytes = self.pipe.read(self.sums.remote(), self.blob, span, until)?;
        self.cache.fills.note_passed(&self.blob.digest, bytes.len() as u64);
        // Its request is paid for, so this reader follows no fill from here on.
        self.fill = None;
        Ok(bytes)
    }

    /// Whether the sums of `span` are at hand afterwards.
    fn load_pages(&mut self, span: &Range<u64>, until: u64) -> Result<bool> {
        let [first, last, last_wanted] =
            [span.start, span.end - 1, until - 1].map(|offset| Page::number_for(offset / BLOCK_SIZE));
        let covers =
            |pages: &[Page]| (first..=last).all(|number| pages.iter().any(|page| page.number == number));
        if !covers(&self.pages) {
            let _turn = self.cache.waiting.enter()?;
            self.pages = self.sums.pages(self.blob, first..=last_wanted.min(first + PAGES_PER_REQUEST - 1));
        }
        Ok(covers(&self.pages))
    }

    /// A blob with no sums that the disk has no room for is read twice: to make them, and to be sent.
    fn have_pages_made(&mut self, span: &Range<u64>, until: u64) -> Result<bool> {
        let (cache, digest) = (self.cache.clone(), self.blob.digest);
        if self.fill.is_some() || !self.sums.may_write() || cache.make_room_for(self.blob.size) {
            return Ok(false);
        }
        let lock = cache.local.files.lock(&digest)?;
        // Another reader may have had them made meanwhile.
        Ok(self.load_pages(span, until)?
            || cache.sum_up(&lock).and_then(|()| self.load_pages(span, until))?)
    }

    fn is_vouched_for(&self, span: &Range<u64>, bytes: &[u8]) -> bool {
        (span.start / BLOCK_SIZE..).zip(bytes.chunks(BLOCK_SIZE as usize)).all(|(block, bytes)| {
            let page = self.pages.iter().find(|page| page.number == Page::number_for(block));
            page.is_some_and(|page| page.vouches_for(block, bytes))
        })
    }

    fn wait_for_the_whole(&mut self) -> Result<Option<Bytes>> {
        self.pipe = Pipe::default();
        let fill = self.fill.take().or_else(|| self.cache.fills.get(&self.blob.digest));
        fill.map(|fill| fill.wait_for_verdict(&self.cache.waiting)).transpose().map(|_| None)
    }
}
