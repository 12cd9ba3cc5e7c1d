//! Reads JSON text into a [`Value`].

use std::ops::Range;

use jiter::{Jiter, JiterError, LinePosition, NumberAny, NumberInt, Peek};

use super::{Object, Value};
use crate::limits::{KEY_BYTES, NESTING};

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("line {line}, column {column}: {cause}")]
pub struct ParseError {
    pub line: usize,
    pub column: usize,
    pub cause: String,
}

/// Parses one document. A duplicate key is refused, since one of its values would go unseen.
pub fn parse(bytes: &[u8]) -> Result<Value, ParseError> {
    whole(bytes, |parser, first| value(parser, first, 0))
}

/// Refuses what [`parse`] does, and names that are too long for keys, but keeps nothing.
pub(crate) fn check(bytes: &[u8]) -> Result<(), ParseError> {
    whole(bytes, |parser, first| Checker::default().value(parser, first, 0, 0))
}

fn whole<T>(bytes: &[u8], read: impl FnOnce(&mut Jiter, Peek) -> Result<T, Fault>) -> Result<T, ParseError> {
    let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
    let document = |parser: &mut Jiter| {
        let first = parser.peek()?;
        let root = read(parser, first)?;
        parser.finish()?;
        Ok(root)
    };
    document(&mut Jiter::new(bytes).with_allow_inf_nan()).map_err(|Fault { offset, cause }| {
        let LinePosition { line, column } = LinePosition::find(bytes, offset);
        ParseError { line, column, cause }
    })
}

struct Fault {
    offset: usize,
    cause: String,
}

impl From<JiterError> for Fault {
    fn from(error: JiterError) -> Self {
        Self { offset: error.index, cause: error.error_type.to_string() }
    }
}

fn value(parser: &mut Jiter, peek: Peek, depth: usize) -> Result<Value, Fault> {
    let offset = parser.current_index();
    Ok(match peek {
        Peek::Array | Peek::Object if depth == NESTING => {
            return Err(Fault { offset, cause: format!("nested deeper than the limit of {NESTING} levels") });
        }
        Peek::Array => Value::Array(items(parser, depth + 1)?),
        Peek::Object => Value::Object(members(parser, depth + 1)?),
        Peek::Null => parser.known_null().map(|()| Value::Null)?,
        Peek::True | Peek::False => Value::Bool(parser.known_bool(peek)?),
        Peek::String => parser.known_str()?.into(),
        _ => match parser.known_number(peek)? {
            NumberAny::Int(NumberInt::Int(integer)) => integer.into(),
            NumberAny::Int(NumberInt::BigInt(integer)) => Value::Int(integer),
            // 1e999 and 2e999 would otherwise be equal.
            NumberAny::Float(float)
                if float.is_infinite() && !parser.slice_to_current(offset).ends_with(b"Infinity") =>
            {
                return Err(Fault { offset, cause: "number too large for a 64-bit float".into() });
            }
            NumberAny::Float(float) => Value::Float(float),
        },
    })
}

fn items(parser: &mut Jiter, depth: usize) -> Result<Vec<Value>, Fault> {
    let mut items = Vec::new();
    let mut next = parser.known_array()?;
    while let Some(peek) = next {
        items.push(value(parser, peek, depth)?);
        next = parser.array_step()?;
    }
    Ok(items)
}

fn members(parser: &mut Jiter, depth: usize) -> Result<Object, Fault> {
    let mut members = Object::new();
    let mut next = parser.known_object()?.map(str::to_owned);
    while let Some(key) = next {
        if members.contains_key(&key) {
            return Err(Fault { offset: parser.current_index(), cause: format!("duplicate key {key:?}") });
        }
        let peek = parser.peek()?;
        members.insert(key, value(parser, peek, depth)?);
        next = parser.next_key()?.map(str::to_owned);
    }
    Ok(members)
}

/// The names in the objects that are open, each with where it ends in the text.
#[derive(Default)]
struct Checker {
    text: String,
    names: Vec<(Range<usize>, usize)>,
}

impl Checker {
    /// `above` is the length of the names that lead to the value.
    fn value(&mut self, parser: &mut Jiter, peek: Peek, depth: usize, above: usize) -> Result<(), Fault> {
        match peek {
            Peek::Array if depth < NESTING => {
                let mut next = parser.known_array()?;
                while let Some(peek) = next {
                    self.value(parser, peek, depth + 1, above)?;
                    next = parser.array_step()?;
                }
                Ok(())
            }
            Peek::Object if above > KEY_BYTES => Err(Fault {
                offset: parser.current_index(),
                cause: format!(
                    "the names above an object are longer than the limit of {KEY_BYTES} bytes; set `format = \"text\"`"
                ),
            }),
            Peek::Object if depth < NESTING => self.members(parser, depth + 1, above),
            Peek::String => Ok(parser.known_str().map(drop)?),
            _ => value(parser, peek, depth).map(drop),
        }
    }

    fn members(&mut self, parser: &mut Jiter, depth: usize, above: usize) -> Result<(), Fault> {
        let (text_before, names_before) = (self.text.len(), self.names.len());
        let mut next = parser.known_object()?;
        while let Some(name) = next {
            let range = self.text.len()..self.text.len() + name.len();
            self.text.push_str(name);
            self.names.push((range.clone(), parser.current_index()));
            let peek = parser.peek()?;
            self.value(parser, peek, depth, above + range.len())?;
            next = parser.next_key()?;
        }
        let name = |(range, _): &(Range<usize>, usize)| &self.text[range.clone()];
        let own = &mut self.names[names_before..];
        own.sort_by_key(name);
        if let Some([_, second]) = own.array_windows().find(|[one, next]| name(one) == name(next)) {
            return Err(Fault { offset: second.1, cause: format!("duplicate key {:?}", name(second)) });
        }
        self.text.truncate(text_before);
        self.names.truncate(names_before);
        Ok(())
    }
}
