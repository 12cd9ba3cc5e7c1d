//! Numbers and lists, as sentences need them.

const LISTED: usize = 10;

pub fn count<N: std::fmt::Display>(number: N, noun: &str) -> String {
    let number = number.to_string();
    format!("{number} {noun}{}", if number == "1" { "" } else { "s" })
}

pub fn bytes(size: u64) -> String {
    indicatif::DecimalBytes(size).to_string()
}

pub fn blobs(tally: basemint_proto::Tally) -> String {
    format!("{} ({})", count(tally.blobs, "blob"), bytes(tally.bytes))
}

/// The first few lines, and how many more there are.
pub fn abridged(lines: impl ExactSizeIterator<Item = String>) -> Vec<String> {
    let more = lines.len().saturating_sub(LISTED);
    lines.take(LISTED).chain((more > 0).then(|| format!("and {more} more"))).collect()
}
