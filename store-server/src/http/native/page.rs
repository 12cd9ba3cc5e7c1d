//! `GET /`: the status page. It may be open to anyone, so it names no digest.

use std::sync::Arc;

use askama::Template;
use basemint_config::server::Page;
use basemint_proto::{ErrorCode, Status, Tally};
use bytesize::ByteSize;
use hyper::{StatusCode, header::CONTENT_SECURITY_POLICY, http::request::Parts};
use jiff::Timestamp;

use crate::{
    fault::{Fault, Result},
    http::{
        App,
        reply::{Reply, reply, set, whole},
    },
};

#[derive(Template)]
#[template(path = "status.html")]
struct StatusPage {
    status: Status,
}

impl StatusPage {
    fn size(&self, bytes: &u64) -> ByteSize {
        ByteSize(*bytes)
    }

    fn blobs(&self, count: &u64) -> String {
        format!("{count} {}", if *count == 1 { "blob" } else { "blobs" })
    }

    fn tally(&self, tally: &Tally) -> String {
        format!("{}, {}", self.blobs(&tally.blobs), ByteSize(tally.bytes))
    }

    fn time(&self, at: &Timestamp) -> String {
        at.strftime("%Y-%m-%d %H:%M").to_string()
    }
}

pub async fn get(app: &Arc<App>, request: &Parts) -> Result<Reply> {
    app.admit_to_page(request, Page::StatusPage).await?;
    let page = StatusPage { status: app.status().await? };
    let html =
        page.render().map_err(|error| Fault::new(ErrorCode::Internal, "no status page").because(error))?;
    let mut reply = reply(StatusCode::OK, "text/html; charset=utf-8", whole(html));
    set(&mut reply, CONTENT_SECURITY_POLICY, "sandbox; default-src 'none'; style-src 'unsafe-inline'");
    Ok(reply)
}
