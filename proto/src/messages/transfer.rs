//! What moving blobs needs.

use std::str::FromStr;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{AccountName, Digest};

/// Every daemon takes a [`DigestList`] this long. [`Info::max_batch`] may allow more.
pub const MAX_DIGESTS_PER_REQUEST: usize = 4096;

/// The value of [`Info::service`].
pub const SERVICE: &str = "basemintd";

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Info {
    /// Always [`SERVICE`]. It tells a daemon from a static host that answers every path.
    pub service: String,
    pub version: String,
    pub read_only: bool,
    pub private_reads: bool,
    /// Whether any OIDC rule is configured.
    pub oidc: bool,
    pub max_blob_size: u64,
    pub max_batch: usize,
    /// Whether it has the routes that carry [frames](crate::frames).
    #[serde(default)]
    pub frames: bool,
}

/// What a credential may do. Each role includes those before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    Read,
    Write,
    Admin,
}

impl Role {
    pub const fn as_str(self) -> &'static str {
        match self {
            Self::Read => "read",
            Self::Write => "write",
            Self::Admin => "admin",
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Whoami {
    /// As claims record it: `token:NAME`, or `oidc:` and the job's identity.
    pub who: String,
    #[serde(rename = "project")]
    pub account: AccountName,
    pub role: Role,
    pub expires: Option<Timestamp>,
}

/// Why a blob is written. A later pin can release a `mint` claim, and no other.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Verb {
    Mint,
    #[default]
    Put,
    Copy,
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("the verb must be `mint`, `put` or `copy`")]
pub struct BadVerb;

impl Verb {
    pub const fn as_str(self) -> &'static str {
        match self {
            Self::Mint => "mint",
            Self::Put => "put",
            Self::Copy => "copy",
        }
    }
}

impl FromStr for Verb {
    type Err = BadVerb;

    fn from_str(text: &str) -> Result<Self, BadVerb> {
        [Self::Mint, Self::Put, Self::Copy].into_iter().find(|verb| verb.as_str() == text).ok_or(BadVerb)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct DigestList {
    pub digests: Vec<Digest>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Missing {
    /// In the order of the request.
    pub missing: Vec<Digest>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct BlobInfo {
    pub digest: Digest,
    pub size: u64,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct BlobPage {
    /// Ascending by digest.
    pub blobs: Vec<BlobInfo>,
    /// The `after` of the next page. Null on the last.
    pub next: Option<Digest>,
}
