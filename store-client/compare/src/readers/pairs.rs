//! Lines of `key=value`, each of which may end in `:::` and a relative tolerance of its own.

use std::collections::BTreeMap;

use super::table::cell_text;
use super::text::{Lines, number};
use crate::json::Value;
use crate::limits::{DOCUMENT_BYTES, MIB};
use crate::rules::FileRules;
use crate::{ReadError, Source};

pub(crate) struct Entry {
    pub value: Value,
    /// None where it is absent, empty or zero.
    pub rtol: Option<f64>,
    line: u64,
}

pub(crate) fn read(source: &Source, rules: &FileRules) -> Result<BTreeMap<String, Entry>, ReadError> {
    if source.len() > DOCUMENT_BYTES {
        let limit = DOCUMENT_BYTES / MIB;
        return Err(ReadError::new(format!("larger than the limit of {limit} MiB; write it as a table")));
    }
    let (mut lines, naming, mut entries) = (Lines::new(source, rules), rules.naming(), BTreeMap::new());
    while let Some(line) = lines.next()? {
        let text = cell_text(line.text);
        if text.trim_start().starts_with('#') {
            continue;
        }
        let refuse = |cause: String| ReadError::new(cause).within(line.quoted());
        let (key, entry) = entry(&text, line.number).map_err(refuse)?;
        if !naming.ignores(key)
            && let Some(Entry { line, .. }) = entries.insert(naming.canonical(key).to_owned(), entry)
        {
            return Err(refuse(format!("line {line} has the same key; keep one of them")));
        }
    }
    Ok(entries)
}

fn entry(text: &str, line: u64) -> Result<(&str, Entry), String> {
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
    Ok((key.trim(), Entry { value: value(written.trim()), rtol: (rtol > 0.0).then_some(rtol), line }))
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
