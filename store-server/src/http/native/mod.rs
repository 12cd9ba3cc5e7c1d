//! The daemon's own door: `/<sha256>`, the routes under `/v1/`, and the pages.

mod api;
mod batch_fetch;
mod batch_upload;
mod page;

use std::sync::Arc;

use basemint_config::server::Page;
use basemint_proto::{Digest, ErrorCode, routes};
use hyper::{
    Method, StatusCode,
    header::{self, HeaderValue},
    http::request::Parts,
};

pub use self::batch_upload::UploadTurns;
use super::{
    App, download,
    incoming::RequestBody,
    metrics, receive,
    reply::{Refused, Reply, refusal, reply, set, whole},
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

pub struct Path {
    route: Route,
    /// In metrics.
    pub name: &'static str,
    /// As `Allow` lists them.
    pub methods: &'static str,
}

impl Path {
    pub fn of(request: &Parts) -> Self {
        let (route, name, methods) = Route::of(request.uri.path());
        Self { route, name, methods }
    }

    pub async fn handle(
        &self,
        app: &Arc<App>,
        request: &Parts,
        body: &mut RequestBody,
    ) -> Result<Reply, Refused> {
        let Self { route, methods, .. } = *self;
        let outcome = if route == Route::Unknown || methods.split(", ").any(|known| request.method == known) {
            dispatch(app, route, request, body).await
        } else {
            Err(Fault::new(ErrorCode::MethodNotAllowed, format!("this path takes only {methods}")))
        };
        outcome.map_err(|fault| self.refuse(request, fault))
    }

    fn refuse(&self, request: &Parts, fault: Fault) -> Refused {
        let error = fault.to_string();
        let mut reply = refusal(fault);
        if reply.status() == StatusCode::METHOD_NOT_ALLOWED {
            set(&mut reply, header::ALLOW, self.methods);
        } else if reply.status() == StatusCode::UNAUTHORIZED && request.method.is_safe() {
            // So that a browser asks for the token, and wget sends it.
            let basic = HeaderValue::from_static("Basic realm=\"basemintd\"");
            reply.headers_mut().append(header::WWW_AUTHENTICATE, basic);
        }
        Refused { reply: reply.into(), error }
    }
}

async fn dispatch(app: &Arc<App>, route: Route, request: &Parts, body: &mut RequestBody) -> Result<Reply> {
    match route {
        Route::Blob(digest) if request.method == Method::PUT => {
            receive::put(app, body, digest, app.admit_writer(request).await?).await
        }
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
