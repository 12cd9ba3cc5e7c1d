//! Where a ledger's records and its pins' lists are kept.

use std::collections::BTreeMap;

use basemint_proto::{AccountName, BlobInfo, Digest, RepositoryId};
use bytes::Bytes;
use serde::{Deserialize, Serialize};

use crate::{Ledger, Rows, fault::Result};

pub trait Journal: Send + Sync {
    /// After `Ok` the lines survive a power cut, and follow all that anyone had appended when the call began.
    fn append(&self, lines: &[u8]) -> Result<()>;

    /// What follows `mark`, up to all that anyone had appended when the call began. `None` if the journal no
    /// longer has the line of that mark.
    fn read(&self, after: Option<&Mark>) -> Result<Option<Lines<'_>>>;

    /// Says where a line is that is no record. `number` counts all lines, from 1.
    fn describe_damage(&self, line: &Line, number: u64) -> String;

    /// `blobs` must be ascending. The list takes effect when a record names it by the digest returned.
    fn write_list(&self, owner: &Owner, blobs: &[BlobInfo]) -> Result<Digest>;

    /// `None` if it is gone or damaged.
    fn read_list(&self, owner: &Owner, list: &Digest) -> Result<Option<Vec<BlobInfo>>>;

    /// A record now names `list`, and no earlier one of its owner's is needed.
    fn supersede_lists(&self, _owner: &Owner, _list: &Digest) -> Result<()> {
        Ok(())
    }

    /// Those who have a list that a record must name.
    fn owners_of_lists(&self) -> Result<Vec<Owner>> {
        Ok(Vec::new())
    }

    /// Whether other processes append to it, so that learning its end takes a request.
    fn is_shared(&self) -> bool {
        false
    }

    /// Follows the record of a claim or a pin. Afterwards no deletion of those blobs can land that was decided
    /// before it.
    fn outwait_deletions(&self, _digests: &[Digest]) -> Result<()> {
        Ok(())
    }

    /// The line of `mark` was once read, and is gone. A journal that can lose its end unseen records that as damage.
    fn note_loss(&self, _mark: &Mark) -> Result<()> {
        Ok(())
    }

    /// Appends, through `ledger`, the records that others have left for it.
    fn gather(&self, _ledger: &Ledger) -> Result<()> {
        Ok(())
    }

    /// Fills empty rows with a view that was saved, if there is one.
    fn restore_view(&self, _rows: &dyn Rows) -> Result<()> {
        Ok(())
    }

    fn outline(&self) -> Result<Option<Outline>> {
        Ok(None)
    }
}

pub type Lines<'a> = Box<dyn Iterator<Item = Result<Line>> + 'a>;

pub struct Line {
    /// With its newline. Anything that is no record counts as damage.
    pub text: Bytes,
    pub mark: Mark,
}

/// Where a line is, in its journal's own terms, with a sha256 by which the journal knows it again.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Mark {
    pub piece: u64,
    pub within: u64,
    pub sum: Digest,
}

/// How many bytes each account held at a mark. With it, a quota can be checked before the view is at hand.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Outline {
    pub mark: Mark,
    pub usage: BTreeMap<AccountName, u64>,
}

/// Whose pin it is.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Owner {
    pub account: AccountName,
    pub repository: RepositoryId,
}

impl Owner {
    /// Where its lists are, below `pins/`.
    pub fn folder(&self) -> String {
        let Self { account, repository } = self;
        if repository.is_unknown() { account.to_string() } else { format!("{account}/{repository}") }
    }
}
