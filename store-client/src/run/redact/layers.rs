//! Lets a rewrite see through further compression, and through UTF-16.

use std::io::{self, BufRead, BufReader, Read, Write};

use basemint_compare::Source;
use basemint_compare::formats::Wrapping;
use basemint_compare::limits::ARCHIVE_NESTING;

use super::archive::spooled;
use super::rewrite::{Rewrite, Seen};

const SIGNATURE_BYTES: u64 = 10;

pub struct Layers<'a>(pub Box<dyn Rewrite + 'a>);

impl Rewrite for Layers<'_> {
    fn stream(&self, reader: &mut dyn Read, writer: &mut dyn Write) -> io::Result<Seen> {
        self.through(0, reader, writer)
    }
}

impl Layers<'_> {
    fn through(&self, depth: usize, reader: &mut dyn Read, writer: &mut dyn Write) -> io::Result<Seen> {
        let mut head = Vec::new();
        reader.take(SIGNATURE_BYTES).read_to_end(&mut head)?;
        let mut whole = head.chain(reader);
        match (Wrapping::of(&head), &head[..]) {
            (Some(_), _) if depth >= ARCHIVE_NESTING => Err(refusal("it is compressed too many times over")),
            (Some(wrapping), _) => {
                let (mut inner, mut seen) = (wrapping.reader(BufReader::new(whole))?, Seen::Unchanged);
                wrapping.pack(writer, |packed| {
                    self.through(depth + 1, &mut inner, packed).map(|own| seen = own)
                })?;
                Ok(seen)
            }
            (None, [0xff, 0xfe, ..]) => self.in_utf16(u16::to_le_bytes, &mut whole, writer),
            (None, [0xfe, 0xff, ..]) => self.in_utf16(u16::to_be_bytes, &mut whole, writer),
            (None, _) => self.0.stream(&mut whole, writer),
        }
    }

    fn in_utf16(
        &self,
        order: fn(u16) -> [u8; 2],
        reader: &mut dyn Read,
        writer: &mut dyn Write,
    ) -> io::Result<Seen> {
        let (original, mut seen) = (spooled(|spool| io::copy(reader, spool).map(drop))?, Seen::Unchanged);
        let rewritten = spooled(|spool| self.0.stream(&mut original.text(), spool).map(|own| seen = own))?;
        if seen == Seen::Changed {
            encode(&rewritten, order, writer)?;
        }
        Ok(seen)
    }
}

fn encode(text: &Source, order: fn(u16) -> [u8; 2], writer: &mut dyn Write) -> io::Result<()> {
    let (mut text, mut line) = (text.buffered(), String::from('\u{feff}'));
    while text.read_line(&mut line)? > 0 || !line.is_empty() {
        // What could not be decoded would be lost.
        if line.contains(char::REPLACEMENT_CHARACTER) {
            return Err(refusal("it is not valid UTF-16"));
        }
        writer.write_all(&Vec::from_iter(line.encode_utf16().flat_map(order)))?;
        line.clear();
    }
    Ok(())
}

fn refusal(cause: &str) -> io::Error {
    io::Error::other(format!("cannot be redacted: {cause}; keep the `redact` rules from it with `file`"))
}
