//! The lines of a file that count, a batch at a time.

use std::io::Read;
use std::ops::Range;

use regex::bytes::RegexSet;

use crate::limits::{LINE_BYTES, MIB};
use crate::rules::FileRules;
use crate::{ReadError, Source};

/// How much text makes a batch.
const BATCH_BYTES: usize = 2 << 20;
/// How much is read at once. Small, since short lines cost more to index than to hold.
const READ_BYTES: u64 = 128 << 10;
const BATCH_LINES: usize = 64 << 10;

#[derive(Clone, Copy)]
pub(crate) struct Line<'a> {
    /// From 1, counting every line of the file.
    pub number: u64,
    pub text: &'a [u8],
}

/// Lines end in LF, CRLF or CR. Blank ones, and those that the rules ignore, are left out.
pub(crate) struct Lines {
    input: Box<dyn Read + Send>,
    ignored: Option<RegexSet>,
    pub ignored_any: bool,
    batch: Batch,
    /// Where the line that is not yet complete starts, and how far it has been searched.
    open: Range<usize>,
    ended_lines: u64,
    at_end: bool,
}

#[derive(Default)]
pub(crate) struct Batch {
    bytes: Vec<u8>,
    lines: Vec<(u64, Range<usize>)>,
    taken: usize,
}

impl Batch {
    pub fn len(&self) -> usize {
        self.lines.len() - self.taken
    }

    #[inline]
    pub fn line(&self, index: usize) -> Line<'_> {
        let (number, range) = &self.lines[self.taken + index];
        Line { number: *number, text: &self.bytes[range.clone()] }
    }
}

impl Lines {
    pub fn new(source: &Source, rules: &FileRules) -> Self {
        Self {
            input: Box::new(source.text()),
            ignored: rules.ignored_lines(),
            ignored_any: false,
            batch: Batch::default(),
            open: 0..0,
            ended_lines: 0,
            at_end: false,
        }
    }

    pub fn next(&mut self) -> Result<Option<Line<'_>>, ReadError> {
        if self.batch.len() == 0 && self.fill()?.len() == 0 {
            return Ok(None);
        }
        self.batch.taken += 1;
        let (number, range) = &self.batch.lines[self.batch.taken - 1];
        Ok(Some(Line { number: *number, text: &self.batch.bytes[range.clone()] }))
    }

    /// Drops the first lines of the batch.
    pub fn consume(&mut self, count: usize) {
        self.batch.taken += count;
    }

    /// The lines that come next. There are none only at the end of the file.
    pub fn fill(&mut self) -> Result<&Batch, ReadError> {
        self.discard_taken();
        let is_full = |batch: &Batch| {
            batch.len() >= BATCH_LINES || (batch.len() > 0 && batch.bytes.len() >= BATCH_BYTES)
        };
        while !self.at_end && !is_full(&self.batch) {
            if self.batch.lines.is_empty() {
                self.discard_taken();
            }
            self.at_end = self.input.by_ref().take(READ_BYTES).read_to_end(&mut self.batch.bytes)? == 0;
            if self.at_end {
                self.batch.bytes.push(b'\n');
            }
            self.split();
            if self.open.len() as u64 > LINE_BYTES {
                let (line, limit) = (self.ended_lines + 1, LINE_BYTES / MIB);
                return Err(ReadError::new(format!(
                    "line {line} is longer than the limit of {limit} MiB; break it up"
                )));
            }
        }
        Ok(&self.batch)
    }

    fn discard_taken(&mut self) {
        let Batch { bytes, lines, taken } = &mut self.batch;
        lines.drain(..std::mem::take(taken));
        let shift = lines.first().map_or(self.open.start, |(_, range)| range.start);
        bytes.drain(..shift);
        for range in lines.iter_mut().map(|(_, range)| range).chain([&mut self.open]) {
            *range = range.start - shift..range.end - shift;
        }
    }

    fn split(&mut self) {
        let Batch { bytes, lines, .. } = &mut self.batch;
        // A final CR may be half of a CRLF.
        let searched = self.open.end..bytes.len() - usize::from(bytes.ends_with(b"\r"));
        for end in
            memchr::memchr2_iter(b'\n', b'\r', &bytes[searched.clone()]).map(|found| searched.start + found)
        {
            if bytes[end..].starts_with(b"\r\n") {
                continue;
            }
            let text = &bytes[self.open.start..end];
            let text = text.strip_suffix(b"\r").unwrap_or(text);
            self.ended_lines += 1;
            let is_ignored = self.ignored.as_ref().is_some_and(|patterns| patterns.is_match(text));
            self.ignored_any |= is_ignored;
            if !is_ignored && !text.trim_ascii_start().is_empty() {
                lines.push((self.ended_lines, self.open.start..self.open.start + text.len()));
            }
            self.open.start = end + 1;
        }
        self.open.end = searched.end;
    }
}

impl Line<'_> {
    /// The line's number and its start, for messages.
    pub fn quoted(self) -> String {
        const LENGTH: usize = 80;
        let text = self.text.trim_ascii();
        let start = String::from_utf8_lossy(&text[..text.len().min(LENGTH)]);
        format!("line {}, \"{start}{}\"", self.number, if text.len() > LENGTH { "..." } else { "" })
    }
}
