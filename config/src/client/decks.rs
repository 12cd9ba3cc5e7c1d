//! `cases = "test/*.inp"`: the files and folders, here called decks, that are a case each.

use globset::{GlobBuilder, GlobMatcher};
use serde::Deserialize;

use super::normalise;

/// The endings that are no part of a case's name.
pub const COMPRESSED: [&str; 4] = [".gz", ".bz2", ".xz", ".zst"];

#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "toml::Value")]
pub struct DeckGlobs {
    pub included: Vec<DeckGlob>,
    pub excluded: Vec<DeckGlob>,
}

#[derive(Clone, Debug)]
pub struct DeckGlob {
    pub written: String,
    /// Its parts before the first wildcard: absolute, or from the folder of `basemint.toml`.
    pub folder: String,
    rest: String,
    matcher: GlobMatcher,
}

pub(super) fn has_wildcard(text: &str) -> bool {
    text.contains(['*', '?', '[', '{'])
}

impl TryFrom<toml::Value> for DeckGlobs {
    type Error = String;

    fn try_from(written: toml::Value) -> Result<Self, String> {
        let list = match written {
            toml::Value::Array(list) => list,
            one => vec![one],
        };
        let (mut included, mut excluded) = (Vec::new(), Vec::new());
        for pattern in &list {
            let pattern =
                pattern.as_str().ok_or("`cases` takes a glob such as \"test/*.inp\", or a list of them")?;
            match pattern.strip_prefix('!') {
                Some(glob) => excluded.push(DeckGlob::new(glob)?),
                None => included.push(DeckGlob::new(pattern)?),
            }
        }
        if included.is_empty() {
            return Err("`cases` selects nothing; give it a glob such as \"test/*.inp\"".into());
        }
        Ok(Self { included, excluded })
    }
}

impl DeckGlob {
    fn new(written: &str) -> Result<Self, String> {
        let slashed = written.replace('\\', "/");
        let plain = normalise(&slashed);
        let parts = Vec::from_iter(plain.split('/'));
        let start = parts.iter().position(|part| has_wildcard(part)).unwrap_or(parts.len() - 1);
        let rest = parts[start..].join("/");
        if ["", ".."].contains(&&*rest) {
            return Err(format!("`{written}` in `cases` names no file; write a glob such as \"test/*.inp\""));
        }
        let glob =
            GlobBuilder::new(&rest).literal_separator(true).build().map_err(|error| error.to_string())?;
        let lead = if slashed.starts_with('/') { "/" } else { "" };
        let folder = format!("{lead}{}", parts[..start].join("/"));
        Ok(Self { written: written.to_owned(), folder, rest, matcher: glob.compile_matcher() })
    }

    /// `path` starts at `folder`.
    pub fn matches(&self, path: &str) -> bool {
        self.matcher.is_match(path)
    }

    /// How far below `folder` a match can lie.
    pub fn depth(&self) -> usize {
        if self.rest.contains("**") { usize::MAX } else { self.rest.split('/').count() }
    }

    /// How many of its last parts are the same for all matches, as `run.cfg` is in `*/run.cfg`.
    pub fn fixed_parts(&self) -> usize {
        let is_fixed = |part: &&str| has_wildcard(&self.rest) && !has_wildcard(part) && !part.contains('}');
        self.rest.rsplit('/').take_while(is_fixed).count()
    }

    /// The case that the match `path` gives: what tells it from the other matches, without its extension.
    pub fn name_of(&self, path: &str, is_folder: bool) -> String {
        let fixed = self.fixed_parts();
        if fixed > 0 {
            return path.rsplitn(fixed + 1, '/').last().unwrap_or(path).to_owned();
        }
        if is_folder {
            return path.to_owned();
        }
        let (folders, file) = path.split_at(path.rfind('/').map_or(0, |slash| slash + 1));
        let file = COMPRESSED.iter().find_map(|ending| file.strip_suffix(ending)).unwrap_or(file);
        // As in `in.*`, where the extension is all that differs.
        let lead = self.rest.rsplit('/').next().and_then(|last| last.strip_suffix('*'));
        let after_lead = lead.filter(|lead| lead.ends_with('.')).and_then(|lead| file.strip_prefix(lead));
        let stem = after_lead.or(file.rsplit_once('.').map(|(stem, _)| stem)).unwrap_or(file);
        format!("{folders}{stem}")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_case_is_named_by_what_tells_it_from_the_others() {
        for (glob, folder, path, is_folder, name) in [
            ("test/*.inp", "test", "beam.inp", false, "beam"),
            (".\\test\\*.inp", "test", "dt0.5.inp", false, "dt0.5"),
            ("/usr/share/*.inp*", "/usr/share", "beam.inp.gz", false, "beam"),
            ("../test/**/*.inp", "../test", "shell/a b.inp", false, "shell/a b"),
            ("test/*/", "test", "v1.2", true, "v1.2"),
            ("test/*/system/run.cfg", "test", "cavity/system/run.cfg", false, "cavity"),
            ("test/**/run.cfg", "test", "a/b/run.cfg", false, "a/b"),
            ("test/*/{a,b}.cfg", "test", "x/a.cfg", false, "x/a"),
            ("in.*", "", "in.melt.2d", false, "melt.2d"),
            ("test/beam.inp", "test", "beam.inp", false, "beam"),
            ("test/*", "test", "INCAR", false, "INCAR"),
        ] {
            let parsed = DeckGlob::new(glob).unwrap();
            assert!(parsed.matches(path), "{glob}");
            assert_eq!((&*parsed.folder, &*parsed.name_of(path, is_folder)), (folder, name), "{glob}");
        }
    }
}
