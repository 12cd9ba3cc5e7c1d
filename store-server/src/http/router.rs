//! From a request to its handler, and from a fault to its answer and its line in the log.

use std::{net::SocketAddr, sync::Arc, time::Instant};

use basemint_config::server::Page;
use basemint_proto::{Digest, ErrorCode, routes};
use hyper::{
    Method, Request, StatusCode,
    body::Incoming,
    header::{self, HeaderValue},
    http::request::Parts,
};

use super::{
    App, api, batch_fetch, batch_upload,
    doors::ForeignProtocol,
    download,
    incoming::RequestBody,
    metrics, page,
    reply::{Reply, refusal, reply, set, whole},
    upload,
};
use crate::fault::{Fault, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Route {
    Blob(Digest),
    Info,
    Whoami,
    Missing,
    Confirm,
    Fetch,
    Upload,
    Unfinished,
    List,
    Pin,
    Release,
    Retire,
    Gc,
    Scrub,
    Status,
    Lookup,
    Health,
    Metrics,
    StatusPage,
    Unknown,
}

const READ: &str = "GET, HEAD";
const POST: &str = "POST";

impl Route {
    /// With its name in metrics, and the methods that it takes.
    fn of(path: &str) -> (Self, &'static str, &'static str) {
        if let Some(digest) = path.strip_prefix('/').and_then(|name| name.parse().ok()) {
            return (Self::Blob(digest), "blob", "GET, HEAD, PUT");
        }
        [
            (Self::Info, routes::INFO, READ),
            (Self::Whoami, routes::WHOAMI, READ),
            (Self::Missing, routes::MISSING, POST),
            (Self::Confirm, routes::CONFIRM, POST),
            (Self::Fetch, routes::FETCH, POST),
            (Self::Upload, routes::UPLOAD, POST),
            (Self::Unfinished, routes::UNFINISHED, POST),
            (Self::List, routes::BLOBS, READ),
            (Self::Pin, routes::PIN, POST),
            (Self::Release, routes::RELEASE, POST),
            (Self::Retire, routes::RETIRE, POST),
            (Self::Gc, routes::GC, POST),
            (Self::Scrub, routes::SCRUB, "GET, HEAD, POST"),
            (Self::Status, routes::STATUS, READ),
            (Self::Lookup, routes::LOOKUP, POST),
            (Self::Health, routes::HEALTH, READ),
            (Self::Metrics, routes::METRICS, READ),
            (Self::StatusPage, routes::STATUS_PAGE, READ),
        ]
        .into_iter()
        .find(|(_, known, _)| *known == path)
        .unwrap_or((Self::Unknown, "unknown", ""))
    }
}

pub async fn handle(app: &Arc<App>, peer: SocketAddr, request: Request<Incoming>) -> Reply {
    let started = Instant::now();
    let (request, body) = request.into_parts();
    let mut body = RequestBody::new(&request, body, app.config().limits.progress_timeout.0);
    if let Some(protocol) = ForeignProtocol::of(&request) {
        return Box::pin(protocol.handle(app, peer, &request, body)).await;
    }
    let (route, name, methods) = Route::of(request.uri.path());
    let method = methods.split(", ").find(|allowed| request.method == *allowed);
    let outcome = if method.is_some() || route == Route::Unknown {
        dispatch(app, route, &request, &mut body).await
    } else {
        Err(Fault::new(ErrorCode::MethodNotAllowed, format!("this path takes only {methods}")))
    };
    let mut reply = outcome.unwrap_or_else(|fault| {
        log(&fault, peer, &request);
        refusal(fault)
    });
    body.discard(&request, &mut reply);
    if reply.status() == StatusCode::METHOD_NOT_ALLOWED {
        set(&mut reply, header::ALLOW, methods);
    } else if reply.status() == StatusCode::UNAUTHORIZED && request.method.is_safe() {
        // So that a browser asks for the token, and wget sends it.
        reply
            .headers_mut()
            .append(header::WWW_AUTHENTICATE, HeaderValue::from_static("Basic realm=\"basemintd\""));
    }
    if request.method == Method::HEAD && !matches!(route, Route::Blob(_) if reply.status().is_success()) {
        // hyper leaves a HEAD's body out over HTTP/1, but not over HTTP/2.
        *reply.body_mut() = whole("");
    }
    app.metrics.count(name, method.unwrap_or("other"), reply.status(), started.elapsed());
    reply
}

async fn dispatch(app: &Arc<App>, route: Route, request: &Parts, body: &mut RequestBody) -> Result<Reply> {
    match route {
        Route::Blob(digest) if request.method == Method::PUT => upload::put(app, request, body, digest).await,
        Route::Blob(digest) => download::get(app, request, digest).await,
        Route::Info => api::info(app),
        Route::Whoami => api::whoami(app, request).await,
        Route::Missing => api::missing(app, request, body).await,
        Route::Confirm => api::confirm(app, request, body).await,
        Route::Fetch => batch_fetch::fetch(app, request, body).await,
        Route::Upload => batch_upload::upload(app, request, body).await,
        Route::Unfinished => batch_upload::unfinished(app, request, body).await,
        Route::List => api::list(app, request).await,
        Route::Pin => api::pin(app, request, body).await,
        Route::Release => api::release(app, request, body).await,
        Route::Retire => api::retire(app, request, body).await,
        Route::Gc => api::gc(app, request, body).await,
        Route::Scrub => api::scrub(app, request).await,
        Route::Status => api::status(app, request).await,
        Route::Lookup => api::lookup(app, request, body).await,
        Route::Health => {
            app.admit_to_page(request, Page::Healthz).await?;
            Ok(reply(StatusCode::OK, "text/plain", whole("ok\n")))
        }
        Route::Metrics => metrics::get(app, request).await,
        Route::StatusPage => page::get(app, request).await,
        Route::Unknown => {
            let code =
                if request.method == Method::PUT { ErrorCode::BadRequest } else { ErrorCode::NoSuchRoute };
            Err(Fault::new(code, "the path is neither a blob nor a route")
                .with_hint("a blob's path is `/` and its sha256, as 64 lowercase hex digits"))
        }
    }
}

pub fn log(fault: &Fault, peer: SocketAddr, request: &Parts) {
    // Debug quotes and escapes, so that a request cannot forge a line.
    let (method, path, status) = (request.method.as_str(), request.uri.path(), fault.code.http_status());
    let path = path.get(..200).unwrap_or(path);
    match status {
        404 => {}
        500.. => tracing::error!(%peer, method, path, status, error = fault.to_string(), "failed"),
        _ => tracing::warn!(%peer, method, path, status, error = fault.to_string(), "refused"),
    }
}
