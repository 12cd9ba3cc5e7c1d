//! Arrays that are written as text.

use std::io::BufRead;

use crate::dtype::{self, NATIVE, size_of};
use basemint_model::binary::damaged;
use basemint_model::scratch::Scratch;
use basemint_model::{Array, Block, ElementType, Number, ReadError, number};

const LONGEST_WORD: usize = 4096;

/// Replaces `word` with the next one, and says whether there was any. What ends it stays unread.
pub(super) fn next_word(text: &mut impl BufRead, word: &mut Vec<u8>) -> Result<bool, ReadError> {
    word.clear();
    loop {
        let piece = text.fill_buf()?;
        let start = if word.is_empty() { piece.len() - piece.trim_ascii_start().len() } else { 0 };
        let len = piece[start..].iter().position(u8::is_ascii_whitespace).unwrap_or(piece.len() - start);
        word.extend(&piece[start..start + len]);
        let is_done = piece.is_empty() || start + len < piece.len();
        text.consume(start + len);
        if word.len() > LONGEST_WORD {
            return Err(damaged("a word is too long"));
        }
        if is_done {
            return Ok(!word.is_empty());
        }
    }
}

/// The next numbers of `text`, until it ends or there are `most`.
pub(super) fn numbers(
    text: &mut impl BufRead,
    element: ElementType,
    most: u64,
    scratch: &Scratch,
) -> Result<Array, ReadError> {
    const AT_ONCE: usize = 4096;
    let bytes = scratch.store(most * size_of(element), |output| {
        let (mut word, mut held, mut left) = (Vec::new(), Vec::new(), most);
        loop {
            let has_more = left > 0 && next_word(text, &mut word)?;
            if has_more {
                held.push(number::parse(&word).ok_or_else(|| {
                    damaged(format_args!(
                        "`{}` stands where a number belongs",
                        word[..word.len().min(40)].escape_ascii()
                    ))
                })?);
                left -= 1;
            }
            if held.len() == AT_ONCE || !has_more {
                output.write_all(
                    block(&held, element)
                        .ok_or_else(|| damaged(format_args!("a number is no {}", element.name())))?
                        .bytes(),
                )?;
                held.clear();
            }
            if !has_more {
                return Ok(());
            }
        }
    })?;
    dtype::numbers(bytes.clone(), &[bytes.len() / size_of(element)], element, NATIVE)
}

fn block(numbers: &[Number], element: ElementType) -> Option<Block> {
    let integers = || numbers.iter().map(|number| number.to_i128());
    let widest: Block = match element {
        _ if element.is_float() => Vec::from_iter(numbers.iter().map(|number| number.to_f64())).into(),
        ElementType::U64 => {
            integers().map(|integer| integer?.try_into().ok()).collect::<Option<Vec<u64>>>()?.into()
        }
        _ => integers().map(|integer| integer?.try_into().ok()).collect::<Option<Vec<i64>>>()?.into(),
    };
    widest.converted(element)
}
