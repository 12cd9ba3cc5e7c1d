//! Redacts JSON as it streams. All else keeps its bytes, and the file need not be valid.

use std::collections::HashMap;
use std::io::{self, BufReader, Read, Write};

use basemint_config::client::{Redaction, Target};

use super::rewrite::{Rewrite, Seen};

pub struct JsonRedaction<'a> {
    /// Those with a `key` apply.
    pub rules: &'a [&'a Redaction],
    /// For each string, keys too.
    pub in_strings: Vec<Box<dyn Rewrite + 'a>>,
}

/// A list or an object that is still open.
#[derive(Default)]
struct Open {
    is_object: bool,
    /// Its own path's length.
    path: usize,
    /// What each rewritten key was.
    keys: HashMap<Vec<u8>, Vec<u8>>,
}

impl Rewrite for JsonRedaction<'_> {
    fn stream(&self, reader: &mut dyn Read, writer: &mut dyn Write) -> io::Result<Seen> {
        let mut bytes = BufReader::with_capacity(1 << 16, reader).bytes();
        // The path has a `/` before each key. A list adds nothing to it.
        let (mut open, mut path, mut expects_key) = (Vec::<Open>::new(), String::new(), false);
        let (mut next, mut seen) = (bytes.next().transpose()?, Seen::Unchanged);
        while let Some(byte) = next.take() {
            if byte == 0 {
                return Ok(Seen::Binary);
            }
            let (mut old, mut new) = (Vec::new(), None);
            match byte {
                b'"' => {
                    old = string_after_quote(&mut bytes)?;
                    new = self.string(&old)?;
                    if let Some(object) = open.last_mut().filter(|_| std::mem::take(&mut expects_key)) {
                        path.truncate(object.path);
                        path.extend(["/", &String::from_utf8_lossy(&unquoted(&old)).replace('.', "/")]);
                        self.keep_apart(object, &old, new.as_ref().unwrap_or(&old))?;
                    }
                }
                b'{' | b'[' => {
                    expects_key = byte == b'{';
                    open.push(Open { is_object: expects_key, path: path.len(), ..Open::default() });
                }
                b'}' | b']' => path.truncate(open.pop().map_or(0, |closed| closed.path)),
                b',' => expects_key = open.last().is_some_and(|open| open.is_object),
                b':' if let Some(rule) = self.rule_for(&path) => {
                    let value;
                    (value, next) = value_after_colon(&mut bytes)?;
                    let (start, end) =
                        (value.len() - value.trim_ascii_start().len(), value.trim_ascii_end().len());
                    let replacement = quoted(rule.replacement().as_bytes());
                    new = Some([b":", &value[..start], &replacement, &value[end.max(start)..]].concat());
                    old = [b":", &value[..]].concat();
                }
                _ => {}
            }
            if new.as_ref().is_some_and(|new| *new != old) {
                seen = Seen::Changed;
            }
            writer.write_all(if old.is_empty() {
                std::slice::from_ref(&byte)
            } else {
                new.as_ref().unwrap_or(&old)
            })?;
            if next.is_none() {
                next = bytes.next().transpose()?;
            }
        }
        Ok(seen)
    }
}

impl JsonRedaction<'_> {
    fn rule_for(&self, path: &str) -> Option<&Redaction> {
        let path = path.strip_prefix('/')?;
        self.rules
            .iter()
            .copied()
            .find(|rule| matches!(&rule.target, Target::Key(glob) if glob.is_match(path)))
    }

    /// A string with its quotes, if it changes.
    fn string(&self, token: &[u8]) -> io::Result<Option<Vec<u8>>> {
        let (mut text, mut changed) = (unquoted(token), false);
        for rewrite in &self.in_strings {
            if let Some(rewritten) = rewrite.rewrite_bytes(&text)? {
                (text, changed) = (rewritten, true);
            }
        }
        Ok(changed.then(|| quoted(&text)))
    }

    fn keep_apart(&self, object: &mut Open, old: &[u8], new: &[u8]) -> io::Result<()> {
        if self.in_strings.is_empty()
            || object.keys.insert(new.into(), old.into()).is_none_or(|other| other == old)
        {
            return Ok(());
        }
        Err(io::Error::other(format!(
            "placeholders and redaction turn two keys into `{}`; narrow the `redact` rule, so that no value is lost",
            String::from_utf8_lossy(&unquoted(new))
        )))
    }
}

type Bytes<'a> = &'a mut dyn Iterator<Item = io::Result<u8>>;

/// With both its quotes.
fn string_after_quote(bytes: Bytes) -> io::Result<Vec<u8>> {
    let (mut token, mut is_escaped) = (vec![b'"'], false);
    for byte in bytes {
        let byte = byte?;
        token.push(byte);
        if byte == b'"' && !is_escaped {
            break;
        }
        is_escaped = byte == b'\\' && !is_escaped;
    }
    Ok(token)
}

/// A member's value with the spaces around it, and the byte that ends it.
fn value_after_colon(bytes: Bytes) -> io::Result<(Vec<u8>, Option<u8>)> {
    let (mut value, mut depth) = (Vec::new(), 0_usize);
    while let Some(byte) = bytes.next().transpose()? {
        match byte {
            b',' | b'}' | b']' if depth == 0 => return Ok((value, Some(byte))),
            b'"' => value.extend(string_after_quote(bytes)?),
            _ => value.push(byte),
        }
        depth = depth + usize::from(b"{[".contains(&byte)) - usize::from(b"}]".contains(&byte));
    }
    Ok((value, None))
}

fn unquoted(token: &[u8]) -> Vec<u8> {
    let as_written = || token[1..].strip_suffix(b"\"").unwrap_or(&token[1..]).to_vec();
    serde_json::from_slice::<String>(token).map_or_else(|_| as_written(), String::into_bytes)
}

fn quoted(text: &[u8]) -> Vec<u8> {
    serde_json::Value::from(String::from_utf8_lossy(text)).to_string().into_bytes()
}
