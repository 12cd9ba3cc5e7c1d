//! The routes under `/v1/`. Each checks the credential before it reads the body.

use std::sync::Arc;

use basemint_proto::{
    Digest, DigestList, ErrorCode, GcRequest, Info, Lookup, MAX_DIGESTS_PER_PIN, Missing, PinRequest,
    RetireRequest, Role, SERVICE, Whoami, headers::is_valid_label,
};
use hyper::{Method, http::request::Parts};
use tokio::sync::Semaphore;

use crate::{
    auth::Identity,
    fault::{Fault, Result},
    http::{
        App,
        access::check_writable,
        incoming::{RequestBody, too_many_digests},
        reply::{Reply, ok},
    },
    now,
};

pub fn info(app: &App) -> Result<Reply> {
    let config = app.config();
    ok(Info {
        service: SERVICE.into(),
        version: env!("CARGO_PKG_VERSION").into(),
        read_only: config.read_only,
        private_reads: config.has_private_reads(),
        oidc: !config.oidc.is_empty(),
        max_blob_size: config.limits.max_blob_size.as_u64(),
        max_batch: config.limits.max_batch,
        frames: true,
    })
}

pub async fn whoami(app: &App, request: &Parts) -> Result<Reply> {
    let Identity { who, account, role, expires, .. } = app.admit(request, Role::Write).await?;
    check_writable(app.config())?;
    ok(Whoami { who, account, role, expires })
}

pub async fn missing(app: &App, request: &Parts, body: &mut RequestBody) -> Result<Reply> {
    app.admit_reader(request).await?;
    let digests = digest_list(app, body, &app.json_memory.anonymous).await?;
    let missing = app.read(move |vault| {
        let found = digests.iter().zip(vault.backend().find_all(&digests)?);
        Ok(found.filter_map(|(digest, stamp)| stamp.is_none().then_some(*digest)).collect())
    });
    ok(Missing { missing: missing.await? })
}

pub async fn confirm(app: &App, request: &Parts, body: &mut RequestBody) -> Result<Reply> {
    let claimant = app.admit_writer(request).await?;
    let digests = digest_list(app, body, &app.json_memory.credentialed).await?;
    ok(Missing { missing: app.write(move |vault| vault.confirm(&digests, &claimant, now())).await? })
}

pub async fn list(app: &App, request: &Parts) -> Result<Reply> {
    app.admit(request, Role::Read).await?;
    let bad_query = || Fault::new(ErrorCode::BadRequest, "the query must be empty, or `after=` and a digest");
    let after: Option<Digest> = match request.uri.query() {
        None | Some("" | "after=") => None,
        Some(query) => {
            Some(query.strip_prefix("after=").and_then(|text| text.parse().ok()).ok_or_else(bad_query)?)
        }
    };
    ok(app.write(move |vault| vault.backend().list(after.as_ref())).await?)
}

pub async fn pin(app: &App, request: &Parts, body: &mut RequestBody) -> Result<Reply> {
    let by = app.admit_writer(request).await?;
    let pin: PinRequest = body.json(MAX_DIGESTS_PER_PIN, &app.json_memory.credentialed).await?;
    if pin.digests.len() > MAX_DIGESTS_PER_PIN {
        return Err(too_many_digests(MAX_DIGESTS_PER_PIN));
    }
    if pin.policy.as_ref().is_some_and(|policy| !is_valid_label(policy)) {
        return Err(Fault::new(
            ErrorCode::BadRequest,
            "`policy` must be 1 to 256 printable ASCII characters",
        ));
    }
    let pinned = app.write(move |vault| {
        let report = vault.retention().pin(&by, pin, now())?;
        let (blobs, released, dry_run) = (report.pinned.blobs, report.released.blobs, report.dry_run);
        tracing::info!(project = %by.account, repository = %report.repository, who = by.who, blobs, released, dry_run, "pinned");
        Ok(report)
    });
    ok(pinned.await?)
}

pub async fn release(app: &App, request: &Parts, body: &mut RequestBody) -> Result<Reply> {
    let by = app.admit_writer(request).await?;
    let digests = digest_list(app, body, &app.json_memory.credentialed).await?;
    let released = app.write(move |vault| {
        let report = vault.retention().release(&by, &digests, now())?;
        tracing::info!(project = %by.account, repository = %by.repository, who = by.who, blobs = report.released.blobs, "released");
        Ok(report)
    });
    ok(released.await?)
}

pub async fn retire(app: &App, request: &Parts, body: &mut RequestBody) -> Result<Reply> {
    let by = app.admit_writer(request).await?;
    let retire: RetireRequest = body.json(0, &app.json_memory.credentialed).await?;
    let retired = app.write(move |vault| {
        let report = vault.retention().retire(&by, retire, now())?;
        let (released, dry_run) = (report.released.blobs, report.dry_run);
        tracing::info!(project = %by.account, repository = %report.repository, who = by.who, released, dry_run, "retired");
        Ok(report)
    });
    ok(retired.await?)
}

pub async fn gc(app: &App, request: &Parts, body: &mut RequestBody) -> Result<Reply> {
    let Identity { who, .. } = app.admit(request, Role::Admin).await?;
    let gc: GcRequest = body.json(0, &app.json_memory.credentialed).await?;
    // A bucket is written whether or not this daemon is read-only, so any of its daemons may collect.
    if gc.confirm && app.vault.backend().bucket().is_none() {
        check_writable(app.config())?;
    }
    let collected = app.write(move |vault| {
        let report = vault.retention().collect(&who, gc, now())?;
        let (trashed, deleted, dry_run) = (report.trashed.blobs, report.deleted.blobs, report.dry_run);
        tracing::info!(who, trashed, deleted, dry_run, "collected");
        Ok(report)
    });
    ok(collected.await?)
}

pub async fn scrub(app: &Arc<App>, request: &Parts) -> Result<Reply> {
    app.admit(request, Role::Admin).await?;
    if request.method == Method::POST {
        app.upkeep.request_scrub();
    }
    let shared = app.clone();
    ok(app.read(move |_| shared.upkeep.scrub_status()).await?)
}

pub async fn status(app: &Arc<App>, request: &Parts) -> Result<Reply> {
    app.admit(request, Role::Read).await?;
    // While a bucket is down, the last figures are better than none.
    let _ = app.write(|vault| vault.ledger().catch_up()).await;
    ok(app.status().await?)
}

pub async fn lookup(app: &App, request: &Parts, body: &mut RequestBody) -> Result<Reply> {
    app.admit(request, Role::Read).await?;
    let digests = digest_list(app, body, &app.json_memory.credentialed).await?;
    ok(Lookup { blobs: app.write(move |vault| vault.retention().lookup(&digests)).await? })
}

pub async fn digest_list(app: &App, body: &mut RequestBody, memory: &Arc<Semaphore>) -> Result<Vec<Digest>> {
    let limit = app.config().limits.max_batch;
    let DigestList { digests } = body.json(limit, memory).await?;
    if digests.len() > limit { Err(too_many_digests(limit)) } else { Ok(digests) }
}
