//! Cuts a line into numbers and the words between them, and names each number by those words.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::Range;

use regex::bytes::Regex;

use crate::key::Key;
use crate::value::{Cell, Number, number};

/// From this position after a label on, numbers share one key.
const LAST_COLUMN: usize = 1000;
const LABEL_BYTES: usize = 80;

/// What is left of a line.
pub struct Pieces<'a>(pub &'a [u8]);

impl<'a> Pieces<'a> {
    /// As [`Self::advance`], with a float's text, which shows its last digit.
    #[inline]
    pub fn next_cell(&mut self) -> (&'a [u8], Option<Cell<'a>>) {
        let before = self.0.trim_ascii_start();
        let (words, number) = self.advance();
        (
            words,
            number.map(|number| {
                Cell::printed(number, before[words.len()..before.len() - self.0.len()].trim_ascii_start())
            }),
        )
    }

    /// The words up to the next number, trimmed, and that number. At the end of the line there is none.
    #[inline]
    pub fn advance(&mut self) -> (&'a [u8], Option<Number>) {
        let text = self.0.trim_ascii_start();
        let mut start = 0;
        while let Some(&byte) = text.get(start) {
            let rest = &text[start..];
            if let Some(length) = colour_code(rest) {
                start += length;
                continue;
            }
            // The dots that lead up to `steps.....12` are no decimal point.
            if byte == b'.' && text[..start].ends_with(b".") {
                start += 1;
                continue;
            }
            if matches!(byte, b'0'..=b'9' | b'+' | b'-' | b'.' | b'n' | b'N' | b'i' | b'I')
                && let Some((number, length)) = number::scan(rest)
                && ends_there(&rest[..length], &rest[length..])
                && !is_cut_by_comma(&text[..start], &rest[..length], &rest[length..])
                && !signs_an_angle(&text[..start], &rest[..length], &rest[length..])
            {
                self.0 = &rest[length..];
                return (text[..start].trim_ascii_end(), Some(number));
            }
            start += word_length(rest).max(1);
        }
        self.0 = &[];
        (text.trim_ascii_end(), None)
    }
}

/// The length of the terminal's escape that `text` starts with, such as `ESC[1;32m`.
#[inline]
fn colour_code(text: &[u8]) -> Option<usize> {
    let rest = text.strip_prefix(b"\x1b[")?;
    let parameters = rest.iter().take_while(|byte| byte.is_ascii_digit() || **byte == b';').count();
    rest.get(parameters)?.is_ascii_alphabetic().then_some(parameters + 3)
}

/// The last stretch of `words` between colour codes that holds a letter.
pub fn uncoloured(words: &[u8]) -> &[u8] {
    let mut end = words.len();
    for start in memchr::memrchr_iter(0x1b, words) {
        let stretch = &words[start + colour_code(&words[start..end]).unwrap_or(1)..end];
        if stretch.iter().any(is_letter) {
            return stretch;
        }
        end = start;
    }
    &words[..end]
}

pub fn is_letter(byte: &u8) -> bool {
    byte.is_ascii_alphabetic() || !byte.is_ascii()
}

/// Whether a line holds a letter that is no part of a number.
pub fn has_letters(line: &[u8]) -> bool {
    line.iter().any(|byte| is_letter(byte) && byte | 0x20 != b'e')
        && between_numbers(line).any(|words| words.iter().any(is_letter))
}

fn is_word_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_'
}

/// Inner dots belong to a word, so that no number is found in `v1.10` or `run_2.50.nc`.
fn word_length(text: &[u8]) -> usize {
    let continues = |index: usize| {
        is_word_byte(text[index])
            || (text[index] == b'.' && text.get(index + 1).copied().is_some_and(is_word_byte))
    };
    (0..text.len()).take_while(|&index| continues(index)).count()
}

/// A unit may follow a number (`5ms`, `1.5m2`), but versions (`1.2.10`) and hashes (`3e5f1a`) are words.
#[inline]
fn ends_there(number: &[u8], after: &[u8]) -> bool {
    match after {
        [b'.', b'0'..=b'9', ..] => false,
        [next, ..] if is_word_byte(*next) => {
            number.contains(&b'.')
                || !after.iter().take_while(|byte| is_word_byte(**byte)).any(u8::is_ascii_digit)
        }
        _ => true,
    }
}

/// A number with a decimal comma reads as two. That is only stricter, but for halves such as those of
/// `-0,5` and `1,05`, which are therefore words.
#[inline]
fn is_cut_by_comma(before: &[u8], number: &[u8], after: &[u8]) -> bool {
    (before.ends_with(b",") && number::has_telling_zeros(number))
        || (number == b"-0" && matches!(after, [b',', b'0'..=b'9', ..]))
}

/// In `-00:30:00` the zero holds the sign of the whole, and so that sign is a word.
#[inline]
fn signs_an_angle(before: &[u8], number: &[u8], after: &[u8]) -> bool {
    let goes_on = || after.starts_with(b":") || after.starts_with("°".as_bytes());
    (matches!(number, b"-00" | b"-000") || (number == b"-0" && goes_on()))
        && !before.last().is_some_and(u8::is_ascii_digit)
}

pub fn words(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    text.split(u8::is_ascii_whitespace).filter(|word| !word.is_empty())
}

/// Equality, where a run of blanks counts as one.
#[inline]
pub fn same_words(baseline: &[u8], new: &[u8]) -> bool {
    (baseline.is_empty() && new.is_empty()) || baseline == new || words(baseline).eq(words(new))
}

/// Names a number: the last words before it on its line, and how many numbers follow those up to it.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Label<'a> {
    pub words: &'a [u8],
    pub column: usize,
}

impl<'a> Label<'a> {
    /// Moves on to the number that follows `words`.
    #[inline]
    pub fn advance(&mut self, words: &'a [u8]) {
        // In `t = 5 s, residual = 1e-9`, the `s` belongs to the number before.
        let words = if words.is_empty() { words } else { uncoloured(words) };
        let phrase = words.rsplit(|byte| matches!(byte, b',' | b';' | b'|')).next().unwrap_or_default();
        match phrase.iter().position(is_letter) {
            Some(first) => {
                let last = phrase.iter().rposition(|byte| !b" \t=:.([{\"'".contains(byte)).unwrap_or(first);
                *self = Self { words: &phrase[first..=last], column: 1 };
            }
            None => *self = self.next(),
        }
    }

    /// The label of a number that follows with no words between.
    #[inline]
    pub fn next(self) -> Self {
        Self { column: LAST_COLUMN.min(self.column + 1), ..self }
    }

    pub fn key(self) -> Key {
        self.key_below(&Key::default())
    }

    pub(super) fn key_below(self, above: &Key) -> Key {
        let name = words(self.words).collect::<Vec<_>>().join(&b' ');
        let name = String::from_utf8_lossy(&name[name.len().saturating_sub(LABEL_BYTES)..]);
        let labelled = if name.is_empty() { above.clone() } else { above.member(&name) };
        match self.column {
            1 if !name.is_empty() => labelled,
            LAST_COLUMN => labelled.member(&format!("columns from {LAST_COLUMN}")).following_label(),
            column => labelled.member(&format!("column {column}")).following_label(),
        }
    }
}

/// The stretches of words on a line, without its numbers.
pub fn between_numbers(line: &[u8]) -> impl Iterator<Item = &[u8]> {
    let mut pieces = Pieces(line);
    std::iter::from_fn(move || (!pieces.0.is_empty()).then(|| pieces.advance().0))
}

pub fn numbers(line: &[u8]) -> impl Iterator<Item = Number> {
    let mut pieces = Pieces(line);
    std::iter::from_fn(move || pieces.advance().1)
}

/// A hash that two lines share if they have the same words, with numbers in the same places.
pub fn wording(line: &[u8]) -> u64 {
    let (mut pieces, mut hasher) = (Pieces(line), DefaultHasher::new());
    loop {
        let (between, number) = pieces.advance();
        words(between).for_each(|word| word.hash(&mut hasher));
        if number.is_none() {
            return hasher.finish();
        }
        hasher.write_u8(0xff);
    }
}

/// What `patterns` match in a line, in order: each one's groups, or all of it if it has none.
pub fn matched(line: &[u8], patterns: &[Regex]) -> Vec<Range<usize>> {
    let mut spans = Vec::new();
    for found in patterns
        .iter()
        .filter(|pattern| pattern.is_match(line))
        .flat_map(|pattern| pattern.captures_iter(line))
    {
        spans.extend(found.iter().skip(usize::from(found.len() > 1)).flatten().map(|part| part.range()));
    }
    spans.sort_by_key(|span| span.start);
    spans
}
