//! `GetObject`, `HeadObject` and `PutObject`.

use std::sync::Arc;

use basemint_blobs::Stored;
use basemint_proto::{BlobInfo, Digest, ProjectName, Role};
use hyper::{Method, StatusCode, header, http::request::Parts};

use super::{
    caller::Caller,
    error::{Code, Result},
    etag,
    payload::{Checksums, Payload},
    receive::{Sink, receive, received},
};
use crate::{
    fault::{self, Fault},
    http::{App, access::check_writable, download, incoming::RequestBody, reply::Reply},
    now,
    vault::{Claimant, Upload, Vault},
};

pub async fn get(
    app: &Arc<App>,
    request: &Parts,
    caller: Option<Caller>,
    bucket: &ProjectName,
    key: &str,
) -> Result<Reply> {
    if caller.is_none() {
        app.admit_reader(request).await?;
    }
    let writer =
        caller.filter(|caller| request.method == Method::HEAD && caller.identity.role >= Role::Write);
    let claimant = writer.map(|writer| writer.claimant(bucket)).transpose()?;
    let digest = key.parse().map_err(|_| Code::NoSuchKey.because("every key here is a sha256"))?;
    if let Some(claimant) = claimant {
        app.write(move |vault| vouch_for(vault, digest, &claimant)).await?;
    }
    let reply = download::serve(app, request, digest).await?;
    if reply.status() == StatusCode::RANGE_NOT_SATISFIABLE {
        let mut refusal = Code::InvalidRange.because("the range lies outside the object").reply();
        let range = reply.headers().get(header::CONTENT_RANGE);
        refusal.headers_mut().extend(range.map(|range| (header::CONTENT_RANGE, range.clone())));
        return Ok(refusal);
    }
    Ok(reply)
}

/// A writer that hears "it is there" skips its upload. So its `HEAD` is a confirmation, and must claim.
fn vouch_for(vault: &Vault, digest: Digest, claimant: &Claimant) -> fault::Result<()> {
    if let Err(refusal) = check_writable(&vault.config) {
        vault.catch_up()?;
        let held = vault.view(|view| view.holding(&claimant.project, &digest))?.is_held();
        return if held || vault.find_all(&[digest])? == [None] { Ok(()) } else { Err(refusal) };
    }
    if vault.confirm(&[digest], claimant, now())?.is_empty() {
        Ok(())
    } else {
        Err(Fault::not_found(&digest))
    }
}

pub async fn put(
    app: &App,
    request: &Parts,
    body: &mut RequestBody,
    (claimant, payload): (Claimant, Payload),
    digest: Digest,
) -> Result<Reply> {
    refuse_if_unwanted(app, request, &claimant, digest).await?;
    let size = payload.size;
    let object = app.write(move |vault| {
        size.map(|size| vault.check_announced(&claimant.project, BlobInfo { digest, size })).transpose()?;
        Object::begin(vault, digest, claimant)
    });
    let object = object.await?;
    Ok(received(etag(&digest), receive(app, body, payload, object).await?))
}

/// Honours `If-None-Match: *`.
pub async fn refuse_if_unwanted(
    app: &App,
    request: &Parts,
    claimant: &Claimant,
    digest: Digest,
) -> Result<()> {
    let claimant = claimant.clone();
    if request.headers.contains_key(header::IF_NONE_MATCH)
        && app.write(move |vault| vault.confirm(&[digest], &claimant, now())).await?.is_empty()
    {
        return Err(Code::PreconditionFailed.because("the object is already there"));
    }
    Ok(())
}

pub struct Object {
    upload: Upload,
    blob: BlobInfo,
    claimant: Claimant,
}

impl Object {
    pub fn begin(vault: &Vault, digest: Digest, claimant: Claimant) -> fault::Result<Self> {
        Ok(Self { upload: vault.begin_upload()?, blob: BlobInfo { digest, size: 0 }, claimant })
    }

    pub fn commit(self, vault: &Vault) -> Result<()> {
        let Self { upload, blob: BlobInfo { digest, size }, claimant } = self;
        let new = vault.commit(upload, &digest, &claimant, now())? == Stored::New;
        tracing::info!(%digest, size, project = %claimant.project, who = claimant.who, door = "s3", new, "stored");
        Ok(())
    }
}

impl Sink for Object {
    type Done = Checksums;

    fn write(&mut self, vault: &Vault, bytes: &[u8]) -> Result<()> {
        self.blob.size += bytes.len() as u64;
        Ok(self.upload.write(vault, bytes)?)
    }

    fn finish(self, vault: &Vault, payload: Payload) -> Result<Checksums> {
        let checksums = payload.finish(self.blob.digest)?;
        self.commit(vault)?;
        Ok(checksums)
    }
}
