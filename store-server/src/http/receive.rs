//! The one loop that takes a body off the async workers, and the blob that every door feeds with it.

use basemint_blobs::Stored;
use basemint_proto::{BlobInfo, Digest};
use hyper::StatusCode;

use super::{
    App,
    incoming::RequestBody,
    reply::{Reply, json},
};
use crate::{
    backend::Upload,
    fault::{Fault, Result},
    now,
    vault::{Claimant, Vault},
};

/// Bytes are gathered up to this, and only then take a thread. So a stalled client holds none.
const CHUNK_SIZE: usize = 512 * 1024;
/// Only so many uploads gather. The rest write what arrives at once, so a crowd that stalls holds no bytes.
pub const GATHERERS: usize = 64;

/// Where a body goes. Each step runs on a blocking thread.
pub trait Sink: Send + Sized + 'static {
    type Done: Send + 'static;
    type Error: From<Fault> + Send + 'static;

    fn write(&mut self, vault: &Vault, bytes: &[u8]) -> Result<(), Self::Error>;

    /// Called only if the whole body came.
    fn finish(self, vault: &Vault) -> Result<Self::Done, Self::Error>;
}

/// A body of one chunk takes one trip to a thread.
pub async fn receive<S: Sink>(app: &App, body: &mut RequestBody, sink: S) -> Result<S::Done, S::Error> {
    let gathering = app.gatherers.try_acquire().ok();
    let announced = body.announced_size();
    let (mut parked, mut chunk, mut size) = (Parked::new(sink), Vec::new(), 0);
    while let Some(bytes) = body.next().await? {
        size += bytes.len() as u64;
        app.metrics.received_bytes.inc_by(bytes.len() as u64);
        chunk.extend_from_slice(&bytes);
        drop(bytes);
        if Some(size) != announced && (gathering.is_none() || chunk.len() >= CHUNK_SIZE) {
            let write = move |vault: &Vault| {
                let mut sink = parked.into_inner();
                Ok(sink.write(vault, &chunk).map(|()| (Parked::new(sink), chunk)))
            };
            (parked, chunk) = app.write(write).await??;
            chunk.clear();
            if gathering.is_none() {
                chunk.shrink_to_fit();
            }
        }
    }
    let finish = move |vault: &Vault| {
        let mut sink = parked.into_inner();
        Ok(sink.write(vault, &chunk).and_then(|()| sink.finish(vault)))
    };
    app.write(finish).await?
}

/// A blob that comes whole in one request.
pub struct IncomingBlob {
    pub digest: Digest,
    claimant: Claimant,
    /// Begun by the first write, which saves a trip to a thread.
    upload: Option<Upload>,
}

impl IncomingBlob {
    /// Refuses early what would be refused after a long upload.
    pub async fn announce(app: &App, claimant: Claimant, digest: Digest, size: Option<u64>) -> Result<Self> {
        match size {
            Some(size) if size > CHUNK_SIZE as u64 => {
                let account = claimant.account.clone();
                app.write(move |vault| vault.check_announced(&account, BlobInfo { digest, size })).await?;
            }
            // A body of one chunk is judged as soon as it is here.
            small => app.vault.staging().check_size(small.unwrap_or(0))?,
        }
        Ok(Self { digest, claimant, upload: None })
    }

    fn take_upload(&mut self, vault: &Vault) -> Result<Upload> {
        self.upload.take().map_or_else(|| vault.begin_upload(), Ok)
    }
}

impl Sink for IncomingBlob {
    type Done = (BlobInfo, Stored);
    type Error = Fault;

    fn write(&mut self, vault: &Vault, bytes: &[u8]) -> Result<()> {
        let upload = self.take_upload(vault)?;
        self.upload.insert(upload).write(bytes)
    }

    fn finish(mut self, vault: &Vault) -> Result<Self::Done> {
        let upload = self.take_upload(vault)?;
        let (digest, size) = (self.digest, upload.size());
        let stored = vault.commit(upload, &digest, &self.claimant, now())?;
        Ok((BlobInfo { digest, size }, stored))
    }
}

/// A `PUT` whose body is the blob and nothing else.
pub async fn put(app: &App, body: &mut RequestBody, digest: Digest, claimant: Claimant) -> Result<Reply> {
    let blob = IncomingBlob::announce(app, claimant, digest, body.announced_size()).await?;
    let (blob, stored) = receive(app, body, blob).await?;
    Ok(json(if stored == Stored::New { StatusCode::CREATED } else { StatusCode::OK }, &blob))
}

/// Files between two trips to a thread. Deleting them takes time, so abandoned ones are dropped off the
/// async workers.
pub struct Parked<T: Send + 'static>(Option<T>);

impl<T: Send> Drop for Parked<T> {
    fn drop(&mut self) {
        if let (Some(files), Ok(runtime)) = (self.0.take(), tokio::runtime::Handle::try_current()) {
            runtime.spawn_blocking(|| drop(files));
        }
    }
}

impl<T: Send> Parked<T> {
    pub fn new(files: T) -> Self {
        Self(Some(files))
    }

    pub fn get(&self) -> &T {
        self.0.as_ref().expect("`new` filled it")
    }

    pub fn into_inner(mut self) -> T {
        self.0.take().expect("`new` filled it")
    }
}
