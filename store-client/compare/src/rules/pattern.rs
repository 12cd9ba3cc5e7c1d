//! The globs of `case`, `file` and `key`. Each also matches whatever lies below what it names.

use std::collections::BTreeSet;

use globset::{GlobBuilder, GlobSet};

use super::RuleError;
use basemint_formats::Wrapping;
use basemint_model::{Key, SLASH_IN_NAME};

const ANY_DEPTH: &str = "**/";

/// Most patterns are plain names, which need no automaton: a project may have thousands.
#[derive(Debug)]
pub(super) struct Pattern {
    written: String,
    spellings: Vec<String>,
    /// Each with whether it matches at any depth.
    names: Vec<(String, bool)>,
    globs: Option<GlobSet>,
    /// It also matches a case's variants, `CASE@…`.
    has_variants: bool,
}

impl Pattern {
    /// Matches from the start of the id, and `*` crosses slashes.
    pub fn case(pattern: &str) -> Result<Self, RuleError> {
        Ok(Self { has_variants: true, ..Self::build("case", pattern, [pattern.to_owned()])? })
    }

    /// As in `.gitignore`: at any depth, unless the pattern holds a slash.
    pub fn file(pattern: &str) -> Result<Self, RuleError> {
        let name = pattern.trim_end_matches('/');
        let glob = if name.contains('/') {
            name.trim_start_matches("./").trim_start_matches('/').to_owned()
        } else {
            format!("{ANY_DEPTH}{name}")
        };
        let mut built = Self::build(
            "file",
            pattern,
            Wrapping::EXTENSIONS.iter().map(|extension| format!("{glob}.{extension}")).chain([glob.clone()]),
        )?;
        // A rule for `*.gz` does not cover one for `*.nc`.
        built.spellings.drain(..Wrapping::EXTENSIONS.len());
        Ok(built)
    }

    fn build(
        setting: &'static str,
        pattern: &str,
        globs: impl IntoIterator<Item = String>,
    ) -> Result<Self, RuleError> {
        let invalid = |cause: String| RuleError::BadPattern { setting, pattern: pattern.into(), cause };
        if pattern.trim_matches('/').is_empty() {
            return Err(invalid(format!("it is empty; leave `{setting}` out to match everything")));
        }
        let (mut names, mut compiled) = (Vec::new(), Vec::new());
        let spellings = Vec::from_iter(globs);
        for glob in &spellings {
            let name = glob.strip_prefix(ANY_DEPTH).unwrap_or(glob);
            if name.contains(['*', '?', '[', ']', '{', '}', '\\']) {
                let glob = GlobBuilder::new(glob).literal_separator(setting != "case").build();
                compiled.push(glob.map_err(|error| invalid(error.kind().to_string()))?);
            } else {
                names.push((name.to_owned(), name.len() < glob.len()));
            }
        }
        let globs = (!compiled.is_empty()).then(|| GlobSet::new(compiled)).transpose();
        let globs = globs.map_err(|error| invalid(error.kind().to_string()))?;
        Ok(Self { written: pattern.into(), spellings, names, globs, has_variants: false })
    }

    /// Whether it names this very path, and not only something above it.
    fn is(&self, path: &str) -> bool {
        let is_name = |(name, at_any_depth): &(String, bool)| {
            path.strip_suffix(name)
                .is_some_and(|above| above.is_empty() || (*at_any_depth && above.ends_with('/')))
        };
        self.names.iter().any(is_name) || self.globs.as_ref().is_some_and(|globs| globs.is_match(path))
    }

    pub fn matches(&self, path: &str) -> bool {
        let ends = path.match_indices(|mark| mark == '/' || (mark == '@' && self.has_variants));
        self.is(path) || ends.into_iter().any(|(end, _)| self.is(&path[..end]))
    }

    /// Only a wildcard matches what no pattern spells out.
    pub fn matches_all(&self) -> bool {
        ["\0", "\0\0\0\0\0\0\0\0", "\0/\0"].into_iter().all(|path| self.matches(path))
    }

    /// Whether it matches all that `other` does, in one of that pattern's spellings.
    pub fn covers(&self, other: &Self) -> bool {
        // What no pattern spells out is matched only by a wildcard as wide.
        const UNSPELLED: &str = "\0\0\0\0\0\0\0\0";
        let covers = |glob: &String| {
            let depths = ["", "\0/\0/"].map(|above| glob.replace(ANY_DEPTH, above));
            let paths =
                depths.map(|glob| glob.replace("**", "\0/\0").replace('*', UNSPELLED).replace('?', "\0"));
            !glob.contains(['[', '{', '\\']) && paths.iter().all(|path| self.matches(path))
        };
        self.written == other.written || other.spellings.iter().any(covers)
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
        let (depth, name) = pattern.strip_prefix('/').map_or((ANY_DEPTH, pattern), |name| ("", name));
        let mut spellings = BTreeSet::new();
        for spelling in [name.replace("[*]", ""), globset::escape(name)] {
            for spelling in [spelling.replace('/', SLASH_IN_NAME), spelling] {
                spellings.extend([spelling.replace('.', "/"), spelling]);
            }
        }
        let build = |spellings: &mut dyn Iterator<Item = String>| {
            let globs =
                spellings.map(|glob| glob.trim_start_matches('/').to_owned()).filter(|glob| !glob.is_empty());
            Pattern::build("key", pattern, globs.map(|glob| format!("{depth}{glob}")))
        };
        let with_at = spellings.iter().filter(|spelling| spelling.contains('@'));
        Ok(Self {
            attributes: build(&mut with_at.map(|spelling| spelling.replace('@', "/")))?,
            any: build(&mut spellings.into_iter())?,
        })
    }

    pub fn matches(&self, key: &Key) -> bool {
        // `*time*` is meant for a timing, and not for all of a table whose heading holds that word.
        let is_loose = self.any.written.trim_start_matches('/').starts_with(['*', '?']);
        match key.below_heading().filter(|_| is_loose) {
            _ if !key.is_in_text() => {
                self.any.matches(key.path()) || (key.is_attribute() && self.attributes.matches(key.path()))
            }
            Some(rest) => {
                self.is(key) || [rest, key.position()].into_iter().any(|path| self.any.matches(path))
            }
            None => key.paths().iter().any(|path| self.any.matches(path)),
        }
    }

    /// Whether it names this very key, and not only one above it.
    pub(super) fn is(&self, key: &Key) -> bool {
        key.paths().iter().any(|path| self.any.is(path))
    }

    /// A key that it matches has one of these among its names. None if it holds a wildcard.
    pub(super) fn last_names(&self) -> Option<impl Iterator<Item = &str>> {
        let names = self.any.names.iter().chain(&self.attributes.names);
        self.any.globs.is_none().then(|| names.filter_map(|(name, _)| name.rsplit('/').next()))
    }

    pub(super) fn covers(&self, other: &Self) -> bool {
        self.any.covers(&other.any)
    }

    /// Two plain paths from the root share no key unless one lies below the other.
    pub(super) fn may_overlap(&self, other: &Self) -> bool {
        let is_open = |one: &Self| one.any.globs.is_some() || !one.any.written.starts_with('/');
        let reaches = |one: &Self, other: &Self| {
            let mut names = other.any.names.iter().chain(&other.attributes.names);
            names.any(|(name, _)| one.any.matches(name) || one.attributes.matches(name))
        };
        is_open(self) || is_open(other) || reaches(self, other) || reaches(other, self)
    }
}
