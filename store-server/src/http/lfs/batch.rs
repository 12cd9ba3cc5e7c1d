//! The batch API: which objects are to be transferred, and from or to where.

use std::collections::BTreeMap;

use basemint_config::is_confidential;
use basemint_proto::{AccountName, BlobInfo, Digest, ErrorCode};
use hyper::{StatusCode, http::request::Parts};
use reqwest::Url;
use serde::{Deserialize, Serialize};

use super::{MEDIA_TYPE, PREFIX, Problem, admit_writer, json};
use crate::{
    fault::{Fault, Result},
    http::{
        App,
        incoming::{RequestBody, too_many_digests},
        reply::Reply,
    },
    now,
    vault::{Claimant, Vault},
};

#[derive(Deserialize)]
struct Batch {
    operation: Operation,
    transfers: Option<Vec<String>>,
    hash_algo: Option<String>,
    objects: Vec<Pointer>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Operation {
    Download,
    Upload,
}

#[derive(Serialize, Deserialize)]
struct Pointer {
    oid: String,
    size: i64,
}

#[derive(Serialize)]
struct BatchAnswer {
    transfer: &'static str,
    hash_algo: &'static str,
    objects: Vec<Answer>,
}

#[derive(Serialize)]
struct Answer {
    #[serde(flatten)]
    pointer: Pointer,
    #[serde(flatten)]
    verdict: Verdict,
}

#[derive(Serialize)]
#[serde(untagged)]
enum Verdict {
    Transfer { authenticated: bool, actions: BTreeMap<Operation, Action> },
    AlreadyThere {},
    Refused { error: Problem },
}

#[derive(Serialize)]
struct Action {
    href: String,
    header: BTreeMap<&'static str, String>,
}

pub async fn batch(
    app: &App,
    request: &Parts,
    body: &mut RequestBody,
    account: &AccountName,
) -> Result<Reply> {
    let bad = |message: String| Err(Fault::new(ErrorCode::BadRequest, message));
    // No form can send this type, so no other site can spend a password that a browser remembers.
    if !text(request, "content-type").is_some_and(|given| given.starts_with(MEDIA_TYPE)) {
        return bad(format!("the Content-Type must be {MEDIA_TYPE}"));
    }
    app.admit_reader(request).await?;
    // A pointer takes about twice the room of a digest.
    let limit = app.config().limits.max_batch / 2;
    let batch: Batch = body.json(2 * limit, &app.json_memory.anonymous).await?;
    let Batch { operation, transfers, hash_algo, objects } = batch;
    if objects.len() > limit {
        return Err(too_many_digests(limit));
    }
    if transfers.is_some_and(|offered| !offered.is_empty() && !offered.iter().any(|name| name == "basic")) {
        return bad("only `basic` transfers are supported".into());
    }
    if hash_algo.is_some_and(|name| name != "sha256") {
        return Err(Fault::new(ErrorCode::Unsafe, "objects must be named by their sha256"));
    }

    let blobs: Vec<_> = objects.iter().map(Pointer::blob).collect();
    let valid: Vec<_> = blobs.iter().flatten().copied().collect();
    let mut needs = match operation {
        Operation::Download => app.read(move |vault| to_download(vault, &valid)).await?,
        Operation::Upload => {
            let claimant = admit_writer(app, request, account).await?;
            app.write(move |vault| to_upload(vault, &valid, &claimant)).await?
        }
    }
    .into_iter();

    let address = address(app, request)?;
    // With this, git-lfs need not send each object once without the credential to learn that it needs one.
    let credential = text(request, "authorization").filter(|_| is_confidential(&address));
    let is_open = operation == Operation::Download && !app.config().has_private_reads();
    let transfer = |oid: &str| {
        let href = format!("{}{PREFIX}{account}/objects/{oid}", address.as_str().trim_end_matches('/'));
        let header = credential
            .filter(|_| !is_open)
            .map(|value| ("Authorization", value.to_owned()))
            .into_iter()
            .collect();
        Verdict::Transfer {
            authenticated: is_open || credential.is_some(),
            actions: [(operation, Action { href, header })].into(),
        }
    };
    let answer = |(pointer, blob): (Pointer, Option<BlobInfo>)| {
        let verdict = match blob.and_then(|_| needs.next()) {
            Some(Ok(true)) => transfer(&pointer.oid),
            Some(Ok(false)) => Verdict::AlreadyThere {},
            Some(Err(error)) => Verdict::Refused { error },
            None => Verdict::Refused {
                error: invalid("an object needs a sha256, and a size that is not negative".into()),
            },
        };
        Answer { pointer, verdict }
    };
    let objects = objects.into_iter().zip(blobs).map(answer).collect();
    Ok(json(StatusCode::OK, &BatchAnswer { transfer: "basic", hash_algo: "sha256", objects }))
}

impl Pointer {
    fn blob(&self) -> Option<BlobInfo> {
        Some(BlobInfo { digest: self.oid.parse().ok()?, size: self.size.try_into().ok()? })
    }
}

/// For each blob, whether it is to be transferred.
type Needs = Vec<Result<bool, Problem>>;

fn invalid(message: String) -> Problem {
    Problem { code: 422, message }
}

fn to_download(vault: &Vault, blobs: &[BlobInfo]) -> Result<Needs> {
    let digests: Vec<Digest> = blobs.iter().map(|blob| blob.digest).collect();
    let need = |(blob, stored): (&BlobInfo, Option<u64>)| match stored {
        Some(size) if size == blob.size => Ok(true),
        Some(size) => {
            Err(invalid(format!("the object has {size} bytes, and its pointer says {}", blob.size)))
        }
        None => Err(Fault::not_found(&blob.digest).into()),
    };
    Ok(blobs
        .iter()
        .zip(vault.backend().find_all(&digests)?.into_iter().map(|stamp| Some(stamp?.size)))
        .map(need)
        .collect())
}

/// git-lfs skips what the server has, so that answer is a confirmation, and claims.
fn to_upload(vault: &Vault, blobs: &[BlobInfo], claimant: &Claimant) -> Result<Needs> {
    let digests: Vec<Digest> = blobs.iter().map(|blob| blob.digest).collect();
    let mut missing = vault.confirm(&digests, claimant, now())?;
    missing.sort_unstable();
    let mut needs = Vec::new();
    for (blob, stored) in blobs.iter().zip(to_download(vault, blobs)?) {
        needs.push(match missing.binary_search(&blob.digest) {
            Err(_) => stored.map(|_| false),
            Ok(_) => match vault.check_announced(&claimant.account, *blob) {
                Err(fault) if fault.code == ErrorCode::Unavailable => return Err(fault),
                verdict => verdict.map(|()| true).map_err(Problem::from),
            },
        });
    }
    Ok(needs)
}

/// Where the client reaches this daemon.
fn address(app: &App, request: &Parts) -> Result<Url> {
    if let Some(url) = &app.config().public_url {
        return Ok(url.0.clone());
    }
    let secure = app.config().tls.is_some()
        || text(request, "x-forwarded-proto").is_some_and(|scheme| scheme.starts_with("https"));
    let host = request.uri.authority().map(|authority| authority.as_str()).or(text(request, "host"));
    host.filter(|host| host.len() <= 300)
        .and_then(|host| format!("{}://{host}", if secure { "https" } else { "http" }).parse().ok())
        .ok_or_else(|| Fault::new(ErrorCode::BadRequest, "the request has no valid Host header"))
}

fn text<'a>(request: &'a Parts, name: &str) -> Option<&'a str> {
    request.headers.get(name)?.to_str().ok()
}
