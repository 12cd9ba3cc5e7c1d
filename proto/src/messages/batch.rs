//! What goes with the [frames](crate::frames) of a batch transfer.

use serde::{Deserialize, Serialize};

use crate::Digest;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct FetchRequest {
    pub blobs: Vec<Wanted>,
    /// Whether pieces may come as zstd.
    #[serde(default)]
    pub compress: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Wanted {
    pub digest: Digest,
    /// Where to resume. It is taken as 0 unless it lies within the blob.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub offset: Option<u64>,
    /// A blob that the client holds, against which pieces may come as deltas.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub base: Option<Digest>,
}

/// A blob of the request that is in neither list is unfinished, and waits for its next piece.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct UploadReport {
    /// Durable and claimed.
    pub stored: Vec<Digest>,
    pub rejected: Vec<Rejected>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Rejected {
    pub digest: Digest,
    pub reason: Rejection,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Rejection {
    /// The whole has another sha256, and was dropped.
    Mismatch,
    /// A delta's base is not in the store, or does not fit it.
    NoBase,
    /// A piece starts beyond what the daemon has.
    Gap,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Unfinished {
    pub uploads: Vec<Received>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Received {
    pub digest: Digest,
    /// Where the next piece starts.
    pub offset: u64,
}
