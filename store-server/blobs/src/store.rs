//! What every kind of store can do.

use std::{io, path::PathBuf};

use async_trait::async_trait;
use basemint_proto::{BlobPage, Digest, Hasher};
use bytes::Bytes;
use futures_util::{StreamExt, TryStreamExt, stream};
use tokio_util::io::ReaderStream;

use crate::StoreError;

pub(crate) const CHUNK_SIZE: usize = 256 * 1024;

pub type ByteStream = stream::BoxStream<'static, Result<Bytes, StoreError>>;

#[async_trait]
pub trait Store: Send + Sync {
    /// The store's path or address, for messages. It never holds a credential.
    fn location(&self) -> String;

    /// The bytes are right only if the stream ends without an error.
    async fn get(&self, digest: &Digest) -> Result<Download, StoreError>;

    /// After `Ok` the store durably holds the blob. After a mismatch it holds nothing new.
    async fn put(&self, digest: &Digest, size: u64, source: &Source) -> Result<Stored, StoreError>;

    /// A reader's question: cheap, and it changes nothing. The answer keeps the order of `digests`.
    async fn missing(&self, digests: &[Digest]) -> Result<Vec<Digest>, StoreError>;

    /// A writer's question: which must be uploaded? The rest are whole, durable and, where the store keeps
    /// claims, claimed.
    async fn confirm(&self, digests: &[Digest]) -> Result<Vec<Digest>, StoreError>;

    /// One page of the store's contents, or [`StoreError::Unsupported`].
    async fn list(&self, after: Option<&Digest>) -> Result<BlobPage, StoreError>;

    /// Proves that a `put` would be allowed, and stores nothing.
    async fn preflight(&self) -> Result<(), StoreError>;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stored {
    New,
    AlreadyThere,
}

pub struct Download {
    /// As the store announced it, where it did.
    pub size: Option<u64>,
    pub bytes: ByteStream,
}

impl Download {
    pub fn of_file(digest: Digest, file: fs_err::File) -> Result<Self, StoreError> {
        Ok(Self::verified(digest, Some(file.metadata()?.len()), stream_file(file)))
    }

    /// Wraps unchecked bytes, so that wrong ones end in [`StoreError::Damaged`].
    pub fn verified(digest: Digest, size: Option<u64>, unchecked: ByteStream) -> Self {
        let bytes =
            stream::try_unfold((unchecked, Hasher::new()), move |(mut rest, mut hasher)| async move {
                let Some(chunk) = rest.try_next().await? else {
                    return if hasher.finish() == digest {
                        Ok(None)
                    } else {
                        Err(StoreError::Damaged(digest))
                    };
                };
                blocking(move || {
                    hasher.update(&chunk);
                    Ok(Some((chunk, (rest, hasher))))
                })
                .await
            });
        Self { size, bytes: bytes.boxed() }
    }
}

/// Bytes to write, which can be read again for a retry.
#[derive(Clone, Debug)]
pub enum Source {
    File(PathBuf),
    Memory(Bytes),
}

impl Source {
    pub async fn open(&self) -> Result<ByteStream, StoreError> {
        match self.clone() {
            Self::File(path) => Ok(stream_file(blocking(|| Ok(fs_err::File::open(path)?)).await?)),
            Self::Memory(bytes) => {
                let starts = (0..bytes.len()).step_by(CHUNK_SIZE);
                Ok(stream::iter(starts.map(move |at| Ok(bytes.slice(at..bytes.len().min(at + CHUNK_SIZE)))))
                    .boxed())
            }
        }
    }

    pub fn open_blocking(&self) -> io::Result<Box<dyn io::Read + Send>> {
        Ok(match self {
            Self::File(path) => Box::new(fs_err::File::open(path)?),
            Self::Memory(bytes) => Box::new(io::Cursor::new(bytes.clone())),
        })
    }
}

fn stream_file(file: fs_err::File) -> ByteStream {
    let (file, path) = file.into_parts();
    ReaderStream::with_capacity(tokio::fs::File::from_std(file), CHUNK_SIZE)
        .map_err(move |error| {
            io::Error::new(error.kind(), format!("cannot read `{}`: {error}", path.display())).into()
        })
        .boxed()
}

/// Keeps disk calls and hashing off the async workers.
pub async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, StoreError> + Send + 'static,
) -> Result<T, StoreError> {
    tokio::task::spawn_blocking(work).await.map_err(|error| StoreError::Failed(error.to_string()))?
}
