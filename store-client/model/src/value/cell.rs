//! One value, of any format. It borrows from the batch or document that it was read from.

use super::{Number, Tree, number};
use crate::json::Value;

#[derive(Clone, Copy)]
pub enum Cell<'a> {
    Empty,
    /// An array's mark for "no data".
    Fill,
    Number(Number),
    /// A float as its [estimate](super::estimate) and its text. Most pairs pass on the estimate alone.
    Rough(f64, &'a [u8]),
    /// A float and its text.
    Printed(f64, &'a [u8]),
    /// Such as `(1+2j)`.
    Complex(&'a [u8]),
    Bool(bool),
    Text(&'a [u8]),
    /// A table's field that holds quotes or line ends, as it is written.
    Quoted(&'a [u8]),
    /// Such as `1,234`, in a table that does not show its decimal mark.
    Ambiguous(&'a [u8]),
    /// A list, an object, or any other JSON that the kinds above cannot hold.
    Tree(Tree<'a>),
}

impl<'a> Cell<'a> {
    #[inline]
    pub fn printed(number: Number, text: &'a [u8]) -> Self {
        match number {
            Number::Float(float) => Self::Printed(float, text),
            integer => Self::Number(integer),
        }
    }

    /// A float's text, where that is known.
    pub fn digits(self) -> &'a [u8] {
        if let Self::Rough(_, text) | Self::Printed(_, text) = self { text } else { &[] }
    }

    /// The unit of a number's last digit, where that is known.
    pub fn last_digit(self) -> Option<f64> {
        match self {
            Self::Number(Number::Int(_)) => Some(1.0),
            Self::Rough(_, text) | Self::Printed(_, text) => number::last_digit(text),
            _ => None,
        }
    }

    /// It keeps its digits. What is no number stays as it is.
    pub fn negated(self) -> Self {
        match (self, self.number()) {
            (Self::Rough(_, text) | Self::Printed(_, text), Some(number)) => {
                Self::Printed(-number.to_f64(), text)
            }
            (_, Some(Number::Int(integer))) => Self::Number(Number::Int(integer.saturating_neg())),
            (_, Some(Number::Float(float))) => Self::Number(Number::Float(-float)),
            (_, None) => self,
        }
    }

    #[inline]
    pub fn number(self) -> Option<Number> {
        match self {
            Self::Number(number) => Some(number),
            Self::Rough(_, text) => number::parse(text),
            Self::Printed(float, _) => Some(Number::Float(float)),
            _ => None,
        }
    }

    pub fn value(self) -> Value {
        match self {
            Self::Empty => "".into(),
            Self::Fill => Value::Null,
            Self::Number(_) | Self::Rough(..) | Self::Printed(..) => {
                self.number().map_or(Value::Null, Value::from)
            }
            Self::Bool(truth) => truth.into(),
            Self::Text(text) | Self::Complex(text) | Self::Ambiguous(text) => lossless_text(text).into(),
            Self::Quoted(field) => lossless_text(unquoted(field).trim_ascii()).into(),
            Self::Tree(tree) => tree.value(),
        }
    }

    /// As the file spells it, where that is known.
    pub fn written(self) -> String {
        if let Self::Rough(_, text) = self { lossless_text(text) } else { self.text() }
    }

    /// A string's own characters, and any other value as JSON.
    pub fn text(self) -> String {
        match self.value() {
            Value::String(text) => text,
            other => other.to_string(),
        }
    }
}

/// Bytes that are not UTF-8 are escaped, so that different texts stay different.
pub fn lossless_text(bytes: &[u8]) -> String {
    match str::from_utf8(bytes) {
        Ok(text) => text.into(),
        Err(_) => bytes
            .utf8_chunks()
            .map(|chunk| format!("{}{}", chunk.valid(), chunk.invalid().escape_ascii()))
            .collect(),
    }
}

/// What a field that starts with a quote holds, with LF for each line end.
pub fn unquoted(field: &[u8]) -> Vec<u8> {
    let (mut text, mut is_open, mut bytes) = (Vec::new(), true, field.iter().skip(1).peekable());
    while let Some(&byte) = bytes.next() {
        match byte {
            b'"' if is_open && bytes.next_if_eq(&&b'"').is_none() => is_open = false,
            b'\r' if bytes.peek() == Some(&&b'\n') => {}
            b'\r' => text.push(b'\n'),
            _ => text.push(byte),
        }
    }
    text
}
