//! What a read's conditional and range headers ask for, by RFC 9110, sections 13 and 14. No I/O.

use std::{ops::Range, time::SystemTime};

use headers::{ETag, HeaderMapExt, IfMatch, IfModifiedSince, IfNoneMatch, IfRange, IfUnmodifiedSince};
use hyper::header::{HeaderMap, RANGE};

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
    let tag: ETag = etag.parse().expect("the caller has quoted it");
    // In each pair, the entity tag outranks the date.
    let unmodified_since = || Some(headers.typed_get::<IfUnmodifiedSince>()?.precondition_passes(modified));
    let matches = headers.typed_get::<IfMatch>().map(|wanted| wanted.precondition_passes(&tag));
    if matches.or_else(unmodified_since) == Some(false) {
        return Answer::PreconditionFailed;
    }
    let modified_since = || Some(headers.typed_get::<IfModifiedSince>()?.is_modified(modified));
    let is_new = headers.typed_get::<IfNoneMatch>().map(|seen| seen.precondition_passes(&tag));
    if is_new.or_else(modified_since) == Some(false) {
        return Answer::NotModified;
    }
    // `IfRange::is_modified` lets a later date pass, where the RFC demands the very same.
    let is_ours = |version: IfRange| version == IfRange::etag(tag) || version == IfRange::date(modified);
    let same_version = headers.typed_try_get().is_ok_and(|version| version.is_none_or(is_ours));
    // A server may ignore a range header. We do so for a malformed one, and for several ranges. `headers::Range`
    // would drop a suffix that is longer than the blob, which means all of it.
    let ranges = (headers.get(RANGE).filter(|_| same_version))
        .and_then(|range| http_range_header::parse_range_header(range.to_str().ok()?).ok());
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
    const LATER: &str = "Wed, 03 Jan 2024 00:00:00 GMT";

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
            (&[("range", "bytes=2-"), ("if-range", LATER)], 10, Whole),
            (&[("range", "bytes=2-"), ("if-range", "e")], 10, Whole),
            (&[("if-none-match", "\"x\", W/\"e\"")], 10, NotModified),
            (&[("if-none-match", "\"x\""), ("if-none-match", "\"e\"")], 10, NotModified),
            (&[("if-none-match", "*")], 10, NotModified),
            (&[("if-none-match", "\"x\""), ("if-modified-since", MODIFIED)], 10, Whole),
            (&[("if-modified-since", MODIFIED), ("range", "bytes=2-")], 10, NotModified),
            (&[("if-modified-since", EARLIER)], 10, Whole),
            (&[("if-modified-since", "yesterday")], 10, Whole),
            (&[("if-match", "\"e\""), ("if-unmodified-since", EARLIER)], 10, Whole),
            (&[("if-match", "*")], 10, Whole),
            (&[("if-match", "e")], 10, PreconditionFailed),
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
