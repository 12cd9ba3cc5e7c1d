//! Rounds a JSON file for git, but never so that a tolerance which the user wrote could not apply.

use crate::rules::{FileRules, Rules};
use basemint_model::Key;
use basemint_model::json::{Value, round};

/// Rounds the floats of the file `name` to `figures` digits, except those whose rule asks for more.
pub fn round_for_commit(name: &str, value: &mut Value, figures: u32, rules: &Rules) {
    round_within(&Key::default(), value, figures, &rules.for_file(name));
}

fn round_within(key: &Key, value: &mut Value, figures: u32, rules: &FileRules) {
    match value {
        Value::Float(float) if !rules.of(key).outdoes_rounding(*float, figures) || rules.ignores(key) => {
            *float = round(*float, figures)
        }
        Value::Array(items) => items.iter_mut().for_each(|item| round_within(key, item, figures, rules)),
        Value::Object(members) => members
            .iter_mut()
            .for_each(|(name, member)| round_within(&key.member(name), member, figures, rules)),
        _ => {}
    }
}
