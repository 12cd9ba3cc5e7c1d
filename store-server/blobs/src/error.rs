//! Why a store could not do what was asked.

use std::io;

use basemint_proto::{Digest, frames::BadFrame};

/// The variants with a `String` carry a whole sentence, which names the store or the path.
#[derive(Debug, thiserror::Error)]
pub enum StoreError {
    /// The store answered, and does not have it. A fault is never reported as this.
    #[error("the store has no blob {0}")]
    Absent(Digest),
    /// S3 refuses to say that a key is missing to whoever may not list its bucket. With the store's own words.
    #[error("the blob {0} is absent or forbidden: {1}")]
    Withheld(Digest, String),
    /// The bytes offered for writing are not those that the digest names.
    #[error("the bytes offered as {0} have another sha256 or size")]
    Mismatch(Digest),
    /// The bytes that the store gave are not those that the digest names.
    #[error("the store's copy of {0} is damaged")]
    Damaged(Digest),
    #[error("{0}")]
    ReadOnly(String),
    #[error("{0}")]
    Denied(String),
    /// Out of disk or quota.
    #[error("{0}")]
    Full(String),
    /// This kind of store cannot do that.
    #[error("{0}")]
    Unsupported(String),
    /// Worth trying again.
    #[error("{0}")]
    Transient(String),
    /// Any other fault.
    #[error("{0}")]
    Failed(String),
}

impl StoreError {
    pub fn is_transient(&self) -> bool {
        matches!(self, Self::Transient(_))
    }
}

impl From<BadFrame> for StoreError {
    fn from(error: BadFrame) -> Self {
        Self::Transient(format!("the store's answer was garbled or cut short: {error}"))
    }
}

impl From<io::Error> for StoreError {
    fn from(error: io::Error) -> Self {
        use io::ErrorKind::*;
        let variant = match error.kind() {
            StorageFull | QuotaExceeded => Self::Full,
            ReadOnlyFilesystem => Self::ReadOnly,
            PermissionDenied => Self::Denied,
            Interrupted | TimedOut | WouldBlock | ResourceBusy | StaleNetworkFileHandle => Self::Transient,
            _ => Self::Failed,
        };
        variant(error.to_string())
    }
}
