//! `PUT /<sha256>`.

use basemint_blobs::Stored;
use basemint_proto::{BlobInfo, Digest};
use hyper::{StatusCode, http::request::Parts};

use super::{
    App,
    incoming::RequestBody,
    reply::{Reply, json},
};
use crate::{
    fault::Result,
    now,
    vault::{Claimant, Upload, Vault},
};

/// Bytes are gathered up to this, and only then take a thread. So a stalled client holds none.
const CHUNK_SIZE: usize = 512 * 1024;
/// Only so many uploads gather. The rest write what arrives at once, so a crowd that stalls holds no bytes.
pub const GATHERERS: usize = 64;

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

fn write(parked: Option<Parked<Upload>>, vault: &Vault, bytes: &[u8]) -> Result<Upload> {
    let mut upload = parked.map_or_else(|| vault.begin_upload(), |parked| Ok(parked.into_inner()))?;
    upload.write(vault, bytes)?;
    Ok(upload)
}

pub async fn put(app: &App, request: &Parts, body: &mut RequestBody, digest: Digest) -> Result<Reply> {
    receive(app, body, digest, app.admit_writer(request).await?).await
}

pub async fn receive(app: &App, body: &mut RequestBody, digest: Digest, claimant: Claimant) -> Result<Reply> {
    match body.announced_size() {
        Some(size) if size > CHUNK_SIZE as u64 => {
            let project = claimant.project.clone();
            app.write(move |vault| vault.check_announced(&project, BlobInfo { digest, size })).await?;
        }
        // A body of one chunk is judged as soon as it is here, without a trip to a thread beforehand.
        small => app.vault.check_size(small.unwrap_or(0))?,
    }

    let gathering = app.gatherers.try_acquire().ok();
    let announced = body.announced_size();
    let (mut parked, mut chunk, mut size) = (None, Vec::new(), 0);
    while let Some(bytes) = body.next().await? {
        size += bytes.len() as u64;
        app.metrics.received_bytes.inc_by(bytes.len() as u64);
        chunk.extend_from_slice(&bytes);
        drop(bytes);
        if Some(size) != announced && (gathering.is_none() || chunk.len() >= CHUNK_SIZE) {
            let append = move |vault: &Vault| Ok((Some(Parked::new(write(parked, vault, &chunk)?)), chunk));
            (parked, chunk) = app.write(append).await?;
            chunk.clear();
            if gathering.is_none() {
                chunk.shrink_to_fit();
            }
        }
    }
    let stored = app.write(move |vault| {
        let stored = vault.commit(write(parked, vault, &chunk)?, &digest, &claimant, now())?;
        let Claimant { project, who, verb, .. } = claimant;
        tracing::info!(%digest, size, %project, who, verb = verb.as_str(), new = stored == Stored::New, "stored");
        Ok(stored)
    });
    let status = if stored.await? == Stored::New { StatusCode::CREATED } else { StatusCode::OK };
    Ok(json(status, &BlobInfo { digest, size }))
}
