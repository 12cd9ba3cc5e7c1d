//! Brings an input into the cache from its own address. No credential goes there.

use std::path::Path;
use std::time::Duration;

use basemint_blobs::{StoreError, hash_file};
use basemint_proto::{BlobInfo, Digest};
use indicatif::ProgressBar;
use std::io::{Read, Write};
use url::Url;

use super::http::{Redirects, client};
use super::retry::Retries;
use super::transfer::cannot_write;
use super::{Blobs, Trust};
use crate::error::{Error, Result, chain};
use crate::project::StoredInput;
use crate::system::files::{self, Partial};
use crate::system::owned::Owned;

/// For one of no stated size, so that an endless answer does not fill every disk.
const MOST_BYTES: u64 = 256 << 30;
const PATIENCE: Duration = Duration::from_secs(60);

impl Blobs<'_> {
    /// Brings it into the cache.
    pub fn fetch_input(&self, input: &StoredInput, trust: Trust) -> Result<BlobInfo> {
        let cached = files::if_exists(fs_err::metadata(self.cache.path_of(&input.sha256)))?;
        let blob = BlobInfo {
            digest: input.sha256,
            size: input.size.or(cached.map(|file| file.len())).unwrap_or(0),
        };
        let trust = if input.size.is_some() { trust } else { Trust::Hash };
        match &input.url {
            Some(url) if !self.offline && !self.cache.lacking([blob], trust)?.is_empty() => {
                self.download(url, Some(input.sha256), input.size)
            }
            _ => self.fetch([blob], trust)?.refuse().map(|()| blob),
        }
    }

    /// With no `digest`, whatever is there.
    pub fn download(&self, url: &str, digest: Option<Digest>, size: Option<u64>) -> Result<BlobInfo> {
        let (address, scratch) =
            (Url::parse(url).map_err(|error| Error::caused_by(&error))?, self.cache.scratch()?);
        let (bar, most) =
            (self.printer.bytes_bar(&format!("fetching {url}"), size), size.unwrap_or(MOST_BYTES));
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let partial =
            runtime.block_on(Retries::default().run(async || receive(&address, &scratch, most, &bar).await));
        let partial = partial.map_err(|error| Error::new(format!("cannot fetch {url}: {error}")))?;

        let blob = hash_file(partial.path())?;
        if digest.is_some_and(|digest| digest != blob.digest)
            || blob.size > most
            || size.is_some_and(|size| size != blob.size)
        {
            let found = if blob.size > most {
                format!("more than {most} bytes")
            } else {
                format!("{} bytes with the sha256 {}", blob.size, blob.digest)
            };
            return Err(Error::new(format!("{url} gives {found}, which is not what was recorded")).hint(
                "if the file has changed there on purpose, run `basemint input add` with --url again",
            ));
        }
        let place = Owned::by_reserved_name(self.cache.path_of(&blob.digest));
        place.parent().map(fs_err::create_dir_all).transpose()?;
        place.replace_with(partial)?;
        Ok(blob)
    }
}

/// It stops once it has more than the `most` bytes.
async fn receive(url: &Url, beside: &Path, most: u64, bar: &ProgressBar) -> Result<Partial, StoreError> {
    let partial = Partial::beside(beside, 0o666)?;
    let mut file = bar.wrap_write(partial.file());
    bar.set_position(0);
    if let (Ok(path), "file") = (url.to_file_path(), url.scheme()) {
        std::io::copy(&mut fs_err::File::open(path)?.take(most.saturating_add(1)), &mut file)?;
        return Ok(partial);
    }
    let passing = |error: reqwest::Error| StoreError::Transient(chain(&error.without_url()));
    let stalled = |_| StoreError::Transient(format!("it was silent for {PATIENCE:?}"));
    let request = client(url, Redirects::Follow)?.get(url.clone()).send();
    let mut answer = tokio::time::timeout(PATIENCE, request).await.map_err(stalled)?.map_err(passing)?;
    match answer.status() {
        status if status.is_success() => {}
        status if status.is_server_error() || status.as_u16() == 429 => {
            return Err(StoreError::Transient(status.to_string()));
        }
        status => return Err(StoreError::Failed(status.to_string())),
    }
    let mut received = 0;
    while received <= most
        && let Some(chunk) =
            tokio::time::timeout(PATIENCE, answer.chunk()).await.map_err(stalled)?.map_err(passing)?
    {
        received += chunk.len() as u64;
        file.write_all(&chunk).map_err(|error| cannot_write(beside, &error))?;
    }
    Ok(partial)
}
