//! Finds the values of secret-looking variables in what is about to be published.

use std::collections::BTreeMap;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use aho_corasick::AhoCorasick;
use basemint_config::client::RelPath;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::environment::looks_secret;
use crate::error::{Error, Result};
use crate::files::{self, Content};
use crate::terminal::abridged;

/// Anything shorter is a switch or a count, and turns up in any output.
const SHORTEST: usize = 6;
/// From here on a value is no accident, even inside a longer word.
const UNMISTAKABLE: usize = 12;
const CHUNK: u64 = 1 << 20;

/// Where a file holds a variable's value. A later verb, whose environment may lack it, reads the value there.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Leak {
    pub variable: String,
    pub file: RelPath,
    /// In the file's name, or else in its content.
    in_name: bool,
    offset: u64,
    length: u64,
}

/// Each spelling of each value, with its variable.
#[derive(Clone, Default)]
pub struct Secrets(BTreeMap<Vec<u8>, String>);

impl Secrets {
    pub fn of_environment() -> Self {
        let variables = std::env::vars_os()
            .filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)));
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
            // A key of many lines is often printed indented, or with other line ends.
            let lines = value.lines().map(str::trim).filter(|line| line.len() >= 40);
            let all = [value, &in_json[1..in_json.len() - 1], &in_url].into_iter().chain(lines);
            spellings.extend(all.filter(|_| value.len() >= SHORTEST).map(|text| (text.into(), name.clone())));
        }
        Self(spellings)
    }

    /// Adds the value that `leak` found in the file at `path`.
    pub fn recall(&mut self, leak: &Leak, path: &Path) -> io::Result<()> {
        let mut bytes: Box<dyn Read> = match leak.in_name {
            true => Box::new(leak.file.as_str().as_bytes()),
            false => match files::if_exists(Content::open(path))? {
                Some(content) => content.bytes,
                None => return Ok(()),
            },
        };
        let mut value = Vec::new();
        io::copy(&mut bytes.by_ref().take(leak.offset), &mut io::sink())?;
        bytes.take(leak.length).read_to_end(&mut value)?;
        self.0.extend((value.len() >= SHORTEST).then(|| (value, leak.variable.clone())));
        Ok(())
    }

    /// `text` with each value replaced by its variable's name.
    pub fn masked(&self, text: &str) -> String {
        self.0.iter().rev().fold(text.to_owned(), |text, (value, name)| {
            text.replace(&*String::from_utf8_lossy(value), &format!("${name}"))
        })
    }

    /// The first place of each value in each of `files`, which are given by name and path.
    pub fn find(&self, files: &[(RelPath, PathBuf)]) -> Result<Vec<Leak>> {
        if self.0.is_empty() {
            return Ok(Vec::new());
        }
        let finder = AhoCorasick::new(self.0.keys()).map_err(io::Error::other)?;
        let values = Vec::from_iter(&self.0);
        let in_file = |(file, path): &(RelPath, PathBuf)| -> Result<Vec<Leak>> {
            let in_name = first_places(&finder, file.as_str().as_bytes())?.into_iter().map(|at| (true, at));
            let in_content =
                first_places(&finder, Content::open(path)?.bytes)?.into_iter().map(|at| (false, at));
            let leak = |(in_name, (nth, offset)): (bool, (usize, u64))| {
                let (value, variable) = values[nth];
                Leak {
                    variable: variable.clone(),
                    file: file.clone(),
                    in_name,
                    offset,
                    length: value.len() as u64,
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

/// By the number of each value that `reader` holds, where it first does.
fn first_places(finder: &AhoCorasick, mut reader: impl Read) -> io::Result<BTreeMap<usize, u64>> {
    let (mut window, mut passed, mut places) = (Vec::new(), 0, BTreeMap::new());
    loop {
        let ended = match reader.by_ref().take(CHUNK).read_to_end(&mut window) {
            Err(error) if files::is_bad_gzip(&error) => true,
            read => (read? as u64) < CHUNK,
        };
        for found in finder.find_overlapping_iter(&window) {
            let (before, value, after) =
                (&window[..found.start()], &window[found.range()], &window[found.end()..]);
            let has_context = (passed == 0 || !before.is_empty()) && (ended || !after.is_empty());
            if has_context && stands_out(before.last(), value, after.first()) {
                places.entry(found.pattern().as_usize()).or_insert(passed + found.start() as u64);
            }
        }
        if ended {
            return Ok(places);
        }
        let done = window.len().saturating_sub(finder.max_pattern_len() + 1);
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
        !secrets.0.is_empty() && !first_places(&finder, text.as_bytes()).unwrap().is_empty()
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
            ("123456", "pin 123456.", true),
            ("123456", "0.123456 1234567", false),
            ("true", "true", false),
        ] {
            assert_eq!(holds(value, text), want, "{value:?} in {text:?}");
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
