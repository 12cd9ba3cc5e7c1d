//! A tree of lists and objects, held as JSON text and walked in place, so that it takes no more memory
//! than its file.

use std::borrow::Cow;

use super::{Cell, number};
use crate::json::{self, ParseError, Value};

#[derive(Clone)]
pub struct Document {
    /// Always valid, which is why a [`Tree`] needs no checks.
    text: Vec<u8>,
    /// A relative tolerance that the file itself gives these values.
    pub rtol: Option<f64>,
    /// Its numbers have the digits that the file gives them.
    pub is_as_printed: bool,
}

impl Document {
    pub fn parse(text: Vec<u8>) -> Result<Self, ParseError> {
        json::check(&text)?;
        Ok(Self { text, rtol: None, is_as_printed: true })
    }

    /// `text` is put together from the parts of valid documents.
    pub fn replace(&mut self, text: Vec<u8>) {
        debug_assert!(json::check(&text).is_ok());
        self.text = text;
    }

    pub fn value(&self) -> Value {
        self.root().value()
    }

    pub fn root(&self) -> Tree<'_> {
        Tree::of_valid(&self.text)
    }
}

impl From<&Value> for Document {
    fn from(value: &Value) -> Self {
        Self { text: value.to_string().into_bytes(), rtol: None, is_as_printed: false }
    }
}

/// One value of a document, with all that it holds.
#[derive(Clone, Copy, PartialEq)]
pub struct Tree<'a>(&'a [u8]);

impl<'a> Tree<'a> {
    /// `text` has passed [`json::check`], or was written from a [`Value`].
    pub fn of_valid(text: &'a [u8]) -> Self {
        Self(text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text).trim_ascii())
    }

    pub fn text(self) -> &'a [u8] {
        self.0
    }

    pub fn is_object(self) -> bool {
        self.0.starts_with(b"{")
    }

    pub fn is_list(self) -> bool {
        self.0.starts_with(b"[")
    }

    pub fn is_scalar(self) -> bool {
        !self.is_object() && !self.is_list()
    }

    /// The type's name, for messages.
    pub fn kind(self) -> &'static str {
        match self.0.first() {
            Some(b'{') => "object",
            Some(b'[') => "list",
            _ => self.value().kind(),
        }
    }

    pub fn value(self) -> Value {
        json::parse(self.0).unwrap_or(Value::Null)
    }

    #[inline]
    pub fn cell(self) -> Cell<'a> {
        match self.0 {
            [b'"', text @ .., b'"'] if !text.contains(&b'\\') => Cell::Text(text),
            b"true" => Cell::Bool(true),
            b"false" => Cell::Bool(false),
            text => number::parse(text).map_or(Cell::Tree(self), |number| Cell::printed(number, text)),
        }
    }

    /// A list's items; or an object's names and values, in turn.
    pub fn items(self) -> impl Iterator<Item = Self> {
        let mut rest = if self.is_scalar() { &[][..] } else { &self.0[1..self.0.len() - 1] };
        std::iter::from_fn(move || {
            let start = rest.iter().position(|byte| !matches!(byte, b',' | b':' | ..=b' '))?;
            let item;
            (item, rest) = rest[start..].split_at(value_length(&rest[start..]));
            Some(Self(item))
        })
    }

    /// Visits what nested lists hold, or else this value itself.
    pub fn each_leaf(self, visit: &mut dyn FnMut(Self)) {
        if self.is_list() { self.items().for_each(|item| item.each_leaf(visit)) } else { visit(self) }
    }

    /// An object's members, sorted by name.
    pub fn members(self) -> Vec<(Cow<'a, str>, Self)> {
        let name = |name: Self| match name.cell() {
            Cell::Text(plain) => String::from_utf8_lossy(plain),
            escaped => escaped.text().into(),
        };
        let mut items = self.items();
        let mut members = Vec::from_iter(std::iter::from_fn(|| Some((name(items.next()?), items.next()?))));
        members.sort_unstable_by(|one, other| one.0.cmp(&other.0));
        members
    }
}

/// Of the value that `text` starts with.
fn value_length(text: &[u8]) -> usize {
    if !matches!(text[0], b'"' | b'[' | b'{') {
        return text.iter().position(|byte| matches!(byte, b',' | ..=b' ')).unwrap_or(text.len());
    }
    let (mut depth, mut in_string, mut at) = (0_usize, false, 0);
    while at < text.len() {
        match (text[at], in_string) {
            (b'\\', true) => at += 1,
            (b'"', _) => in_string = !in_string,
            (b'[' | b'{', false) => depth += 1,
            (b']' | b'}', false) => depth -= 1,
            _ => {}
        }
        at += 1;
        if depth == 0 && !in_string {
            break;
        }
    }
    at
}

/// The text of a list whose items are given as text.
pub fn list_text(items: impl IntoIterator<Item = impl AsRef<[u8]>>) -> Vec<u8> {
    let mut text = vec![b'['];
    for item in items {
        text.extend((text.len() > 1).then_some(b','));
        text.extend_from_slice(item.as_ref());
    }
    text.push(b']');
    text
}

/// The same for an object.
pub fn object_text(members: impl IntoIterator<Item = (impl AsRef<str>, impl AsRef<[u8]>)>) -> Vec<u8> {
    let members = members.into_iter();
    let mut text = list_text(members.map(|(name, value)| {
        [Value::from(name.as_ref()).to_string().as_bytes(), b":", value.as_ref()].concat()
    }));
    let last = text.len() - 1;
    (text[0], text[last]) = (b'{', b'}');
    text
}
