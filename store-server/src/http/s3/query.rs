//! A request's query string, decoded.

use std::str::FromStr;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_encode};

use super::error::{Code, Result};

const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

/// Each makes a request mean something that this door does not do. Other unknown names mean nothing, as in S3.
const UNSUPPORTED: &str = "accelerate acl analytics attributes cors encryption intelligent-tiering inventory \
    legal-hold lifecycle logging metrics notification object-lock ownershipControls policy policyStatus \
    publicAccessBlock renameObject replication requestPayment restore retention select session tagging torrent \
    versioning versions website";

/// As signatures and listings spell it.
pub fn encode(text: impl AsRef<[u8]>) -> String {
    percent_encode(text.as_ref(), RESERVED).to_string()
}

pub struct Query(Vec<(String, String)>);

impl Query {
    pub fn parse(text: Option<&str>) -> Self {
        Self(form_urlencoded::parse(text.unwrap_or_default().as_bytes()).into_owned().collect())
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.0.iter().find(|(known, _)| known == name).map(|(_, value)| value.as_str())
    }

    pub fn has(&self, name: &str) -> bool {
        self.get(name).is_some()
    }

    pub fn number<T: FromStr>(&self, name: &str) -> Result<Option<T>> {
        let bad = |_| Code::InvalidArgument.because(format!("`{name}` is not a whole number in its range"));
        self.get(name).map(|text| text.parse().map_err(bad)).transpose()
    }

    pub fn unsupported(&self) -> Option<&'static str> {
        UNSUPPORTED.split(' ').find(|name| self.has(name))
    }

    /// What a signature covers.
    pub fn canonical(&self) -> String {
        let covered = self.0.iter().filter(|(name, _)| name != "X-Amz-Signature");
        let mut pairs: Vec<_> = covered.map(|(name, value)| (encode(name), encode(value))).collect();
        pairs.sort_unstable();
        pairs.iter().map(|(name, value)| format!("{name}={value}")).collect::<Vec<_>>().join("&")
    }
}
