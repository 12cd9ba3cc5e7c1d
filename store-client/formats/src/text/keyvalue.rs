//! Lines of `key=value`, each of which may end in `:::` and a relative tolerance of its own.
//!
//! - Counts: each key's value: a number, `True`, `False`, `None`, or else a string. A key ends at the first
//!   `=`.
//! - Does not count: the order of lines, blank lines and `#` comments.
//! - Refused: a duplicate key, and a bad or negative tolerance.

use std::collections::HashMap;

use super::lines::Lines;
use basemint_model::json::Value;
use basemint_model::limits::{DOCUMENT_BYTES, MIB};
use basemint_model::{Document, Format, Group, Node, ReadError, ReadRules, Source, lossless_text, number};

pub(crate) struct KeyValue;

impl Format for KeyValue {
    fn id(&self) -> &'static str {
        "keyvalue"
    }

    fn read(&self, source: &Source, rules: &ReadRules) -> Result<Node, ReadError> {
        if source.len() > DOCUMENT_BYTES {
            let limit = DOCUMENT_BYTES / MIB;
            return Err(ReadError::new(format!("larger than the limit of {limit} MiB; write it as a table")));
        }
        let (mut lines, mut group, mut seen) = (Lines::new(source, rules), Group::default(), HashMap::new());
        while let Some(line) = lines.next()? {
            let text = lossless_text(line.text);
            if text.trim_start().starts_with('#') {
                continue;
            }
            let refuse = |cause: String| ReadError::new(cause).within(line.quoted());
            let (written, document) = entry(&text).map_err(refuse)?;
            if rules.naming.ignores(written) {
                continue;
            }
            let name = rules.naming.canonical(written).to_owned();
            if let Some(earlier) = seen.insert(name.clone(), line.number) {
                return Err(refuse(format!("line {earlier} has the same key; keep one of them")));
            }
            group.members.insert(name, Node::Document(document));
        }
        Ok(Node::Group(group))
    }
}

fn entry(text: &str) -> Result<(&str, Document), String> {
    let Some((key, rest)) = text.split_once('=').filter(|(key, _)| !key.trim().is_empty()) else {
        return Err("it is not `key=value`; start it with `#`, or drop it with `ignore_lines`".into());
    };
    let (written, tolerance) = rest.rsplit_once(":::").unwrap_or((rest, ""));
    let rtol = match tolerance.trim() {
        "" => 0.0,
        text => number::parse(text.as_bytes())
            .map(|number| number.to_f64())
            .filter(|rtol| rtol.is_finite() && *rtol >= 0.0)
            .ok_or("what follows `:::` must be a tolerance such as 1e-6, not below 0, or nothing")?,
    };
    let written = written.trim();
    let as_printed = number::parse(written.as_bytes()).and_then(|_| Document::parse(written.into()).ok());
    let mut document = as_printed.unwrap_or_else(|| Document::from(&value(written)));
    document.rtol = (rtol > 0.0).then_some(rtol);
    Ok((key.trim(), document))
}

fn value(text: &str) -> Value {
    match text {
        "True" => true.into(),
        "False" => false.into(),
        "None" => Value::Null,
        _ if number::has_telling_zeros(text.as_bytes()) => text.into(),
        _ => number::parse(text.as_bytes()).map_or_else(|| text.into(), Value::from),
    }
}
