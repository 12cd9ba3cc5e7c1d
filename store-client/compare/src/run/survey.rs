//! The figures of each quantity in one file, for what needs no second file.

use super::opening;
use crate::rules::{FileRules, Rules};
use crate::select;
use crate::stats::{Entry, Figures, Scope, Sheet, collect};
use basemint_model::{Input, Key, Node, ReadError, Source};

/// What counts in a file. None for an empty one.
pub(super) fn open(input: Input, rules: &FileRules) -> Result<Option<Node>, ReadError> {
    read(input, rules)?.map(|node| select::kept(node, rules)).transpose()
}

/// With all its rows.
pub(super) fn read(input: Input, rules: &FileRules) -> Result<Option<Node>, ReadError> {
    let source = Source::open(input)?;
    let source = opening::unwrapped(&source, rules)?.unwrap_or(source);
    (!source.is_empty()).then(|| Ok(select::renamed(opening::node(&source, rules)?, rules))).transpose()
}

pub(super) fn sheet(name: &str, input: Input, rules: &Rules) -> Result<Sheet, ReadError> {
    Sheet::read(name, &open(input, &rules.for_file(name))?.ok_or_else(ReadError::truncated)?, rules)
}

pub(super) fn entry(name: &str, input: Input, rules: &Rules, scope: &Scope) -> Result<Entry, ReadError> {
    if rules.holds_metrics(name) {
        return Ok(Entry { sheet: Some(sheet(name, input, rules)?), ..Entry::default() });
    }
    let for_file = rules.for_file(name);
    match open(input, &for_file)? {
        Some(node) => collect(&node, &for_file, scope),
        None => Ok(Entry { is_empty: true, ..Entry::default() }),
    }
}

/// Those that `wants` picks, whether or not the rules ignore them.
pub(super) fn survey(
    name: &str,
    input: Input,
    rules: &Rules,
    wants: &dyn Fn(&Key) -> bool,
) -> Result<Vec<(Key, Figures)>, ReadError> {
    let mut quantities =
        entry(name, input, rules, &Scope { figures: None, most: usize::MAX, is_member: false, wants })?
            .quantities();
    quantities.retain(|(key, _)| wants(key));
    Ok(quantities)
}
