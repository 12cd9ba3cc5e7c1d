//! Moves many blobs at once.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};
use std::time::Duration;

use basemint_blobs::{Source, StoreError, Stored};
use basemint_proto::{BlobInfo, Digest};
use futures_util::{StreamExt, TryStreamExt, stream};
use tokio::io::{AsyncWriteExt, BufWriter};

use super::{Lacking, Remote};
use crate::error::Result;
use crate::files::{Partial, shown};
use crate::report::{Printer, count};

pub const PARALLEL: usize = 16;

/// A blob, and the file that holds it or will hold it.
pub type BlobFile = (BlobInfo, PathBuf);

impl Remote {
    /// Fetches one blob into a file beside `path`, which is whole and verified when this returns.
    async fn receive(&self, digest: &Digest, size: Option<u64>, path: &Path) -> Result<Partial, StoreError> {
        let attempt = async || {
            let mut download = self.store.get(digest).await?;
            let partial = Partial::beside(path, 0o666)?;
            let mut file =
                BufWriter::with_capacity(1 << 18, tokio::fs::File::from_std(partial.file().try_clone()?));
            let mut received = 0;
            while let Some(chunk) = download.bytes.try_next().await? {
                received += chunk.len() as u64;
                self.count_local(chunk.len() as u64);
                // An endless answer must not fill the disk.
                if size.is_some_and(|size| received > size) {
                    return Err(StoreError::Damaged(*digest));
                }
                file.write_all(&chunk).await.map_err(|error| cannot_write(path, &error))?;
            }
            file.flush().await.map_err(|error| cannot_write(path, &error))?;
            match size {
                Some(size) if size != received => Err(StoreError::Failed(format!(
                    "the blob {digest} has {received} bytes, but the manifest gives its `size` as {size}"
                ))),
                _ => Ok(partial),
            }
        };
        let partial = self.retries.run(attempt).await?;
        self.blobs_transferred.add(1);
        Ok(partial)
    }

    async fn send(&self, blob: &BlobInfo, path: &Path) -> Result<(), StoreError> {
        let source = Source::File(path.to_owned());
        match self.retries.run(async || self.store.put(&blob.digest, blob.size, &source).await).await {
            Err(StoreError::Mismatch(_)) => {
                Err(StoreError::Failed(format!("{} changed while it was uploaded", shown(path))))
            }
            stored => stored.map(|_: Stored| {
                self.blobs_transferred.add(1);
                self.count_local(blob.size);
            }),
        }
    }

    /// One blob of unknown size, in a file beside `path`.
    pub fn download_one(&self, printer: &Printer, digest: &Digest, path: &Path) -> Result<Partial> {
        let received = self.with_progress(printer, "fetching", None, self.receive(digest, None, path));
        received.map_err(|error| match error {
            StoreError::Absent(_) | StoreError::Damaged(_) => {
                Lacking::new(self.location(), vec![error]).error()
            }
            other => other.into(),
        })
    }

    /// Each file ends up whole, or as it was.
    pub fn download(&self, printer: &Printer, wanted: &[BlobFile]) -> Result<Lacking> {
        self.each(
            printer,
            "fetching",
            wanted,
            |(blob, _)| blob.size,
            async |(blob, path)| {
                path.parent().map(fs_err::create_dir_all).transpose()?;
                Ok(self.receive(&blob.digest, Some(blob.size), path).await?.finish(path)?)
            },
        )
    }

    /// After `Ok` the store durably holds, and where it keeps claims has claimed, every one of `files`.
    pub fn upload(&self, printer: &Printer, files: &[BlobFile]) -> Result<()> {
        let distinct: BTreeMap<_, _> = files.iter().map(|(blob, path)| (*blob, path)).collect();
        let lacking = self.unconfirmed(distinct.keys())?;
        let files: Vec<_> = distinct.into_iter().filter(|(blob, _)| lacking.contains(&blob.digest)).collect();
        self.each(
            printer,
            "uploading",
            &files,
            |(blob, _)| blob.size,
            async |(blob, path)| self.send(blob, path).await,
        )?
        .refuse()
    }

    /// Copies those of `blobs` that `to` lacks, each by way of a file beside `scratch`.
    pub fn copy_to(
        &self,
        printer: &Printer,
        to: &Remote,
        blobs: &[BlobInfo],
        scratch: &Path,
    ) -> Result<Lacking> {
        let lacking = to.unconfirmed(blobs)?;
        let blobs: Vec<_> = blobs.iter().filter(|blob| lacking.contains(&blob.digest)).collect();
        self.each(
            printer,
            "copying",
            &blobs,
            |blob| blob.size,
            async |blob| {
                let partial = self.receive(&blob.digest, Some(blob.size), scratch).await?;
                to.send(blob, partial.path()).await
            },
        )
    }

    fn unconfirmed<'a>(&self, blobs: impl IntoIterator<Item = &'a BlobInfo>) -> Result<HashSet<Digest>> {
        let digests: Vec<_> = blobs.into_iter().map(|blob| blob.digest).collect();
        Ok(self.call(async || self.store.confirm(&digests).await)?.into_iter().collect())
    }

    /// Goes on past a blob that is absent or damaged. Any other fault would meet the rest too.
    fn each<T>(
        &self,
        printer: &Printer,
        doing: &str,
        items: &[T],
        size: impl Fn(&T) -> u64,
        work: impl AsyncFn(&T) -> Result<(), StoreError>,
    ) -> Result<Lacking> {
        if items.is_empty() {
            return Ok(Lacking::default());
        }
        let all = async {
            let mut results = stream::iter(items).map(|item| work(item)).buffer_unordered(PARALLEL);
            let mut errors = Vec::new();
            while let Some(result) = results.next().await {
                match result {
                    Ok(()) => {}
                    Err(error @ (StoreError::Absent(_) | StoreError::Damaged(_))) => errors.push(error),
                    Err(error) => return Err(error),
                }
            }
            Ok(errors)
        };
        let total = items.iter().map(size).fold(0, u64::saturating_add);
        let errors = self.with_progress(
            printer,
            &format!("{doing} {}", count(items.len(), "blob")),
            Some(total),
            all,
        )?;
        Ok(Lacking::new(self.location(), errors))
    }

    fn with_progress<T>(
        &self,
        printer: &Printer,
        doing: &str,
        total: Option<u64>,
        work: impl Future<Output = T>,
    ) -> T {
        let (bar, start) = (printer.bytes_bar(doing, total), self.wire_bytes.total());
        self.runtime.block_on(async {
            let mut work = std::pin::pin!(work);
            loop {
                match tokio::time::timeout(Duration::from_millis(100), &mut work).await {
                    Ok(done) => return done,
                    Err(_) => bar.set_position(self.wire_bytes.total() - start),
                }
            }
        })
    }
}

fn cannot_write(path: &Path, error: &std::io::Error) -> StoreError {
    StoreError::Failed(format!("cannot write {}: {error}", shown(path)))
}
