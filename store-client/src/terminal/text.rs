//! Anyone's text, made safe to show.

/// The most characters of one name, value or message in a report.
const LONGEST: usize = 600;

/// Spells out the characters that could move the cursor, forge a line, reorder one, or break an XML parser.
pub fn escaped(text: &str) -> String {
    let is_unsafe = |c: char| {
        (c.is_control() && c != '\t')
            || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{fffe}' | '\u{ffff}')
    };
    let mut shown = String::with_capacity(text.len());
    text.chars().for_each(|c| if is_unsafe(c) { shown.extend(c.escape_default()) } else { shown.push(c) });
    shown
}

/// As `escaped`, and of bounded length.
pub fn clipped(text: &str) -> String {
    match text.char_indices().nth(LONGEST) {
        Some((end, _)) => escaped(&text[..end]) + "…",
        None => escaped(text),
    }
}
