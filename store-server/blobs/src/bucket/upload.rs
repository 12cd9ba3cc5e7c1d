//! Writes a blob to a bucket. Its object appears only once all its bytes have matched the digest.

use std::io::Read;

use basemint_proto::{BlobInfo, Hasher};
use bytes::Bytes;
use futures_util::{StreamExt, TryStreamExt, stream};
use object_store::{Attribute, Attributes, ObjectStore, multipart::MultipartStore};
use tokio::sync::OwnedSemaphorePermit;

use super::{Bucket, blobs::HASHED_AS, payload};
use crate::{Source, StoreError, store::blocking};

const MIB: u64 = 1 << 20;
pub(super) const MEMORY_IN_MIB: u64 = 64;
const PARTS_IN_FLIGHT: usize = 6;
const MAX_PARTS: u64 = 10_000;
const LARGEST_OBJECT: u64 = 5 << 40;

/// All parts but the last have this size, as R2 demands.
fn part_size(size: u64) -> u64 {
    size.div_ceil(MAX_PARTS).next_multiple_of(MIB).max(8 * MIB)
}

/// The source, as far as it has been read.
struct Reading {
    blob: BlobInfo,
    source: Box<dyn Read + Send>,
    hasher: Hasher,
}

struct Part {
    bytes: Bytes,
    _memory: OwnedSemaphorePermit,
}

impl Reading {
    /// With what is left after it, if anything is. The last part comes only if the whole is right.
    fn read(mut self, length: u64) -> Result<(Bytes, Option<Self>), StoreError> {
        let mut bytes = Vec::with_capacity(length as usize);
        (&mut self.source).take(length).read_to_end(&mut bytes)?;
        self.hasher.update(&bytes);
        let is_full = bytes.len() as u64 == length;
        if is_full && self.hasher.size() < self.blob.size {
            return Ok((bytes.into(), Some(self)));
        }
        if !is_full || self.source.read(&mut [0])? > 0 || self.hasher.finish() != self.blob.digest {
            return Err(StoreError::Mismatch(self.blob.digest));
        }
        Ok((bytes.into(), None))
    }
}

impl Bucket {
    /// An object of any size, under any key. `blob` describes the bytes of `source`.
    pub async fn upload(&self, key: &str, blob: BlobInfo, source: &Source) -> Result<(), StoreError> {
        if blob.size > LARGEST_OBJECT {
            return Err(StoreError::Failed(format!(
                "a bucket takes blobs of up to 5 TiB, not {} bytes",
                blob.size
            )));
        }
        let (path, source) = (self.path(key), source.clone());
        let reading = Reading {
            blob,
            source: blocking(move || Ok(source.open_blocking()?)).await?,
            hasher: Hasher::new(),
        };
        let attributes = Attributes::from_iter([
            (Attribute::Metadata(HASHED_AS.into()), blob.digest.to_string()),
            (Attribute::ContentType, "application/octet-stream".into()),
            (Attribute::CacheControl, "max-age=31536000, immutable".into()),
        ]);
        let explain = |error| self.explain(&error);
        if blob.size <= part_size(blob.size) {
            let (whole, _) = self.next_part(reading).await?;
            return self
                .s3
                .put_opts(&path, payload(&whole.bytes), attributes.into())
                .await
                .map(drop)
                .map_err(explain);
        }

        let id = self.s3.create_multipart_opts(&path, attributes.into()).await.map_err(explain)?;
        let parts = stream::try_unfold(Some(reading), |reading| async move {
            let Some(reading) = reading else { return Ok(None) };
            self.next_part(reading).await.map(Some)
        });
        let (path, id) = (&path, &id);
        let sent =
            parts.boxed().enumerate().map(|(number, part): (_, Result<Part, StoreError>)| async move {
                let part = part?;
                let sent = self.s3.put_part(path, id, number, payload(&part.bytes)).await.map_err(explain)?;
                Ok::<_, StoreError>((number, sent))
            });
        // Unordered, so that a slow part does not hold the others up.
        let outcome = match sent.boxed().buffer_unordered(PARTS_IN_FLIGHT).try_collect::<Vec<_>>().await {
            Ok(mut sent) => {
                sent.sort_unstable_by_key(|(number, _)| *number);
                let parts = sent.into_iter().map(|(_, part)| part).collect();
                self.s3.complete_multipart(path, id, parts).await.map(drop).map_err(explain)
            }
            Err(error) => Err(error),
        };
        if outcome.is_err() {
            // Or its parts would be kept, and charged for. If this fails too, the bucket's own rules end it.
            let _ = self.s3.abort_multipart(path, id).await;
        }
        outcome
    }

    async fn next_part(&self, reading: Reading) -> Result<(Part, Option<Reading>), StoreError> {
        let length = part_size(reading.blob.size).min(reading.blob.size - reading.hasher.size());
        let memory =
            self.upload_memory.clone().acquire_many_owned(length.div_ceil(MIB).min(MEMORY_IN_MIB) as u32);
        let memory = memory.await.map_err(|error| StoreError::Failed(error.to_string()))?;
        let (bytes, rest) = blocking(move || reading.read(length)).await?;
        Ok((Part { bytes, _memory: memory }, rest))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parts_keep_to_the_limits_of_s3() {
        for size in [0, 5 << 30, 80_000 * MIB, 80_000 * MIB + 1, 1 << 40, LARGEST_OBJECT] {
            assert!((5 * MIB..=5 << 30).contains(&part_size(size)), "{size}");
            assert!(size.div_ceil(part_size(size)) <= MAX_PARTS, "{size}");
        }
        assert_eq!(part_size(80_000 * MIB), 8 * MIB);
    }
}
