//! The name under which blobs are claimed, pinned and charged.

use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize};

/// First path segments that belong to the daemon's own routes.
const RESERVED: [&str; 4] = ["v1", "lfs", "healthz", "metrics"];

/// Safe as a path segment and a file name, and too short to be mistaken for a digest.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct AccountName(String);

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum BadAccountName {
    #[error(
        "{0:?} is not an account name: use 1 to 63 lowercase letters, digits, `-`, `_` or `.`, \
         starting with a letter or a digit"
    )]
    Malformed(String),
    #[error("`{0}` is reserved for the daemon's routes: choose another account name")]
    Reserved(String),
}

impl AccountName {
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl Default for AccountName {
    /// The account of a token that names none.
    fn default() -> Self {
        Self("default".into())
    }
}

impl TryFrom<String> for AccountName {
    type Error = BadAccountName;

    fn try_from(raw: String) -> Result<Self, BadAccountName> {
        let plain = |c| matches!(c, 'a'..='z' | '0'..='9');
        let allowed = |c| plain(c) || matches!(c, '-' | '_' | '.');
        if raw.len() > 63 || !raw.starts_with(plain) || !raw.chars().all(allowed) {
            Err(BadAccountName::Malformed(raw.chars().take(80).collect()))
        } else if RESERVED.contains(&raw.as_str()) {
            Err(BadAccountName::Reserved(raw))
        } else {
            Ok(Self(raw))
        }
    }
}

impl FromStr for AccountName {
    type Err = BadAccountName;

    fn from_str(text: &str) -> Result<Self, BadAccountName> {
        text.to_owned().try_into()
    }
}

impl fmt::Display for AccountName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_plain_unreserved_names_pass() {
        for name in ["heat", "climate-ref", "2d_ocean.v2", &"a".repeat(63)] {
            assert_eq!(name.parse::<AccountName>().unwrap().as_str(), name);
        }
        for name in ["", "Heat", "..", "-x", "a/b", "a b", "é", &"a".repeat(64), "v1", "lfs", "metrics"] {
            assert!(name.parse::<AccountName>().is_err(), "{name}");
        }
    }
}
