//! Whether a line of text is the header of the row below it.

use super::shape::{Shape, is_number};
use basemint_model::lossless_text;
use basemint_model::prose::{is_letter, numbers, words};

/// A line that holds one of these is a phrase, however many words it has.
const JOINING_WORDS: [&str; 12] =
    ["of", "the", "for", "at", "in", "and", "on", "to", "with", "from", "is", "are"];

pub(super) fn may_be_one(line: &[u8]) -> bool {
    !line.is_empty() && !words(line).any(is_number) && !line.contains(&b'=')
}

/// What `header` calls each number of `row`. Empty unless it has a name for each of the row's cells.
pub(super) fn names(header: &[u8], row: &[u8], shape: Shape) -> Vec<String> {
    let label = match shape {
        _ if !may_be_one(header) => return Vec::new(),
        Shape::Labelled { has_several: false, .. } => return Vec::new(),
        Shape::Labelled { label, .. } => label,
        _ => 0,
    };
    let has_bars = row.contains(&b'|') && header.contains(&b'|');
    let cells = match has_bars {
        true => between_bars(row),
        false => {
            let rest = row[label..].split(|byte| byte.is_ascii_whitespace() || b",;|".contains(byte));
            [&row[..label]].into_iter().chain(rest).filter(|cell| !cell.is_empty()).collect()
        }
    };
    // The column of labels may have no name.
    let fits =
        |names: &Vec<String>| names.len() == cells.len() || (label > 0 && names.len() + 1 == cells.len());
    let mut readings = readings(header).into_iter();
    let Some(names) = readings
        .find(|names| fits(names) && names.iter().all(|name| name.bytes().any(|byte| is_letter(&byte))))
    else {
        return Vec::new();
    };
    let named = cells[cells.len() - names.len()..]
        .iter()
        .zip(names)
        .filter(|(cell, _)| numbers(cell).next().is_some() && (label == 0 || is_number(cell)));
    let names = Vec::from_iter(named.map(|(_, name)| name));
    if names.len() == numbers(row).count() { unique(names) } else { Vec::new() }
}

fn between_bars(line: &[u8]) -> Vec<&[u8]> {
    let line = line.trim_ascii();
    let inner = line.strip_prefix(b"|").map_or(line, |rest| rest.strip_suffix(b"|").unwrap_or(rest));
    inner.split(|byte| *byte == b'|').map(<[u8]>::trim_ascii).collect()
}

/// The ways to cut a header into names, the surest first.
fn readings(header: &[u8]) -> Vec<Vec<String>> {
    let text = lossless_text(header);
    let text = text.trim().trim_start_matches(['#', '!']).trim_start();
    let cut = |mark: &str| {
        Vec::from_iter(text.split(mark).map(str::trim).filter(|name| !name.is_empty()).map(str::to_owned))
    };
    let mut readings =
        Vec::from_iter(["|", "\t", ";", ",", "  "].map(cut).into_iter().filter(|names| names.len() > 1));
    let mut single: Vec<String> = Vec::new();
    for word in text.split_whitespace() {
        match single.last_mut() {
            Some(name) if word.starts_with(['(', '[']) => *name = format!("{name} {word}"),
            _ => single.push(word.into()),
        }
    }
    if !text.ends_with([':', '.']) && !single.iter().any(|word| JOINING_WORDS.contains(&word.as_str())) {
        // As in `ITEM: ATOMS id type x y z`.
        let capitals = single.iter().take_while(|word| !word.contains(char::is_lowercase)).count();
        let after_tag =
            single.first().is_some_and(|tag| tag.ends_with(':')).then(|| single[capitals.max(1)..].to_vec());
        readings.push(after_tag.unwrap_or(single));
    }
    readings
}

/// A repeated name is numbered.
fn unique(names: Vec<String>) -> Vec<String> {
    let mut uses = std::collections::HashMap::new();
    let numbered = |name: String| match *uses.entry(name.clone()).and_modify(|count| *count += 1).or_insert(1)
    {
        1 => name,
        count => format!("{name} ({count})"),
    };
    names.into_iter().map(numbered).collect()
}
