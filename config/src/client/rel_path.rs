//! Relative paths with `/` between their parts.

use std::borrow::Borrow;
use std::fmt;
use std::path::Path;

use serde::{Deserialize, Serialize};

const MAX_BYTES: usize = 4096;

/// A path that stays below whatever folder it is joined to, on any platform.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct RelPath(String);

#[derive(Debug, thiserror::Error)]
#[error("the path {path:?} {cause}")]
pub struct BadPath {
    path: String,
    cause: &'static str,
}

impl TryFrom<String> for RelPath {
    type Error = BadPath;

    fn try_from(path: String) -> Result<Self, BadPath> {
        let cause = if path.len() > MAX_BYTES {
            "is longer than 4096 bytes"
        } else if path.starts_with('/') || matches!(path.as_bytes(), [_, b':', b'/' | b'\\', ..]) {
            "is absolute"
        } else if path.contains('\\') {
            "holds a backslash; parts are separated by `/`"
        } else if path.contains(char::is_control) {
            "holds a control character"
        } else if path.split('/').any(|part| part == "..") {
            "holds `..`"
        } else if path.split('/').any(|part| part.is_empty() || part == ".") {
            "has an empty part, or `.`"
        } else {
            return Ok(Self(path));
        };
        Err(BadPath { path: path.chars().take(200).collect(), cause })
    }
}

impl TryFrom<&Path> for RelPath {
    type Error = BadPath;

    fn try_from(path: &Path) -> Result<Self, BadPath> {
        match path.to_str() {
            Some(text) => Self::try_from(text.to_owned()),
            None => Err(BadPath { path: path.display().to_string(), cause: "is not UTF-8" }),
        }
    }
}

impl RelPath {
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// The folders that hold this path, outermost first: `a` and `a/b` for `a/b/c`.
    pub fn parents(&self) -> impl Iterator<Item = &str> {
        self.0.match_indices('/').map(|(at, _)| &self.0[..at])
    }
}

impl AsRef<Path> for RelPath {
    fn as_ref(&self) -> &Path {
        Path::new(&self.0)
    }
}

impl Borrow<str> for RelPath {
    fn borrow(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for RelPath {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.pad(&self.0)
    }
}

/// Drops empty parts and `.`, and folds `..` into the part before it. Leading `..` parts stay.
pub fn normalise(path: &str) -> String {
    let mut parts: Vec<&str> = Vec::new();
    for part in path.split('/') {
        match part {
            "" | "." => {}
            ".." if parts.last().is_some_and(|last| *last != "..") => drop(parts.pop()),
            _ => parts.push(part),
        }
    }
    parts.join("/")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_paths_that_stay_inside_are_taken() {
        for good in ["a", "a b/é.nc", "a..b", ".hidden", "12:30.txt"] {
            assert!(RelPath::try_from(good.to_owned()).is_ok(), "{good}");
        }
        for bad in ["", "/a", "C:/a", "a/../b", "..", "a//b", "./a", "a/", "a\\b", "a\nb"] {
            assert!(RelPath::try_from(bad.to_owned()).is_err(), "{bad}");
        }
    }

    #[test]
    fn normalising() {
        for (path, want) in [("./a//b/", "a/b"), ("a/../b", "b"), ("a/../../b", "../b"), (".", "")] {
            assert_eq!(normalise(path), want);
        }
    }
}
