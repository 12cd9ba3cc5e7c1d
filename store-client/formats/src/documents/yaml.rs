//! YAML, built from the parser's events: reading it through serde would drop tags, and round the
//! numbers that do not fit a machine type.
//!
//! - Counts: what version 1.2 reads, so `no` is a word, with aliases and `<<` resolved. A custom tag is a
//!   key, and several documents make a list.
//! - Does not count: the order of members, layout and comments.
//! - Refused: a duplicate key, and aliases that expand past their limit.

use std::collections::HashMap;

use granit_parser::{Event, Parser, ScalarStyle, StrInput, Tag};

use super::{document, whole_text};
use basemint_model::json::{Object, Value};
use basemint_model::limits::{DOCUMENT_BYTES, NESTING, YAML_ALIAS_BYTES};
use basemint_model::number;
use basemint_model::{Format, Node, Number, ReadError, ReadRules, Source};

/// Python's limit too: longer integers take quadratic time, so they stay text.
const MOST_DIGITS: usize = 4300;

pub(crate) struct Yaml;

impl Format for Yaml {
    fn id(&self) -> &'static str {
        "yaml"
    }

    fn name(&self) -> Option<&'static str> {
        Some("YAML")
    }

    fn extensions(&self) -> &'static [&'static str] {
        &["yaml", "yml"]
    }

    /// Several documents make a list.
    fn read(&self, source: &Source, _: &ReadRules) -> Result<Node, ReadError> {
        let text = whole_text(source, DOCUMENT_BYTES)?;
        let mut builder =
            Builder { parser: Parser::new_from_str(&text), anchors: HashMap::new(), copied: 0, line: 1 };
        let documents = builder.items(0)?;
        document(<[Value; 1]>::try_from(documents).map_or_else(Value::Array, |[only]| only))
    }
}

struct Builder<'a> {
    parser: Parser<'a, StrInput<'a>>,
    anchors: HashMap<usize, Value>,
    /// The memory that anchors and aliases have taken.
    copied: u64,
    line: usize,
}

impl Builder<'_> {
    fn items(&mut self, depth: usize) -> Result<Vec<Value>, ReadError> {
        std::iter::from_fn(|| self.value(depth).transpose()).collect()
    }

    /// None at the end of the enclosing list, mapping or file.
    fn value(&mut self, depth: usize) -> Result<Option<Value>, ReadError> {
        self.require_depth(depth)?;
        let (value, anchor, tag) = loop {
            let Some((event, span)) = self.parser.next().transpose().map_err(ReadError::new)? else {
                return Ok(None);
            };
            self.line = span.start.line();
            match event {
                Event::SequenceEnd { .. } | Event::MappingEnd { .. } => return Ok(None),
                Event::Alias { anchor_id, .. } => return self.alias(anchor_id, depth).map(Some),
                Event::SequenceStart { anchor_id, tag, .. } => {
                    break (self.items(depth + 1)?.into(), anchor_id, tag);
                }
                Event::MappingStart { anchor_id, tag, .. } => {
                    break (self.members(depth + 1)?.into(), anchor_id, tag);
                }
                Event::Scalar { value, style, anchor_id, tag, .. } => {
                    let is_text = match tag.as_deref().and_then(Tag::core_suffix) {
                        Some(suffix) => suffix == "str",
                        None => !matches!(style, ScalarStyle::Plain { .. }),
                    };
                    break (if is_text { value.as_ref().into() } else { scalar(&value) }, anchor_id, tag);
                }
                _ => {}
            }
        };
        let value = match tag.filter(|tag| tag.core_suffix().is_none()) {
            Some(tag) => Object::from([(tag.original(), value)]).into(),
            None => value,
        };
        if anchor != 0 {
            self.charge(measure(&value).0)?;
            self.anchors.insert(anchor, value.clone());
        }
        Ok(Some(value))
    }

    fn members(&mut self, depth: usize) -> Result<Object, ReadError> {
        let (mut members, mut merged) = (Object::new(), Vec::new());
        while let Some(key) = self.value(depth)? {
            let name = match key {
                Value::String(name) => name,
                // The spelling of a key within a key doubles its escapes at each level.
                _ if has_mapping(&key) => {
                    return Err(self.error("a key holds a mapping; set `format = \"text\"`"));
                }
                _ => key.to_string(),
            };
            if members.contains_key(&name) {
                return Err(self.error(format!("duplicate key {name:?}")));
            }
            match self.value(depth)?.unwrap_or(Value::Null) {
                Value::Array(sources) if name == "<<" => merged.extend(sources),
                source if name == "<<" => merged.push(source),
                member => drop(members.insert(name, member)),
            }
        }
        for source in merged {
            let Value::Object(source) = source else {
                return Err(self.error("`<<` can merge only mappings"));
            };
            for (name, member) in source {
                members.entry(name).or_insert(member);
            }
        }
        Ok(members)
    }

    fn alias(&mut self, anchor: usize, depth: usize) -> Result<Value, ReadError> {
        let value =
            self.anchors.get(&anchor).cloned().ok_or_else(|| self.error("an alias refers to itself"))?;
        let (bytes, levels) = measure(&value);
        self.charge(bytes)?;
        self.require_depth(depth + levels)?;
        Ok(value)
    }

    fn charge(&mut self, bytes: u64) -> Result<(), ReadError> {
        self.copied += bytes;
        if self.copied > YAML_ALIAS_BYTES {
            return Err(
                self.error(format!("aliases expand beyond the limit of {} MiB", YAML_ALIAS_BYTES >> 20))
            );
        }
        Ok(())
    }

    fn require_depth(&self, depth: usize) -> Result<(), ReadError> {
        if depth > NESTING {
            Err(self.error(format!("nested deeper than the limit of {NESTING} levels")))
        } else {
            Ok(())
        }
    }

    fn error(&self, cause: impl std::fmt::Display) -> ReadError {
        ReadError::new(format!("line {}: {cause}", self.line))
    }
}

/// `y`, `n`, `on` and the like stay words, as in YAML 1.2, and so does an id such as `007` or `2024_01`.
fn scalar(text: &str) -> Value {
    let digits = text.strip_prefix(['+', '-']).unwrap_or(text);
    match text.to_ascii_lowercase().as_str() {
        "" | "~" | "null" => Value::Null,
        "true" => true.into(),
        "false" => false.into(),
        ".nan" => f64::NAN.into(),
        ".inf" | "+.inf" => f64::INFINITY.into(),
        "-.inf" => f64::NEG_INFINITY.into(),
        _ => match number::parse(text.as_bytes()) {
            Some(Number::Float(float)) => float.into(),
            _ if digits.contains('_') => text.into(),
            _ if digits.len() > MOST_DIGITS || (digits.len() > 1 && digits.starts_with('0')) => text.into(),
            _ => text.parse().map_or_else(|_| text.into(), Value::Int),
        },
    }
}

fn has_mapping(value: &Value) -> bool {
    let is_tag = |name: &str| name.starts_with('!');
    match value {
        Value::Array(items) => items.iter().any(has_mapping),
        Value::Object(members) => members.iter().any(|(name, member)| !is_tag(name) || has_mapping(member)),
        _ => false,
    }
}

/// Roughly the memory of a value, and its levels of nesting.
fn measure(value: &Value) -> (u64, usize) {
    const OWN: u64 = size_of::<Value>() as u64;
    /// The least that a map allocates.
    const MAP: u64 = 640;
    let add =
        |(bytes, levels): (u64, usize), (more, below): (u64, usize)| (bytes + more, levels.max(below + 1));
    match value {
        Value::String(text) => (OWN + text.len() as u64, 0),
        Value::Int(integer) => (OWN + integer.bits() / 8, 0),
        Value::Array(items) => items.iter().map(measure).fold((OWN, 1), add),
        Value::Object(members) => {
            let names: u64 = members.keys().map(|name| OWN + name.len() as u64).sum();
            members.values().map(measure).fold((MAP + names, 1), add)
        }
        _ => (OWN, 0),
    }
}
