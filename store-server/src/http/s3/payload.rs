//! From a request's body to its content, in each of the ways that S3 clients send it. No I/O.

use basemint_proto::Digest;
use hyper::{header::CONTENT_LENGTH, http::request::Parts};

use super::{
    checksum::Checksum,
    chunked::Chunked,
    error::{Code, Result},
    header,
    signature::{CONTENT_SHA256, UNSIGNED_PAYLOAD, Verifier},
};

pub struct Payload {
    /// Of the content, where the request announces it.
    pub size: Option<u64>,
    seen: u64,
    sha256: Option<Digest>,
    chunked: Option<Chunked>,
    checks: Vec<Check>,
}

struct Check {
    name: String,
    checksum: Checksum,
    /// `None` if a trailer is to give it.
    expected: Option<String>,
}

/// Names and values, to be repeated in the answer.
pub type Checksums = Vec<(String, String)>;

impl Payload {
    pub fn of(request: &Parts, verifier: Verifier) -> Result<Self> {
        let bad =
            |name: &str| Code::InvalidArgument.because(format!("the header `{name}` is not understood"));
        let (sha256, chunked) = match header(request, CONTENT_SHA256) {
            Some(UNSIGNED_PAYLOAD) => (None, None),
            Some("STREAMING-UNSIGNED-PAYLOAD-TRAILER") => (None, Some(Chunked::new(None))),
            Some("STREAMING-AWS4-HMAC-SHA256-PAYLOAD" | "STREAMING-AWS4-HMAC-SHA256-PAYLOAD-TRAILER") => {
                (None, Some(Chunked::new(Some(verifier))))
            }
            Some(hash) => (Some(hash.parse().map_err(|_| bad(CONTENT_SHA256))?), None),
            // The signature was then checked against the hash of no bytes.
            None if request.headers.contains_key("authorization") => (Some(Digest::of(b"")), None),
            None => (None, None),
        };
        let length = if chunked.is_some() { "x-amz-decoded-content-length" } else { CONTENT_LENGTH.as_str() };
        let size = header(request, length).map(|text| text.parse().map_err(|_| bad(length))).transpose()?;

        let in_headers =
            request.headers.keys().map(|name| (name.to_string(), header(request, name.as_str())));
        let in_trailers = header(request, "x-amz-trailer").into_iter().flat_map(|names| names.split(','));
        let mut checks: Vec<_> = in_headers
            .chain(in_trailers.map(|name| (name.trim().to_ascii_lowercase(), None)))
            .filter_map(|(name, expected)| {
                Some(Check { checksum: Checksum::named(&name)?, name, expected: expected.map(String::from) })
            })
            .collect();
        // Or one request could have its bytes hashed a thousand times.
        checks.sort_by(|a, b| a.name.cmp(&b.name));
        checks.dedup_by(|a, b| a.name == b.name);
        Ok(Self { size, seen: 0, sha256, chunked, checks })
    }

    /// On the request that completes a multipart upload, they are of the object and not of the body.
    #[must_use]
    pub fn without_checksums(self) -> Self {
        Self { checks: Vec::new(), ..self }
    }

    pub fn feed(&mut self, bytes: &[u8], mut content: impl FnMut(&[u8]) -> Result<()>) -> Result<()> {
        let mut pass_on = |bytes: &[u8]| {
            self.seen += bytes.len() as u64;
            if self.size.is_some_and(|size| self.seen > size) {
                return Err(Code::InvalidRequest.because("the content is longer than announced"));
            }
            self.checks.iter_mut().for_each(|check| check.checksum.update(bytes));
            content(bytes)
        };
        match &mut self.chunked {
            Some(chunked) => chunked.feed(bytes, pass_on),
            None => pass_on(bytes),
        }
    }

    /// `sha256` is that of the content, which the caller has computed, or is about to verify.
    pub fn finish(self, sha256: Digest) -> Result<Checksums> {
        let trailers = self.chunked.map(Chunked::finish).transpose()?.unwrap_or_default();
        if self.size.is_some_and(|size| size != self.seen) {
            return Err(Code::IncompleteBody.because("the content is shorter than announced"));
        }
        if let Some(signed) = self.sha256.filter(|signed| *signed != sha256) {
            let message =
                format!("{CONTENT_SHA256} is {signed}, where the key or the content needs {sha256}");
            return Err(Code::XAmzContentSHA256Mismatch.because(message));
        }
        let verify = |Check { name, checksum, expected }| {
            let in_trailer = trailers.iter().find(|(known, _)| *known == name).map(|(_, value)| value);
            let found = checksum.finish();
            match expected.as_ref().or(in_trailer) {
                Some(expected) if *expected == found => Ok((name, found)),
                Some(_) => Err(Code::BadDigest.because(format!("the content does not match its {name}"))),
                None => Err(Code::IncompleteBody.because(format!("the trailer {name} did not come"))),
            }
        };
        self.checks.into_iter().map(verify).collect()
    }
}
