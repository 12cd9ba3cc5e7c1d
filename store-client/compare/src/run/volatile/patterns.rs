//! The regular expression whose groups are a line's volatile parts.

use super::cues::{Cue, Kind};
use super::survey::Sample;
use basemint_model::prose::is_letter;

/// How many words before the first of them the shorter pattern has.
const CONTEXT_WORDS: usize = 4;

/// The shortest first. None if nothing on the line is volatile.
pub(super) fn of(Sample { text, parts, .. }: &Sample) -> Vec<String> {
    let Some(last) = parts.iter().rposition(|part| part.cue == Cue::Sure) else { return Vec::new() };
    let (mut pieces, mut end, mut first) = (Vec::new(), 0, None);
    for part in &parts[..=last] {
        pieces.extend(literal(&text[end..part.span.start]));
        let like = match part.kind {
            Kind::Number if part.cue == Cue::Sure => r"\d[\d.eE+-]*".into(),
            Kind::Number => r"\S+".into(),
            Kind::Stamp => stamp(&text[part.span.clone()]),
            Kind::Name => r"[\w.-]+".into(),
        };
        if part.cue == Cue::Sure {
            first.get_or_insert(pieces.len());
        }
        pieces.push(if part.cue == Cue::Sure { format!("({like})") } else { like });
        end = part.span.end;
    }
    let join = |pieces: &[String]| pieces.concat().replace(r"\s+(", r"\s*(");
    let words =
        Vec::from_iter((0..first.unwrap_or(0)).filter(|&nth| pieces[nth].starts_with(char::is_alphabetic)));
    let tail = words
        .len()
        .checked_sub(CONTEXT_WORDS + 1)
        .map(|nth| format!(r"\b{}", join(&pieces[words[nth + 1]..])));
    let start = format!(r"^\s*{}", join(&pieces).trim_start_matches(r"\s+").trim_start_matches(r"\s*"));
    let following = literal(&text[end..parts.get(last + 1).map_or(text.len(), |next| next.span.start)]);
    let longer = format!("{start}{}", following[..following.len().min(3)].concat().trim_end_matches(r"\s+"));
    // A number with no words before it is known by those after it.
    let needs_more = parts[last].kind != Kind::Stamp && !text[..end].iter().any(is_letter);
    tail.into_iter().chain((!needs_more).then_some(start)).chain([longer]).collect()
}

/// Each word, and each run of blanks. A single blank between words stays one, to be read more easily.
fn literal(text: &[u8]) -> Vec<String> {
    let runs =
        Vec::from_iter(text.chunk_by(|one, next| one.is_ascii_whitespace() == next.is_ascii_whitespace()));
    let piece = |(nth, run): (usize, &&[u8])| match str::from_utf8(run) {
        _ if *run == b" " && nth > 0 && nth + 1 < runs.len() => " ".into(),
        _ if run[0].is_ascii_whitespace() => r"\s+".into(),
        Ok(word) if !word.contains(char::is_control) => {
            regex::escape(word).replace(r"\-", "-").replace(r"\#", "#")
        }
        _ => r"(?-u:\S+)".into(),
    };
    runs.iter().enumerate().map(piece).collect()
}

/// Any other moment, in the same layout.
fn stamp(text: &[u8]) -> String {
    let class = |byte: &u8| (byte.is_ascii_digit(), byte.is_ascii_alphabetic(), byte.is_ascii_whitespace());
    let piece = |run: &[u8]| match class(&run[0]) {
        (true, ..) => r"\d+".into(),
        (_, true, _) if run.len() > 1 => r"\w+".into(),
        (.., true) => " +".into(),
        _ => regex::escape(&String::from_utf8_lossy(run)).replace(r"\-", "-").replace(r"\+", "[-+]"),
    };
    let pattern = String::from_iter(text.chunk_by(|one, next| class(one) == class(next)).map(piece));
    // A share is padded to its width.
    pattern.replace(r"\( +", r"\(").replace(r"\(", r"\( *")
}
