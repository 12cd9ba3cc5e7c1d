//! The globs of `case`, `file` and `key`. Each also matches whatever lies below what it names.

use globset::{GlobBuilder, GlobSet, GlobSetBuilder};
use regex::bytes::{Regex, RegexSet};

use super::RuleError;
use crate::key::SLASH_IN_NAME;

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

    /// At any depth, unless the pattern starts with a slash. Any key that a report shows matches itself.
    pub fn key(pattern: &str) -> Result<Self, RuleError> {
        let (depth, name) = pattern.strip_prefix('/').map_or(("**/", pattern), |name| ("", name));
        let mut globs = Vec::new();
        for spelling in [name.replace("[*]", ""), globset::escape(name)] {
            for nested in [spelling.replace(['.', '@'], "/"), spelling.replace('@', "/")] {
                globs.push(nested.trim_start_matches('/').to_owned());
            }
            globs.push(spelling.replace('/', SLASH_IN_NAME));
            globs.push(spelling.replace('/', SLASH_IN_NAME).replace(['.', '@'], "/"));
            globs.push(spelling);
        }
        globs.retain(|glob| !glob.is_empty());
        globs.sort();
        globs.dedup();
        Self::build("key", pattern, globs.iter().map(|glob| format!("{depth}{glob}")), true)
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
