//! Replaces paths in text, on bytes, so that line ends and encodings survive.

use std::io::{self, BufWriter, Read, Write};
use std::path::Path;

use aho_corasick::AhoCorasick;
use fs_err::File;

use crate::files;

const CHUNK: u64 = 1 << 16;

/// Where a match may start and end.
#[derive(Clone, Copy, PartialEq)]
pub enum Boundary {
    Anywhere,
    /// Not within a longer file name: `/w/out` is not in `/w/out2`, nor in `/x/w/out`.
    WholeNames,
}

pub struct Substitution {
    /// Longest first.
    pairs: Vec<(String, String)>,
    finder: AhoCorasick,
    boundary: Boundary,
}

#[derive(PartialEq)]
enum Seen {
    /// It holds a NUL byte. Changing a path's length would corrupt it.
    Binary,
    Unchanged,
    Changed,
}

impl Substitution {
    pub fn new(mut pairs: Vec<(String, String)>, boundary: Boundary) -> io::Result<Self> {
        pairs.retain(|(from, _)| !from.is_empty());
        pairs.sort_by_key(|(from, _)| std::cmp::Reverse(from.len()));
        let mut builder = AhoCorasick::builder();
        builder.match_kind(aho_corasick::MatchKind::LeftmostFirst);
        let finder = builder.build(pairs.iter().map(|(from, _)| from)).map_err(io::Error::other)?;
        Ok(Self { pairs, finder, boundary })
    }

    /// `bytes` with the replacements made, or as they are if they are not text.
    pub fn apply(&self, bytes: &[u8]) -> Vec<u8> {
        let mut rewritten = Vec::new();
        match self.stream(bytes, &mut rewritten) {
            Ok(Seen::Changed) => rewritten,
            _ => bytes.to_vec(),
        }
    }

    /// Writes the rewritten file to `to`, which must not exist, unless there is nothing to replace.
    pub fn rewrite_file(&self, from: &Path, to: &Path) -> io::Result<bool> {
        if self.stream(File::open(from)?, io::sink())? != Seen::Changed {
            return Ok(false);
        }
        let mut writer = BufWriter::new(files::create_new(to)?);
        self.stream(File::open(from)?, &mut writer)?;
        writer.flush().map(|()| true)
    }

    fn stream(&self, mut reader: impl Read, mut writer: impl Write) -> io::Result<Seen> {
        // A match is judged only once it, and two bytes after it, are in the window.
        let held_back = self.pairs.first().map_or(0, |(from, _)| from.len()) + 2;
        let (mut window, mut written, mut seen) = (Vec::new(), 0, Seen::Unchanged);
        loop {
            let read = reader.by_ref().take(CHUNK).read_to_end(&mut window)?;
            if window[window.len() - read..].contains(&0) {
                return Ok(Seen::Binary);
            }
            let ended = (read as u64) < CHUNK;
            let settled = if ended { window.len() } else { window.len().saturating_sub(held_back) };
            let mut next = written;
            while let Some(found) =
                self.finder.find(&window[next..]).filter(|found| next + found.start() < settled)
            {
                let start = next + found.start();
                next = start + 1;
                if let Some((from, to)) = self.pair_at(&window, start) {
                    writer.write_all(&window[written..start])?;
                    writer.write_all(to.as_bytes())?;
                    (written, next, seen) = (start + from.len(), start + from.len(), Seen::Changed);
                }
            }
            let done = written.max(settled);
            writer.write_all(&window[written..done])?;
            if ended {
                return Ok(seen);
            }
            // Two written bytes stay, to show what comes before the next match.
            written = done.min(2);
            window.drain(..done - written);
        }
    }

    fn pair_at(&self, text: &[u8], start: usize) -> Option<&(String, String)> {
        let (before, rest) = text.split_at(start);
        self.pairs.iter().find(|(from, _)| {
            let fits = |after| self.boundary == Boundary::Anywhere || starts_name(before) && ends_name(after);
            rest.strip_prefix(from.as_bytes()).is_some_and(fits)
        })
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
    use super::*;

    fn paths() -> Substitution {
        let pairs = [("/data", "<DATA>"), ("/data/out", "<DATA_OUT>"), ("/w/out", "<OUT>")];
        Substitution::new(pairs.map(|(from, to)| (from.into(), to.into())).into(), Boundary::WholeNames)
            .unwrap()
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
            assert_eq!(String::from_utf8(paths().apply(text.as_bytes())).unwrap(), want);
        }
    }

    #[test]
    fn other_encodings_survive() {
        assert_eq!(paths().apply(b"caf\xe9 /w/out\r\n"), b"caf\xe9 <OUT>\r\n");
    }

    #[test]
    fn the_result_does_not_depend_on_where_a_chunk_ends() {
        let (text, want) = ("x/w/out /w/out2 /w/out /data/out.", "x/w/out /w/out2 <OUT> <DATA_OUT>.");
        for padding in (CHUNK as usize - 50..CHUNK as usize + 2).map(|length| " ".repeat(length)) {
            let rewritten = paths().apply(format!("{padding}{text}{padding}").as_bytes());
            assert!(rewritten == format!("{padding}{want}{padding}").as_bytes(), "{}", padding.len());
        }
    }
}
