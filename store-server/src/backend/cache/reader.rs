//! An open blob of a cache. It may begin as a stream, and go on as a file.

use std::{ops::Range, sync::Arc};

use basemint_proto::Digest;
use bytes::Bytes;

use super::{Cache, copies::Lease, stream::Stream};
use crate::{
    backend::{
        OpenBlob,
        files::{OpenFile, Verification},
        unverifiable,
    },
    fault::Result,
    index::Stamp,
};

pub struct Reader {
    pub cache: Arc<Cache>,
    pub digest: Digest,
    pub stamp: Stamp,
    pub source: Source,
    pub _lease: Lease,
}

pub enum Source {
    File(OpenFile),
    Stream(Box<Stream>),
}

impl Reader {
    /// `None` if the source cannot vouch for the bytes.
    fn try_read(&mut self, range: &Range<u64>, blocks: u64) -> Result<Option<Bytes>> {
        match &mut self.source {
            Source::File(file) => file.read(&self.cache.local.index, range, blocks),
            Source::Stream(stream) => stream.read(range, blocks),
        }
    }
}

impl OpenBlob for Reader {
    fn stamp(&self) -> Stamp {
        self.stamp
    }

    fn read(&mut self, range: Range<u64>, blocks: u64) -> Result<Bytes> {
        if let Some(bytes) = self.try_read(&range, blocks)? {
            return Ok(bytes);
        }
        let verification = match self.source {
            Source::File(_) => Verification::Rehash,
            Source::Stream(_) => Verification::Stamp,
        };
        let file = self.cache.open_settled(&self.cache.local.files.lock(&self.digest)?, verification)?;
        // The size that the reader was told was that of an object which has been mended since.
        if file.stamp.size != self.stamp.size {
            return Err(unverifiable(&self.digest));
        }
        self.source = Source::File(file);
        self.try_read(&range, blocks)?.ok_or_else(|| unverifiable(&self.digest))
    }
}
