//! What pins and the collector ask of the place where blobs lie.

use std::time::Duration;

use basemint_proto::{BlobInfo, Digest};

use crate::{Ledger, fault::Result};

/// A store's records and blobs, and how long it waits before it lets a blob go.
#[derive(Clone, Copy)]
pub struct Keeping<'a> {
    pub ledger: &'a Ledger,
    pub shelf: &'a dyn Shelf,
    /// A pin gives up no mint that is younger than this.
    pub grace: Duration,
    pub trash: Duration,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Found {
    pub blob: BlobInfo,
    pub place: Place,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    Stored,
    Trash,
    /// The store moves nothing, and its trash is only a date in the ledger.
    Either,
}

impl Place {
    pub(crate) fn is_trash(self, trashed_at: Option<i64>) -> bool {
        self == Self::Trash || (self == Self::Either && trashed_at.is_some())
    }
}

/// Those of some blobs that may still go, by the ledger as it is at the call. It keeps their order.
pub type StillUnwanted<'a> = &'a dyn Fn(&[Digest]) -> Result<Vec<Digest>>;

/// A writer claims first, and looks for the blob second. So `trash` and `delete` first make sure that a writer's
/// look would notice them, and only then ask what is still unwanted. One of the two then sees the other.
pub trait Shelf {
    /// Verifies nothing and changes nothing.
    fn peek(&self, digests: &[Digest]) -> Result<Vec<Option<Found>>>;

    /// Those that lie in the trash, and that a program which records no claim has stored again.
    fn stored_again(&self, _digests: &[Digest]) -> Result<Vec<Digest>> {
        Ok(Vec::new())
    }

    /// Takes those out of the trash that lie there. Returns the size of each that the store then has.
    fn bring_back(&self, digests: &[Digest]) -> Result<Vec<Option<u64>>>;

    /// Every blob, a few thousand at most at a time. The trash comes first, since that is what frees space.
    fn walk(&self, visit: &mut dyn FnMut(&[Found]) -> Result<()>) -> Result<()>;

    /// Returns those that are now in the trash, in their order.
    fn trash(&self, digests: &[Digest], still_unwanted: StillUnwanted) -> Result<Vec<Digest>>;

    /// Takes blobs in the trash. Returns those that are now gone, in their order.
    fn delete(&self, digests: &[Digest], still_unwanted: StillUnwanted) -> Result<Vec<Digest>>;

    /// Whether programs that record no claim may write here.
    fn has_unseen_writers(&self) -> bool;

    /// Before a collection that is no dry run.
    fn begin_collecting(&self, _ledger: &Ledger) -> Result<()> {
        Ok(())
    }

    /// After it, to drop whatever else is no longer needed.
    fn end_collecting(&self, _ledger: &Ledger, _still_unwanted: StillUnwanted) -> Result<()> {
        Ok(())
    }
}
