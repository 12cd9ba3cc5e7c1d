//! Block sums beside a bucket's blobs, with which a daemon can verify part of a blob that it has never seen.
//!
//! They are derived, so a failure to read or write them costs time and nothing else.
//!
//! `.basemint/sums/<sha256>` has a page for each 16 MiB of the blob: the first 16 bytes of the BLAKE3 hash of each
//! 64 KiB block, and then the page's seal. A seal has no secret, so it catches damage and no forger who can write to
//! the bucket. Only the sha256 puts a blob into a cache, or makes it a 404.

use std::{io::Write, ops::RangeInclusive, sync::Arc};

use basemint_blobs::{Download, Hashed, Source, Staged, StoreError, bucket::sums_key};
use basemint_proto::BlobInfo;
use bytes::Bytes;
use futures_util::TryStreamExt;

use super::Staging;
use crate::{
    fault::Result,
    index::{PAGE_SIZE, Page, Sums, page_count},
    remote::BlockingBucket,
};

/// A blob of up to this size has no sums: a response's first chunk is all of it.
pub const FETCHED_WHOLE: u64 = 1 << 20;
const SEALED_PAGE_SIZE: usize = PAGE_SIZE + blake3::OUT_LEN;

/// It follows each page, and binds it to its place. So a page that is damaged, cut or of another blob is known to
/// be, and is never held against the blob.
fn seal(blob: BlobInfo, page: &Page) -> blake3::Hash {
    let mut hasher = blake3::Hasher::new_derive_key("basemint block sums 1");
    hasher.update(blob.digest.as_bytes()).update(&blob.size.to_be_bytes());
    hasher.update(&page.number.to_be_bytes()).update(&page.sums).finalize()
}

/// The sound pages among `bytes`, which start at page `first`.
fn unseal(blob: BlobInfo, first: u32, bytes: &[u8]) -> Vec<Page> {
    let sound = (first..).zip(bytes.chunks(SEALED_PAGE_SIZE)).filter_map(|(number, sealed)| {
        let (sums, found) = sealed.split_last_chunk::<{ blake3::OUT_LEN }>()?;
        Some(Page { number, sums: sums.to_vec() }).filter(|page| seal(blob, page) == *found)
    });
    sound.collect()
}

fn write_sealed(blob: BlobInfo, sums: &mut Sums, to: &mut impl Write) -> std::io::Result<()> {
    (0..page_count(blob.size)).try_for_each(|number| {
        let page = sums.page(number)?;
        to.write_all(&[&page.sums[..], seal(blob, &page).as_bytes()].concat())
    })
}

pub struct BucketSums {
    remote: Arc<BlockingBucket>,
    staging: Arc<Staging>,
    may_write: bool,
}

impl BucketSums {
    pub fn new(remote: Arc<BlockingBucket>, staging: Arc<Staging>, may_write: bool) -> Self {
        Self { remote, staging, may_write }
    }

    pub fn remote(&self) -> &BlockingBucket {
        &self.remote
    }

    pub fn may_write(&self) -> bool {
        self.may_write
    }

    /// Those of the pages that are there, and sound.
    pub fn pages(&self, blob: BlobInfo, numbers: RangeInclusive<u32>) -> Vec<Page> {
        let [start, end] =
            [*numbers.start(), numbers.end() + 1].map(|number| u64::from(number) * SEALED_PAGE_SIZE as u64);
        let read = self.remote.wait(async {
            let object = self.remote.bucket.fetch_key(&sums_key(&blob.digest), Some(start..end)).await?;
            let Some(object) = object else { return Ok(Vec::new()) };
            object.bytes.try_collect::<Vec<Bytes>>().await
        });
        let read =
            read.inspect_err(|error| tracing::warn!(digest = %blob.digest, %error, "cannot read sums"));
        unseal(blob, *numbers.start(), &read.unwrap_or_default().concat())
    }

    /// Writes those that the bucket lacks, or has otherwise. Each must come from bytes with the blob's sha256.
    pub fn supply<'a>(&self, blobs: impl IntoIterator<Item = (BlobInfo, &'a mut Sums)>) {
        let wanted = blobs.into_iter().filter(|(blob, _)| self.may_write && blob.size > FETCHED_WHOLE);
        let stage = |(blob, sums): (BlobInfo, &mut Sums)| {
            let mut staged = Staged::create_in(self.staging.path())?;
            write_sealed(blob, sums, &mut staged)?;
            Ok((sums_key(&blob.digest), staged.finish()))
        };
        let supplied = wanted.map(stage).collect::<Result<Vec<_>>>().and_then(|files| {
            self.remote.call_each(&files, |(key, file)| self.write_unless_there(key, file))
        });
        if let Err(error) = supplied {
            tracing::warn!(%error, "cannot write sums, so a blob will be fetched whole");
        }
    }

    async fn write_unless_there(&self, key: &str, file: &Hashed) -> Result<(), StoreError> {
        let (bucket, content) = (&self.remote.bucket, BlobInfo { digest: file.digest(), size: file.size() });
        if let Some(Download { size, bytes }) = bucket.fetch_key(key, None).await?
            && size == Some(content.size)
            && Download::verified(content.digest, size, bytes).bytes.try_all(async |_| true).await.is_ok()
        {
            return Ok(());
        }
        bucket.upload(key, content, &Source::File(file.path().into())).await
    }
}

#[cfg(test)]
mod tests {
    use basemint_proto::Digest;

    use super::*;
    use crate::index::{BLOCK_SIZE, Summer};

    #[test]
    fn a_page_counts_only_whole_and_in_its_own_place() {
        let (scratch, bytes) = (tempfile::tempdir().unwrap(), vec![7; 513 * BLOCK_SIZE as usize]);
        let blob = BlobInfo { digest: Digest::from_bytes([1; 32]), size: bytes.len() as u64 };
        let (mut summer, mut sealed) = (Summer::new(scratch.path()), Vec::new());
        summer.update(&bytes).unwrap();
        write_sealed(blob, &mut summer.finish().unwrap(), &mut sealed).unwrap();
        assert_eq!(sealed.len(), 2 * (4096 + 32) + 16 + 32);

        let mut flipped = sealed.clone();
        flipped[SEALED_PAGE_SIZE] ^= 1;
        for (case, blob, first, bytes, sound) in [
            ("whole", blob, 0, &sealed[..], &[0, 1, 2][..]),
            ("from the middle", blob, 1, &sealed[SEALED_PAGE_SIZE..], &[1, 2]),
            ("a flipped bit", blob, 0, &flipped, &[0, 2]),
            ("cut short", blob, 0, &sealed[..sealed.len() - 1], &[0, 1]),
            ("shifted by a page with the same sums", blob, 1, &sealed, &[]),
            ("another blob", BlobInfo { digest: Digest::from_bytes([2; 32]), ..blob }, 0, &sealed, &[]),
            ("another size", BlobInfo { size: blob.size - 1, ..blob }, 0, &sealed, &[]),
            ("a few bytes", blob, 0, b"oops", &[]),
        ] {
            assert_eq!(
                Vec::from_iter(unseal(blob, first, bytes).iter().map(|page| page.number)),
                sound,
                "{case}"
            );
        }
    }
}
