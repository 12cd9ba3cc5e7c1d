//! The rules for what a survey found volatile. Each is tried on all else that the survey saw, and is kept
//! only if it selects none of that.

use std::collections::{BTreeMap, BTreeSet};

use regex::bytes::Regex;

use super::cues::{Cue, is_physical};
use super::survey::{Column, Sample};
use super::{Survey, patterns};
use crate::rules::{KeyPattern, Rule};
use basemint_model::prose::matched;
use basemint_model::{Line, SLASH_IN_NAME};

/// More files of one extension are selected by that.
const LISTED_FILES: usize = 3;

#[derive(Default)]
pub struct Proposal {
    /// Each pattern, with a line that it is for.
    pub text: BTreeMap<String, String>,
    text_files: BTreeSet<String>,
    /// The keys of tables' columns.
    pub columns: BTreeSet<String>,
    column_files: BTreeSet<String>,
    /// What is volatile, and cannot be told from a result by any such rule.
    pub refused: Vec<String>,
}

impl Survey {
    pub fn propose(&mut self) -> Proposal {
        self.conclude();
        let mut proposal = Proposal::default();
        let mut taken: Vec<Regex> = Vec::new();
        for sample in self.lines.values().filter(|sample| volatile(sample).next().is_some()) {
            let covers = |patterns: &[Regex]| matched(&sample.text, patterns).iter().eq(volatile(sample));
            if !taken.chunks(1).any(covers) {
                let example = Line::new(0, &sample.text).excerpt();
                let mut candidates =
                    patterns::of(sample).into_iter().filter_map(|pattern| Some([Regex::new(&pattern).ok()?]));
                let Some([pattern]) =
                    candidates.find(|pattern| covers(pattern) && self.spares_the_rest(pattern))
                else {
                    proposal.refused.push(example);
                    continue;
                };
                proposal.text.insert(pattern.to_string(), example);
                taken.push(pattern);
            }
            proposal.text_files.extend(sample.files.iter().cloned());
        }
        for (id, Column { files, .. }) in self.columns.iter().filter(|(_, column)| column.cue == Cue::Sure) {
            let own = self.keys.iter().filter(|(.., column)| column.as_ref() == Some(id));
            let whole_keys = own.map(|(_, key, _)| format!("/{}", key.path().replace(SLASH_IN_NAME, "/")));
            match [vec![id.1.clone()], whole_keys.collect()]
                .into_iter()
                .find(|keys| keys.iter().all(|key| self.selects_only_timings(key)))
            {
                Some(keys) => {
                    proposal.columns.extend(keys);
                    proposal.column_files.extend(files.iter().cloned());
                }
                None => proposal.refused.push(format!("the column `{}`", id.1)),
            }
        }
        proposal
    }

    fn spares_the_rest(&self, pattern: &[Regex]) -> bool {
        self.lines.values().all(|sample| {
            matched(&sample.text, pattern).iter().all(|span| volatile(sample).any(|part| part == span))
        })
    }

    fn selects_only_timings(&self, key: &str) -> bool {
        KeyPattern::new(key).is_ok_and(|pattern| {
            let mut selected = self.keys.iter().filter(|(_, key, _)| pattern.matches(key));
            selected.all(|(.., id)| {
                id.as_ref().and_then(|id| self.columns.get(id)).is_some_and(|column| column.cue == Cue::Sure)
            })
        })
    }
}

fn volatile(sample: &Sample) -> impl Iterator<Item = &std::ops::Range<usize>> {
    sample.parts.iter().filter(|part| part.cue == Cue::Sure).map(|part| &part.span)
}

fn selectors(files: &BTreeSet<String>) -> Vec<String> {
    let mut by_extension = BTreeMap::<_, Vec<_>>::new();
    files
        .iter()
        .for_each(|file| by_extension.entry(basemint_formats::extension(file)).or_default().push(file));
    let selectors = by_extension.into_iter().flat_map(|(extension, files)| {
        let is_shared = files.iter().all(|file| file.ends_with(&format!(".{extension}")))
            && extension.chars().all(char::is_alphanumeric);
        match files.len() > LISTED_FILES && is_shared {
            true => vec![format!("*.{extension}")],
            false => files.into_iter().map(|file| format!("/{}", globset::escape(file))).collect(),
        }
    });
    selectors.collect()
}

impl Proposal {
    pub fn is_empty(&self) -> bool {
        self.text.is_empty() && self.columns.is_empty()
    }

    /// Between runs of two versions, a simulation's own time may have moved too.
    pub(crate) fn may_be_simulated(&self) -> bool {
        self.columns.iter().any(|column| column.to_lowercase().rsplit('/').next() == Some("time"))
            || self.text.values().any(|line| is_physical(line))
    }

    pub fn rules(&self) -> Vec<Rule> {
        let for_file = |file: String| Rule { file: Some(file), ..Rule::default() };
        let mut rules =
            Vec::from_iter(selectors(&self.text_files).into_iter().map(|file| Rule {
                ignore_text: Some(self.text.keys().cloned().collect()),
                ..for_file(file)
            }));
        for file in selectors(&self.column_files) {
            rules.extend(self.columns.iter().map(|key| Rule {
                key: Some(key.clone()),
                ignore: Some(true),
                ..for_file(file.clone())
            }));
        }
        rules
    }

    /// The same as TOML, for these cases. With none, it is for all.
    pub fn lines(&self, cases: &[String]) -> Vec<String> {
        let quoted = |text: &String| toml::Value::from(text.as_str()).to_string();
        let setting = |name: &str, values: &[String]| match values {
            [] => None,
            [only] => Some(format!("{name} = {}", quoted(only))),
            _ => Some(format!("{name} = [{}]", Vec::from_iter(values.iter().map(quoted)).join(", "))),
        };
        let head = |comment: &str, files| {
            let selectors = [setting("case", cases), setting("file", &selectors(files))];
            ["", comment, "[[compare]]"].map(String::from).into_iter().chain(selectors.into_iter().flatten())
        };
        let mut lines = Vec::new();
        if !self.text.is_empty() {
            lines.extend(head(
                "# Dates, hosts and timings. Only what the parentheses match is left out.",
                &self.text_files,
            ));
            lines.push("ignore_text = [".into());
            lines.extend(self.text.keys().map(|pattern| format!("    {},", quoted(pattern))));
            lines.push("]".into());
        }
        if !self.columns.is_empty() {
            lines.extend(head("# Columns of timings.", &self.column_files));
            lines.extend(setting("key", &Vec::from_iter(self.columns.iter().cloned())));
            lines.push("ignore = true".into());
        }
        lines
    }
}
