//! Which blobs leave the cache.

use std::time::Duration;

use basemint_proto::BlobInfo;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Cached {
    pub blob: BlobInfo,
    pub unused_for: Duration,
    /// The project at hand names it.
    pub referenced: bool,
}

#[derive(Clone, Copy, Default)]
pub struct Limits {
    pub unused_for: Option<Duration>,
    pub total_bytes: Option<u64>,
}

/// Age never evicts a referenced blob. Size evicts the longest unused first, and the referenced ones last.
pub fn evicted(mut cached: Vec<Cached>, limits: Limits) -> Vec<BlobInfo> {
    cached.sort_by_key(|entry| (entry.referenced, std::cmp::Reverse(entry.unused_for)));
    let mut total: u64 = cached.iter().map(|entry| entry.blob.size).sum();
    let goes = |entry: &&Cached| {
        let too_old = !entry.referenced && limits.unused_for.is_some_and(|limit| entry.unused_for >= limit);
        let too_much = limits.total_bytes.is_some_and(|limit| total > limit || limit == 0);
        total -= entry.blob.size;
        too_old || too_much
    };
    cached.iter().take_while(goes).map(|entry| entry.blob).collect()
}

#[cfg(test)]
mod tests {
    use basemint_proto::Digest;

    use super::*;

    #[test]
    fn age_and_size() {
        let cached =
            [(1, 50, true), (2, 40, false), (4, 10, false), (8, 20, false)].map(|(size, age, referenced)| {
                Cached {
                    blob: BlobInfo { digest: Digest::of(b""), size },
                    unused_for: Duration::from_secs(age),
                    referenced,
                }
            });
        for (age, total_bytes, want) in [
            (Some(20), None, &[2, 8][..]),
            (None, Some(15), &[]),
            (None, Some(13), &[2]),
            (Some(30), Some(5), &[2, 8]),
            (None, Some(0), &[2, 8, 4, 1]),
        ] {
            let gone =
                evicted(cached.to_vec(), Limits { unused_for: age.map(Duration::from_secs), total_bytes });
            assert_eq!(Vec::from_iter(gone.iter().map(|blob| blob.size)), want, "{age:?} {total_bytes:?}");
        }
    }
}
