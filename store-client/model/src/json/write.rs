//! Writes the bytes of Python's `json.dumps(value, indent=2, sort_keys=True)`.

use std::fmt::{self, Display, Formatter, Write};

use super::Value;

/// How characters beyond ASCII are written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Charset {
    /// As `\uXXXX`: Python's `ensure_ascii=True`.
    Ascii,
    Utf8,
}

/// The canonical text of a value, with a final newline.
pub fn write(value: &Value, charset: Charset) -> String {
    format!("{}\n", Layout { value, charset, depth: Some(0) })
}

/// On one line, for messages.
impl Display for Value {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        Layout { value: self, charset: Charset::Utf8, depth: None }.fmt(out)
    }
}

/// A float as Python's `json` spells it: `1e-05`, `1e+16`, `12345680.0`, `-0.0`, `NaN`.
pub fn float_text(value: f64) -> String {
    if value.is_nan() {
        return "NaN".into();
    }
    if value.is_infinite() {
        return if value > 0.0 { "Infinity" } else { "-Infinity" }.into();
    }
    // Of two shortest spellings that are equally near, Python and zmij take the even one, and `Display`
    // does not. zmij starts to use an exponent one decade later than Python.
    let mut buffer = zmij::Buffer::new();
    let shortest = buffer.format_finite(value);
    if let Some((digits, exponent)) = shortest.split_once('e') {
        let sign = if exponent.starts_with('-') { '-' } else { '+' };
        format!("{digits}e{sign}{:0>2}", exponent.trim_start_matches(['+', '-']))
    } else if value != 0.0 && value.abs() < 1e-4 {
        format!("{value:e}").replace("e-", "e-0")
    } else {
        shortest.into()
    }
}

#[derive(Clone, Copy)]
struct Layout<'a> {
    value: &'a Value,
    charset: Charset,
    /// The level of indentation, or none for a single line.
    depth: Option<usize>,
}

impl Display for Layout<'_> {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        match self.value {
            Value::Null => out.write_str("null"),
            Value::Bool(truth) => write!(out, "{truth}"),
            Value::Int(integer) => write!(out, "{integer}"),
            Value::Float(float) => out.write_str(&float_text(*float)),
            Value::String(text) => self.string(out, text),
            Value::Array(items) => self.container(out, ['[', ']'], items.iter().map(|item| (None, item))),
            Value::Object(members) => {
                self.container(out, ['{', '}'], members.iter().map(|(key, member)| (Some(key), member)))
            }
        }
    }
}

impl<'a> Layout<'a> {
    fn container(
        self,
        out: &mut Formatter,
        [open, close]: [char; 2],
        entries: impl Iterator<Item = (Option<&'a String>, &'a Value)>,
    ) -> fmt::Result {
        let inner = self.depth.map(|depth| depth + 1);
        let mut empty = true;
        out.write_char(open)?;
        for (key, value) in entries {
            if !empty {
                out.write_str(if inner.is_some() { "," } else { ", " })?;
            }
            empty = false;
            new_line(out, inner)?;
            if let Some(key) = key {
                self.string(out, key)?;
                out.write_str(": ")?;
            }
            Layout { value, depth: inner, ..self }.fmt(out)?;
        }
        if !empty {
            new_line(out, self.depth)?;
        }
        out.write_char(close)
    }

    fn string(self, out: &mut Formatter, text: &str) -> fmt::Result {
        out.write_char('"')?;
        for character in text.chars() {
            match character {
                '"' | '\\' => write!(out, "\\{character}")?,
                '\n' => out.write_str("\\n")?,
                '\r' => out.write_str("\\r")?,
                '\t' => out.write_str("\\t")?,
                '\u{8}' => out.write_str("\\b")?,
                '\u{c}' => out.write_str("\\f")?,
                ' '..='~' => out.write_char(character)?,
                '\u{7f}'.. if self.charset == Charset::Utf8 => out.write_char(character)?,
                _ => {
                    for unit in character.encode_utf16(&mut [0; 2]) {
                        write!(out, "\\u{unit:04x}")?;
                    }
                }
            }
        }
        out.write_char('"')
    }
}

fn new_line(out: &mut Formatter, depth: Option<usize>) -> fmt::Result {
    depth.map_or(Ok(()), |depth| write!(out, "\n{:1$}", "", 2 * depth))
}
