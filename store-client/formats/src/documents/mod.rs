//! JSON, JSON Lines and TOML.
//!
//! - Counts: every member, and the order of lists and lines. Dates are text. JSON may hold `NaN` and
//!   `Infinity`, and a `.json` file with one document a line is JSON Lines.
//! - Does not count: the order of members, layout and comments.
//! - Refused: a duplicate key.

pub(crate) mod yaml;

use std::io::{self, Read};

use crate::text::lines::Lines;
use basemint_model::json::{self, ParseError, Value};
use basemint_model::limits::{DOCUMENT_BYTES, JSON_BYTES, MIB};
use basemint_model::{
    Cell, Column, Document, Format, Frame, Line, Node, ReadError, ReadRules, RowKind, Rows, Scan, Source,
    Tree,
};

pub(crate) struct Json;

impl Format for Json {
    fn id(&self) -> &'static str {
        "json"
    }

    fn name(&self) -> Option<&'static str> {
        Some("JSON")
    }

    fn extensions(&self) -> &'static [&'static str] {
        &["json", "geojson"]
    }

    fn read(&self, source: &Source, rules: &ReadRules) -> Result<Node, ReadError> {
        // One document cannot go on after a line that is a whole list or object.
        let start = crate::unpack::head(source.text())?;
        let is_whole = |line: &[u8]| json::check(line).is_ok() && !Tree::of_valid(line).is_scalar();
        let has_more = |end: usize| is_whole(&start[..end]) && !start[end..].trim_ascii().is_empty();
        if memchr::memchr(b'\n', &start).is_some_and(has_more) {
            return JsonLines.read(source, rules);
        }
        match Document::parse(whole_text(source, JSON_BYTES)?.into_bytes()) {
            Ok(document) => Ok(Node::Document(document)),
            Err(_) if matches!(Lines::new(source, rules).next(), Ok(Some(first)) if is_whole(first.text)) => {
                JsonLines.read(source, rules)
            }
            Err(error) => Err(ReadError::new(error)),
        }
    }
}

pub(crate) struct JsonLines;

impl Format for JsonLines {
    fn id(&self) -> &'static str {
        "jsonl"
    }

    fn extensions(&self) -> &'static [&'static str] {
        &["jsonl", "ndjson"]
    }

    fn read(&self, source: &Source, rules: &ReadRules) -> Result<Node, ReadError> {
        let root = Column { name: Some(String::new()), ..Column::default() };
        Ok(Node::Frame(Frame::new(RowKind::Trees, vec![root], Trees(source.clone(), rules.clone()))))
    }
}

struct Trees(Source, ReadRules);

impl Rows for Trees {
    fn scan(&self) -> Box<dyn Scan + '_> {
        Box::new(Lines::new(&self.0, &self.1))
    }

    fn split<'r>(&self, row: Line<'r>, cells: &mut Vec<Cell<'r>>) -> Result<(), ReadError> {
        json::check(row.text).map_err(|error| {
            ReadError::new(ParseError { line: row.number as usize, ..error })
                .within("cannot be read as JSON Lines")
        })?;
        cells.push(Tree::of_valid(row.text).cell());
        Ok(())
    }
}

/// It is checked as JSON is, so that the same limits hold.
fn document(value: Value) -> Result<Node, ReadError> {
    Document::parse(value.to_string().into_bytes())
        .map(|mut document| {
            document.is_as_printed = false;
            Node::Document(document)
        })
        .map_err(|error| ReadError::new(error.cause))
}

pub(crate) struct Toml;

impl Format for Toml {
    fn id(&self) -> &'static str {
        "toml"
    }

    fn name(&self) -> Option<&'static str> {
        Some("TOML")
    }

    fn extensions(&self) -> &'static [&'static str] {
        &["toml"]
    }

    fn read(&self, source: &Source, _: &ReadRules) -> Result<Node, ReadError> {
        let text = whole_text(source, DOCUMENT_BYTES)?;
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

fn whole_text(source: &Source, limit: u64) -> Result<String, ReadError> {
    if source.len() > limit {
        let limit = limit / MIB;
        return Err(ReadError::new(format!(
            "larger than the limit of {limit} MiB; write it as JSON Lines or an array"
        )));
    }
    let mut text = String::with_capacity(source.len() as usize + 1);
    source.text().read_to_string(&mut text).map_err(|error| match error.kind() {
        io::ErrorKind::InvalidData => ReadError::new("it is not UTF-8; save it in that encoding"),
        _ => error.into(),
    })?;
    Ok(text)
}
