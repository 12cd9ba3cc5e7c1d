//! Rewrites text as it streams, on bytes, so that line ends and encodings survive. It sees through compression.

use std::io::{self, BufWriter, Read, Write};
use std::ops::Range;
use std::path::Path;

use crate::system::files::{self, Content};

pub const CHUNK: usize = 1 << 16;
/// How much of the text before a match a finder can look at.
const CONTEXT: usize = 1 << 10;

#[derive(Clone, Copy, PartialEq)]
pub enum Seen {
    /// Changing a length would corrupt it.
    Binary,
    Unchanged,
    Changed,
}

pub trait Rewrite {
    fn stream(&self, reader: &mut dyn Read, writer: &mut dyn Write) -> io::Result<Seen>;

    /// Writes the rewritten file to `to`, which must not exist, unless there is nothing to replace.
    fn rewrite_file(&self, from: &Path, to: &Path) -> io::Result<bool> {
        let changes = self.changes(Content::open(from)?)?;
        if changes {
            self.write(Content::open(from)?, &mut BufWriter::new(files::create_new(to)?))?;
        }
        Ok(changes)
    }

    /// `bytes` with the replacements made, or `None` if there is nothing to replace.
    fn rewrite_bytes(&self, bytes: &[u8]) -> io::Result<Option<Vec<u8>>> {
        let mut rewritten = Vec::new();
        let changes = self.changes(Content::of(bytes)?)?;
        changes.then(|| self.write(Content::of(bytes)?, &mut rewritten).map(|()| rewritten)).transpose()
    }

    fn changes(&self, mut content: Content) -> io::Result<bool> {
        match self.stream(&mut content.bytes, &mut io::sink()) {
            Err(error) if files::is_bad_compression(&error) => Ok(false),
            seen => Ok(seen? == Seen::Changed),
        }
    }

    fn write(&self, mut content: Content, writer: &mut dyn Write) -> io::Result<()> {
        let mut rewrite = |output: &mut dyn Write| self.stream(&mut content.bytes, output).map(drop);
        match content.wrapping {
            Some(wrapping) => wrapping.pack(writer, rewrite)?,
            None => rewrite(writer)?,
        }
        writer.flush()
    }
}

/// A rewrite that replaces matches.
pub trait Finder {
    /// How far past its start a match, and what decides it, can lie.
    fn reach(&self) -> usize;

    /// Whether a file with these bytes in it must be left alone.
    fn is_binary(&self, bytes: &[u8]) -> bool {
        bytes.contains(&0)
    }

    /// The first match from `start` on, and what replaces it. It is never empty.
    fn find(&self, text: &[u8], start: usize) -> Option<(Range<usize>, &[u8])>;
}

impl<F: Finder> Rewrite for F {
    fn stream(&self, reader: &mut dyn Read, writer: &mut dyn Write) -> io::Result<Seen> {
        let (mut window, mut written, mut seen) = (Vec::new(), 0, Seen::Unchanged);
        loop {
            let wanted = CHUNK.max(window.len());
            let read = reader.take(wanted as u64).read_to_end(&mut window)?;
            if self.is_binary(&window[window.len() - read..]) {
                return Ok(Seen::Binary);
            }
            let ended = read < wanted;
            let mut settled = if ended { window.len() } else { window.len().saturating_sub(self.reach()) };
            while written < settled
                && let Some((found, replacement)) = self.find(&window, written)
                && found.start < settled
            {
                if found.end == window.len() && !ended {
                    settled = found.start;
                    break;
                }
                writer.write_all(&window[written..found.start])?;
                writer.write_all(replacement)?;
                written = found.end;
                if window[found] != *replacement {
                    seen = Seen::Changed;
                }
            }
            let done = written.max(settled);
            writer.write_all(&window[written..done])?;
            if ended {
                return Ok(seen);
            }
            written = done.min(CONTEXT);
            window.drain(..done - written);
        }
    }
}
