//! Makes a committed file the same on every machine and every day.

use basemint_compare::json::{Object, Value};
use basemint_config::client::{Redaction, Target};
use regex::bytes::NoExpand;

use super::substitute::Substitution;
use crate::error::{Error, Result};

/// The rewrites that apply to one file.
pub struct Redactor<'a> {
    paths: Option<&'a Substitution>,
    rules: Vec<&'a Redaction>,
}

impl<'a> Redactor<'a> {
    pub fn new(file: &str, paths: Option<&'a Substitution>, rules: &'a [Redaction]) -> Self {
        Self { paths, rules: rules.iter().filter(|rule| rule.applies_to(file)).collect() }
    }

    pub fn has_rules(&self) -> bool {
        !self.rules.is_empty()
    }

    pub fn text(&self, bytes: &[u8]) -> Vec<u8> {
        if bytes.contains(&0) {
            return bytes.to_vec();
        }
        let hidden = self.paths.map_or_else(|| bytes.to_vec(), |paths| paths.apply(bytes));
        self.rules.iter().fold(hidden, |text, rule| match &rule.target {
            Target::Text(pattern) => {
                pattern.replace_all(&text, NoExpand(rule.replacement().as_bytes())).into_owned()
            }
            Target::Key(_) => text,
        })
    }

    pub fn json(&self, value: Value) -> Result<Value> {
        self.json_at("", value)
    }

    /// `path` has a `/` before each key. A list adds nothing to it.
    fn json_at(&self, path: &str, value: Value) -> Result<Value> {
        Ok(match value {
            Value::String(text) => self.string(&text).into(),
            Value::Array(items) => {
                Value::Array(items.into_iter().map(|item| self.json_at(path, item)).collect::<Result<_>>()?)
            }
            Value::Object(members) => {
                let mut rewritten = Object::new();
                for (key, member) in members {
                    let path = format!("{path}/{}", key.replace('.', "/"));
                    let names_it = |rule: &&&Redaction| matches!(&rule.target, Target::Key(glob) if glob.is_match(&path[1..]));
                    let member = match self.rules.iter().find(names_it) {
                        Some(rule) => rule.replacement().into(),
                        None => self.json_at(&path, member)?,
                    };
                    let key = self.string(&key);
                    if rewritten.insert(key.clone(), member).is_some() {
                        return Err(Error::new(format!(
                            "placeholders and redaction turn two keys into `{key}`"
                        ))
                        .hint("narrow the `redact` rule, so that no value is lost"));
                    }
                }
                rewritten.into()
            }
            other => other,
        })
    }

    fn string(&self, text: &str) -> String {
        String::from_utf8_lossy(&self.text(text.as_bytes())).into_owned()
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
    fn keys_that_would_merge_are_an_error() {
        assert!(redacted(r"redact = [{ pattern = '\d' }]", r#"{"a1": 1, "a2": 2}"#).is_err());
    }
}
