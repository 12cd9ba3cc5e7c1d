//! Lines that fit a terminal.

use console::measure_text_width as width;

use super::escaped;

pub const WIDTH: usize = 100;
/// Between two columns.
pub const GAP: usize = 2;

/// The width of each column.
pub fn widths<const N: usize>(rows: &[[String; N]]) -> [usize; N] {
    std::array::from_fn(|column| rows.iter().map(|row| width(&row[column])).max().unwrap_or(0))
}

/// A column of no width takes no room.
pub fn aligned(cells: &[String], widths: &[usize]) -> String {
    let columns = cells.iter().zip(widths).filter(|(_, width)| **width > 0);
    let padded =
        columns.map(|(cell, room)| format!("{cell}{}", " ".repeat(room.saturating_sub(width(cell)) + GAP)));
    String::from_iter(padded).trim_end().into()
}

/// Without its middle, if it takes more `room`.
pub fn elided(text: &str, room: usize) -> String {
    let text = escaped(text);
    if width(&text) <= room {
        return text;
    }
    let start = fitting(text.chars(), room / 2);
    let end = fitting(text.chars().rev(), room.saturating_sub(width(&start) + 1));
    format!("{start}…{}", String::from_iter(end.chars().rev()))
}

fn fitting(characters: impl Iterator<Item = char>, room: usize) -> String {
    let mut used = 0;
    let fits = |character: &char| {
        used += width(character.encode_utf8(&mut [0; 4]));
        used <= room
    };
    characters.take_while(fits).collect()
}

/// Broken between words, with the later lines indented. A command in backticks stays whole, so that it can be copied.
pub fn wrapped(text: &str, room: usize) -> Vec<String> {
    let (text, mut is_quoted) = (escaped(text), false);
    let words = text.split(|character| {
        is_quoted ^= character == '`';
        character == ' ' && !is_quoted
    });
    let mut lines = Vec::<(String, usize)>::new();
    for word in words {
        match lines.last_mut() {
            Some((line, used)) if *used + 1 + width(word) <= room => {
                *line += &format!(" {word}");
                *used += 1 + width(word);
            }
            Some(_) => lines.push((format!("  {word}"), 2 + width(word))),
            None => lines.push((word.into(), width(word))),
        }
    }
    lines.into_iter().map(|(line, _)| line).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_is_cut_by_the_room_that_it_takes() {
        assert_eq!(elided("abcdefghij", 10), "abcdefghij");
        assert_eq!(elided("abcdefghij", 7), "abc…hij");
        assert_eq!(elided("温度温度温度", 7), "温…温度");
        assert_eq!(wrapped("or run `basemint mint a` now", 12), ["or run", "  `basemint mint a`", "  now"]);
    }
}
