//! Whose a pin or a mint's claim is, among the repositories that share an account.

use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize};

const UNKNOWN: &str = "unknown";

/// The client chooses it. It is safe as a file name, and too short to be mistaken for a digest.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct RepositoryId(String);

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error(
    "{0:?} is not a repository's id: use 1 to 63 lowercase letters, digits or `-`, \
     starting with a letter or a digit"
)]
pub struct BadRepositoryId(String);

impl RepositoryId {
    /// Stands for all who name no repository. Any number of them may, so none speaks for it.
    pub fn unknown() -> Self {
        Self(UNKNOWN.into())
    }

    pub fn is_unknown(&self) -> bool {
        self.0 == UNKNOWN
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl Default for RepositoryId {
    fn default() -> Self {
        Self::unknown()
    }
}

impl TryFrom<String> for RepositoryId {
    type Error = BadRepositoryId;

    fn try_from(raw: String) -> Result<Self, BadRepositoryId> {
        let plain = |c| matches!(c, 'a'..='z' | '0'..='9');
        if raw.len() <= 63 && raw.starts_with(plain) && raw.chars().all(|c| plain(c) || c == '-') {
            Ok(Self(raw))
        } else {
            Err(BadRepositoryId(raw.chars().take(80).collect()))
        }
    }
}

impl FromStr for RepositoryId {
    type Err = BadRepositoryId;

    fn from_str(text: &str) -> Result<Self, BadRepositoryId> {
        text.to_owned().try_into()
    }
}

impl fmt::Display for RepositoryId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_plain_ids_pass() {
        for id in ["7871a60c1d2e-9a8b7c6d5e4f", "heat", &"a".repeat(63)] {
            assert_eq!(id.parse::<RepositoryId>().unwrap().as_str(), id);
        }
        for id in ["", "Heat", "..", "-x", "a/b", "a b", "é", &"a".repeat(64)] {
            assert!(id.parse::<RepositoryId>().is_err(), "{id}");
        }
    }
}
