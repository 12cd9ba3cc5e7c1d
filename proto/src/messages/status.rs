//! What the store holds, for whom, and in what condition.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{AccountName, Digest, RepositoryId, Tally, Verb};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Status {
    pub version: String,
    pub read_only: bool,
    /// The daemon's disk is a cache of another store, and `stored` counts only what is cached.
    #[serde(default)]
    pub is_cache: bool,
    pub stored: Tally,
    pub trash: Tally,
    pub free_bytes: u64,
    /// By name.
    #[serde(rename = "projects")]
    pub accounts: Vec<AccountStatus>,
    /// Newest first.
    pub recent_mints: Vec<MintSummary>,
    pub scrub: ScrubStatus,
    /// What an operator should look into, in words.
    pub warnings: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct AccountStatus {
    #[serde(rename = "project")]
    pub account: AccountName,
    /// What it claims or pins. Each blob counts in full, whoever shares it.
    pub usage: Tally,
    pub quota_bytes: Option<u64>,
    /// The latest, of any repository.
    pub pin: Option<PinSummary>,
    /// Those that hold something, by id.
    #[serde(default)]
    pub repositories: Vec<RepositoryStatus>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct RepositoryStatus {
    pub repository: RepositoryId,
    /// What its pin and its mints hold.
    pub usage: Tally,
    pub pin: Option<PinSummary>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct PinSummary {
    pub at: Timestamp,
    pub who: String,
    pub blobs: u64,
    pub policy: Option<String>,
}

/// Mint claims that came from one credential, commit and run, close together.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct MintSummary {
    pub at: Timestamp,
    #[serde(rename = "project")]
    pub account: AccountName,
    pub who: String,
    pub commit: Option<String>,
    pub run: Option<String>,
    /// What the account did not hold before.
    pub added: Tally,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ScrubStatus {
    pub running: Option<ScrubPass>,
    pub last: Option<ScrubPass>,
    /// Found damaged or gone, and not yet repaired. An upload of the same bytes repairs one.
    pub damaged: Vec<Digest>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ScrubPass {
    pub started: Timestamp,
    pub finished: Option<Timestamp>,
    pub checked: Tally,
    /// Blobs that failed the check and were quarantined, or whose file had vanished.
    pub damaged: u64,
    /// Blobs that could not be checked, because reading them failed.
    pub unreadable: u64,
    /// Blobs fetched from the second store.
    pub repaired: u64,
    /// Blobs that an account claims or pins, and that the store still lacks.
    pub absent: u64,
    /// Why the pass stopped before its end.
    pub failure: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Lookup {
    /// In the order of the request.
    pub blobs: Vec<BlobRecord>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct BlobRecord {
    pub digest: Digest,
    pub state: BlobState,
    pub size: Option<u64>,
    pub pinned_by: Vec<AccountName>,
    /// Accounts with a claim that has not been released.
    pub claimed_by: Vec<AccountName>,
    /// Oldest first: each account's first claim, first mint and latest claim, released or not.
    pub claims: Vec<Claim>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum BlobState {
    Stored,
    /// Collected, but a read still brings it back.
    Trashed,
    Missing,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Claim {
    pub at: Timestamp,
    #[serde(rename = "project")]
    pub account: AccountName,
    pub who: String,
    pub verb: Verb,
    #[serde(default)]
    pub repository: RepositoryId,
    pub commit: Option<String>,
    pub run: Option<String>,
}
