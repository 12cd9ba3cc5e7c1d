//! The S3 front door: `/<account>/<sha256>`, in path style.
//!
//! An ETag is the sha256 in quotes. Metadata, tags and ACLs are dropped, and checksums are verified and not stored.
//! Deleting is a 405. Copying, encryption, locks, versions and policies are 501.

mod caller;
mod checksum;
mod chunked;
mod content;
mod error;
mod list;
mod multipart;
mod object;
mod payload;
mod query;
mod reports;
mod signature;
#[cfg(test)]
mod tests;
mod xml;

use std::sync::Arc;

use basemint_proto::{AccountName, Digest};
use hyper::{Method, StatusCode, http::request::Parts};

use self::{
    caller::Caller,
    error::{Code, Refusal, Result},
    query::Query,
    signature::is_signed,
};
use super::{
    App,
    incoming::RequestBody,
    reply::{Refused, Reply, reply, whole},
};

pub fn is_meant(request: &Parts) -> bool {
    let query = Query::parse(request.uri.query());
    let (bucket, key) = bucket_and_key(request);
    is_signed(request, &query)
        || ((!key.is_empty() || query.has("list-type")) && bucket.parse::<AccountName>().is_ok())
}

pub async fn handle(
    app: &Arc<App>,
    request: &Parts,
    body: &mut RequestBody,
) -> std::result::Result<Reply, Refused> {
    let outcome = dispatch(app, request, body).await;
    outcome.map_err(|refusal| Refused { reply: refusal.reply().into(), error: refusal.to_string() })
}

async fn dispatch(app: &Arc<App>, request: &Parts, body: &mut RequestBody) -> Result<Reply> {
    let query = &Query::parse(request.uri.query());
    let caller = if is_signed(request, query) { Some(Caller::of(app, request, query).await?) } else { None };
    if let Some(name) = query.unsupported() {
        return Err(Code::NotImplemented.because(format!("`{name}` is not supported")));
    }
    let (bucket, key) = bucket_and_key(request);
    if bucket.is_empty() && request.method == Method::GET {
        return Ok(reports::buckets(required(caller)?.identity.account));
    }
    let bucket: AccountName = bucket.parse().map_err(|_| {
        Code::NoSuchBucket.because("the path must start with an account's name: use path-style addressing")
    })?;
    if key.is_empty() {
        return on_bucket(app, request, query, required(caller)?, bucket).await;
    }
    let upload_id = query.get("uploadId");
    match (request.method.as_str(), upload_id) {
        ("GET" | "HEAD", None) if query.has("partNumber") => {
            Err(Code::NotImplemented.because("parts are not kept: ask for a range"))
        }
        ("GET" | "HEAD", None) => object::get(app, request, caller, &bucket, key).await,
        ("DELETE", None) => Err(no_deletion()),
        (method, _) => {
            let write = required(caller)?.write(app, request, &bucket)?;
            let digest = key.parse().map_err(|_| {
                Code::InvalidArgument
                    .because("a key must be its content's sha256, as 64 lowercase hex digits")
            })?;
            let upload = match upload_id {
                Some(id) => Some(multipart::find(app, &write.0, digest, id).await?),
                None => None,
            };
            match (method, upload) {
                ("PUT", None) => object::put(app, request, body, write, digest).await,
                ("POST", None) if query.has("uploads") => multipart::create(app, write.0, digest).await,
                ("POST", Some(upload)) => {
                    multipart::complete(app, request, body, write, upload, digest).await
                }
                ("PUT", Some(Some(upload))) => multipart::put_part(app, query, body, write.1, upload).await,
                ("DELETE", Some(Some(upload))) => multipart::abort(app, upload).await,
                ("GET", Some(Some(upload))) => reports::parts(app, query, upload).await,
                ("PUT" | "DELETE" | "GET", Some(None)) => Err(multipart::no_such_upload()),
                _ => Err(Code::MethodNotAllowed.because("an object does not take this method")),
            }
        }
    }
}

async fn on_bucket(
    app: &App,
    request: &Parts,
    query: &Query,
    caller: Caller,
    bucket: AccountName,
) -> Result<Reply> {
    let done = || reply(StatusCode::OK, "text/plain", whole(""));
    match request.method.as_str() {
        "GET" if query.has("location") => Ok(reports::location()),
        "GET" if query.has("uploads") => reports::uploads(app, query, caller.claimant(&bucket)?).await,
        "GET" => list::objects(app, query, bucket).await,
        "HEAD" => Ok(done()),
        // Some clients create their bucket before each upload. An account needs no creating.
        "PUT" => caller.write(app, request, &bucket).map(|_| done()),
        "DELETE" => Err(no_deletion()),
        "POST" if query.has("delete") => Err(no_deletion()),
        _ => Err(Code::MethodNotAllowed.because("a bucket does not take this method")),
    }
}

fn required(caller: Option<Caller>) -> Result<Caller> {
    caller.ok_or_else(|| {
        Code::AccessDenied.because("this needs a signature, by a key from `basemintd token create NAME --s3`")
    })
}

fn no_deletion() -> Refusal {
    Code::MethodNotAllowed
        .because("nothing is deleted through S3: give a blob up with `basemint store release`")
}

fn bucket_and_key(request: &Parts) -> (&str, &str) {
    let path = request.uri.path();
    let path = path.strip_prefix('/').unwrap_or(path);
    path.split_once('/').unwrap_or((path, ""))
}

fn header<'a>(request: &'a Parts, name: &str) -> Option<&'a str> {
    request.headers.get(name).map(|value| value.to_str().unwrap_or_default())
}

fn etag(digest: &Digest) -> String {
    format!("\"{digest}\"")
}
