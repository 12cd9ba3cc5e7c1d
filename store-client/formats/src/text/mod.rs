//! Text with numbers in it, and the binary files that must not be taken for such.
//!
//! - Counts: words exactly, and numbers within tolerance. An empty cell keeps its column. What no 64-bit
//!   float or 128-bit integer holds is a word, and so is `v1.10`.
//! - Does not count: blank lines, the kind of line end, and the width of a run of blanks.
//! - Refused: a line past the limit of its length.

pub(crate) mod fortran;
pub(crate) mod keyvalue;
pub(crate) mod lines;
mod outline;

use std::io::Read;

use crate::unpack::head;
use basemint_model::{Aside, Format, Frame, Node, ReadError, ReadRules, RowKind, Rows, Scan, Source};
use lines::Lines;
use outline::outlined;

pub(crate) struct Bytes;

impl Format for Bytes {
    fn id(&self) -> &'static str {
        "bytes"
    }

    fn read(&self, _: &Source, _: &ReadRules) -> Result<Node, ReadError> {
        Ok(Node::Bytes)
    }
}

pub(crate) struct Text;

impl Format for Text {
    fn id(&self) -> &'static str {
        "text"
    }

    fn accepts_any_bytes(&self) -> bool {
        true
    }

    fn read(&self, source: &Source, rules: &ReadRules) -> Result<Node, ReadError> {
        Ok(Node::Frame(Frame::new(RowKind::Prose, Vec::new(), Prose(source.clone(), rules.clone()))))
    }
}

struct Prose(Source, ReadRules);

impl Rows for Prose {
    fn scan(&self) -> Box<dyn Scan + '_> {
        outlined(Box::new(Lines::new(&self.0, &self.1)), &self.1)
    }

    #[inline]
    fn aside(&self, row: &[u8]) -> Option<Aside> {
        (row.starts_with(b"\t") && row.trim_ascii_start().is_empty()).then_some(Aside::Empty)
    }
}

/// Text forgives other blanks and other digits, so data that were read as text could change unseen.
pub(crate) fn is_binary(source: &Source) -> Result<bool, ReadError> {
    Ok(is_unlike_text(&head(source.text())?) || has_stray_bytes(source)?)
}

/// For data whose every byte could occur in text, such as a map of small classes.
fn is_unlike_text(head: &[u8]) -> bool {
    let share = |count: usize| count as f64 / head.len() as f64;
    let share_of = |kind: fn(&u8) -> bool| share(head.iter().filter(|byte| kind(byte)).count());
    let lone_returns = head.windows(2).filter(|pair| pair[0] == b'\r' && pair[1] != b'\n').count();
    let is_in_line = |byte: u8| !matches!(byte, b'\n' | b'\r');
    let is_blank = share_of(|byte| *byte > b' ') == 0.0;
    let invalid_bytes = head.utf8_chunks().map(|chunk| chunk.invalid().len()).sum();
    if !head.iter().any(u8::is_ascii_graphic) && (invalid_bytes > 0 || head.contains(&11)) {
        return true;
    }
    // A page ends at the edge of a line. And tabs with neither lines nor numbers part no cells.
    if head
        .windows(3)
        .any(|bytes| bytes[1] == 12 && (is_blank || (is_in_line(bytes[0]) && is_in_line(bytes[2]))))
        || (head.len() >= 128
            && head.iter().all(|byte| is_in_line(*byte) && !byte.is_ascii_digit())
            && head.contains(&b'\t'))
    {
        return true;
    }
    head.len() >= 8
        && (is_blank
            || share_of(|byte| matches!(byte, 7 | 11 | 12 | 26 | 127)) > 0.1
            || share(invalid_bytes) > 0.4
            || (share(lone_returns) > 0.05 && share_of(|byte| *byte == b'\n') > 0.05))
}

/// All of the file is searched, since formats such as VTK and FITS start as text.
fn has_stray_bytes(source: &Source) -> Result<bool, ReadError> {
    // Text may hold a bell, backspaces, tabs, line and page ends, and the escapes of a coloured log.
    let is_control = |byte: u8| (byte < 7) | (byte.wrapping_sub(14) < 12) | (byte.wrapping_sub(28) < 4);
    let is_utf16 = source.read_vec(0, 2).is_ok_and(|mark| matches!(mark[..], [0xff, 0xfe] | [0xfe, 0xff]));
    let (mut text, mut buffer, mut last) = (source.text(), vec![0; 64 << 10], [0; 3]);
    loop {
        let len = text.read(&mut buffer)?;
        // With no branch and no early exit, the loop is vectorised.
        let found = buffer[..len].iter().fold(false, |found, &byte| found | is_control(byte));
        // Whatever is not UTF-16 is decoded as one and the same character.
        let is_replaced = |&byte: &u8| {
            last = [last[1], last[2], byte];
            last == "\u{fffd}".as_bytes()
        };
        let found = found || (is_utf16 && buffer[..len].iter().any(is_replaced));
        if found || len == 0 {
            return Ok(found);
        }
    }
}
