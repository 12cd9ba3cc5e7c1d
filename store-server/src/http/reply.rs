//! Responses, and the headers that they all share.

use basemint_proto::{ErrorBody, ErrorCode};
use bytes::Bytes;
use http_body_util::{BodyExt, Full, combinators::UnsyncBoxBody};
use hyper::{
    StatusCode, Version,
    header::{self, HeaderName, HeaderValue},
};
use serde::Serialize;

use crate::fault::{Fault, Result};

pub const JSON: &str = "application/json";

pub type Body = UnsyncBoxBody<Bytes, Fault>;
pub type Reply = hyper::Response<Body>;

/// A door's answer to a request that failed, in that door's words.
pub struct Refused {
    pub reply: Box<Reply>,
    /// For the log, so it has the cause.
    pub error: String,
}

pub fn whole(bytes: impl Into<Bytes>) -> Body {
    Full::new(bytes.into()).map_err(|never| match never {}).boxed_unsync()
}

/// Not cacheable, and inert in a browser, unless the caller says otherwise.
pub fn reply(status: StatusCode, content_type: &'static str, body: Body) -> Reply {
    let mut reply = Reply::new(body);
    *reply.status_mut() = status;
    reply.headers_mut().reserve(10);
    set(&mut reply, header::CONTENT_TYPE, content_type);
    set(&mut reply, header::CACHE_CONTROL, "no-store");
    set(&mut reply, header::X_CONTENT_TYPE_OPTIONS, "nosniff");
    set(&mut reply, header::CONTENT_SECURITY_POLICY, "sandbox; default-src 'none'");
    reply
}

pub fn set(reply: &mut Reply, name: HeaderName, value: &'static str) {
    reply.headers_mut().insert(name, HeaderValue::from_static(value));
}

/// Makes this the connection's last reply. HTTP/2 has no such header.
pub fn close_after(reply: &mut Reply, version: Version) {
    if version < Version::HTTP_2 {
        set(reply, header::CONNECTION, "close");
    }
}

/// For values made of numbers, dates and digests.
pub fn set_formatted(reply: &mut Reply, name: HeaderName, value: String) {
    reply.headers_mut().insert(name, value.try_into().expect("numbers, dates and digests are ASCII"));
}

pub fn json_line(value: &impl Serialize) -> Bytes {
    let mut line = serde_json::to_vec(value).expect("wire messages have only string keys");
    line.push(b'\n');
    line.into()
}

pub fn json(status: StatusCode, value: &impl Serialize) -> Reply {
    reply(status, JSON, whole(json_line(value)))
}

pub fn ok(value: impl Serialize) -> Result<Reply> {
    Ok(json(StatusCode::OK, &value))
}

pub fn refusal(Fault { code, message, hint, cause: _ }: Fault) -> Reply {
    let status = StatusCode::from_u16(code.http_status()).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
    let mut reply = json(status, &ErrorBody { code, message, hint: hint.map(String::from) });
    match code {
        ErrorCode::Unauthenticated => set(&mut reply, header::WWW_AUTHENTICATE, "Bearer realm=\"basemintd\""),
        ErrorCode::Unavailable => set(&mut reply, header::RETRY_AFTER, "1"),
        _ => {}
    }
    reply
}
