//! An XML file as tags and texts. A long text stays in the file, since it may be a whole array.

use std::collections::HashSet;
use std::io::{BufRead, BufReader, Read};

use encoding_rs::{Encoding, UTF_8};
use encoding_rs_io::DecodeReaderBytesBuilder;
use quick_xml::events::{BytesStart, Event as Markup};

use crate::unpack::Spool;
use basemint_model::binary::damaged;
use basemint_model::limits::NESTING;
use basemint_model::{ReadError, Source, lossless_text};

/// A longer text is not held.
const SHORT_BYTES: usize = 64 << 10;
/// An element takes two levels of a document.
const DEEPEST: usize = NESTING / 2 - 2;

pub(crate) enum Event {
    Start {
        name: String,
        attributes: Vec<(String, String)>,
    },
    /// With its entities as they are written. It is never blank.
    Text(Source),
    End,
    DocumentType(String),
    Instruction(String),
}

pub(crate) struct Events {
    /// In UTF-8.
    pub source: Source,
    reader: quick_xml::Reader<Box<dyn BufRead>>,
    open: Vec<String>,
    has_root: bool,
    is_in_empty: bool,
    /// The names of all end tags, once they are needed.
    closed: Option<HashSet<String>>,
}

fn reader(source: &Source) -> quick_xml::Reader<Box<dyn BufRead>> {
    let mut reader = quick_xml::Reader::from_reader(Box::new(BufReader::with_capacity(
        SHORT_BYTES,
        source.stream(),
    )) as Box<dyn BufRead>);
    let config = reader.config_mut();
    (config.check_end_names, config.allow_unmatched_ends, config.allow_dangling_amp) = (false, true, true);
    reader
}

fn declared_encoding(source: &Source) -> Option<&'static Encoding> {
    let mut buffer = Vec::new();
    let Markup::Decl(declaration) =
        reader(&source.slice(0, source.len().min(256)).ok()?).read_event_into(&mut buffer).ok()?
    else {
        return None;
    };
    // The declaration could be read, so the file is not UTF-16, whatever it says.
    Encoding::for_label(&declaration.encoding()?.ok()?).map(Encoding::output_encoding)
}

/// An entity that the file declares itself stays as it is written.
pub(crate) fn unescaped(text: &[u8]) -> String {
    let text = lossless_text(text);
    quick_xml::escape::unescape(&text).map_or_else(|_| text.clone(), Into::into)
}

impl Events {
    pub fn new(source: &Source) -> Result<Self, ReadError> {
        let has_mark = source.read_vec(0, 1).is_ok_and(|first| first[0] >= 0xef);
        let source = match declared_encoding(source).filter(|encoding| *encoding != UTF_8) {
            _ if has_mark => Spool::new(source)?.append(source.text())?,
            None => source.clone(),
            other => Spool::new(source)?
                .append(DecodeReaderBytesBuilder::new().encoding(other).build(source.stream()))?,
        };
        Ok(Self {
            reader: reader(&source),
            source,
            open: Vec::new(),
            has_root: false,
            is_in_empty: false,
            closed: None,
        })
    }

    /// Of what comes next, in `source`.
    pub fn position(&self) -> u64 {
        self.reader.buffer_position()
    }

    pub fn next(&mut self) -> Result<Option<Event>, ReadError> {
        if std::mem::take(&mut self.is_in_empty) {
            return Ok(self.open.pop().map(|_| Event::End));
        }
        let mut buffer = Vec::new();
        loop {
            if let Some(text) = self.text()? {
                return if self.open.is_empty() {
                    Err(damaged("text stands outside its root"))
                } else {
                    Ok(Some(Event::Text(text)))
                };
            }
            let literal = |text: &[u8]| {
                Event::Text(quick_xml::escape::escape(lossless_text(text)).into_owned().into_bytes().into())
            };
            buffer.clear();
            let read = self.reader.read_event_into(&mut buffer).map_err(|error| match error {
                quick_xml::Error::Syntax(_) if self.reader.buffer_position() >= self.source.len() => {
                    ReadError::truncated()
                }
                other => damaged(other),
            });
            return Ok(Some(match read? {
                Markup::Start(tag) if self.is_placeholder(&tag) => literal(&[b"<", &*tag, b">"].concat()),
                Markup::Start(tag) => self.start(&tag)?,
                Markup::Empty(tag) => {
                    self.is_in_empty = true;
                    self.start(&tag)?
                }
                Markup::End(tag) => match self.open.pop() {
                    Some(name) if name == lossless_text(tag.name().as_ref()) => Event::End,
                    name => {
                        return Err(damaged(format_args!("<{}> is not closed", name.unwrap_or_default())));
                    }
                },
                Markup::CData(text) if !text.trim_ascii().is_empty() => literal(&text),
                Markup::DocType(text) => Event::DocumentType(lossless_text(&text)),
                Markup::PI(text) => Event::Instruction(lossless_text(&text)),
                Markup::Eof if self.open.is_empty() && self.has_root => return Ok(None),
                Markup::Eof => return Err(ReadError::truncated()),
                _ => continue,
            }));
        }
    }

    fn start(&mut self, tag: &BytesStart) -> Result<Event, ReadError> {
        if self.open.len() == DEEPEST {
            return Err(ReadError::new(format!(
                "its elements are nested more than {DEEPEST} deep; set `format = \"text\"`"
            )));
        }
        let (name, mut attributes) = (lossless_text(tag.name().as_ref()), Vec::new());
        for attribute in tag.attributes() {
            let attribute = attribute.map_err(damaged)?;
            attributes.push((lossless_text(attribute.key.as_ref()), unescaped(&attribute.value)));
        }
        self.open.push(name.clone());
        self.has_root = true;
        Ok(Event::Start { name, attributes })
    }

    /// What takes the place of a path or a secret, such as `<OUTPUT_DIR>`, is in capitals and is never closed.
    fn is_placeholder(&mut self, tag: &BytesStart) -> bool {
        if self.open.is_empty()
            || !tag.iter().all(|byte| byte.is_ascii_uppercase() || byte.is_ascii_digit() || *byte == b'_')
        {
            return false;
        }
        let closed = self.closed.get_or_insert_with(|| {
            let (mut all, mut names, mut buffer) = (reader(&self.source), HashSet::new(), Vec::new());
            while let Ok(event) = all.read_event_into(&mut buffer)
                && event != Markup::Eof
            {
                if let Markup::End(tag) = event {
                    names.insert(lossless_text(tag.name().as_ref()));
                }
                buffer.clear();
            }
            names
        });
        !closed.contains(&lossless_text(tag))
    }

    /// Reads up to the next tag.
    fn text(&mut self) -> Result<Option<Source>, ReadError> {
        let (start, mut held, mut is_blank) = (self.position(), Vec::new(), true);
        let mut stream = self.reader.stream();
        loop {
            let piece = stream.fill_buf()?;
            let len = memchr::memchr(b'<', piece).unwrap_or(piece.len());
            if len == 0 {
                break;
            }
            is_blank = is_blank && piece[..len].trim_ascii().is_empty();
            (&piece[..len]).take((SHORT_BYTES - held.len()) as u64).read_to_end(&mut held)?;
            stream.consume(len);
        }
        let len = self.position() - start;
        Ok(if is_blank {
            None
        } else if len == held.len() as u64 {
            Some(held.into())
        } else {
            Some(self.source.slice(start, len)?)
        })
    }
}
