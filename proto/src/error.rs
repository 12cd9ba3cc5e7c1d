//! The body of every refusal and fault.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ErrorBody {
    pub code: ErrorCode,
    /// For people. It may change between releases.
    pub message: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub hint: Option<String>,
}

/// Stable: a code keeps its spelling, its meaning and its status.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ErrorCode {
    BadRequest,
    DigestMismatch,
    /// No credential, or one that is unknown, expired or revoked.
    Unauthenticated,
    /// A valid credential without the right.
    Forbidden,
    #[serde(rename = "wrong_project")]
    WrongAccount,
    /// The daemon takes no writes from anyone.
    ReadOnly,
    BlobNotFound,
    NoSuchRoute,
    MethodNotAllowed,
    /// The request's body stopped arriving.
    Stalled,
    /// A pin or a collection that could cost data.
    Unsafe,
    PreconditionFailed,
    TooLarge,
    RangeNotSatisfiable,
    Internal,
    /// Worth trying again.
    Unavailable,
    DiskFull,
    QuotaExceeded,
    /// A code from a newer daemon: go by the HTTP status.
    #[serde(other)]
    Unknown,
}

impl ErrorCode {
    pub const fn http_status(self) -> u16 {
        match self {
            Self::BadRequest | Self::DigestMismatch => 400,
            Self::Unauthenticated => 401,
            Self::Forbidden | Self::WrongAccount | Self::ReadOnly => 403,
            Self::BlobNotFound | Self::NoSuchRoute => 404,
            Self::MethodNotAllowed => 405,
            Self::Stalled => 408,
            Self::Unsafe => 409,
            Self::PreconditionFailed => 412,
            Self::TooLarge => 413,
            Self::RangeNotSatisfiable => 416,
            Self::Internal | Self::Unknown => 500,
            Self::Unavailable => 503,
            Self::DiskFull | Self::QuotaExceeded => 507,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_newer_daemons_error_still_reads() {
        let body: ErrorBody = serde_json::from_str(r#"{"code":"new","message":"m","more":1}"#).unwrap();
        assert_eq!(body, ErrorBody { code: ErrorCode::Unknown, message: "m".into(), hint: None });
    }
}
