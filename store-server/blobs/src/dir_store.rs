//! A directory as a [`Store`].

use std::{io, path::PathBuf};

use async_trait::async_trait;
use basemint_proto::{BlobPage, Digest};

use crate::{
    BlobDir, Download, Durability, Source, Store, StoreError, Stored, durable::if_exists, store::blocking,
};

#[derive(Clone, Debug)]
pub struct DirStore(BlobDir);

impl DirStore {
    pub fn new(root: impl Into<PathBuf>, durability: Durability) -> Self {
        Self(BlobDir::new(root, durability))
    }

    /// The same directory, through blocking calls.
    pub fn dir(&self) -> &BlobDir {
        &self.0
    }

    async fn lacking(
        &self,
        digests: &[Digest],
        has: fn(&BlobDir, &Digest) -> io::Result<bool>,
    ) -> Result<Vec<Digest>, StoreError> {
        let (dir, digests) = (self.0.clone(), digests.to_vec());
        blocking(move || {
            let mut lacking = Vec::new();
            for digest in digests {
                if !has(&dir, &digest)? {
                    lacking.push(digest);
                }
            }
            Ok(lacking)
        })
        .await
    }
}

#[async_trait]
impl Store for DirStore {
    fn location(&self) -> String {
        self.0.root().display().to_string()
    }

    async fn get(&self, digest: &Digest) -> Result<Download, StoreError> {
        let (digest, path) = (*digest, self.0.path_of(digest));
        blocking(move || {
            let file = if_exists(fs_err::File::open(path))?.ok_or(StoreError::Absent(digest))?;
            Download::of_file(digest, file)
        })
        .await
    }

    async fn put(&self, digest: &Digest, size: u64, source: &Source) -> Result<Stored, StoreError> {
        let (dir, digest, source) = (self.0.clone(), *digest, source.clone());
        blocking(move || dir.insert(&digest, size, source.open_blocking()?)).await
    }

    async fn missing(&self, digests: &[Digest]) -> Result<Vec<Digest>, StoreError> {
        self.lacking(digests, |dir, digest| Ok(dir.size_of(digest)?.is_some())).await
    }

    async fn confirm(&self, digests: &[Digest]) -> Result<Vec<Digest>, StoreError> {
        self.lacking(digests, BlobDir::confirm).await
    }

    async fn list(&self, after: Option<&Digest>) -> Result<BlobPage, StoreError> {
        let (dir, after) = (self.0.clone(), after.copied());
        blocking(move || Ok(dir.list(after.as_ref())?)).await
    }

    async fn preflight(&self) -> Result<(), StoreError> {
        let dir = self.0.clone();
        blocking(move || Ok(dir.preflight()?)).await
    }
}
