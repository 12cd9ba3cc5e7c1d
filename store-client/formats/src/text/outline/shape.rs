//! What one line of text looks like, by itself.

use basemint_model::number;
use basemint_model::prose::{Label, Pieces, is_letter, uncoloured, words};

const NAME_CHARACTERS: usize = 60;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Shape {
    /// Numbers alone.
    Bare,
    /// A number, and then more of them with one stretch of words among or after them.
    Numbered,
    /// Words of this length, and then numbers alone.
    Labelled {
        label: usize,
        has_several: bool,
    },
    Sentence,
    /// A line of dashes or units, or a warning. It neither heads a table nor ends one.
    Aside,
}

#[inline]
fn is_separator(byte: u8) -> bool {
    (byte <= b' ') | (byte == b',') | (byte == b'|') | (byte == b';')
}

/// How many cells a line has that are not empty.
#[inline]
pub(super) fn width(line: &[u8]) -> usize {
    // With no branch, the loop is vectorised.
    let starts = line
        .iter()
        .zip(line.iter().skip(1))
        .map(|(&one, &next)| u32::from(is_separator(one) & !is_separator(next)));
    starts.sum::<u32>() as usize + usize::from(line.first().is_some_and(|first| !is_separator(*first)))
}

#[inline]
pub(super) fn of(line: &[u8]) -> Shape {
    // One byte of flags, so that the loop is vectorised.
    let flags = line.iter().fold(0, |flags, &byte| {
        let is_letter = (byte >= b'A') & (byte != b'|') & ((byte | 0x21) != b'e');
        flags | u8::from(is_letter) << 1 | u8::from(byte.is_ascii_digit())
    });
    let starts_as_number = || line.trim_ascii_start().first().is_some_and(|first| *first < b'A');
    if flags == 1 && starts_as_number() { Shape::Bare } else { with_letters(line) }
}

fn with_letters(line: &[u8]) -> Shape {
    let (mut pieces, mut count, mut stretches, mut label) = (Pieces(line), 0, 0, None);
    while stretches < 2 {
        let (between, number) = pieces.advance();
        if between.iter().any(is_letter) {
            stretches += 1;
            label = label.or((count == 0).then_some(between));
        }
        if number.is_none() {
            break;
        }
        count += 1;
    }
    let is_in_brackets =
        |word: &[u8]| matches!(word, [b'(', .., b')'] | [b'[', .., b']'] | b"#" | b"|" | b"-");
    match (stretches, count, label) {
        (0, 0, _) => Shape::Aside,
        (0, ..) => Shape::Bare,
        _ if is_warning(line) || words(line).all(is_in_brackets) => Shape::Aside,
        (2.., ..) | (_, 0, _) | (_, 1, None) => Shape::Sentence,
        _ if line.contains(&b'=') => Shape::Sentence,
        (_, _, None) => Shape::Numbered,
        (_, 1, Some(label)) if words(label).count() > 1 || label.ends_with(b":") => Shape::Sentence,
        (_, _, Some(label)) => Shape::Labelled {
            label: line.len() - line.trim_ascii_start().len() + label.len(),
            has_several: count > 1,
        },
    }
}

fn is_warning(line: &[u8]) -> bool {
    let start = &line[line.iter().position(is_letter).unwrap_or(0)..];
    let (word, rest) = start.split_at(start.iter().take_while(|byte| is_letter(byte)).count());
    word.eq_ignore_ascii_case(b"warning")
        || (rest.starts_with(b":")
            && [b"note", b"info"].iter().any(|other| word.eq_ignore_ascii_case(*other)))
}

pub(super) fn is_number(cell: &[u8]) -> bool {
    number::parse(cell).is_some()
}

/// Words as a name: from their first letter, with single blanks and no final mark.
pub(super) fn name(text: &[u8]) -> String {
    let text = uncoloured(text);
    let text = &text[text.iter().position(is_letter).unwrap_or(0)..];
    let joined = String::from_utf8_lossy(&Vec::from_iter(words(text)).join(&b' ')).into_owned();
    String::from_iter(joined.chars().take(NAME_CHARACTERS))
        .trim_end_matches([' ', ':', '.', '-', '*', '#', '=', '|', '"', '\''])
        .into()
}

/// What a line calls the table below it: its first words, up to a bracket or a comma.
pub(super) fn heading(line: &[u8]) -> String {
    let mut pieces = Pieces(line);
    let mut stretches = std::iter::from_fn(|| (!pieces.0.is_empty()).then(|| pieces.advance()));
    let Some((first, number)) = stretches.find(|(between, _)| between.iter().any(is_letter)) else {
        return "table".into();
    };
    let start = &first[first.iter().position(is_letter).unwrap_or(0)..];
    let phrase = name(if first.contains(&0x1b) {
        first
    } else {
        start.split(|byte| b"([,;=|".contains(byte)).next().unwrap_or_default()
    });
    let mut label = Label::default();
    label.advance(first);
    // A rule for `time` is meant for the number in `time 0.5`, and not for the rows below that.
    if number.is_some() && name(label.words) == phrase { format!("after {phrase}") } else { phrase }
}
