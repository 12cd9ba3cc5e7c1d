//! Refusals, as S3 words them.

use std::fmt;

use basemint_proto::ErrorCode;
use hyper::{StatusCode, header};
use serde::Serialize;

use super::xml;
use crate::{
    fault::Fault,
    http::reply::{Reply, set},
};

pub type Result<T> = std::result::Result<T, Refusal>;

/// Clients decide by these names whether to try again, so each is spelt as S3 spells it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub enum Code {
    AccessDenied,
    AuthorizationHeaderMalformed,
    BadDigest,
    EntityTooLarge,
    IncompleteBody,
    InsufficientStorage,
    InternalError,
    InvalidAccessKeyId,
    InvalidArgument,
    InvalidPart,
    InvalidPartOrder,
    InvalidRange,
    InvalidRequest,
    MalformedXML,
    MethodNotAllowed,
    NoSuchBucket,
    NoSuchKey,
    NoSuchUpload,
    NotImplemented,
    PreconditionFailed,
    RequestTimeTooSkewed,
    RequestTimeout,
    ServiceUnavailable,
    SignatureDoesNotMatch,
    XAmzContentSHA256Mismatch,
}

impl Code {
    pub fn because(self, message: impl Into<String>) -> Refusal {
        Refusal { code: self, message: message.into(), cause: None }
    }

    pub fn status(self) -> StatusCode {
        use Code::*;
        match self {
            AccessDenied | InvalidAccessKeyId | RequestTimeTooSkewed | SignatureDoesNotMatch => {
                StatusCode::FORBIDDEN
            }
            NoSuchBucket | NoSuchKey | NoSuchUpload => StatusCode::NOT_FOUND,
            MethodNotAllowed => StatusCode::METHOD_NOT_ALLOWED,
            PreconditionFailed => StatusCode::PRECONDITION_FAILED,
            InvalidRange => StatusCode::RANGE_NOT_SATISFIABLE,
            InternalError => StatusCode::INTERNAL_SERVER_ERROR,
            NotImplemented => StatusCode::NOT_IMPLEMENTED,
            ServiceUnavailable => StatusCode::SERVICE_UNAVAILABLE,
            InsufficientStorage => StatusCode::INSUFFICIENT_STORAGE,
            _ => StatusCode::BAD_REQUEST,
        }
    }
}

#[derive(Debug, Serialize)]
#[serde(rename = "Error", rename_all = "PascalCase")]
pub struct Refusal {
    pub code: Code,
    pub message: String,
    /// For the log alone.
    #[serde(skip)]
    pub cause: Option<String>,
}

impl Refusal {
    pub fn reply(&self) -> Reply {
        let mut reply = xml::reply(self);
        *reply.status_mut() = self.code.status();
        if self.code == Code::ServiceUnavailable {
            set(&mut reply, header::RETRY_AFTER, "1");
        }
        reply
    }
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}: {}", self.code, self.message)?;
        self.cause.iter().try_for_each(|cause| write!(f, ": {cause}"))
    }
}

impl From<Fault> for Refusal {
    fn from(Fault { code, message, hint, cause }: Fault) -> Self {
        let code = match (code, code.http_status()) {
            (ErrorCode::DigestMismatch, _) => Code::BadDigest,
            (_, 401 | 403) => Code::AccessDenied,
            (_, 404) => Code::NoSuchKey,
            (_, 408) => Code::RequestTimeout,
            (_, 412) => Code::PreconditionFailed,
            (_, 413) => Code::EntityTooLarge,
            (_, 400..500) => Code::InvalidRequest,
            (_, 503) => Code::ServiceUnavailable,
            (_, 507) => Code::InsufficientStorage,
            _ => Code::InternalError,
        };
        let message = hint.map(|hint| format!("{message}: {hint}")).unwrap_or(message);
        Self { code, message, cause }
    }
}

impl From<std::io::Error> for Refusal {
    fn from(error: std::io::Error) -> Self {
        Fault::from(error).into()
    }
}
