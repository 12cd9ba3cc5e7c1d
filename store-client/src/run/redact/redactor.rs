//! Takes this machine's paths, and what `redact` names, out of an output. Doing so twice changes nothing more.

use std::ops::Range;
use std::path::Path;

use basemint_compare::formats::{Wrapping, may_be_archive};
use basemint_compare::json::{self, Charset, Value};
use basemint_compare::limits::ARCHIVE_NESTING;
use basemint_compare::{ReadError, Source};
use basemint_config::client::{Redaction, Target};

use super::archive::{self, Members, Steps};
use super::json::JsonRedaction;
use super::layers::Layers;
use super::rewrite::{Finder, Rewrite};
use super::substitute::Substitution;
use crate::error::{Error, Result};
use crate::system::files::Content;
use crate::system::owned::Owned;

/// The longest match of a `pattern` that is sure to be found.
const LONGEST_MATCH: usize = 8 << 20;

/// Fortran's unset strings and MPI's overlapping writes leave NUL bytes in such files.
const LOGS: [&str; 4] = [".log", ".txt", ".out", ".err"];

/// The rewrites that apply to one file.
pub struct Redactor<'a> {
    file: &'a str,
    paths: Option<&'a Substitution>,
    rules: Vec<&'a Redaction>,
    /// Also those that may apply to a member, if it is an archive.
    all: &'a [Redaction],
    /// How many archives lie around it.
    depth: usize,
}

impl<'a> Redactor<'a> {
    pub fn new(file: &'a str, paths: Option<&'a Substitution>, rules: &'a [Redaction]) -> Self {
        Self {
            file,
            paths,
            rules: rules.iter().filter(|rule| rule.applies_to(file)).collect(),
            all: rules,
            depth: 0,
        }
    }

    /// Writes the redacted form of the file at `path` into the empty folder `scratch`, unless it is the same.
    pub fn file(&self, path: &Path, scratch: &Owned) -> Result<Option<Owned>> {
        let mut redacted: Option<Owned> = None;
        for (nth, step) in self.steps().iter().enumerate() {
            let next = scratch.join(nth.to_string());
            if step
                .rewrite_file(redacted.as_deref().unwrap_or(path), &next)
                .map_err(|error| self.blame(error))?
            {
                redacted.replace(next).as_ref().map(Owned::remove).transpose()?;
            }
        }
        Ok(redacted)
    }

    pub fn changes(&self, path: &Path) -> Result<bool> {
        self.steps()
            .iter()
            .try_fold(false, |changes, step| Ok(changes || step.changes(Content::open(path)?)?))
    }

    pub fn bytes(&self, bytes: Vec<u8>) -> Result<Vec<u8>> {
        self.steps().iter().try_fold(bytes, |bytes, step| {
            Ok(step.rewrite_bytes(&bytes).map_err(|error| self.blame(error))?.unwrap_or(bytes))
        })
    }

    pub fn json(&self, value: Value) -> Result<Value> {
        if self.paths.is_none() && self.rules.is_empty() {
            return Ok(value);
        }
        let step = JsonRedaction {
            rules: &self.rules,
            in_strings: self.of_paths().chain(self.of_patterns()).collect(),
        };
        match step
            .rewrite_bytes(json::write(&value, Charset::Utf8).as_bytes())
            .map_err(|error| self.blame(error))?
        {
            Some(redacted) => json::parse(&redacted).map_err(|error| Error::caused_by(&error)),
            None => Ok(value),
        }
    }

    fn steps(&self) -> Steps<'_> {
        self.of_paths().chain(self.of_rules().into_iter().map(|step| Box::new(Layers(step)) as _)).collect()
    }

    fn of_rules(&self) -> Steps<'_> {
        let (name, mut steps) = (bare(self.file), Steps::new());
        let in_json = |in_strings| Box::new(JsonRedaction { rules: &self.rules, in_strings });
        let may_reach_in = |rule: &Redaction| rule.applies_to(self.file) || may_be_archive(name);
        if self.all.iter().any(may_reach_in) {
            let of_member = Box::new(|name: &str, member| self.member(name, &member));
            steps.push(Box::new(Members {
                file: self.file,
                of_member,
                patterns: self.of_patterns().collect(),
            }));
        }
        if self.rules.is_empty() {
            return steps;
        }
        if is_json(name) {
            steps.push(in_json(self.of_patterns().collect()));
            return steps;
        }
        if name.ends_with(".jsonl") || name.ends_with(".ndjson") {
            steps.push(in_json(Vec::new()));
        }
        steps.extend(self.of_patterns());
        steps
    }

    /// A rule for an archive holds for its members too.
    fn member(&self, name: &str, member: &Source) -> std::result::Result<Option<Source>, ReadError> {
        if self.depth >= ARCHIVE_NESTING {
            return Err(ReadError::new(format!("archives are nested more than {ARCHIVE_NESTING} deep")));
        }
        let file = &format!("{}/{name}", self.file);
        let is_inherited = |rule: &Redaction| self.rules.iter().any(|own| std::ptr::eq(*own, rule));
        let rules = self.all.iter().filter(|rule| is_inherited(rule) || rule.applies_to(file)).collect();
        let redactor = Redactor { file, paths: None, rules, all: self.all, depth: self.depth + 1 };
        archive::rewritten(member, &redactor.steps()).map_err(|error| ReadError::new(error).within(name))
    }

    fn of_paths(&self) -> impl Iterator<Item = Box<dyn Rewrite + '_>> {
        self.paths.into_iter().map(|paths| Box::new(paths.clone()) as _)
    }

    fn of_patterns(&self) -> impl Iterator<Item = Box<dyn Rewrite + '_>> {
        let is_log = LOGS.iter().any(|ending| bare(self.file).ends_with(ending));
        self.rules.iter().filter_map(move |rule| match &rule.target {
            Target::Text(regex) => Some(Box::new(Pattern { regex, rule, all: &self.rules, is_log }) as _),
            Target::Key(_) => None,
        })
    }

    fn blame(&self, error: std::io::Error) -> Error {
        Error::from(error).about(self.file)
    }
}

/// Without the extensions of its wrappings.
fn bare(file: &str) -> &str {
    let stem = Wrapping::stem(file);
    if stem == file { file } else { bare(stem) }
}

pub fn is_json(file: &str) -> bool {
    Path::new(file).extension().is_some_and(|extension| extension.eq_ignore_ascii_case("json"))
}

struct Pattern<'a> {
    regex: &'a regex::bytes::Regex,
    rule: &'a Redaction,
    all: &'a [&'a Redaction],
    is_log: bool,
}

impl Finder for Pattern<'_> {
    fn reach(&self) -> usize {
        LONGEST_MATCH
    }

    fn is_binary(&self, bytes: &[u8]) -> bool {
        bytes.contains(&0) && (!self.is_log || bytes.iter().any(|byte| matches!(byte, 1..=6 | 14..=26)))
    }

    fn find(&self, text: &[u8], mut start: usize) -> Option<(Range<usize>, &[u8])> {
        loop {
            let found = self.regex.find_at(text, (start <= text.len()).then_some(start)?)?.range();
            let lies_in = |replacement: &[u8]| {
                (found.end.saturating_sub(replacement.len())..=found.start)
                    .any(|at| text[at..].starts_with(replacement))
            };
            if !found.is_empty() && !self.all.iter().any(|rule| lies_in(rule.replacement().as_bytes())) {
                return Some((found, self.rule.replacement().as_bytes()));
            }
            start = found.end + usize::from(found.is_empty());
        }
    }
}

#[cfg(test)]
mod tests {
    use basemint_compare::json::parse;
    use basemint_config::client::ProjectConfig;

    use super::*;

    fn redacted(settings: &str, json: &str) -> Result<Value> {
        let config =
            ProjectConfig::parse("", format!("[[suite]]\nroot = 'c'\n{settings}").as_bytes(), &|_| Ok(None))
                .unwrap();
        Redactor::new("deep/m.json", None, &config.suites[0].redact).json(parse(json.as_bytes()).unwrap())
    }

    #[test]
    fn the_climate_ref_preset_redacts_provenance_only() {
        let given = r#"{"date": 1, "a": [{"PROVENANCE": {"date": 2, "platform": {"OS": "x", "k": 3}}}]}"#;
        let want =
            r#"{"date": 1, "a": [{"PROVENANCE": {"date": "<DATE>", "platform": {"OS": "<OS>", "k": 3}}}]}"#;
        assert_eq!(redacted("preset = 'climate-ref'", given).unwrap(), parse(want.as_bytes()).unwrap());
    }

    #[test]
    fn a_pattern_rewrites_strings_in_the_files_that_it_names() {
        let rules =
            r"redact = [{ file = '*.json', pattern = '\d+', with = '$N' }, { file = '*.txt', key = 'b' }]";
        assert_eq!(
            redacted(rules, r#"{"b": "run 12", "c": 12}"#).unwrap(),
            parse(br#"{"b": "run $N", "c": 12}"#).unwrap()
        );
    }

    #[test]
    fn a_native_file_keeps_its_other_bytes_and_a_second_pass_changes_nothing() {
        let settings = r"[[suite]]
            root = 'c'
            redact = [{ key = 'run.host' }, { pattern = '[A-Z]{4,}|node\d+', with = '<NODE>' }]";
        let config = ProjectConfig::parse("", settings.as_bytes(), &|_| Ok(None)).unwrap();
        for (name, given, want) in [
            ("a.log", "on node12\r\n1.50", "on <NODE>\r\n1.50"),
            (
                "a.json",
                r#"{"z": 1.50, "run": {"host" : [{"a": "}\""}] , "b": NaN}, "host": "x"}"#,
                r#"{"z": 1.50, "run": {"host" : "<REDACTED>" , "b": NaN}, "host": "x"}"#,
            ),
            (
                "a.json",
                r#"[{"run.host":1},"\u006eode1","é\u00e9"]"#,
                r#"[{"run.host":"<REDACTED>"},"<NODE>","é\u00e9"]"#,
            ),
            ("a.json", r#"{"run": {"host": "cut"#, r#"{"run": {"host": "<REDACTED>""#),
            (
                "a.jsonl",
                "{\"run\":{\"host\":1}}\n{\"host\":2}\n",
                "{\"run\":{\"host\":\"<REDACTED>\"}}\n{\"host\":2}\n",
            ),
            ("a.bin", "\0node1", "\0node1"),
            ("a.out", "\x05\0\0\0node1", "\x05\0\0\0node1"),
            ("a.out", "title \0\0\nnode1", "title \0\0\n<NODE>"),
        ] {
            let redactor = Redactor::new(name, None, &config.suites[0].redact);
            for text in [given, want] {
                assert_eq!(String::from_utf8(redactor.bytes(text.into()).unwrap()).unwrap(), want);
            }
        }
    }

    #[test]
    fn keys_that_would_merge_are_an_error() {
        assert!(redacted(r"redact = [{ pattern = '\d' }]", r#"{"a1": 1, "a2": 2}"#).is_err());
    }
}
