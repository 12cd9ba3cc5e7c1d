//! Another store, which is only read. Nothing that it sends is trusted.

use std::{
    io::Read,
    path::Path,
    sync::Arc,
    time::{Duration, SystemTime},
};

use anyhow::Context;
use basemint_blobs::{BlobDir, Durability, StoreError, durable::if_exists};
use basemint_config::server::SecondStore;
use basemint_proto::{Digest, ErrorCode};
use futures_util::TryStreamExt;
use reqwest::{
    Method, StatusCode,
    blocking::{Client, Response},
    header::CONTENT_LENGTH,
    redirect,
};

use super::{Local, Upload};
use crate::{
    fault::{Fault, Result},
    remote::{BlockingBucket, in_parallel},
};

const CHUNK_SIZE: usize = 256 * 1024;

pub enum Upstream {
    Directory(BlobDir),
    Http { client: Client, url: String, token: Option<String> },
    Bucket(Arc<BlockingBucket>),
}

/// What a store says of a blob without sending it.
#[derive(Clone, Copy)]
pub enum Said {
    Absent,
    Present {
        size: u64,
        modified: SystemTime,
    },
    /// It is there, and only fetching it can tell its size.
    Unsized,
}

fn failed(cause: impl std::fmt::Display) -> Fault {
    StoreError::Failed(format!("{cause:#}")).into()
}

fn announced_size(response: &Response) -> Option<u64> {
    response.headers().get(CONTENT_LENGTH)?.to_str().ok()?.parse().ok()
}

impl Upstream {
    /// `patience` is for each step of a request, not for the whole of it.
    pub fn new(store: &SecondStore, token_file: Option<&Path>, patience: Duration) -> anyhow::Result<Self> {
        let url = match store {
            SecondStore::Directory(path) => {
                return Ok(Self::Directory(BlobDir::new(path, Durability::Unsynced)));
            }
            SecondStore::Http(url) => url,
        };
        let token = token_file.map(fs_err::read_to_string).transpose()?;
        // A static host may redirect to its storage. A token must never follow, nor reach a proxy in the clear.
        let mut client = Client::builder()
            .tls_backend_preconfigured(basemint_blobs::trust::tls_config()?)
            .timeout(patience)
            .redirect(redirect::Policy::limited(if token.is_some() { 0 } else { 5 }));
        if token.is_some() && url.scheme() == "http" {
            client = client.no_proxy();
        }
        Ok(Self::Http {
            client: client.build().with_context(|| format!("cannot set up requests to {url}"))?,
            url: url.as_str().trim_end_matches('/').into(),
            token: token.map(|text| text.trim_start_matches('\u{feff}').trim().into()),
        })
    }

    /// In the order of `digests`.
    pub fn ask(&self, digests: &[Digest]) -> Result<Vec<Said>> {
        let said = |found: Option<_>| {
            found.map_or(Said::Absent, |(size, modified)| Said::Present { size, modified })
        };
        match self {
            Self::Bucket(shared) => {
                Ok(shared.call(shared.bucket.stat_all(digests))?.into_iter().map(said).collect())
            }
            Self::Directory(dir) => in_parallel(digests, |digest| {
                let Some(file) = open_in(dir, digest)? else { return Ok(Said::Absent) };
                let file = file.metadata()?;
                Ok(Said::Present { size: file.len(), modified: file.modified()? })
            }),
            Self::Http { .. } => in_parallel(digests, |digest| {
                Ok(match self.request(Method::HEAD, digest)?.as_ref().map(announced_size) {
                    None => Said::Absent,
                    Some(None) => Said::Unsized,
                    Some(Some(size)) => Said::Present { size, modified: SystemTime::now() },
                })
            }),
        }
    }

    pub fn download(&self, digest: &Digest) -> Result<Option<Download>> {
        Ok(match self {
            Self::Directory(dir) => match open_in(dir, digest)? {
                Some(file) => Some(Download::from_reader(Some(file.metadata()?.len()), file)),
                None => None,
            },
            Self::Http { .. } => self
                .request(Method::GET, digest)?
                .map(|response| Download::from_reader(announced_size(&response), response)),
            Self::Bucket(shared) => shared
                .call(shared.bucket.fetch(digest))?
                .map(|object| Download::from_bucket(shared.clone(), object)),
        })
    }

    fn request(&self, method: Method, digest: &Digest) -> Result<Option<Response>> {
        let Self::Http { client, url, token } = self else { return Ok(None) };
        let request = client.request(method, format!("{url}/{digest}"));
        let request = token.iter().fold(request, |request, token| request.bearer_auth(token));
        let response = request.send().map_err(|error| failed(anyhow::Error::from(error)))?;
        match response.status() {
            StatusCode::OK => Ok(Some(response)),
            StatusCode::NOT_FOUND | StatusCode::GONE => Ok(None),
            status => Err(failed(format_args!("{url} answered {status}"))),
        }
    }
}

fn open_in(dir: &BlobDir, digest: &Digest) -> Result<Option<fs_err::File>> {
    let file = if_exists(fs_err::File::open(dir.path_of(digest))).map_err(failed)?;
    // A volume that is not mounted must not pass for an empty store.
    fs_err::metadata(dir.root()).map_err(failed)?;
    Ok(file)
}

/// A blob's bytes as they arrive, unverified.
pub struct Download {
    size: Option<u64>,
    /// Puts some bytes into an empty buffer, or none at the end.
    next: Box<NextChunk>,
}

type NextChunk = dyn FnMut(&mut Vec<u8>) -> Result<()> + Send;

impl Download {
    fn from_reader(size: Option<u64>, mut source: impl Read + Send + 'static) -> Self {
        let next = move |chunk: &mut Vec<u8>| {
            (&mut source).take(CHUNK_SIZE as u64).read_to_end(chunk).map(drop).map_err(failed)
        };
        Self { size, next: Box::new(next) }
    }

    fn from_bucket(shared: Arc<BlockingBucket>, mut object: basemint_blobs::Download) -> Self {
        let size = object.size;
        let next = move |chunk: &mut Vec<u8>| {
            shared.call(async {
                while chunk.len() < CHUNK_SIZE
                    && let Some(bytes) = object.bytes.try_next().await?
                {
                    chunk.extend_from_slice(&bytes);
                }
                Ok(())
            })
        };
        Self { size, next: Box::new(next) }
    }

    /// As the origin announced it, where it did.
    pub fn size(&self) -> Option<u64> {
        self.size
    }

    pub fn stage(self, local: &Local, make_room: impl FnOnce(u64)) -> Result<Upload> {
        let size = self.size.unwrap_or(0);
        local.staging.check_size(size)?;
        make_room(size);
        local.staging.check_room_for(size)?;
        let mut upload = local.staging.begin()?;
        self.drain(local, |chunk| upload.write(chunk)).map(|()| upload)
    }

    pub fn drain(mut self, local: &Local, mut take: impl FnMut(&[u8]) -> Result<()>) -> Result<()> {
        let (mut chunk, mut taken) = (Vec::new(), 0);
        loop {
            local.index.check_open()?;
            (self.next)(&mut chunk)?;
            if chunk.is_empty() && Some(taken) < self.size {
                let message = "the store behind the daemon sent part of the blob";
                return Err(Fault::new(ErrorCode::Unavailable, message));
            } else if chunk.is_empty() {
                return Ok(());
            }
            take(&chunk)?;
            taken += chunk.len() as u64;
            chunk.clear();
        }
    }
}
