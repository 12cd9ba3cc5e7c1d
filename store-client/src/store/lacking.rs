//! The blobs that a store was asked for and could not give.

use std::collections::BTreeMap;

use basemint_blobs::StoreError;
use basemint_proto::Digest;

use crate::error::{Error, Result};
use crate::terminal::{abridged, count};

const REMEDY: &str = "if another store has what is lacking, name it with --store, or bring it over with `basemint store copy --referenced FROM TO`";
const ABSENT: &str = "absent";
const WITHHELD: &str = "absent or forbidden";

#[derive(Default)]
#[must_use]
pub struct Lacking {
    store: String,
    blobs: BTreeMap<Digest, &'static str>,
    /// What the store said of one that it withheld.
    refusal: Option<String>,
}

impl Lacking {
    pub(super) fn new(store: String, errors: Vec<StoreError>) -> Self {
        let mut refusal = None;
        let blobs = errors.into_iter().filter_map(|error| match error {
            StoreError::Absent(digest) => Some((digest, ABSENT)),
            StoreError::Damaged(digest) => Some((digest, "damaged, or larger than its stated `size`")),
            StoreError::Withheld(digest, text) => {
                refusal = Some(text);
                Some((digest, WITHHELD))
            }
            _ => None,
        });
        Self { store, blobs: blobs.collect(), refusal }
    }

    pub fn contains(&self, digest: &Digest) -> bool {
        self.blobs.contains_key(digest)
    }

    /// Takes out the absent blobs that the caller `can_spare`.
    pub fn take_absent(&mut self, can_spare: impl Fn(&Digest) -> bool) -> Vec<Digest> {
        let taken = self
            .blobs
            .extract_if(.., |digest, state| [ABSENT, WITHHELD].contains(state) && can_spare(digest));
        taken.map(|(digest, _)| digest).collect()
    }

    /// The whole story of one blob, if it is lacking.
    pub fn explain(&self, digest: &Digest) -> Option<String> {
        let state = self.blobs.get(digest)?;
        Some(format!("the store {} lacks the blob {digest}, which is {state}; {REMEDY}", self.store))
    }

    /// An error, unless nothing is lacking.
    pub fn refuse(self) -> Result<()> {
        if self.blobs.is_empty() { Ok(()) } else { Err(self.error()) }
    }

    pub(super) fn error(self) -> Error {
        let mut details = abridged(self.blobs.iter().map(|(digest, state)| format!("{digest} is {state}")));
        details.extend(self.refusal);
        let message = format!("the store {} lacks {}", self.store, count(self.blobs.len(), "blob"));
        Error { details, ..Error::new(message) }.hint(REMEDY)
    }
}
