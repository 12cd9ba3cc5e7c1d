//! One line of the ledger: a JSON object whose first member is a checksum of the others.
//!
//! `sum` is the first 8 hex digits of the sha256 of the rest, from after its comma up to the newline. A line with no
//! `repository` is of the repository `unknown`. One that does not read stops collection, since it may have been a claim.

use basemint_proto::{AccountName, Digest, RepositoryId, Verb};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

/// Far above any line that the daemon writes, and the most that a reader holds.
pub const MAX_LINE: usize = 16 * 1024;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Record {
    pub at: Timestamp,
    pub who: String,
    #[serde(flatten)]
    pub event: Event,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "event", rename_all = "snake_case")]
pub enum Event {
    /// An upload or a confirmation.
    Claim {
        #[serde(rename = "project")]
        account: AccountName,
        #[serde(default, skip_serializing_if = "RepositoryId::is_unknown")]
        repository: RepositoryId,
        digest: Digest,
        size: u64,
        door: Door,
        verb: Verb,
        #[serde(skip_serializing_if = "Option::is_none")]
        commit: Option<String>,
        #[serde(skip_serializing_if = "Option::is_none")]
        run: Option<String>,
    },
    /// The account drops its claims on the blob, but for the mints and puts of other known repositories.
    Release {
        #[serde(rename = "project")]
        account: AccountName,
        #[serde(default, skip_serializing_if = "RepositoryId::is_unknown")]
        repository: RepositoryId,
        digest: Digest,
    },
    Pin(PinEvent),
    /// The blob was met in the store. If no claim explains it, this counts as a mint of unknown origin.
    Found {
        #[serde(rename = "project")]
        account: AccountName,
        digest: Digest,
        size: u64,
    },
    /// A collection moved the blob to the trash.
    Trash {
        digest: Digest,
    },
    /// A collection deleted it from there.
    Delete {
        digest: Digest,
    },
}

/// Replaces the repository's pin.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct PinEvent {
    #[serde(rename = "project")]
    pub account: AccountName,
    #[serde(default, skip_serializing_if = "RepositoryId::is_unknown")]
    pub repository: RepositoryId,
    /// The sha256, and so the name, of the file that lists the blobs.
    pub list: Digest,
    pub blobs: u64,
    /// It drops the repository's mint claims up to this time. Recorded, so that a later change of the grace period
    /// cannot rewrite the past.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub releases_own_mints_until: Option<Timestamp>,
    /// The first release's pins have this instead: they gave up the mints of the whole account. A daemon of
    /// that release cannot read a pin without it, and so collects nothing that it would misjudge.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub releases_mints_until: Option<Timestamp>,
    /// A pin that only adds names the list that it repeats. If another has come between, that one stays too.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extends: Option<Digest>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub policy: Option<String>,
}

impl PinEvent {
    /// One that releases no mint.
    pub fn new(account: AccountName, repository: RepositoryId, list: Digest, blobs: u64) -> Self {
        let (releases_own_mints_until, releases_mints_until, extends, policy) = Default::default();
        Self {
            account,
            repository,
            list,
            blobs,
            releases_own_mints_until,
            releases_mints_until,
            extends,
            policy,
        }
    }
}

/// The front door through which a claim came.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Door {
    Http,
    S3,
    Lfs,
    /// None: a client wrote to the directory or the bucket itself.
    Direct,
}

impl Door {
    pub const fn as_str(self) -> &'static str {
        match self {
            Self::Http => "http",
            Self::S3 => "s3",
            Self::Lfs => "lfs",
            Self::Direct => "direct",
        }
    }
}

/// How a line starts, given the members that follow. Without the sum, one flipped bit would turn a claim
/// into a claim on another blob.
fn opening(members: &[u8]) -> String {
    format!("{{\"sum\":\"{:.8}\",", Digest::of(members))
}

const OPENING_LENGTH: usize = r#"{"sum":"01234567","#.len();

impl Record {
    /// The line, with its newline.
    pub fn encode(&self) -> Vec<u8> {
        let object = serde_json::to_vec(self).expect("a record has only string keys");
        let members = &object[1..];
        [opening(members).as_bytes(), members, b"\n"].concat()
    }

    /// `None` for a line that is damaged, unfinished, or from a later version.
    pub fn decode(line: &[u8]) -> Option<Self> {
        let (start, members) = line.strip_suffix(b"\n")?.split_at_checked(OPENING_LENGTH)?;
        (start == opening(members).as_bytes()).then(|| serde_json::from_slice(line).ok())?
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_flipped_bit_or_cut_goes_unnoticed() {
        let (account, repository) = (AccountName::default(), "heat".parse().unwrap());
        let event = Event::Release { account, repository, digest: Digest::of(b"") };
        let record = Record { at: Timestamp::UNIX_EPOCH, who: "token:\"a\"\nb".into(), event };
        let line = record.encode();
        assert_eq!(line.iter().filter(|byte| **byte == b'\n').count(), 1);
        assert_eq!(Record::decode(&line), Some(record));
        for at in 0..line.len() {
            assert_eq!(Record::decode(&line[..at]), None);
            for bit in 0..8 {
                let mut damaged = line.clone();
                damaged[at] ^= 1 << bit;
                assert_eq!(Record::decode(&damaged), None, "bit {bit} of byte {at}");
            }
        }
    }
}
