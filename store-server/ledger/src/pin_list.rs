//! The text of a pin's list: a digest and a size (0 if unknown) on each line, ascending. Its name is its own sha256.

use basemint_proto::{BlobInfo, Digest};

pub fn encode(blobs: &[BlobInfo]) -> String {
    blobs.iter().map(|BlobInfo { digest, size }| format!("{digest} {size}\n")).collect()
}

/// `None` unless `bytes` are the list of that name.
pub fn decode(bytes: &[u8], name: &Digest) -> Option<Vec<BlobInfo>> {
    let parse_line = |line: &str| {
        let (digest, size) = line.split_once(' ')?;
        Some(BlobInfo { digest: digest.parse().ok()?, size: size.parse().ok()? })
    };
    str::from_utf8(bytes).ok().filter(|_| Digest::of(bytes) == *name)?.lines().map(parse_line).collect()
}
