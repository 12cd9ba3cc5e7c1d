//! Cuts a line into numbers and the words between them, and names each number by those words.

use std::collections::HashMap;

use super::number;
use crate::key::Key;
use crate::model::Number;

/// From this position after a label on, numbers share one key.
const LAST_COLUMN: usize = 1000;
const LABEL_BYTES: usize = 80;

/// What is left of a line.
pub(crate) struct Pieces<'a>(pub &'a [u8]);

impl<'a> Pieces<'a> {
    /// The words up to the next number, trimmed, and that number. At the end of the line there is none.
    #[inline]
    pub fn advance(&mut self) -> (&'a [u8], Option<Number>) {
        let text = self.0.trim_ascii_start();
        let mut start = 0;
        while let Some(&byte) = text.get(start) {
            let rest = &text[start..];
            // The dots that lead up to `steps.....12` are no decimal point.
            if byte == b'.' && text[..start].ends_with(b".") {
                start += 1;
                continue;
            }
            if matches!(byte, b'0'..=b'9' | b'+' | b'-' | b'.' | b'n' | b'N' | b'i' | b'I')
                && let Some((number, length)) = number::scan(rest)
                && ends_there(&rest[..length], &rest[length..])
                && !is_cut_by_comma(&text[..start], &rest[..length], &rest[length..])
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

pub(crate) fn words(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    text.split(u8::is_ascii_whitespace).filter(|word| !word.is_empty())
}

/// Equality, where a run of blanks counts as one.
#[inline]
pub(crate) fn same_words(baseline: &[u8], new: &[u8]) -> bool {
    (baseline.is_empty() && new.is_empty()) || baseline == new || words(baseline).eq(words(new))
}

/// Names a number: the last words before it on its line, and how many numbers follow those up to it.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(crate) struct Label<'a> {
    words: &'a [u8],
    column: usize,
}

impl<'a> Label<'a> {
    /// Moves on to the number that follows `words`.
    #[inline]
    pub fn advance(&mut self, words: &'a [u8]) {
        // In `t = 5 s, residual = 1e-9`, the `s` belongs to the number before.
        let phrase = words.rsplit(|byte| matches!(byte, b',' | b';' | b'|')).next().unwrap_or_default();
        let is_letter = |byte: &u8| byte.is_ascii_alphabetic() || !byte.is_ascii();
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
        let name = words(self.words).collect::<Vec<_>>().join(&b' ');
        let name = String::from_utf8_lossy(&name[name.len().saturating_sub(LABEL_BYTES)..]);
        let labelled = Key::default().member(&name);
        match self.column {
            1 if !name.is_empty() => labelled,
            LAST_COLUMN => labelled.member(&format!("columns from {LAST_COLUMN}")),
            column => labelled.member(&format!("column {column}")),
        }
    }
}

/// Finds the state of a label's column quickly, since that is done for every number.
pub(crate) struct ColumnIndex<'a, T> {
    columns: Vec<(Key, T)>,
    unlabelled: Vec<usize>,
    labelled: HashMap<Label<'a>, usize>,
}

impl<'a, T> ColumnIndex<'a, T> {
    pub fn new() -> Self {
        Self { columns: Vec::new(), unlabelled: Vec::new(), labelled: HashMap::new() }
    }

    #[inline(always)]
    pub fn get(&mut self, label: Label<'a>, create: impl FnOnce(&Key) -> T) -> &mut T {
        match self.unlabelled.get(label.column - 1) {
            Some(&index) if label.words.is_empty() => &mut self.columns[index].1,
            _ => self.look_up(label, create),
        }
    }

    #[inline(never)]
    fn look_up(&mut self, label: Label<'a>, create: impl FnOnce(&Key) -> T) -> &mut T {
        let next = self.columns.len();
        let index = if label.words.is_empty() {
            // Columns without a label are met in order.
            self.unlabelled.push(next);
            next
        } else {
            *self.labelled.entry(label).or_insert(next)
        };
        if index == next {
            let key = label.key();
            let state = create(&key);
            self.columns.push((key, state));
        }
        &mut self.columns[index].1
    }

    /// In the order first met. Labels that differ only in their blanks repeat a key.
    pub fn into_columns(self) -> Vec<(Key, T)> {
        self.columns
    }
}
