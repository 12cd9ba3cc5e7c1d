//! What a cell holds, whichever way its number is written.

use super::fields::Row;
use basemint_model::Decimal;
use basemint_model::{Cell, Number, number};

/// What is known of a table's decimal mark.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Mark {
    Known(Decimal),
    /// The file gives no sign of it, so `1.234` has its usual meaning.
    Unknown,
    /// The file shows both, so `1.234` may mean either, and `3,1` may be a list.
    Mixed,
}

impl Mark {
    #[inline]
    pub fn is_point(self) -> bool {
        matches!(self, Self::Known(Decimal::Point) | Self::Unknown)
    }
}

/// `text` has neither quotes nor padding.
#[inline]
pub(super) fn cell(text: &[u8], decimal: Mark) -> Cell<'_> {
    if text.is_empty() {
        return Cell::Empty;
    }
    if number::has_telling_zeros(text) && !text.contains(&b',') {
        return Cell::Text(text);
    }
    if decimal.is_point()
        && let Some(number) = number::parse(text)
    {
        return Cell::printed(number, text);
    }
    let reading = |mark| match decimal {
        Mark::Known(known) if known != mark => None,
        _ => with_mark(text, mark),
    };
    match (reading(Decimal::Point), reading(Decimal::Comma)) {
        (Some(point), Some(comma)) if point != comma => Cell::Ambiguous(text),
        (None, Some(_)) if decimal == Mark::Mixed => Cell::Text(text),
        (None, Some(_)) if decimal == Mark::Unknown => Cell::Ambiguous(text),
        (Some(number), _) | (_, Some(number)) => Cell::printed(number, text),
        _ if text.eq_ignore_ascii_case(b"true") => Cell::Bool(true),
        _ if text.eq_ignore_ascii_case(b"false") => Cell::Bool(false),
        _ if number::complex(text).is_some() => Cell::Complex(text),
        _ => Cell::Text(text),
    }
}

/// The mark of the cells that can be read in one way only. Between commas, `1.540` is such a cell.
pub(super) fn decimal_mark(rows: &[Row], delimiter: u8) -> Mark {
    let mark = |text: &[u8]| match (with_mark(text, Decimal::Point), with_mark(text, Decimal::Comma)) {
        (Some(_), None) => Some(Decimal::Point),
        (None, Some(_)) => Some(Decimal::Comma),
        (Some(_), Some(_)) if delimiter == b',' && text.contains(&b'.') => Some(Decimal::Point),
        _ => None,
    };
    let mut marks = rows.iter().flat_map(Row::cells).filter_map(mark);
    match marks.next() {
        Some(first) if marks.all(|mark| mark == first) => Mark::Known(first),
        Some(_) => Mark::Mixed,
        None => Mark::Unknown,
    }
}

/// Reads a number whose digits may be grouped in threes: `1,234.5`, `1.234,5`, `1 234,5` or `1'234.5`.
pub(super) fn with_mark(text: &[u8], decimal: Decimal) -> Option<Number> {
    if text[..text.len().min(1)].iter().all(u8::is_ascii_alphabetic) || !text.iter().any(u8::is_ascii_digit) {
        return number::parse(text);
    }
    let (mark, other) = if decimal == Decimal::Comma { (',', '.') } else { ('.', ',') };
    let text = str::from_utf8(text).ok()?;
    let unsigned = text.strip_prefix(['-', '+', '\u{2212}']).unwrap_or(text);
    let sign = if text.starts_with(['-', '\u{2212}']) { "-" } else { "" };
    let (whole, fraction) =
        unsigned.split_once(mark).map_or((unsigned, None), |(whole, rest)| (whole, Some(rest)));
    let groups: Vec<&str> = whole.split([other, ' ', '\'', '\u{a0}', '\u{202f}', '\u{2019}']).collect();
    let is_digits = |group: &str| group.bytes().all(|byte| byte.is_ascii_digit());
    if let [first, rest @ ..] = &groups[..]
        && !rest.is_empty()
        && !((1..=3).contains(&first.len())
            && !first.starts_with('0')
            && is_digits(first)
            && rest.iter().all(|group| group.len() == 3 && is_digits(group)))
    {
        return None;
    }
    let point = if fraction.is_some() { "." } else { "" };
    number::parse(format!("{sign}{}{point}{}", groups.concat(), fraction.unwrap_or_default()).as_bytes())
}
