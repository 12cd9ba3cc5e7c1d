//! What a cell holds, whichever way its number is written.

use crate::Decimal;
use crate::json::Value;
use crate::model::Number;
use crate::readers::text::number;

#[derive(Clone, Copy)]
pub(crate) enum Cell {
    Empty,
    Number(Number),
    Bool(bool),
    Text,
    /// Such as `1,234`, in a file that does not show its decimal mark.
    Ambiguous,
}

/// What is known of a table's decimal mark.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Mark {
    Known(Decimal),
    /// The file gives no sign of it, so `1.234` has its usual meaning.
    Unknown,
    /// The file shows both, so `1.234` may mean either.
    Mixed,
}

impl Mark {
    #[inline]
    pub fn is_point(self) -> bool {
        matches!(self, Self::Known(Decimal::Point) | Self::Unknown)
    }
}

impl Cell {
    /// The value of the cell that was read from `written`.
    pub fn value(self, written: &[u8]) -> Value {
        match self {
            Self::Number(number) => number.into(),
            Self::Bool(truth) => truth.into(),
            Self::Empty | Self::Text | Self::Ambiguous => text(written).into(),
        }
    }
}

#[inline]
pub(crate) fn cell(text: &[u8], decimal: Mark) -> Cell {
    if text.is_empty() {
        return Cell::Empty;
    }
    if number::has_telling_zeros(text) && !text.contains(&b',') {
        return Cell::Text;
    }
    if decimal.is_point()
        && let Some(number) = number::parse(text)
    {
        return Cell::Number(number);
    }
    let reading = |mark| match decimal {
        Mark::Known(known) if known != mark => None,
        _ => with_mark(text, mark),
    };
    match (reading(Decimal::Point), reading(Decimal::Comma)) {
        (Some(point), Some(comma)) if point != comma => Cell::Ambiguous,
        (Some(number), _) | (_, Some(number)) => Cell::Number(number),
        _ if text.eq_ignore_ascii_case(b"true") => Cell::Bool(true),
        _ if text.eq_ignore_ascii_case(b"false") => Cell::Bool(false),
        _ => Cell::Text,
    }
}

/// A cell's text. Bytes that are not UTF-8 are escaped, so that different cells stay different.
pub(crate) fn text(cell: &[u8]) -> String {
    cell.utf8_chunks().map(|chunk| format!("{}{}", chunk.valid(), chunk.invalid().escape_ascii())).collect()
}

/// The mark of the cells that can be read in one way only.
pub(super) fn decimal_mark<'a>(cells: impl Iterator<Item = &'a [u8]>) -> Mark {
    let mut marks =
        cells.filter_map(|text| match (with_mark(text, Decimal::Point), with_mark(text, Decimal::Comma)) {
            (Some(_), None) => Some(Decimal::Point),
            (None, Some(_)) => Some(Decimal::Comma),
            _ => None,
        });
    match marks.next() {
        Some(first) if marks.all(|mark| mark == first) => Mark::Known(first),
        Some(_) => Mark::Mixed,
        None => Mark::Unknown,
    }
}

/// Reads a number whose digits may be grouped in threes: `1,234.5`, `1.234,5`, `1 234,5` or `1'234.5`.
pub(super) fn with_mark(text: &[u8], decimal: Decimal) -> Option<Number> {
    if !text.iter().any(u8::is_ascii_digit) {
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
