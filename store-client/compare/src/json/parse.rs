//! Reads JSON text into a [`Value`].

use jiter::{Jiter, JiterError, LinePosition, NumberAny, NumberInt, Peek};

use super::{Object, Value};
use crate::limits::NESTING;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("line {line}, column {column}: {cause}")]
pub struct ParseError {
    pub line: usize,
    pub column: usize,
    pub cause: String,
}

/// Parses one document. A duplicate key is refused, since one of its values would go unseen.
pub fn parse(bytes: &[u8]) -> Result<Value, ParseError> {
    let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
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

fn document(parser: &mut Jiter) -> Result<Value, Fault> {
    let first = parser.peek()?;
    let root = value(parser, first, 0)?;
    parser.finish()?;
    Ok(root)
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
