//! Adds settings to `basemint.toml`, whose every byte stays.

use std::os::unix::fs::PermissionsExt;

use basemint_config::client::{MAX_BYTES, ProjectConfig};
use regex::bytes::Regex;

use super::{Project, read_settings};
use crate::error::{Error, Result};
use crate::system::files::{self, shown};
use crate::system::owned::Owned;

impl Project {
    pub fn append(&self, lines: &[String]) -> Result<()> {
        self.insert(Vec::from_iter(lines.iter().map(String::as_str)), |bytes| bytes.len(), |_| true)
    }

    /// For a project that names no store.
    pub fn name_store(&self, url: &str) -> Result<()> {
        let header = Regex::new(r#"(?m)^(\u{feff})?[ \t]*\[[ \t]*["']?store["']?[ \t]*\].*\n?"#)
            .expect("it is a constant");
        let (line, end) = (format!("url = {}", toml::Value::from(url)), |bytes: &[u8]| {
            header.find(bytes).map(|found| found.end())
        });
        let has_table = end(&fs_err::read(&self.file)?).is_some();
        let lines = if has_table { vec![&*line] } else { vec!["", "[store]", &line] };
        self.insert(
            lines,
            |bytes| end(bytes).unwrap_or(bytes.len()),
            |config| config.store.url.as_deref() == Some(url),
        )
    }

    /// Puts `[[compare]]` tables above the others, where they outrank those.
    pub fn put_first<'t>(&self, tables: &[&'t str]) -> Result<()> {
        let first =
            Regex::new(r#"(?m)^(\u{feff})?((?:[ \t]*#.*\n)*[ \t]*\[\[[ \t]*["']?compare["']?[ \t]*\]\])"#)
                .expect("it is a constant");
        let is_first = self.config.tables.is_empty();
        let spaced = |table: &&'t str| -> Vec<_> {
            let blank = || [""].into_iter();
            if is_first {
                blank().chain(table.lines()).collect()
            } else {
                table.lines().chain(blank()).collect()
            }
        };
        let place = |bytes: &[u8]| {
            first.captures(bytes).and_then(|found| found.get(2)).map_or(bytes.len(), |table| table.start())
        };
        self.insert(tables.iter().flat_map(spaced).collect(), place, |_| true)
    }

    fn insert(
        &self,
        lines: Vec<&str>,
        place: impl Fn(&[u8]) -> usize,
        has_taken: impl Fn(&ProjectConfig) -> bool,
    ) -> Result<()> {
        let file = fs_err::canonicalize(&self.file)?;
        let mut bytes = files::read_limited(&file, MAX_BYTES as u64)?.unwrap_or_default();
        let refuse = |cause: String| {
            Error::new(format!("cannot add to {}: {cause}", shown(&file)))
                .hint("copy the rules into it yourself")
        };
        let parse = |bytes: &[u8]| {
            ProjectConfig::parse(&shown(&file), bytes, &|name| read_settings(&self.dir.join(name)))
                .map_err(|error| refuse(error.to_string()))
        };
        let (at, before) = (place(&bytes), parse(&bytes)?.tables.len());
        let line_end = if bytes.windows(2).any(|pair| pair == b"\r\n") { "\r\n" } else { "\n" };
        let last = (at == bytes.len() && !bytes.ends_with(b"\n")).then_some("");
        let text = last
            .into_iter()
            .chain(lines.iter().copied())
            .flat_map(|line| line.bytes().chain(line_end.bytes()));
        bytes.splice(at..at, text);

        let config = parse(&bytes)?;
        if !has_taken(&config)
            || config.tables.len()
                != before
                    + lines.iter().flat_map(|text| text.lines()).filter(|line| *line == "[[compare]]").count()
        {
            return Err(refuse("they would stand within a string".into()));
        }
        basemint_compare::require_reachable(&config.tables).map_err(|error| refuse(error.to_string()))?;
        Ok(Owned::by_format(file.clone())
            .replace_with_mode(&bytes, fs_err::metadata(&file)?.permissions().mode())?)
    }
}
