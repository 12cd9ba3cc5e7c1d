//! Finds the values of secret-looking variables in what is about to be published.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::io::{self, BufReader, Read};
use std::path::{Path, PathBuf};

use aho_corasick::AhoCorasick;
use basemint_config::client::RelPath;
use basemint_proto::Digest;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::contents::each_content;
use super::environment::looks_secret;
use crate::error::{Error, Result};
use crate::project::Case;
use crate::system::files;
use crate::terminal::abridged;

/// Anything shorter is a switch or a count, and turns up in any output.
const SHORTEST: usize = 6;
/// From here on a value is no accident, even inside a longer word.
const UNMISTAKABLE: usize = 12;
const CHUNK: u64 = 1 << 20;
/// The bytes of a character in UTF-32.
const WIDEST: usize = 4;

/// That a file holds a variable's value. A later verb, whose environment may lack it, finds the value there.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Leak {
    pub variable: String,
    pub file: RelPath,
    /// In the file's name, or else in its content.
    in_name: bool,
    length: usize,
    /// Of its bytes, so that few places need hashing.
    sum: u64,
    sha256: Digest,
}

/// Each spelling of each value, with its variable.
#[derive(Clone, Default)]
pub struct Secrets(BTreeMap<Vec<u8>, String>);

impl Secrets {
    /// Those of this process's environment, and of the `env` of `cases`.
    pub fn of_environment<'a>(cases: impl IntoIterator<Item = &'a Case<'a>>) -> Self {
        let inherited = std::env::vars_os()
            .filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)));
        let set = cases.into_iter().flat_map(|case| &case.env).filter(|(_, value)| !value.starts_with('$'));
        let variables = inherited.chain(set.map(|(name, value)| (name.to_string(), value.to_string())));
        // A variable such as SSH_KEY may only say where the secret is.
        let is_path = |value: &str| value.starts_with('/') && Path::new(value).exists();
        Self::of(variables.filter(|(name, value)| looks_secret(name) && !is_path(value)))
    }

    fn of(variables: impl Iterator<Item = (String, String)>) -> Self {
        let mut spellings = BTreeMap::new();
        for (name, value) in variables {
            let value = value.trim();
            let in_json = serde_json::Value::from(value).to_string();
            let in_url = String::from_iter(url::form_urlencoded::byte_serialize(value.as_bytes()));
            let in_xml = value.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
            let in_attribute = in_xml.replace('"', "&quot;");
            let apostrophes = ["&apos;", "&#39;", "&#x27;"].map(|entity| in_attribute.replace('\'', entity));
            // A key of many lines is often printed indented, or with other line ends.
            let lines = value.lines().map(str::trim).filter(|line| line.len() >= 40);
            let all = [value, &in_json[1..in_json.len() - 1], &in_url, &in_xml, &in_attribute];
            let all = all.into_iter().chain(apostrophes.iter().map(String::as_str)).chain(lines);
            let all = all.filter(|_| value.len() >= SHORTEST).flat_map(encodings);
            spellings.extend(all.map(|bytes| (bytes, name.clone())));
        }
        Self(spellings)
    }

    /// Adds the value that `leak` found, wherever the file at `path` now holds it.
    pub fn recall(&mut self, leak: &Leak, path: &Path) -> io::Result<()> {
        match leak.in_name {
            true => self.recall_in(leak, &mut leak.file.as_str().as_bytes()),
            false => {
                let mut recall = |bytes: &mut dyn Read| {
                    self.recall_in(leak, bytes);
                    Ok(())
                };
                files::if_exists(each_content(&leak.file, path, &mut recall))?;
            }
        }
        Ok(())
    }

    fn recall_in(&mut self, leak: &Leak, bytes: &mut dyn Read) {
        let (mut window, mut sum) = (VecDeque::new(), 0);
        for byte in BufReader::new(bytes).bytes().map_while(Result::ok) {
            window.push_back(byte);
            let left = if window.len() > leak.length { window.pop_front() } else { None };
            sum = sum + u64::from(byte) - left.map_or(0, u64::from);
            if sum == leak.sum && Digest::of(window.make_contiguous()) == leak.sha256 {
                self.0.insert(window.into(), leak.variable.clone());
                break;
            }
        }
    }

    /// `text` with each value replaced by its variable's name.
    pub fn masked(&self, text: &str) -> String {
        self.0.iter().rev().fold(text.to_owned(), |text, (value, name)| {
            text.replace(&*String::from_utf8_lossy(value), &format!("${name}"))
        })
    }

    /// Each value in each of `files`, which are given by name and path.
    pub fn find(&self, files: &[(RelPath, PathBuf)]) -> Result<Vec<Leak>> {
        if self.0.is_empty() {
            return Ok(Vec::new());
        }
        let finder = AhoCorasick::new(self.0.keys()).map_err(io::Error::other)?;
        let values = Vec::from_iter(&self.0);
        let in_file = |(file, path): &(RelPath, PathBuf)| -> Result<Vec<Leak>> {
            let in_name = values_in(&finder, file.as_str().as_bytes())?.into_iter().map(|nth| (true, nth));
            let mut found = BTreeSet::new();
            each_content(file, path, &mut |bytes| values_in(&finder, bytes).map(|more| found.extend(more)))?;
            let in_content = found.into_iter().map(|nth| (false, nth));
            let leak = |(in_name, nth): (bool, usize)| {
                let (value, variable) = values[nth];
                let (length, sum) = (value.len(), value.iter().copied().map(u64::from).sum());
                Leak {
                    variable: variable.clone(),
                    file: file.clone(),
                    in_name,
                    length,
                    sum,
                    sha256: Digest::of(value),
                }
            };
            Ok(in_name.chain(in_content).map(leak).collect())
        };
        Ok(files.par_iter().map(in_file).collect::<Result<Vec<_>>>()?.concat())
    }

    /// Git and the store are readable by anyone, so there is no flag that lets a secret through.
    pub fn refuse(&self, leaks: &[Leak]) -> Result<()> {
        let place = |leak: &Leak| {
            let part = if leak.in_name { "the name of " } else { "" };
            format!("{part}{} holds the value of {}", self.masked(leak.file.as_str()), leak.variable)
        };
        let mut places = Vec::from_iter(leaks.iter().map(place));
        places.dedup();
        let [first, others @ ..] = &places[..] else { return Ok(()) };
        let error = Error::new(format!("{first}, which would be published"));
        Err(Error { details: abridged(others.iter().cloned()), ..error }.hint(
            "keep it out of the outputs, hide it with `redact`, or leave the file out of `native`; \
             if the variable holds no secret, rename or unset it, and run again",
        ))
    }
}

/// `text` in UTF-8, UTF-16 and UTF-32. Without the zeros at its ends, both byte orders of most texts are one.
fn encodings(text: &str) -> [Vec<u8>; 5] {
    let trimmed = |mut bytes: Vec<u8>| {
        bytes.truncate(bytes.iter().rposition(|byte| *byte != 0).map_or(0, |last| last + 1));
        bytes.into_iter().skip_while(|byte| *byte == 0).collect()
    };
    [
        text.into(),
        trimmed(text.encode_utf16().flat_map(u16::to_le_bytes).collect()),
        trimmed(text.encode_utf16().flat_map(u16::to_be_bytes).collect()),
        trimmed(text.chars().map(u32::from).flat_map(u32::to_le_bytes).collect()),
        trimmed(text.chars().map(u32::from).flat_map(u32::to_be_bytes).collect()),
    ]
}

/// The number of each value that `reader` holds.
fn values_in(finder: &AhoCorasick, mut reader: impl Read) -> io::Result<BTreeSet<usize>> {
    let (mut window, mut passed, mut places) = (Vec::new(), 0, BTreeSet::new());
    loop {
        let ended = match reader.by_ref().take(CHUNK).read_to_end(&mut window) {
            Err(error) if files::is_bad_compression(&error) => true,
            read => (read? as u64) < CHUNK,
        };
        for found in finder.find_overlapping_iter(&window) {
            let (before, value, after) =
                (&window[..found.start()], &window[found.range()], &window[found.end()..]);
            let has_context = (passed == 0 || before.len() >= WIDEST) && (ended || after.len() >= WIDEST);
            let width = 1 + value[1..].iter().take_while(|byte| **byte == 0).count();
            let narrow = Vec::from_iter(value.iter().copied().step_by(width));
            if has_context && stands_out(before.iter().nth_back(width - 1), &narrow, after.get(width - 1)) {
                places.insert(found.pattern().as_usize());
            }
        }
        if ended {
            return Ok(places);
        }
        let done = window.len().saturating_sub(finder.max_pattern_len() + 2 * WIDEST);
        window.drain(..done);
        passed += done as u64;
    }
}

/// A short value or a number counts only as a word of its own: 123456 is not in 0.1234567.
fn stands_out(before: Option<&u8>, value: &[u8], after: Option<&u8>) -> bool {
    let is_number = value.iter().all(u8::is_ascii_digit);
    let joins = |byte: Option<&u8>| byte.is_some_and(u8::is_ascii_alphanumeric);
    let is_alone = !(joins(before) || joins(after) || is_number && before == Some(&b'.'));
    is_alone || value.len() >= UNMISTAKABLE && !is_number
}

#[cfg(test)]
mod tests {
    use super::*;

    fn holds(value: &str, text: &str) -> bool {
        let secrets = Secrets::of([("KEY".to_owned(), value.to_owned())].into_iter());
        let finder = AhoCorasick::new(secrets.0.keys()).unwrap();
        !secrets.0.is_empty() && !values_in(&finder, text.as_bytes()).unwrap().is_empty()
    }

    #[test]
    fn a_value_is_found_as_programs_print_it() {
        for (value, text, want) in [
            ("hunter2", "password=hunter2\n", true),
            ("hunter2\n", "hunter2", true),
            ("hunter2", "hunter22", false),
            ("made-up-long-value", "-pmade-up-long-value1", true),
            ("a\"b\\c/d e", r#"{"env": "a\"b\\c/d e"}"#, true),
            ("p@ss/word", "https://me:p%40ss%2Fword@host", true),
            ("a&b'c<12", "<a p=\"a&amp;b&#x27;c&lt;12\"/>", true),
            ("123456", "pin 123456.", true),
            ("123456", "0.123456 1234567", false),
            ("true", "true", false),
        ] {
            assert_eq!(holds(value, text), want, "{value:?} in {text:?}");
        }
    }

    #[test]
    fn a_value_is_found_in_wide_characters_where_it_is_in_narrow_ones() {
        for (text, want) in [("123456", true), ("pin 123456.", true), ("0.123456 1234567", false)] {
            for pads in [("", "\0"), ("\0", ""), ("", "\0\0\0"), ("\0\0\0", "")] {
                let wide = String::from_iter(text.chars().map(|one| format!("{}{one}{}", pads.0, pads.1)));
                assert_eq!(holds("123456", &wide), want, "{wide:?}");
            }
        }
    }

    #[test]
    fn a_value_is_found_wherever_a_chunk_ends() {
        for padding in (CHUNK as usize - 10..CHUNK as usize + 2).map(|length| " ".repeat(length)) {
            assert!(holds("hunter2", &format!("{padding}hunter2 ")), "{}", padding.len());
            assert!(!holds("hunter2", &format!("{padding}xhunter2 hunter2x")), "{}", padding.len());
        }
    }
}
