//! Why a store refused a request, or failed at it.

use std::{fmt, io};

use basemint_blobs::StoreError;
use basemint_proto::{Digest, ErrorCode, frames::BadFrame};

pub type Result<T, E = Fault> = std::result::Result<T, E>;

#[derive(Clone, Debug)]
pub struct Fault {
    pub code: ErrorCode,
    pub message: String,
    pub hint: Option<&'static str>,
    /// For the log alone, since it may name paths on this machine.
    pub cause: Option<String>,
}

impl Fault {
    pub fn new(code: ErrorCode, message: impl Into<String>) -> Self {
        Self { code, message: message.into(), hint: None, cause: None }
    }

    pub fn not_found(digest: &Digest) -> Self {
        Self::new(ErrorCode::BlobNotFound, format!("the store has no blob {digest}"))
    }

    pub fn unavailable(message: impl Into<String>) -> Self {
        Self::new(ErrorCode::Unavailable, message).with_hint("try again; the daemon's log has the details")
    }

    pub fn disk_full() -> Self {
        Self::new(ErrorCode::DiskFull, "the store's disk is full")
            .with_hint("ask the operator to add space, or to collect with `basemint store gc`")
    }

    pub fn stopping() -> Self {
        Self::unavailable("the daemon is shutting down")
    }

    #[must_use]
    pub fn with_hint(self, hint: &'static str) -> Self {
        Self { hint: Some(hint), ..self }
    }

    #[must_use]
    pub fn because(self, cause: impl fmt::Display) -> Self {
        Self { cause: Some(cause.to_string()), ..self }
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)?;
        self.cause.iter().try_for_each(|cause| write!(f, ": {cause}"))
    }
}

impl std::error::Error for Fault {}

impl From<BadFrame> for Fault {
    fn from(error: BadFrame) -> Self {
        Self::new(ErrorCode::BadRequest, format!("the body is not the frames that this route takes: {error}"))
    }
}

impl From<io::Error> for Fault {
    /// Never a 404, whatever the error says: absence is decided where the path is known.
    fn from(error: io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => Self::disk_full(),
            _ => Self::unavailable("the daemon could not use its disk"),
        }
        .because(error)
    }
}

impl From<StoreError> for Fault {
    /// Never a 404, nor a refusal: the client is not at fault, whatever the origin said to us.
    fn from(error: StoreError) -> Self {
        match error {
            StoreError::Full(_) => Self::new(ErrorCode::DiskFull, "the store's bucket is full"),
            _ => Self::unavailable("the daemon could not use the store behind it"),
        }
        .because(error)
    }
}
