//! Lists of path globs.

use globset::{GlobBuilder, GlobSet};
use serde::Deserialize;

use super::normalise;

/// Globs over relative paths. `*` stays within a folder and `**` crosses folders. A pattern that
/// matches a folder covers all below it, and one that starts with `!` takes its matches out.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "Vec<String>")]
pub struct Patterns {
    included: Vec<String>,
    excluded: Vec<String>,
    included_set: GlobSet,
    excluded_set: GlobSet,
}

impl TryFrom<Vec<String>> for Patterns {
    type Error = String;

    fn try_from(written: Vec<String>) -> Result<Self, String> {
        let (mut included, mut excluded) = (Vec::new(), Vec::new());
        for pattern in &written {
            let (list, glob) = match pattern.strip_prefix('!') {
                Some(glob) => (&mut excluded, glob),
                None => (&mut included, pattern.as_str()),
            };
            if glob.is_empty() || glob.starts_with('/') {
                return Err(format!("the pattern `{pattern}` must be a relative path or glob"));
            }
            let glob = normalise(&glob.replace('\\', "/"));
            list.push(if glob.is_empty() { "**".to_owned() } else { glob });
        }
        if included.is_empty() && !excluded.is_empty() {
            return Err("only `!` patterns select nothing; put \"**/*\" before them".into());
        }
        included.sort();
        excluded.sort();
        Ok(Self { included_set: compile(&included)?, excluded_set: compile(&excluded)?, included, excluded })
    }
}

fn compile(patterns: &[String]) -> Result<GlobSet, String> {
    let globs = patterns.iter().map(|pattern| GlobBuilder::new(pattern).literal_separator(true).build());
    globs.collect::<Result<Vec<_>, _>>().and_then(GlobSet::new).map_err(|error| error.to_string())
}

fn is_literal(glob: &str) -> bool {
    !glob.contains(['*', '?', '[', '{'])
}

/// `path`, and each folder that holds it.
fn with_parents(path: &str) -> impl Iterator<Item = &str> {
    let parents = path.match_indices('/').map(|(at, _)| &path[..at]);
    parents.filter(|parent| !parent.ends_with("..")).chain([path])
}

impl Patterns {
    pub fn everything() -> Self {
        Self::try_from(vec!["**/*".to_owned()]).expect("a constant, valid glob")
    }

    pub fn nothing() -> Self {
        Self::try_from(Vec::new()).expect("no glob to be invalid")
    }

    pub fn is_empty(&self) -> bool {
        self.included.is_empty()
    }

    pub fn matches(&self, path: &str) -> bool {
        let hit = |set: &GlobSet| with_parents(path).any(|candidate| set.is_match(candidate));
        hit(&self.included_set) && !hit(&self.excluded_set)
    }

    /// The selected paths that are written out, with no wildcard.
    pub fn literal(&self) -> impl Iterator<Item = &str> {
        self.included.iter().map(String::as_str).filter(|glob| is_literal(glob) && self.matches(glob))
    }

    /// Whether a pattern names something below `folder`.
    pub fn reaches_into(&self, folder: &str) -> bool {
        self.included.iter().any(|glob| glob.strip_prefix(folder).is_some_and(|rest| rest.starts_with('/')))
    }

    /// The patterns that select none of `paths`.
    pub fn unmatched<'a>(&self, paths: impl IntoIterator<Item = &'a str>) -> Vec<&str> {
        let mut used = vec![false; self.included.len()];
        for candidate in paths.into_iter().filter(|path| self.matches(path)).flat_map(with_parents) {
            for index in self.included_set.matches(candidate) {
                used[index] = true;
            }
        }
        self.included.iter().zip(used).filter(|(_, used)| !used).map(|(glob, _)| glob.as_str()).collect()
    }

    /// Whether these certainly select all that `other` does. Globs are compared as text, so a
    /// pattern that is merely spelled another way counts as not covered.
    pub fn covers(&self, other: &Self) -> bool {
        let all = self.included.iter().any(|glob| glob == "**/*" || glob == "**");
        let kept =
            |glob: &String| all || self.included.contains(glob) || is_literal(glob) && self.matches(glob);
        other.included.iter().all(kept) && self.excluded.iter().all(|glob| other.excluded.contains(glob))
    }

    pub(super) fn leaves_folder(&self) -> bool {
        self.included.iter().any(|glob| glob.split('/').next() == Some(".."))
    }
}

impl PartialEq for Patterns {
    fn eq(&self, other: &Self) -> bool {
        (&self.included, &self.excluded) == (&other.included, &other.excluded)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn patterns(written: &[&str]) -> Patterns {
        Patterns::try_from(written.iter().map(|&glob| glob.to_owned()).collect::<Vec<_>>()).unwrap()
    }

    #[test]
    fn matching() {
        for (written, path, want) in [
            (&["*.nc"][..], "a.nc", true),
            (&["*.nc"], "deep/a.nc", false),
            (&["**/*.nc"], "deep/a.nc", true),
            (&["./src/"], "src/deep/a.py", true),
            (&["src"], "src2/a.py", false),
            (&["src\\a.py"], "src/a.py", true),
            (&["../lib"], "../lib/a.c", true),
            (&["*"], "../lib/a.c", false),
            (&["**/*", "!*.log"], "run.log", false),
            (&["**/*", "!tmp"], "tmp/a.nc", false),
        ] {
            assert_eq!(patterns(written).matches(path), want, "{written:?} {path}");
        }
    }

    #[test]
    fn unused_patterns_are_found() {
        assert_eq!(patterns(&["a.json", "b.json", "plots"]).unmatched(["a.json", "plots/x.png"]), ["b.json"]);
    }

    #[test]
    fn narrowing_is_noticed() {
        for (head, base, want) in [
            (&["**/*"][..], &["*.nc"][..], true),
            (&["*.nc", "*.png"], &["*.nc"], true),
            (&["*.json"], &["a.json"], true),
            (&["*.nc"], &["**/*"], false),
            (&["a.json"], &["*.json"], false),
            (&["**/*", "!*.log"], &["**/*"], false),
        ] {
            assert_eq!(patterns(head).covers(&patterns(base)), want, "{head:?} {base:?}");
        }
    }
}
