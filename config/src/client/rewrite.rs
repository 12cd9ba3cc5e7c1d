//! Rules that take the volatile parts out of outputs.

use globset::{Glob, GlobBuilder, GlobMatcher};
use regex::Regex;
use schemars::JsonSchema;
use serde::Deserialize;

const REDACTED: &str = "<REDACTED>";

/// The path that a placeholder stands for.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(from = "String")]
pub enum Placeholder {
    /// A path, relative to the folder of `basemint.toml`.
    Path(String),
    /// The path in this environment variable, written `$NAME`.
    Variable(String),
}

impl From<String> for Placeholder {
    fn from(written: String) -> Self {
        match written.strip_prefix('$') {
            Some(name) => Self::Variable(name.trim_matches(['{', '}']).to_owned()),
            None => Self::Path(written),
        }
    }
}

/// In each part of an output's path, `pattern` becomes `with`.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(try_from = "WrittenRename")]
#[schemars(with = "WrittenRename")]
pub struct Rename {
    pub pattern: Regex,
    pub with: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct WrittenRename {
    /// A regular expression.
    pattern: String,
    /// What each match becomes.
    #[schemars(regex(pattern = "^[^/]*$"))]
    with: String,
}

impl TryFrom<WrittenRename> for Rename {
    type Error = String;

    fn try_from(written: WrittenRename) -> Result<Self, String> {
        if written.with.contains('/') {
            return Err("`with` must not hold `/`: a rule renames one part of a path".into());
        }
        Ok(Self { pattern: Regex::new(&written.pattern).map_err(bad_pattern)?, with: written.with })
    }
}

impl PartialEq for Rename {
    fn eq(&self, other: &Self) -> bool {
        (self.pattern.as_str(), &self.with) == (other.pattern.as_str(), &other.with)
    }
}

fn bad_pattern(error: regex::Error) -> String {
    let text = error.to_string();
    format!("`pattern` is not a regular expression: {}", text.lines().last().unwrap_or_default())
}

/// Replaces JSON values by their `key`, or text by a `pattern`.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(try_from = "WrittenRedaction")]
#[schemars(with = "WrittenRedaction")]
pub struct Redaction {
    written: WrittenRedaction,
    file: Option<GlobMatcher>,
    pub target: Target,
}

/// What a redaction replaces.
#[derive(Clone, Debug)]
pub enum Target {
    /// The JSON values whose path, with `/` between its keys, matches.
    Key(GlobMatcher),
    /// Each match in text, or in the strings of a JSON file.
    Text(regex::bytes::Regex),
}

#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(extend("oneOf" = [{"required": ["key"]}, {"required": ["pattern"]}]))]
struct WrittenRedaction {
    /// A glob that limits it to some outputs.
    file: Option<String>,
    /// The JSON values to replace, at any depth, such as `"provenance.host"`.
    key: Option<String>,
    /// A regular expression for the text to replace.
    ///
    /// It also applies within JSON strings. A match may have 8 MiB.
    pattern: Option<String>,
    /// What takes its place.
    #[schemars(extend("default" = REDACTED))]
    with: Option<String>,
}

impl TryFrom<WrittenRedaction> for Redaction {
    type Error = String;

    fn try_from(written: WrittenRedaction) -> Result<Self, String> {
        let at_any_depth = |glob: &str| {
            let glob = GlobBuilder::new(&format!("**/{glob}")).literal_separator(true).build();
            glob.as_ref().map(Glob::compile_matcher).map_err(ToString::to_string)
        };
        let target = match (&written.key, &written.pattern) {
            (Some(key), None) => Target::Key(at_any_depth(&key.replace('.', "/"))?),
            (None, Some(pattern)) => Target::Text(regex::bytes::Regex::new(pattern).map_err(bad_pattern)?),
            _ => return Err("a redact rule takes either `key` or `pattern`".into()),
        };
        Ok(Self { file: written.file.as_deref().map(at_any_depth).transpose()?, target, written })
    }
}

impl Redaction {
    pub fn applies_to(&self, file: &str) -> bool {
        self.file.as_ref().is_none_or(|glob| glob.is_match(file))
    }

    pub fn replacement(&self) -> &str {
        self.written.with.as_deref().unwrap_or(REDACTED)
    }

    /// The key or pattern, as it was written.
    pub fn subject(&self) -> &str {
        self.written.key.as_deref().or(self.written.pattern.as_deref()).unwrap_or_default()
    }
}

impl PartialEq for Redaction {
    fn eq(&self, other: &Self) -> bool {
        self.written == other.written
    }
}
