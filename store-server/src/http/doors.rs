//! The front doors that speak other programs' protocols. Each words its own refusals.

use std::{net::SocketAddr, sync::Arc, time::Instant};

use hyper::{Method, http::request::Parts};
use tracing::Instrument;

use super::{
    App,
    incoming::RequestBody,
    lfs,
    reply::{Reply, whole},
    router::log,
    s3,
};

#[derive(Clone, Copy)]
pub enum ForeignProtocol {
    S3,
    Lfs,
}

impl ForeignProtocol {
    pub fn of(request: &Parts) -> Option<Self> {
        if request.uri.path().starts_with(lfs::PREFIX) {
            return Some(Self::Lfs);
        }
        s3::is_meant(request).then_some(Self::S3)
    }

    pub async fn handle(
        self,
        app: &Arc<App>,
        peer: SocketAddr,
        request: &Parts,
        mut body: RequestBody,
    ) -> Reply {
        let started = Instant::now();
        let method =
            ["GET", "HEAD", "PUT", "POST", "DELETE"].into_iter().find(|known| request.method == *known);
        let (route, mut reply) = match self {
            Self::S3 => {
                // Without the query, which may hold a signature.
                let path = request.uri.path();
                let span = tracing::warn_span!("s3", %peer, method, path = path.get(..200).unwrap_or(path));
                ("s3", s3::handle(app, request, &mut body).instrument(span).await)
            }
            Self::Lfs => {
                let outcome = lfs::handle(app, request, &mut body).await;
                let outcome = outcome.inspect_err(|fault| log(fault, peer, request));
                ("lfs", outcome.unwrap_or_else(|fault| lfs::refusal(request, fault)))
            }
        };
        body.discard(request, &mut reply);
        if request.method == Method::HEAD {
            *reply.body_mut() = whole("");
        }
        app.metrics.count(route, method.unwrap_or("other"), reply.status(), started.elapsed());
        reply
    }
}
