//! AWS Signature Version 4, from the side that checks it. No I/O.

use std::fmt::Display;

use basemint_proto::Digest;
use hyper::{
    header::{AUTHORIZATION, DATE},
    http::request::Parts,
};
use jiff::{SignedDuration, Timestamp, civil::DateTime, tz::Offset};
use percent_encoding::percent_decode_str;
use ring::hmac;

use super::{
    error::{Code, Refusal, Result},
    header,
    query::{Query, encode},
};

const ALGORITHM: &str = "AWS4-HMAC-SHA256";
const TIME_FORMAT: &str = "%Y%m%dT%H%M%SZ";
pub const CONTENT_SHA256: &str = "x-amz-content-sha256";
pub const UNSIGNED_PAYLOAD: &str = "UNSIGNED-PAYLOAD";
const MAX_SKEW: SignedDuration = SignedDuration::from_mins(15);
const LONGEST_LINK: SignedDuration = SignedDuration::from_hours(7 * 24);

/// What a request says of itself. None of it is checked until [`Self::verify`].
pub struct Signed {
    pub key_id: String,
    scope: String,
    time: Timestamp,
    /// Only a presigned link has one.
    lifetime: Option<SignedDuration>,
    headers: String,
    signature: String,
}

/// Checks a request's signature, and then those of its chunks, each of which covers the one before.
pub struct Verifier {
    key: hmac::Key,
    time_and_scope: String,
    previous: String,
}

fn malformed(why: impl Display) -> Refusal {
    Code::AuthorizationHeaderMalformed.because(format!("the signature is malformed: {why}"))
}

fn other_version() -> Refusal {
    Code::InvalidRequest
        .because(format!("only {ALGORITHM} is supported: set the signature version to `s3v4`"))
}

/// Whether the request has a signature of any version.
pub fn is_signed(request: &Parts, query: &Query) -> bool {
    header(request, AUTHORIZATION.as_str()).is_some_and(|text| text.starts_with("AWS"))
        || query.has("X-Amz-Algorithm")
        || query.has("AWSAccessKeyId")
}

impl Signed {
    pub fn parse(request: &Parts, query: &Query) -> Result<Self> {
        let lacking = |name: &str| malformed(format_args!("it has no {name}"));
        if query.has("X-Amz-Algorithm") {
            let field = |name| query.get(name).ok_or_else(|| lacking(name));
            if field("X-Amz-Algorithm")? != ALGORITHM {
                return Err(other_version());
            }
            let seconds = query.number::<u32>("X-Amz-Expires")?.ok_or_else(|| lacking("X-Amz-Expires"))?;
            let lifetime = SignedDuration::from_secs(seconds.into());
            if lifetime > LONGEST_LINK {
                return Err(malformed("a link lasts a week at the most"));
            }
            let fields =
                [field("X-Amz-Credential")?, field("X-Amz-SignedHeaders")?, field("X-Amz-Signature")?];
            return Self::new(fields, parse_time(field("X-Amz-Date")?)?, Some(lifetime));
        }
        let text = header(request, AUTHORIZATION.as_str());
        let fields = text.and_then(|text| text.strip_prefix(ALGORITHM)).ok_or_else(other_version)?;
        let field = |name| {
            let mut pairs = fields.split(',').filter_map(|pair| pair.trim().split_once('='));
            pairs.find_map(|(known, value)| (known == name).then_some(value)).ok_or_else(|| lacking(name))
        };
        let time = match (header(request, "x-amz-date"), header(request, DATE.as_str())) {
            (Some(text), _) => parse_time(text)?,
            (None, Some(text)) => jiff::fmt::rfc2822::DateTimeParser::new()
                .parse_timestamp(text)
                .or_else(|_| parse_time(text))?,
            (None, None) => return Err(lacking("x-amz-date")),
        };
        Self::new([field("Credential")?, field("SignedHeaders")?, field("Signature")?], time, None)
    }

    fn new(fields: [&str; 3], time: Timestamp, lifetime: Option<SignedDuration>) -> Result<Self> {
        let [credential, headers, signature] = fields;
        let day = time.strftime("%Y%m%d").to_string();
        match credential.split('/').collect::<Vec<_>>()[..] {
            [key_id, date, region, "s3", "aws4_request"] if date == day => Ok(Self {
                key_id: key_id.into(),
                scope: format!("{date}/{region}/s3/aws4_request"),
                time,
                lifetime,
                headers: headers.into(),
                signature: signature.into(),
            }),
            _ => Err(malformed(format_args!("its credential must be KEY/{day}/REGION/s3/aws4_request"))),
        }
    }

    pub fn verify(&self, request: &Parts, query: &Query, secret: &str, now: Timestamp) -> Result<Verifier> {
        let age = now.duration_since(self.time);
        if age < -MAX_SKEW || (self.lifetime.is_none() && age > MAX_SKEW) {
            let message = format!("the request is dated {}, and it is {now} here: set the clock", self.time);
            return Err(Code::RequestTimeTooSkewed.because(message));
        }
        if self.lifetime.is_some_and(|lifetime| age > lifetime) {
            return Err(Code::AccessDenied.because("the link has expired"));
        }
        // These change what a request means. The payload's hash is covered in any case.
        let names = request.headers.keys().map(|name| name.as_str());
        let mut vital =
            names.filter(|name| name.starts_with("x-amz-") && *name != CONTENT_SHA256).chain(["host"]);
        if let Some(name) = vital.find(|name| !self.headers.split(';').any(|signed| signed == *name)) {
            return Err(Code::AccessDenied.because(format!("the header `{name}` is not signed")));
        }

        let new_key = |bytes: &[u8]| hmac::Key::new(hmac::HMAC_SHA256, bytes);
        let key = self.scope.split('/').fold(new_key(format!("AWS4{secret}").as_bytes()), |key, part| {
            new_key(hmac::sign(&key, part.as_bytes()).as_ref())
        });
        let time_and_scope = format!("{}\n{}", self.time.strftime(TIME_FORMAT), self.scope);
        let mut verifier = Verifier { key, time_and_scope, previous: String::new() };
        verifier.check("", Digest::of(self.canonical_request(request, query).as_bytes()), &self.signature)?;
        Ok(verifier)
    }

    fn canonical_request(&self, request: &Parts, query: &Query) -> String {
        let segments = request.uri.path().split('/');
        let path: Vec<_> =
            segments.map(|segment| encode(Vec::from_iter(percent_decode_str(segment)))).collect();
        let line = |name: &str| {
            let mut values: Vec<_> = (request.headers.get_all(name).iter())
                .map(|value| {
                    Vec::from_iter(String::from_utf8_lossy(value.as_bytes()).split_ascii_whitespace())
                        .join(" ")
                })
                .collect();
            // HTTP/2 has the host in the address.
            if name == "host" && values.is_empty() {
                values.extend(request.uri.authority().map(ToString::to_string));
            }
            format!("{name}:{}\n", values.join(","))
        };
        let payload = match self.lifetime {
            Some(_) => UNSIGNED_PAYLOAD.into(),
            None => header(request, CONTENT_SHA256).map_or_else(|| Digest::of(b"").to_string(), String::from),
        };
        let lines: String = self.headers.split(';').map(line).collect();
        [request.method.as_str(), &path.join("/"), &query.canonical(), &lines, &self.headers, &payload]
            .join("\n")
    }
}

fn parse_time(text: &str) -> Result<Timestamp> {
    DateTime::strptime(TIME_FORMAT, text)
        .and_then(|time| Offset::UTC.to_timestamp(time))
        .map_err(|_| malformed("its date is not written as 20130524T000000Z"))
}

impl Verifier {
    pub fn check_chunk(&mut self, chunk: Digest, signature: &str) -> Result<()> {
        self.check("-PAYLOAD", format!("{}\n{}\n{chunk}", self.previous, Digest::of(b"")), signature)
    }

    pub fn check_trailers(&mut self, trailers: Digest, signature: &str) -> Result<()> {
        self.check("-TRAILER", format!("{}\n{trailers}", self.previous), signature)
    }

    fn check(&mut self, kind: &str, covered: impl Display, signature: &str) -> Result<()> {
        let text = format!("{ALGORITHM}{kind}\n{}\n{covered}", self.time_and_scope);
        // A signature is written as a digest is.
        let is_right = |offered: Digest| hmac::verify(&self.key, text.as_bytes(), offered.as_bytes()).is_ok();
        if !signature.parse().is_ok_and(is_right) {
            return Err(Code::SignatureDoesNotMatch.because(
                "the signature is wrong: check the secret key, and that no proxy changes the Host header",
            ));
        }
        self.previous = signature.into();
        Ok(())
    }
}
