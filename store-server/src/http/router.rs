//! From a request to its door, and what is done with every reply, whichever door gave it.

use std::{net::SocketAddr, sync::Arc, time::Instant};

use hyper::{Method, Request, body::Incoming, http::request::Parts};

use super::{
    App,
    incoming::RequestBody,
    lfs, native,
    reply::{Refused, Reply, whole},
    s3,
};

pub async fn handle(app: &Arc<App>, peer: SocketAddr, request: Request<Incoming>) -> Reply {
    let started = Instant::now();
    let (request, body) = request.into_parts();
    let mut body = RequestBody::new(&request, body, app.config().limits.progress_timeout.0);
    // Boxed, so that a native request does not carry room for another protocol's.
    let (route, methods, outcome) = if request.uri.path().starts_with(lfs::PREFIX) {
        ("lfs", FOREIGN_METHODS, Box::pin(lfs::handle(app, &request, &mut body)).await)
    } else if s3::is_meant(&request) {
        ("s3", FOREIGN_METHODS, Box::pin(s3::handle(app, &request, &mut body)).await)
    } else {
        let path = native::Path::of(&request);
        (path.name, path.methods, path.handle(app, &request, &mut body).await)
    };

    let mut reply = outcome.unwrap_or_else(|refused| log(refused, peer, &request));
    body.discard(&request, &mut reply);
    if request.method == Method::HEAD {
        // hyper leaves a HEAD's body out over HTTP/1, but not over HTTP/2.
        *reply.body_mut() = whole("");
    }
    let method = methods.split(", ").find(|known| request.method == *known).unwrap_or("other");
    app.metrics.count(route, method, reply.status(), started.elapsed());
    reply
}

const FOREIGN_METHODS: &str = "GET, HEAD, PUT, POST, DELETE";

fn log(Refused { reply, error }: Refused, peer: SocketAddr, request: &Parts) -> Reply {
    // Without the query, which may hold a signature. Debug quotes and escapes, so that no line can be forged.
    let (method, path, status) = (request.method.as_str(), request.uri.path(), reply.status().as_u16());
    let path = path.get(..200).unwrap_or(path);
    match status {
        404 => {}
        500 | 502.. => tracing::error!(%peer, method, path, status, error, "failed"),
        _ => tracing::warn!(%peer, method, path, status, error, "refused"),
    }
    *reply
}
