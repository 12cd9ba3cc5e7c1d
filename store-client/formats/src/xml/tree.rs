//! The elements of a file whose bulk lies in its texts, as a mesh's does.

use std::collections::BTreeMap;

use super::events::{Event, Events, unescaped};
use basemint_model::binary::damaged;
use basemint_model::budget::Budget;
use basemint_model::limits::LINE_BYTES;
use basemint_model::{ReadError, Source};

/// About what an element takes in memory, beside its attributes.
const ELEMENT_BYTES: u64 = 256;

#[derive(Default)]
pub(crate) struct Element {
    pub name: String,
    pub attributes: BTreeMap<String, String>,
    pub children: Vec<Element>,
    texts: Vec<Source>,
}

impl Element {
    /// Reading stops within the first element named `last`, whose text is then the rest of the file.
    pub fn root(source: &Source, last: &str) -> Result<Self, ReadError> {
        let (mut events, budget, mut open) =
            (Events::new(source)?, Budget::for_metadata(source.len()), vec![Self::default()]);
        let close = |open: &mut Vec<Self>| {
            open.pop()
                .zip(open.last_mut())
                .into_iter()
                .for_each(|(child, parent)| parent.children.push(child))
        };
        while let Some(event) = events.next()? {
            match event {
                Event::Start { name, attributes } => {
                    budget.spend(ELEMENT_BYTES + 64 * attributes.len() as u64)?;
                    let rest = (name == last)
                        .then(|| {
                            events.source.slice(events.position(), events.source.len() - events.position())
                        })
                        .transpose()?;
                    open.push(Self {
                        name,
                        attributes: attributes.into_iter().collect(),
                        children: Vec::new(),
                        texts: Vec::from_iter(rest.clone()),
                    });
                    if rest.is_some() {
                        (1..open.len()).for_each(|_| close(&mut open));
                        break;
                    }
                }
                Event::Text(text) => {
                    open.last_mut().into_iter().for_each(|element| element.texts.push(text.clone()))
                }
                Event::End => close(&mut open),
                Event::DocumentType(_) | Event::Instruction(_) => {}
            }
        }
        let roots = open.pop().map(|document| document.children).unwrap_or_default();
        <[Self; 1]>::try_from(roots).map(|[root]| root).map_err(|_| damaged("it has several roots"))
    }

    pub fn get(&self, attribute: &str) -> Option<&str> {
        self.attributes.get(attribute).map(|value| value.trim())
    }

    pub fn named<'e>(&'e self, name: &'e str) -> impl Iterator<Item = &'e Self> {
        self.children.iter().filter(move |child| child.name == name)
    }

    /// The numbers of an attribute, if it is there.
    pub fn numbers<T: std::str::FromStr>(&self, attribute: &str) -> Result<Option<Vec<T>>, ReadError> {
        let parse = |text: &str| text.split_whitespace().map(str::parse).collect::<Result<_, _>>();
        self.get(attribute)
            .map(parse)
            .transpose()
            .map_err(|_| damaged(format_args!("<{}> has an invalid {attribute}", self.name)))
    }

    pub fn count(&self, attribute: &str) -> Result<Option<u64>, ReadError> {
        Ok(self.numbers(attribute)?.and_then(|counts| counts.into_iter().reduce(u64::saturating_mul)))
    }

    /// Its text, as it is written.
    pub fn content(&self) -> Result<Source, ReadError> {
        match &self.texts[..] {
            [only] => Ok(only.clone()),
            several => Ok(several
                .iter()
                .map(|text| text.read_whole(LINE_BYTES))
                .collect::<Result<Vec<_>, _>>()?
                .concat()
                .into()),
        }
    }

    pub fn text(&self) -> Result<String, ReadError> {
        Ok(unescaped(self.content()?.read_whole(LINE_BYTES)?.trim_ascii()))
    }

    /// Nothing may go uncompared for being unknown.
    pub fn require_only(&self, names: &[&str]) -> Result<(), ReadError> {
        let Some(other) = self.children.iter().find(|child| !names.contains(&child.name.as_str())) else {
            return Ok(());
        };
        Err(ReadError::new(format!(
            "<{}> within <{}> cannot be read; set `format = \"xml\"`",
            other.name, self.name
        )))
    }
}
