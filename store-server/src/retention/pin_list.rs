//! The text of a pin's list: a digest and a size on each line.

use basemint_proto::BlobInfo;

pub fn encode(blobs: &[BlobInfo]) -> String {
    blobs.iter().map(|BlobInfo { digest, size }| format!("{digest} {size}\n")).collect()
}

pub fn decode(bytes: &[u8]) -> Option<Vec<BlobInfo>> {
    let parse_line = |line: &str| {
        let (digest, size) = line.split_once(' ')?;
        Some(BlobInfo { digest: digest.parse().ok()?, size: size.parse().ok()? })
    };
    str::from_utf8(bytes).ok()?.lines().map(parse_line).collect()
}
