//! Moves many blobs at once.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::mpsc;
use std::time::Duration;

use basemint_blobs::{Source, StoreError, Stored};
use basemint_proto::{BlobInfo, Digest};
use futures_util::{StreamExt, TryStreamExt, stream};
use tokio::io::{AsyncWriteExt, BufWriter};

use super::batch::{Base, Batch, Deliver, Download, Upload};
use super::{Lacking, Meter, Remote};
use crate::error::Result;
use crate::system::files::{Partial, shown};
use crate::system::owned::Owned;
use crate::terminal::{Printer, count};

pub const PARALLEL: usize = 16;

/// A blob, and the file that holds it or will hold it.
pub type BlobFile = (BlobInfo, PathBuf);
/// By the digest of the blob that may travel as a delta against it.
pub type Bases = HashMap<Digest, Base>;

type Gathered = (Vec<(BlobInfo, Partial)>, Vec<StoreError>);

/// A copy passes through the local disk, at most so many blobs and about so many bytes at a time.
const BLOBS_PER_COPY: usize = 192;
const BYTES_PER_COPY: u64 = 256 << 20;

impl Remote {
    pub fn takes_deltas(&self) -> bool {
        Batch::of(self).is_some()
    }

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
            check_size(digest, size, received).map(|()| partial)
        };
        let partial = self.retries.run(attempt).await?;
        self.blobs_transferred.add(1);
        Ok(partial)
    }

    async fn send(&self, blob: &BlobInfo, path: &Path) -> Result<(), StoreError> {
        let source = Source::File(path.to_owned());
        match self.retries.run(async || self.store.put(&blob.digest, blob.size, &source).await).await {
            Err(StoreError::Mismatch(_)) => Err(changed(path)),
            stored => stored.map(|_: Stored| {
                self.blobs_transferred.add(1);
                self.count_local(blob.size);
            }),
        }
    }

    /// One blob of unknown size, in a file beside `path`.
    pub fn download_one(
        &self,
        printer: &Printer,
        digest: &Digest,
        path: &Path,
        base: Option<Base>,
    ) -> Result<Partial> {
        let (mut files, lacking) =
            self.gather(printer, vec![Download { digest: *digest, size: None, path, base }])?;
        files.pop().map(|(_, partial)| partial).ok_or_else(|| Lacking::new(self.location(), lacking).error())
    }

    /// Each file ends up whole, or as it was.
    pub fn download(&self, printer: &Printer, wanted: &[BlobFile], bases: &Bases) -> Result<Lacking> {
        let folders: HashSet<_> = wanted.iter().filter_map(|(_, path)| path.parent()).collect();
        folders.into_iter().try_for_each(fs_err::create_dir_all)?;
        let downloads = wanted.iter().map(|(blob, path)| Download {
            digest: blob.digest,
            size: Some(blob.size),
            path,
            base: bases.get(&blob.digest).cloned(),
        });
        let lacking = self.fetch(printer, downloads.collect(), &|download, partial| {
            Ok(Owned::by_reserved_name(download.path.into()).replace_with(partial)?)
        })?;
        Ok(Lacking::new(self.location(), lacking))
    }

    /// After `Ok` the store durably holds, and where it keeps claims has claimed, every one of `files`.
    pub fn upload(&self, printer: &Printer, files: &[BlobFile], bases: &Bases) -> Result<()> {
        let distinct: BTreeMap<_, _> = files.iter().map(|(blob, path)| (*blob, path)).collect();
        let lacking = self.unconfirmed(distinct.keys().map(|blob| blob.digest))?;
        let files = distinct.into_iter().filter(|(blob, _)| lacking.contains(&blob.digest));
        let uploads = files.map(|(blob, path)| Upload { blob, path, base: bases.get(&blob.digest).cloned() });
        self.send_all(printer, uploads.collect())
    }

    /// Copies those of `blobs` that `to` lacks, by way of files beside `scratch`. Each has its size, if known.
    pub fn copy_to(
        &self,
        printer: &Printer,
        to: &Remote,
        blobs: &[(Digest, Option<u64>)],
        scratch: &Path,
    ) -> Result<Lacking> {
        let unconfirmed = to.unconfirmed(blobs.iter().map(|(digest, _)| *digest))?;
        let mut blobs = blobs.iter().filter(|(digest, _)| unconfirmed.contains(digest)).peekable();
        let mut lacking = Vec::new();
        while blobs.peek().is_some() {
            let (mut downloads, mut bytes) = (Vec::new(), 0_u64);
            while let Some(&(digest, size)) =
                blobs.next_if(|_| downloads.len() < BLOBS_PER_COPY && bytes < BYTES_PER_COPY)
            {
                downloads.push(Download { digest, size, path: scratch, base: None });
                bytes = bytes.saturating_add(size.unwrap_or(0));
            }
            let (mut files, errors) = self.gather(printer, downloads)?;
            files.sort_by_key(|(blob, _)| *blob);
            let uploads =
                files.iter().map(|(blob, partial)| Upload { blob: *blob, path: partial.path(), base: None });
            to.send_all(printer, uploads.collect())?;
            lacking.extend(errors);
        }
        Ok(Lacking::new(self.location(), lacking))
    }

    /// The files that came, and the errors of the blobs that are absent or damaged.
    fn gather(&self, printer: &Printer, downloads: Vec<Download>) -> Result<Gathered> {
        let (sender, files) = mpsc::channel();
        let lacking = self.fetch(printer, downloads, &|download, partial| {
            let _ = sender.send((
                BlobInfo { digest: download.digest, size: partial.file().metadata()?.len() },
                partial,
            ));
            Ok(())
        })?;
        Ok((files.try_iter().collect(), lacking))
    }

    fn fetch(
        &self,
        printer: &Printer,
        downloads: Vec<Download>,
        deliver: Deliver,
    ) -> Result<Vec<StoreError>> {
        let doing = format!("fetching {}", count(downloads.len(), "blob"));
        match Batch::of(self).map(|batch| batch.fetch(printer, &doing, downloads.clone(), deliver)) {
            None | Some(Err(StoreError::Unsupported(_))) => {}
            Some(outcome) => return Ok(outcome?),
        }
        self.each(
            printer,
            &doing,
            &downloads,
            |download| download.size,
            async |download| {
                deliver(download, self.receive(&download.digest, download.size, download.path).await?)
            },
        )
    }

    fn send_all(&self, printer: &Printer, uploads: Vec<Upload>) -> Result<()> {
        let doing = format!("uploading {}", count(uploads.len(), "blob"));
        if let Some(batch) = Batch::of(self) {
            return Ok(batch.send(printer, &doing, uploads)?);
        }
        let blobs = Vec::from_iter(uploads.iter().map(|upload| upload.blob));
        self.claiming(move |claims| claims.claim_new(&blobs))?;
        let send = async |upload: &Upload| self.send(&upload.blob, upload.path).await;
        Lacking::new(
            self.location(),
            self.each(printer, &doing, &uploads, |upload| Some(upload.blob.size), send)?,
        )
        .refuse()
    }

    fn unconfirmed(&self, digests: impl Iterator<Item = Digest>) -> Result<HashSet<Digest>> {
        let mut digests = Vec::from_iter(digests);
        let asked = digests.clone();
        let mut lacking = HashSet::from_iter(self.claiming(move |claims| claims.claim_present(&asked))?);
        digests.retain(|digest| !lacking.contains(digest));
        lacking.extend(self.call(async || self.store.confirm(&digests).await)?);
        Ok(lacking)
    }

    /// Goes on past a blob that is absent, forbidden or damaged. Any other fault would meet the rest too.
    fn each<T>(
        &self,
        printer: &Printer,
        doing: &str,
        items: &[T],
        size: impl Fn(&T) -> Option<u64>,
        work: impl AsyncFn(&T) -> Result<(), StoreError>,
    ) -> Result<Vec<StoreError>> {
        let all = async {
            let mut results = stream::iter(items).map(|item| work(item)).buffer_unordered(PARALLEL);
            let mut errors = Vec::new();
            while let Some(result) = results.next().await {
                match result {
                    Ok(()) => {}
                    Err(
                        error @ (StoreError::Absent(_) | StoreError::Withheld(..) | StoreError::Damaged(_)),
                    ) => errors.push(error),
                    Err(error) => return Err(error),
                }
            }
            Ok(errors)
        };
        let total = items.iter().try_fold(0, |total: u64, item| Some(total.saturating_add(size(item)?)));
        Ok(self.with_progress(printer, doing, total, &self.wire_bytes, all)?)
    }

    pub(super) fn with_progress<T>(
        &self,
        printer: &Printer,
        doing: &str,
        total: Option<u64>,
        moved: &Meter,
        work: impl Future<Output = T>,
    ) -> T {
        let (bar, start) = (printer.bytes_bar(doing, total), moved.total());
        self.runtime.block_on(async {
            let mut work = std::pin::pin!(work);
            loop {
                match tokio::time::timeout(Duration::from_millis(100), &mut work).await {
                    Ok(done) => return done,
                    Err(_) => bar.set_position(moved.total() - start),
                }
            }
        })
    }
}

/// `stated` is what a manifest says, and `found` what the store has.
pub(super) fn check_size(digest: &Digest, stated: Option<u64>, found: u64) -> Result<(), StoreError> {
    match stated {
        Some(stated) if found > stated => Err(StoreError::Damaged(*digest)),
        Some(stated) if found < stated => Err(StoreError::Failed(format!(
            "the blob {digest} has {found} bytes, but the manifest gives its `size` as {stated}"
        ))),
        _ => Ok(()),
    }
}

pub(super) fn changed(path: &Path) -> StoreError {
    StoreError::Failed(format!("{} changed while it was uploaded", shown(path)))
}

pub(super) fn cannot_write(path: &Path, error: &std::io::Error) -> StoreError {
    StoreError::Failed(format!("cannot write {}: {error}", shown(path)))
}
