//! XML as a document: an element's attributes and children are its members, and numbers are found in both.
//!
//! - Counts: elements, attributes and text.
//! - Does not count: comments, and the order of attributes.
//! - Refused: a document past the limits of size and nesting.
//!
//! It is read as text if a rule for it selects or leaves out lines.

mod events;
mod tree;

use std::collections::{BTreeMap, BTreeSet};

pub(crate) use tree::Element;

use basemint_model::json::Value;
use basemint_model::limits::{JSON_BYTES, MIB};
use basemint_model::prose::Pieces;
use basemint_model::{
    Document, Format, Node, Probe, ReadError, ReadRules, Source, list_text, lossless_text, number,
    object_text,
};
use events::{Event, Events, unescaped};

const TEXT: &str = "#text";
/// The order of an element's children, where their names differ.
const ORDER: &str = "#order";

pub(super) struct Xml;

/// The name of the first element, if `head` starts as XML does.
pub(crate) fn root_name(head: &[u8]) -> Option<&[u8]> {
    let start =
        head.strip_prefix("\u{feff}".as_bytes()).unwrap_or(head).trim_ascii_start().strip_prefix(b"<")?;
    let tag =
        start.split(|byte| *byte == b'<').find(|tag| tag.first().is_some_and(u8::is_ascii_alphabetic))?;
    tag.split(|byte| byte.is_ascii_whitespace() || b"/>".contains(byte)).next()
}

/// An attribute of the first element, if `head` holds all of its tag.
pub(crate) fn root_attribute(head: &[u8], name: &str) -> Option<String> {
    let Event::Start { attributes, .. } = Events::new(&head.to_vec().into()).ok()?.next().ok()?? else {
        return None;
    };
    attributes.into_iter().find(|(own, _)| own == name).map(|(_, value)| value.trim().into())
}

impl Format for Xml {
    fn id(&self) -> &'static str {
        "xml"
    }

    fn name(&self) -> Option<&'static str> {
        Some("XML")
    }

    fn extensions(&self) -> &'static [&'static str] {
        &["xml"]
    }

    fn has_signature(&self, probe: &Probe) -> bool {
        probe.head.strip_prefix("\u{feff}".as_bytes()).unwrap_or(probe.head).starts_with(b"<?xml")
    }

    fn read(&self, source: &Source, _: &ReadRules) -> Result<Node, ReadError> {
        if source.len() > JSON_BYTES {
            return Err(ReadError::new(format!(
                "it is larger than the limit of {} MiB; set `format = \"text\"`",
                JSON_BYTES / MIB
            )));
        }
        let (mut events, mut outer, mut own) = (Events::new(source)?, Vec::new(), Open::default());
        while let Some(event) = events.next()? {
            match event {
                Event::Start { name, attributes } => {
                    outer.push((name, std::mem::replace(&mut own, Open { attributes, ..Open::default() })))
                }
                Event::Text(text) => {
                    if let Some((child, _)) =
                        own.order.last().filter(|(last, _)| last != TEXT && !own.text.is_empty())
                    {
                        own.text.push_str(&format!("<{child}> "));
                    }
                    own.follow(TEXT);
                    own.text.extend([unescaped(&text.read_whole(JSON_BYTES)?), " ".into()]);
                }
                Event::DocumentType(text) => own.attributes.push(("#doctype".into(), text)),
                Event::Instruction(text) => {
                    own.children
                        .entry("#instruction".into())
                        .or_default()
                        .push(worded(text.as_bytes()).to_string().into());
                }
                Event::End => {
                    let Some((name, parent)) = outer.pop() else { break };
                    let child = std::mem::replace(&mut own, parent).into_json();
                    own.follow(&name);
                    own.children.entry(name).or_default().push(child);
                }
            }
        }
        let mut document = Document::parse(own.into_json()).map_err(ReadError::new)?;
        document.is_as_printed = false;
        Ok(Node::Document(document))
    }
}

/// An element that has not ended.
#[derive(Default)]
struct Open {
    attributes: Vec<(String, String)>,
    /// As JSON, by name.
    children: BTreeMap<String, Vec<Vec<u8>>>,
    text: String,
    /// Each run of children of one name, and its length.
    order: Vec<(String, u64)>,
}

impl Open {
    fn follow(&mut self, name: &str) {
        match self.order.last_mut() {
            Some((last, count)) if last == name => *count += 1,
            _ => self.order.push((name.into(), 1)),
        }
    }

    fn into_json(self) -> Vec<u8> {
        let json = |value: Value| value.to_string().into_bytes();
        if self.attributes.is_empty() && self.children.is_empty() {
            return json(worded(self.text.as_bytes()));
        }
        let mut members = BTreeMap::from_iter(
            self.attributes.into_iter().map(|(name, value)| (name, json(worded(value.as_bytes())))),
        );
        members.extend((!self.text.is_empty()).then(|| (TEXT.into(), json(worded(self.text.as_bytes())))));
        // Where each name has one run, its list shows how long that is.
        let alternates =
            self.order.len() > BTreeSet::from_iter(self.order.iter().map(|(name, _)| name)).len();
        let runs = self.order.iter().map(|(name, count)| {
            if alternates && *count > 1 && name != TEXT { format!("{name}*{count}") } else { name.clone() }
        });
        members.extend(
            (self.order.len() > 1).then(|| (ORDER.into(), json(Vec::from_iter(runs).join(" ").into()))),
        );
        for (name, mut all) in self.children {
            let name = if members.contains_key(&name) { format!("<{name}>") } else { name };
            members.insert(name, if all.len() == 1 { all.remove(0) } else { list_text(all) });
        }
        object_text(members)
    }
}

/// A number, a string, or else a list of the numbers in a text and of the words between them.
pub(crate) fn worded(text: &[u8]) -> Value {
    let words =
        |words: &[u8]| Value::from(Vec::from_iter(lossless_text(words).split_ascii_whitespace()).join(" "));
    if number::parse(text.trim_ascii()).is_some() && number::has_telling_zeros(text.trim_ascii()) {
        return words(text);
    }
    let (mut pieces, mut items) = (Pieces(text), Vec::new());
    loop {
        let (before, number) = pieces.advance();
        items.extend((!before.trim_ascii().is_empty()).then(|| words(before)));
        match number {
            Some(number) => items.push(number.into()),
            None if items.len() > 1 => return Value::Array(items),
            None => return items.pop().unwrap_or_else(|| "".into()),
        }
    }
}
