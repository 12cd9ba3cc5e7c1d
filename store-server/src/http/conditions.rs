//! What a read's conditional and range headers ask for, by RFC 9110, sections 13 and 14. No I/O.

use std::{ops::Range, time::SystemTime};

use hyper::header::{self, HeaderMap, HeaderName};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Answer {
    Whole,
    /// Never empty, and within the blob.
    Part(Range<u64>),
    NotModified,
    PreconditionFailed,
    Unsatisfiable,
}

/// `etag` has its quotes, and `modified` is in whole seconds.
pub fn answer(headers: &HeaderMap, etag: &str, modified: SystemTime, size: u64) -> Answer {
    let text = |name| headers.get(name).map(|value| value.to_str().unwrap_or_default());
    let date = |name| text(name).and_then(|text| httpdate::parse_http_date(text).ok());
    let lists_us = |name: HeaderName, weakly: bool| {
        let lines = headers.get_all(&name).iter().filter_map(|line| line.to_str().ok());
        let mut tags = lines.flat_map(|line| line.split(',')).map(str::trim);
        let is_ours =
            |tag: &str| tag == "*" || tag == etag || (weakly && tag.strip_prefix("W/") == Some(etag));
        headers.contains_key(&name).then(|| tags.any(is_ours))
    };

    // In each pair, the entity tag outranks the date.
    let unmodified_since = || date(header::IF_UNMODIFIED_SINCE).map(|date| modified <= date);
    if lists_us(header::IF_MATCH, false).or_else(unmodified_since) == Some(false) {
        return Answer::PreconditionFailed;
    }
    let already_seen = || date(header::IF_MODIFIED_SINCE).map(|date| modified <= date);
    if lists_us(header::IF_NONE_MATCH, true).or_else(already_seen) == Some(true) {
        return Answer::NotModified;
    }
    let same_version =
        text(header::IF_RANGE).is_none_or(|tag| tag == etag || date(header::IF_RANGE) == Some(modified));
    // A server may ignore a range header. We do so for a malformed one, and for several ranges.
    let ranges = text(header::RANGE)
        .filter(|_| same_version)
        .and_then(|text| http_range_header::parse_range_header(text).ok());
    match ranges.filter(|ranges| ranges.len() == 1).map(|ranges| ranges.validate(size)) {
        None => Answer::Whole,
        Some(Ok(ranges)) => {
            ranges.first().map_or(Answer::Whole, |range| Answer::Part(*range.start()..range.end() + 1))
        }
        Some(Err(_)) => Answer::Unsatisfiable,
    }
}

#[cfg(test)]
mod tests {
    use super::{Answer::*, *};

    const EARLIER: &str = "Mon, 01 Jan 2024 00:00:00 GMT";
    const MODIFIED: &str = "Tue, 02 Jan 2024 00:00:00 GMT";

    #[test]
    fn answers() {
        for (headers, size, want) in [
            (&[][..], 10, Whole),
            (&[("range", "bytes=2-4")], 10, Part(2..5)),
            (&[("range", "bytes=2-")], 10, Part(2..10)),
            (&[("range", "bytes=2-99999999999999999999")], 10, Part(2..10)),
            (&[("range", "bytes=-3")], 10, Part(7..10)),
            (&[("range", "bytes=-30")], 10, Part(0..10)),
            (&[("range", "bytes=10-")], 10, Unsatisfiable),
            (&[("range", "bytes=-0")], 10, Unsatisfiable),
            (&[("range", "bytes=0-")], 0, Unsatisfiable),
            (&[("range", "bytes=-1")], 0, Whole),
            (&[("range", "bytes=4-2")], 10, Whole),
            (&[("range", "bytes=0-1,5-6")], 10, Whole),
            (&[("range", "lines=1-2")], 10, Whole),
            (&[("range", "bytes=2-"), ("if-range", "\"e\"")], 10, Part(2..10)),
            (&[("range", "bytes=2-"), ("if-range", MODIFIED)], 10, Part(2..10)),
            (&[("range", "bytes=2-"), ("if-range", "W/\"e\"")], 10, Whole),
            (&[("range", "bytes=99-"), ("if-range", EARLIER)], 10, Whole),
            (&[("if-none-match", "\"x\", W/\"e\"")], 10, NotModified),
            (&[("if-none-match", "\"x\""), ("if-none-match", "*")], 10, NotModified),
            (&[("if-none-match", "\"x\""), ("if-modified-since", MODIFIED)], 10, Whole),
            (&[("if-modified-since", MODIFIED), ("range", "bytes=2-")], 10, NotModified),
            (&[("if-modified-since", EARLIER)], 10, Whole),
            (&[("if-modified-since", "yesterday")], 10, Whole),
            (&[("if-match", "\"e\""), ("if-unmodified-since", EARLIER)], 10, Whole),
            (&[("if-match", "W/\"e\"")], 10, PreconditionFailed),
            (&[("if-match", "\"x\""), ("if-none-match", "*")], 10, PreconditionFailed),
            (&[("if-unmodified-since", EARLIER)], 10, PreconditionFailed),
        ] {
            let map =
                headers.iter().map(|(name, value)| (name.parse().unwrap(), value.parse().unwrap())).collect();
            let modified = httpdate::parse_http_date(MODIFIED).unwrap();
            assert_eq!(answer(&map, "\"e\"", modified, size), want, "{headers:?}");
        }
    }
}
