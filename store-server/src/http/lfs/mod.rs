//! The Git LFS front door: the batch API at `/lfs/<account>`, with basic transfers.

mod batch;

use std::sync::Arc;

use basemint_ledger::Door;
use basemint_proto::{AccountName, ErrorCode, Role, Verb};
use hyper::{
    StatusCode,
    header::{self, HeaderName},
    http::request::Parts,
};
use serde::Serialize;

use super::{
    App, download,
    incoming::RequestBody,
    receive,
    reply::{self, Refused, Reply, set},
};
use crate::{
    fault::{Fault, Result},
    vault::Claimant,
};

pub const PREFIX: &str = "/lfs/";
const MEDIA_TYPE: &str = "application/vnd.git-lfs+json";

#[derive(Serialize)]
struct Problem {
    code: u16,
    message: String,
}

impl From<Fault> for Problem {
    fn from(Fault { code, message, hint, .. }: Fault) -> Self {
        // The usual hint speaks of a header, which a user of git does not write.
        let hint = match code {
            ErrorCode::Unauthenticated => Some("give a basemintd token as the password"),
            _ => hint,
        };
        Self {
            code: code.http_status(),
            message: hint.map(|hint| format!("{message}: {hint}")).unwrap_or(message),
        }
    }
}

pub async fn handle(app: &Arc<App>, request: &Parts, body: &mut RequestBody) -> Result<Reply, Refused> {
    dispatch(app, request, body).await.map_err(|fault| refuse(request, fault))
}

async fn dispatch(app: &Arc<App>, request: &Parts, body: &mut RequestBody) -> Result<Reply> {
    let path = request.uri.path().strip_prefix(PREFIX).unwrap_or_default();
    let (account, rest) = path.split_once('/').unwrap_or((path, ""));
    let account: AccountName =
        account.parse().map_err(|error| Fault::new(ErrorCode::NoSuchRoute, format!("{error}")))?;
    let object = rest.strip_prefix("objects/");
    match (request.method.as_str(), object.and_then(|oid| oid.parse().ok())) {
        ("POST", _) if object == Some("batch") => batch::batch(app, request, body, &account).await,
        ("GET" | "HEAD", Some(digest)) => download::get(app, request, digest).await,
        ("PUT", Some(digest)) => {
            let claimant = admit_writer(app, request, &account).await?;
            let mut reply = receive::put(app, body, digest, claimant).await?;
            *reply.status_mut() = StatusCode::OK;
            Ok(reply)
        }
        // To git-lfs, a 404 here means that the server has no locks.
        _ => Err(Fault::new(ErrorCode::NoSuchRoute, "this server has the Git LFS batch API, and no locks")
            .with_hint("set `lfs.url` to the daemon's address and /lfs/ACCOUNT")),
    }
}

fn refuse(request: &Parts, fault: Fault) -> Refused {
    let error = fault.to_string();
    let mut problem = Problem::from(fault);
    // After a 401, git-lfs asks its credential helper again, without end if that has only the one token.
    if problem.code == 401 && request.headers.contains_key(header::AUTHORIZATION) {
        problem.code = 403;
    }
    let mut reply =
        json(StatusCode::from_u16(problem.code).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR), &problem);
    match problem.code {
        401 => set(&mut reply, HeaderName::from_static("lfs-authenticate"), "Basic realm=\"basemintd\""),
        503 => set(&mut reply, header::RETRY_AFTER, "1"),
        _ => {}
    }
    Refused { reply: reply.into(), error }
}

fn json(status: StatusCode, value: &impl Serialize) -> Reply {
    let mut reply = reply::json(status, value);
    set(&mut reply, header::CONTENT_TYPE, MEDIA_TYPE);
    reply
}

async fn admit_writer(app: &App, request: &Parts, account: &AccountName) -> Result<Claimant> {
    let claimant = app.claimant(app.admit(request, Role::Write).await?.within(Some(account)), request)?;
    if claimant.account != *account {
        let message =
            format!("`{}` is for account `{}`, and not `{account}`", claimant.who, claimant.account);
        return Err(Fault::new(ErrorCode::WrongAccount, message)
            .with_hint("use that account's token, or correct `lfs.url`"));
    }
    Ok(Claimant { door: Door::Lfs, verb: Verb::Put, ..claimant })
}
