//! Text with numbers in it.

pub(crate) mod estimate;
mod lines;
pub(crate) mod number;
mod pieces;

use std::io::Read;

pub(crate) use lines::{Batch, Line, Lines};
pub(crate) use pieces::{ColumnIndex, Label, Pieces, same_words, words};

use crate::{ReadError, Source};

/// Whether the file holds a control character. All of it is searched, since formats such as VTK and
/// FITS start as text, and bytes that are data must not be taken for blanks.
pub(super) fn is_binary(source: &Source) -> Result<bool, ReadError> {
    // Text may hold a bell, backspaces, tabs, line and page ends, and the escapes of a coloured log.
    let is_control = |byte: u8| (byte < 7) | (byte.wrapping_sub(14) < 12) | (byte.wrapping_sub(28) < 4);
    let (mut text, mut buffer) = (source.text(), vec![0; 64 << 10]);
    loop {
        let len = text.read(&mut buffer)?;
        // With no branch and no early exit, the loop is vectorised.
        let found = buffer[..len].iter().fold(false, |found, &byte| found | is_control(byte));
        if found || len == 0 {
            return Ok(found);
        }
    }
}
