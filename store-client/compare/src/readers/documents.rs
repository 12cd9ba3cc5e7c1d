//! Text formats that are parsed whole into one value.

use std::io::{self, Read};

use super::Reader;
use super::text::Line;
use crate::json::{ParseError, Value};
use crate::limits::{DOCUMENT_BYTES, KEY_BYTES, MIB};
use crate::model::Node;
use crate::{ReadError, Source, json};

pub(super) struct Json;

impl Reader for Json {
    fn name(&self) -> &'static str {
        "JSON"
    }

    fn extensions(&self) -> &'static [&'static str] {
        &["json", "geojson"]
    }

    fn read(&self, source: &Source) -> Result<Node, ReadError> {
        document(json::parse(whole_text(source)?.as_bytes()).map_err(ReadError::new)?)
    }
}

pub(crate) fn json_line(line: Line) -> Result<Value, ReadError> {
    let value = json::parse(line.text).map_err(|error| {
        ReadError::new(ParseError { line: line.number as usize, ..error })
            .within("cannot be read as JSON Lines")
    })?;
    require_short_keys(&value, 0).map_err(|error| error.within(format_args!("line {}", line.number)))?;
    Ok(value)
}

pub(super) fn document(value: Value) -> Result<Node, ReadError> {
    require_short_keys(&value, 0)?;
    Ok(Node::Value(value))
}

/// `above` is the length of the names that lead to the value.
fn require_short_keys(value: &Value, above: usize) -> Result<(), ReadError> {
    match value {
        Value::Array(items) => items.iter().try_for_each(|item| require_short_keys(item, above)),
        Value::Object(_) if above > KEY_BYTES => Err(ReadError::new(format!(
            "the names above an object are longer than the limit of {KEY_BYTES} bytes; set `format = \"text\"`"
        ))),
        Value::Object(members) => {
            members.iter().try_for_each(|(name, member)| require_short_keys(member, above + name.len()))
        }
        _ => Ok(()),
    }
}

pub(super) struct Toml;

impl Reader for Toml {
    fn name(&self) -> &'static str {
        "TOML"
    }

    fn extensions(&self) -> &'static [&'static str] {
        &["toml"]
    }

    fn read(&self, source: &Source) -> Result<Node, ReadError> {
        let text = whole_text(source)?;
        let table: toml::Table = text.parse().map_err(|error: toml::de::Error| {
            let before = text.get(..error.span().map_or(0, |span| span.start)).unwrap_or_default();
            ReadError::new(error.message()).within(format_args!("line {}", before.split('\n').count()))
        })?;
        document(from_toml(table.into()))
    }
}

fn from_toml(value: toml::Value) -> Value {
    match value {
        toml::Value::String(text) => text.into(),
        toml::Value::Integer(integer) => integer.into(),
        toml::Value::Float(float) => float.into(),
        toml::Value::Boolean(truth) => truth.into(),
        toml::Value::Datetime(moment) => moment.to_string().into(),
        toml::Value::Array(items) => Value::Array(items.into_iter().map(from_toml).collect()),
        toml::Value::Table(members) => {
            Value::Object(members.into_iter().map(|(key, member)| (key, from_toml(member))).collect())
        }
    }
}

pub(super) fn whole_text(source: &Source) -> Result<String, ReadError> {
    if source.len() > DOCUMENT_BYTES {
        let limit = DOCUMENT_BYTES / MIB;
        return Err(ReadError::new(format!(
            "larger than the limit of {limit} MiB; write it as JSON Lines or an array"
        )));
    }
    let mut text = String::new();
    source.text().read_to_string(&mut text).map_err(|error| match error.kind() {
        io::ErrorKind::InvalidData => ReadError::new("it is not UTF-8; save it in that encoding"),
        _ => error.into(),
    })?;
    Ok(text)
}
