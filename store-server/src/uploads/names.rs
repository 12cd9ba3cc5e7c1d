//! What the names in a stash say, and which slices make up a run of bytes. No I/O.

use std::{ops::Range, time::SystemTime};

use basemint_blobs::bucket::Listed;
use basemint_proto::{AccountName, Digest};

use super::stash::MAX_SLICE;
use crate::vault::Claimant;

/// Has an empty mark for each upload, so that uploads are counted without listing their slices.
pub const MARKS: &str = "open";
/// Has a folder for each upload.
pub const SLICES: &str = "slices";

/// The uploads of one kind by one writer: `<account>/<kind>/<writer>`.
///
/// Every name is made from the credential of the request, so nobody can reach another's upload.
pub struct Owner(pub String);

/// `<owner>/<sha256>-<tag>`
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct UploadId(pub String);

impl Owner {
    pub fn new(claimant: &Claimant, kind: &str) -> Self {
        Self(format!("{}/{kind}/{:.32}", claimant.account, Digest::of(claimant.who.as_bytes())))
    }

    /// As in S3, where any key of a bucket may go on with an upload, or abort it.
    pub fn whole_account(account: &AccountName, kind: &str) -> Self {
        Self(format!("{account}/{kind}/all"))
    }

    /// `tag` tells apart its uploads of one blob.
    pub fn upload(&self, digest: &Digest, tag: impl std::fmt::Display) -> UploadId {
        UploadId(format!("{}/{digest}-{tag}", self.0))
    }
}

/// Reads `<sha256>-<tag>`.
pub fn digest_and_tag<T: std::str::FromStr>(name: &str) -> Option<(Digest, T)> {
    let (digest, tag) = name.split_once('-')?;
    Some((digest.parse().ok()?, tag.parse().ok()?))
}

impl UploadId {
    /// The upload that a name below [`MARKS`] or [`SLICES`] belongs to.
    pub fn of(name: &str) -> Self {
        Self(name.match_indices('/').nth(3).map_or(name, |(end, _)| &name[..end]).into())
    }

    pub fn mark(&self) -> String {
        format!("{MARKS}/{}", self.0)
    }

    pub fn folder(&self) -> String {
        format!("{SLICES}/{}", self.0)
    }
}

/// `<folder>/<end>-<start>-<label>`: a range of a blob, or of a part. With the end first, a listing can start
/// at the slices that matter to an offset, however many came before.
#[derive(Clone, Debug)]
pub struct Slice {
    pub name: String,
    pub range: Range<u64>,
    pub label: String,
    pub received: SystemTime,
}

impl Slice {
    /// The names for `range`, of which even an empty one has a slice.
    pub fn cut(folder: &str, range: Range<u64>, label: &str) -> Vec<(String, Range<u64>)> {
        let starts = (range.start..range.end.max(range.start + 1)).step_by(MAX_SLICE as usize);
        let ranges = starts.map(|start| start..range.end.min(start + MAX_SLICE));
        ranges
            .map(|range| (format!("{folder}/{}-{}-{label}", Self::before(range.end), range.start), range))
            .collect()
    }

    /// Comes before the names of slices that end at `offset` or later, and after all others.
    pub fn before(offset: u64) -> String {
        format!("{offset:020}")
    }

    /// `None` for what no daemon wrote.
    pub fn parse(folder: &str, listed: &Listed) -> Option<Self> {
        let mut fields = listed.name.rsplit('/').next()?.splitn(3, '-');
        let (end, start): (u64, u64) = (fields.next()?.parse().ok()?, fields.next()?.parse().ok()?);
        let (name, label) = (format!("{folder}/{}", listed.name), fields.next()?.into());
        (end.checked_sub(start) == Some(listed.size) && listed.size <= MAX_SLICE).then_some(Self {
            name,
            range: start..end,
            label,
            received: listed.modified,
        })
    }
}

/// The bytes that follow an offset without a hole.
#[derive(Debug, PartialEq, Eq)]
pub struct Chain {
    /// Each name, and how many of its first bytes are had already. Requests that overlap leave slices that do.
    pub links: Vec<(String, u64)>,
    pub end: u64,
}

impl Chain {
    pub fn from(start: u64, slices: &[Slice]) -> Self {
        let mut slices = Vec::from_iter(slices);
        slices.sort_by_key(|slice| slice.range.start);
        let mut chain = Self { links: Vec::new(), end: start };
        for Slice { name, range, .. } in slices {
            if range.contains(&chain.end) {
                chain.links.push((name.clone(), chain.end - range.start));
                chain.end = range.end;
            }
        }
        chain
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn listed(name: &str, size: u64) -> Listed {
        Listed { name: name.into(), size, modified: SystemTime::UNIX_EPOCH, tag: Default::default() }
    }

    #[test]
    fn a_chain_passes_over_what_overlaps_and_stops_at_a_hole() {
        let slice = |(start, end): (u64, u64)| {
            Slice::parse("", &listed(&format!("{end}-{start}-x"), end - start)).unwrap()
        };
        for (ranges, start, skips, end) in [
            (&[][..], 0, &[][..], 0),
            (&[(4, 9), (0, 4)], 0, &[0, 0], 9),
            (&[(0, 4), (0, 4), (1, 3), (2, 7)], 0, &[0, 2], 7),
            (&[(0, 4), (5, 9)], 0, &[0], 4),
            (&[(0, 4), (5, 9)], 6, &[1], 9),
            (&[(1, 4)], 0, &[], 0),
        ] {
            let chain = Chain::from(start, &Vec::from_iter(ranges.iter().copied().map(slice)));
            let found = Vec::from_iter(chain.links.iter().map(|(_, skip)| *skip));
            assert_eq!((&found[..], chain.end), (skips, end), "{ranges:?}");
        }
    }

    #[test]
    fn names_sort_by_their_ends_and_read_back() {
        assert_eq!(Slice::cut("f", 0..0, "x").len(), 1);
        let cut = Slice::cut("f", 5..20 * MAX_SLICE, "a-b");
        assert!(cut.len() == 20 && cut.is_sorted_by_key(|(name, _)| name));
        for (name, range) in cut {
            let (name, size) = (name.strip_prefix("f/").unwrap(), range.end - range.start);
            assert!((&*Slice::before(range.end)..&*Slice::before(range.end + 1)).contains(&name));
            let slice = Slice::parse("f", &listed(name, size)).unwrap();
            assert_eq!((slice.range, &*slice.label), (range, "a-b"));
            assert!(Slice::parse("f", &listed(name, size - 1)).is_none());
        }
    }
}
