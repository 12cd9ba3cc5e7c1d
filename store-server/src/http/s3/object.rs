//! `GetObject`, `HeadObject` and `PutObject`.

use std::sync::Arc;

use basemint_proto::{AccountName, Digest, Role};
use hyper::{Method, StatusCode, header, http::request::Parts};

use super::{
    caller::Caller,
    content::{receive, received},
    error::{Code, Result},
    etag,
    payload::Payload,
};
use crate::{
    fault::{self, Fault},
    http::{
        App, access::check_writable, download, incoming::RequestBody, receive::IncomingBlob, reply::Reply,
    },
    now,
    vault::{Claimant, Vault},
};

pub async fn get(
    app: &Arc<App>,
    request: &Parts,
    caller: Option<Caller>,
    bucket: &AccountName,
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
    if let Err(refusal) = check_writable(vault.config()) {
        let held = vault.ledger().view(|view| view.holding(&claimant.account, &digest))?.is_held();
        return if held || vault.backend().find_all(&[digest])? == [None] { Ok(()) } else { Err(refusal) };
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
    let blob = IncomingBlob::announce(app, claimant, digest, payload.size).await?;
    let (_, checksums) = receive(app, body, payload, blob).await?;
    Ok(received(etag(&digest), checksums))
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
