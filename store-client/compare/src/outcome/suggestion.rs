//! The `[[compare]]` rule that would pass a difference which may be harmless.

use bincode::{Decode, Encode};
use serde::{Serialize, Serializer};

use basemint_model::Key;
use basemint_model::json::{float_text, round};
use basemint_model::mesh::{CELLS, ORIENTATION};

use crate::rules::KeyPattern;

/// In JSON it is the rule alone.
#[derive(Clone, Debug, PartialEq, Encode, Decode)]
pub struct Suggestion {
    /// When the rule is right, as in "if that is only rounding".
    pub condition: String,
    /// As TOML.
    pub rule: String,
}

impl Suggestion {
    /// It leaves a margin, since the next run's rounding will not be the same.
    pub(crate) fn of_rounding(file: &str, key: &Key, difference: f64) -> Self {
        // Dots cannot both part names and stand within one.
        let patterns = [key.shown(), key.path()].map(|spelling| format!("/{}", literal(spelling)));
        let pattern = patterns
            .iter()
            .find(|pattern| KeyPattern::new(pattern).is_ok_and(|pattern| pattern.matches(key)));
        let key = pattern.map(|pattern| format!("key = {}\n", quoted(pattern))).unwrap_or_default();
        let setting = format!("{key}atol = {}", float_text(round(4.0 * difference, 1)));
        Self::new("if that is only rounding", file, &setting)
    }

    /// `patterns` include those that apply already, which this rule would otherwise replace.
    pub(crate) fn of_lines<'p>(file: &str, patterns: impl Iterator<Item = &'p String>) -> Self {
        let patterns = Vec::from_iter(patterns.map(|pattern| quoted(pattern)));
        Self::new("if those rows are no data", file, &format!("ignore_lines = [{}]", patterns.join(", ")))
    }

    pub(crate) fn of_orientation(file: &str) -> Self {
        let settings = format!("key = \"{CELLS}/{ORIENTATION}\"\nignore = true");
        Self::new("if the program lists a cell's corners either way round", file, &settings)
    }

    fn new(condition: &str, file: &str, settings: &str) -> Self {
        let file = quoted(&format!("/{}", literal(file)));
        Self { condition: condition.into(), rule: format!("[[compare]]\nfile = {file}\n{settings}\n") }
    }
}

/// With backslashes, since `[*]` in a key stands for a place in a list.
fn literal(name: &str) -> String {
    let escape = |character| "*?[]{}\\".contains(character).then_some('\\');
    name.chars().flat_map(|character| escape(character).into_iter().chain([character])).collect()
}

fn quoted(text: &str) -> String {
    toml::Value::from(text).to_string()
}

impl Serialize for Suggestion {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.rule.serialize(serializer)
    }
}
