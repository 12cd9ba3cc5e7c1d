//! Replaces paths and names in text.

use std::collections::{BTreeSet, HashMap};
use std::ops::Range;
use std::sync::OnceLock;

use aho_corasick::{AhoCorasick, Input, MatchKind};

use super::rewrite::Finder;

/// Up to so many tries are made one by one.
const SHORT: usize = 1 << 14;

/// Where a match may start and end.
#[derive(Clone, Copy, PartialEq)]
pub enum Boundary {
    Anywhere,
    /// Not within a longer file name: `/w/out` is not in `/w/out2`, nor in `/x/w/out`.
    WholeNames,
}

#[derive(Clone)]
pub struct Substitution {
    replacements: HashMap<Vec<u8>, String>,
    lengths: BTreeSet<usize>,
    /// Building it takes longer than a short text does without it.
    finder: OnceLock<Option<AhoCorasick>>,
    first_bytes: Vec<u8>,
    boundary: Boundary,
}

impl Substitution {
    /// The longest match wins, and of two pairs for one text the first.
    pub fn new(pairs: Vec<(String, String)>, boundary: Boundary) -> Self {
        let pairs = pairs.into_iter().rev().filter(|(from, _)| !from.is_empty());
        let replacements = HashMap::from_iter(pairs.map(|(from, to)| (from.into_bytes(), to)));
        let first_bytes = Vec::from_iter(BTreeSet::from_iter(replacements.keys().map(|from| from[0])));
        let lengths = replacements.keys().map(Vec::len).collect();
        Self { finder: OnceLock::new(), first_bytes, replacements, lengths, boundary }
    }

    fn match_at(&self, text: &[u8], start: usize) -> Option<(Range<usize>, &[u8])> {
        let (before, rest) = text.split_at(start);
        self.lengths.iter().rev().find_map(|&length| {
            let (name, after) = rest.split_at_checked(length)?;
            let fits = self.boundary == Boundary::Anywhere || starts_name(before) && ends_name(after);
            Some((start..start + length, self.replacements.get(name).filter(|_| fits)?.as_bytes()))
        })
    }
}

impl Finder for Substitution {
    fn reach(&self) -> usize {
        // Two bytes after a name say whether it ends there.
        self.lengths.last().unwrap_or(&0) + 2
    }

    fn find(&self, text: &[u8], mut start: usize) -> Option<(Range<usize>, &[u8])> {
        let build = || {
            AhoCorasick::builder().match_kind(MatchKind::LeftmostLongest).build(self.replacements.keys()).ok()
        };
        let is_short = text.len() * self.lengths.len() < SHORT;
        let finder = if is_short { None } else { self.finder.get_or_init(build).as_ref() };
        loop {
            start = match finder {
                Some(finder) => finder.find(Input::new(text).range(start..))?.start(),
                None => start + text[start..].iter().position(|byte| self.first_bytes.contains(byte))?,
            };
            match self.match_at(text, start) {
                None => start += 1,
                found => return found,
            }
        }
    }
}

fn in_name(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || b"_-+~@".contains(&byte) || !byte.is_ascii()
}

fn starts_name(before: &[u8]) -> bool {
    match before {
        // An escaped line end in a string, or a compiler flag such as -I.
        [.., b'\\', b'n' | b'r' | b't'] | [.., b'-', b'I' | b'L' | b'o'] => true,
        // The end of a curly quotation mark.
        [.., 0x80, 0x98 | 0x9c] => true,
        [.., last] => !in_name(*last) && *last != b'.',
        [] => true,
    }
}

fn ends_name(after: &[u8]) -> bool {
    match after {
        // A full stop ends a sentence, but `.bak` goes on with the name.
        [b'.', next, ..] => !in_name(*next),
        // The start of a curly quotation mark, a dash or an ellipsis.
        [0xe2, 0x80, ..] => true,
        [first, ..] => !in_name(*first),
        [] => true,
    }
}

#[cfg(test)]
mod tests {
    use super::super::rewrite::{CHUNK, Rewrite};
    use super::*;

    fn hidden(text: &[u8]) -> Vec<u8> {
        paths().rewrite_bytes(text).unwrap().unwrap_or_else(|| text.to_vec())
    }

    fn paths() -> Substitution {
        let pairs = [("/data", "<DATA>"), ("/data/out", "<DATA_OUT>"), ("/w/out", "<OUT>")];
        Substitution::new(pairs.map(|(from, to)| (from.into(), to.into())).into(), Boundary::WholeNames)
    }

    #[test]
    fn only_whole_paths_are_replaced() {
        for (text, want) in [
            ("/w/out/a.nc", "<OUT>/a.nc"),
            ("in /w/out.\r\n", "in <OUT>.\r\n"),
            ("file:///w/out:/w/out", "file://<OUT>:<OUT>"),
            ("\"a\\n/w/out\" ‘/w/out’ -I/w/out", "\"a\\n<OUT>\" ‘<OUT>’ -I<OUT>"),
            ("/w/out2 /w/out.bak /w/outé /x/w/out ../w/out", "/w/out2 /w/out.bak /w/outé /x/w/out ../w/out"),
            ("/data/out/a /data/out2", "<DATA_OUT>/a <DATA>/out2"),
            ("\0/w/out", "\0/w/out"),
        ] {
            assert_eq!(String::from_utf8(hidden(text.as_bytes())).unwrap(), want);
        }
    }

    #[test]
    fn other_encodings_survive() {
        assert_eq!(hidden(b"caf\xe9 /w/out\r\n"), b"caf\xe9 <OUT>\r\n");
    }

    #[test]
    fn the_result_does_not_depend_on_where_a_chunk_ends() {
        let (text, want) = ("x/w/out /w/out2 /w/out /data/out.", "x/w/out /w/out2 <OUT> <DATA_OUT>.");
        for padding in (CHUNK - 50..CHUNK + 2).map(|length| " ".repeat(length)) {
            let rewritten = hidden(format!("{padding}{text}{padding}").as_bytes());
            assert!(rewritten == format!("{padding}{want}{padding}").as_bytes(), "{}", padding.len());
        }
    }
}
