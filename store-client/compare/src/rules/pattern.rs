//! The globs of `case`, `file` and `key`. Each also matches whatever lies below what it names.

use std::collections::BTreeSet;

use globset::{GlobBuilder, GlobSet, GlobSetBuilder};
use regex::bytes::{Regex, RegexSet};

use super::RuleError;
use crate::key::{Key, SLASH_IN_NAME};

#[derive(Debug)]
pub(super) struct Pattern(GlobSet);

impl Pattern {
    /// Matches from the start of the id, and `*` crosses slashes. It covers a case's variants too.
    pub fn case(pattern: &str) -> Result<Self, RuleError> {
        Self::build("case", pattern, [pattern.to_owned(), format!("{pattern}@*")], false)
    }

    /// As in `.gitignore`: at any depth, unless the pattern holds a slash.
    pub fn file(pattern: &str) -> Result<Self, RuleError> {
        let name = pattern.trim_end_matches('/');
        let glob = if name.contains('/') {
            name.trim_start_matches("./").trim_start_matches('/').to_owned()
        } else {
            format!("**/{name}")
        };
        Self::build("file", pattern, [format!("{glob}.gz"), glob], true)
    }

    fn build(
        setting: &'static str,
        pattern: &str,
        globs: impl IntoIterator<Item = String>,
        star_stops_at_slash: bool,
    ) -> Result<Self, RuleError> {
        let invalid = |cause: String| RuleError::BadPattern { setting, pattern: pattern.into(), cause };
        if pattern.trim_matches('/').is_empty() {
            return Err(invalid(format!("it is empty; leave `{setting}` out to match everything")));
        }
        let mut set = GlobSetBuilder::new();
        for glob in globs.into_iter().flat_map(|glob| [format!("{glob}/**"), glob]) {
            let glob = GlobBuilder::new(&glob).literal_separator(star_stops_at_slash).build();
            set.add(glob.map_err(|error| invalid(error.kind().to_string()))?);
        }
        set.build().map(Self).map_err(|error| invalid(error.kind().to_string()))
    }

    pub fn matches(&self, name: &str) -> bool {
        self.0.is_match(name)
    }
}

#[derive(Debug)]
pub(crate) struct KeyPattern {
    any: Pattern,
    /// With each `@` taken to lead to an attribute.
    attributes: Pattern,
}

impl KeyPattern {
    /// At any depth, unless the pattern starts with a slash. Any key that a report shows matches itself.
    pub fn new(pattern: &str) -> Result<Self, RuleError> {
        let (depth, name) = pattern.strip_prefix('/').map_or(("**/", pattern), |name| ("", name));
        let mut spellings = BTreeSet::new();
        for spelling in [name.replace("[*]", ""), globset::escape(name)] {
            for spelling in [spelling.replace('/', SLASH_IN_NAME), spelling] {
                spellings.extend([spelling.replace('.', "/"), spelling]);
            }
        }
        let build = |spellings: &mut dyn Iterator<Item = String>| {
            let globs =
                spellings.map(|glob| glob.trim_start_matches('/').to_owned()).filter(|glob| !glob.is_empty());
            Pattern::build("key", pattern, globs.map(|glob| format!("{depth}{glob}")), true)
        };
        let with_at = spellings.iter().filter(|spelling| spelling.contains('@'));
        Ok(Self {
            attributes: build(&mut with_at.map(|spelling| spelling.replace('@', "/")))?,
            any: build(&mut spellings.into_iter())?,
        })
    }

    pub fn matches(&self, key: &Key) -> bool {
        self.any.matches(key.path()) || (key.is_attribute() && self.attributes.matches(key.path()))
    }
}

pub(super) fn invalid_regex(setting: &'static str, pattern: &str, error: &regex::Error) -> RuleError {
    RuleError::BadPattern { setting, pattern: pattern.into(), cause: error.to_string() }
}

/// The regular expressions of `ignore_lines`.
pub(super) fn line_patterns(patterns: &[String]) -> Result<RegexSet, RuleError> {
    let invalid = |pattern: &str, cause: String| RuleError::BadPattern {
        setting: "ignore_lines",
        pattern: pattern.into(),
        cause,
    };
    for pattern in patterns {
        let regex = Regex::new(pattern).map_err(|error| invalid(pattern, error.to_string()))?;
        if regex.is_match(b"") && regex.is_match(b"any line") {
            return Err(invalid(pattern, "it matches every line".into()));
        }
    }
    RegexSet::new(patterns).map_err(|error| invalid(&patterns.join("|"), error.to_string()))
}
