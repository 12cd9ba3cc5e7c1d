//! Saying what to keep, and collecting the rest.

use serde::{Deserialize, Serialize};

use crate::{AccountName, BlobInfo, Digest, RepositoryId};

/// The most digests in one pin.
pub const MAX_DIGESTS_PER_PIN: usize = 1_000_000;

/// A number of blobs and their total size.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tally {
    pub blobs: u64,
    pub bytes: u64,
}

impl Tally {
    pub fn add(&mut self, size: u64) {
        self.blobs += 1;
        self.bytes = self.bytes.saturating_add(size);
    }

    pub fn subtract(&mut self, size: u64) {
        self.blobs = self.blobs.saturating_sub(1);
        self.bytes = self.bytes.saturating_sub(size);
    }
}

impl std::ops::AddAssign for Tally {
    fn add_assign(&mut self, more: Self) {
        self.blobs += more.blobs;
        self.bytes = self.bytes.saturating_add(more.bytes);
    }
}

impl FromIterator<BlobInfo> for Tally {
    fn from_iter<I: IntoIterator<Item = BlobInfo>>(blobs: I) -> Self {
        let mut tally = Self::default();
        blobs.into_iter().for_each(|blob| tally.add(blob.size));
        tally
    }
}

/// Everything that one repository needs. It replaces that repository's last pin, and releases its mint claims
/// that are older than the grace period. A pin of unknown origin only adds.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct PinRequest {
    pub digests: Vec<Digest>,
    /// Here and not in a header, so that a daemon which cannot tell repositories apart refuses the pin.
    #[serde(default)]
    pub repository: RepositoryId,
    /// How the set was chosen, in words. It must pass [`is_valid_label`](crate::headers::is_valid_label).
    #[serde(default)]
    pub policy: Option<String>,
    /// Accept an empty set, or one that shares nothing with the last pin. Otherwise those are `unsafe`.
    #[serde(default)]
    pub force: bool,
    #[serde(default)]
    pub dry_run: bool,
}

/// Drops a repository's pin, and its mint claims that are older than the grace period.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct RetireRequest {
    pub repository: RepositoryId,
    #[serde(default)]
    pub dry_run: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct PinReport {
    #[serde(rename = "project")]
    pub account: AccountName,
    pub repository: RepositoryId,
    pub dry_run: bool,
    pub pinned: Tally,
    /// What the account held before, and no longer does.
    pub released: Tally,
    /// What the account now holds by nothing but mints and pins of unknown origin.
    pub of_unknown_origin: Tally,
    /// Pinned all the same, but not in the store.
    pub missing: Vec<Digest>,
}

/// The answer to dropping the account's claims on some digests: all but other repositories' mints and puts.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ReleaseReport {
    #[serde(rename = "project")]
    pub account: AccountName,
    pub released: Tally,
    /// The account had no live claim on these.
    pub not_claimed: Vec<Digest>,
    /// One of the account's pins still holds these.
    pub still_pinned: Vec<Digest>,
    /// The claims that stay, since they are other repositories'.
    #[serde(default)]
    pub still_claimed: Vec<ForeignClaim>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ForeignClaim {
    pub digest: Digest,
    pub repository: RepositoryId,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct GcRequest {
    /// Without it, the report says what would happen.
    #[serde(default)]
    pub confirm: bool,
    /// Also delete what has not yet had its time in the trash, this run's blobs included.
    #[serde(default)]
    pub empty_trash: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct GcReport {
    pub dry_run: bool,
    /// Pinned or claimed.
    pub held: Tally,
    /// Kept because no claim was ever recorded.
    pub never_claimed: Tally,
    /// Moved to the trash.
    pub trashed: Tally,
    /// Deleted from the trash, for good.
    pub deleted: Tally,
    /// The first [`MAX_DIGESTS_PER_REQUEST`](crate::MAX_DIGESTS_PER_REQUEST) of `trashed`.
    pub trashed_blobs: Vec<BlobInfo>,
}
