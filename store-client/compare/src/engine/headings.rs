//! Names a place in a text file by the last heading above it.

use std::collections::{BTreeMap, BTreeSet};

use regex::bytes::{Captures, Regex};

use crate::readers::text::Lines;
use crate::rules::FileRules;
use crate::{ReadError, Source};

/// The heading of each of these lines that has one.
pub(super) fn above(
    wanted: BTreeSet<u64>,
    source: &Source,
    rules: &FileRules,
) -> Result<BTreeMap<u64, String>, ReadError> {
    let (Some(pattern), Some(&last)) = (rules.heading(), wanted.last()) else { return Ok(BTreeMap::new()) };
    let (mut lines, mut heading, mut found) = (Lines::new(source, rules), None, BTreeMap::new());
    while let Some(line) = lines.next()?.filter(|line| line.number <= last) {
        heading = pattern.captures(line.text).map(|captures| spell(pattern, &captures)).or(heading);
        if wanted.contains(&line.number) {
            found.extend(heading.clone().map(|heading| (line.number, heading)));
        }
    }
    Ok(found)
}

/// The named groups, as `link=80`, or with none the whole match.
fn spell(pattern: &Regex, captures: &Captures) -> String {
    const LENGTH: usize = 80;
    let text =
        |bytes: &[u8]| String::from_iter(String::from_utf8_lossy(bytes.trim_ascii()).chars().take(LENGTH));
    let named = |name| Some(format!("{name}={}", text(captures.name(name)?.as_bytes())));
    let groups: Vec<_> = pattern.capture_names().flatten().filter_map(named).collect();
    if groups.is_empty() { text(&captures[0]) } else { groups.join(", ") }
}
