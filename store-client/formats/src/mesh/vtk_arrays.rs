//! The arrays of VTK's XML files: printed, in base64 or raw; inline or appended; and compressed in blocks.

use std::io::{self, BufRead, Read, Write};

use base64::Engine;
use base64::engine::general_purpose::{STANDARD, STANDARD_NO_PAD};

use super::printed;
use crate::dtype::{self, Dtype};
use crate::xml::{Element, worded};
use basemint_codecs::Codec;
use basemint_model::binary::{damaged, unsupported};
use basemint_model::budget::Budget;
use basemint_model::json::Value;
use basemint_model::limits::{PIECE_BYTES, declared_bytes};
use basemint_model::rearranged::reshaped;
use basemint_model::{Array, ElementType, ReadError, Source, lossless_text};

pub(super) const APPENDED: &str = "AppendedData";

pub(super) struct Arrays {
    source: Source,
    big_endian: bool,
    /// Of each number in an array's header.
    word: ElementType,
    codec: Option<Codec>,
    /// From the first array on, and whether that is base64.
    appended: Option<(Source, bool)>,
    unpacked: Budget,
}

/// VTK keeps the ranges that it has worked out, and they say nothing that the values do not.
pub(super) fn is_derived(information: &str) -> bool {
    information.ends_with("RANGE")
}

impl Arrays {
    pub fn of(root: &Element, source: &Source) -> Result<Self, ReadError> {
        let codec = match root.get("compressor").unwrap_or_default() {
            "" => None,
            "vtkZLibDataCompressor" => Some(Codec::Zlib),
            "vtkLZ4DataCompressor" => Some(Codec::Lz4),
            "vtkLZMADataCompressor" => Some(Codec::Xz),
            other => return Err(unsupported(other)),
        };
        let appended = |element: &Element| {
            let rest = element.content()?;
            let (head, tail) = (
                rest.read_vec(0, rest.len().min(256))?,
                rest.read_vec(rest.len().saturating_sub(256), rest.len().min(256))?,
            );
            let start = head.iter().position(|byte| *byte == b'_').map_or(0, |mark| mark as u64 + 1);
            match tail
                .trim_ascii_end()
                .strip_suffix(b"</VTKFile>")
                .is_some_and(|before| before.trim_ascii_end().ends_with(b"</AppendedData>"))
            {
                true => {
                    Ok((rest.slice(start, rest.len() - start)?, element.get("encoding") == Some("base64")))
                }
                false => Err(ReadError::truncated()),
            }
        };
        Ok(Self {
            source: source.clone(),
            big_endian: root.get("byte_order") == Some("BigEndian"),
            word: if root.get("header_type") == Some("UInt64") { ElementType::U64 } else { ElementType::U32 },
            codec,
            appended: root.named(APPENDED).next().map(appended).transpose()?,
            unpacked: Budget::new("the unpacked arrays", declared_bytes(source.len())),
        })
    }

    /// With a row for each tuple.
    pub fn read(&self, array: &Element) -> Result<Array, ReadError> {
        array.require_only(&["InformationKey"])?;
        let kind = array.get("type").unwrap_or_default();
        let known = Dtype::spelled(&kind.to_lowercase())
            .ok()
            .and_then(|(dtype, _)| dtype.number())
            .filter(|_| kind.ends_with(|last: char| last.is_ascii_digit()));
        // Printed characters may have a sign.
        let is_printed = array.get("format").is_none_or(|format| format == "ascii");
        let character = if is_printed { ElementType::I16 } else { ElementType::U8 };
        let element = known.map(|(element, _)| element).or((kind == "String").then_some(character));
        let element = element.ok_or_else(|| unsupported(format_args!("an array of type {kind}")))?;
        let bytes = match (array.get("format").unwrap_or("ascii"), &self.appended) {
            ("ascii", _) => None,
            ("binary", _) => Some(self.unpack(Base64::new(array.content()?.buffered()), None)?),
            ("appended", Some((all, is_base64))) => {
                let offset = array.count("offset")?.unwrap_or(0);
                let rest = all.slice(offset, all.len().saturating_sub(offset))?;
                Some(if *is_base64 {
                    self.unpack(Base64::new(rest.buffered()), None)?
                } else {
                    self.unpack(rest.buffered(), Some(&rest))?
                })
            }
            (other, _) => return Err(damaged(format_args!("an array is {other}, and has no such data"))),
        };
        let values = match bytes {
            Some(bytes) => dtype::numbers(
                bytes.clone(),
                &[bytes.len() / dtype::size_of(element)],
                element,
                self.big_endian,
            )?,
            None => array.content().and_then(|text| {
                printed::numbers(
                    &mut text.buffered(),
                    element,
                    text.len().div_ceil(2),
                    &self.source.scratch(),
                )
            })?,
        };
        let values = if kind == "String" { strings(&values)? } else { values };
        let shape = match array.count("NumberOfComponents")?.unwrap_or(1) {
            0 | 1 => vec![values.len()],
            width => vec![values.len() / width, width],
        };
        let mut values = reshaped(&values, shape)?;
        for (name, text) in array.attributes.iter().filter(|(name, _)| name.starts_with("ComponentName")) {
            values.attributes.insert(name.clone(), text.as_str().into());
        }
        for key in array.children.iter().filter(|key| !is_derived(key.get("name").unwrap_or_default())) {
            let texts =
                [key].into_iter().chain(&key.children).map(Element::text).collect::<Result<Vec<_>, _>>()?;
            values
                .attributes
                .insert(key.get("name").unwrap_or_default().into(), worded(texts.join(" ").as_bytes()));
        }
        Ok(values)
    }

    fn words(&self, stream: &mut impl Read, count: u64) -> Result<Vec<u64>, ReadError> {
        let (len, mut bytes) = (count.saturating_mul(dtype::size_of(self.word)), Vec::new());
        if stream.take(len).read_to_end(&mut bytes)? as u64 != len {
            return Err(ReadError::truncated());
        }
        dtype::numbers(bytes.into(), &[count], self.word, self.big_endian)?.numbers()
    }

    /// `raw` is what `stream` reads, where that can be used in place.
    fn unpack(&self, mut stream: impl Read, raw: Option<&Source>) -> Result<Source, ReadError> {
        let header = self.words(&mut stream, if self.codec.is_some() { 3 } else { 1 })?;
        let len = match header[..] {
            [count, block, last] if count > 0 && last > 0 => {
                (count - 1).saturating_mul(block).saturating_add(last)
            }
            _ => header.iter().take(2).copied().fold(1, u64::saturating_mul),
        };
        self.unpacked.spend(len)?;
        let bytes = match (self.codec, raw) {
            (None, Some(raw)) if !self.source.is_part() => raw.slice(dtype::size_of(self.word), len)?,
            (None, _) => self
                .source
                .scratch()
                .store(len, |output| Ok(io::copy(&mut stream.take(len), output).map(drop)?))?,
            (Some(codec), _) => {
                let sizes = self.words(&mut stream, header[0])?;
                let mut block = |size: u64, output: &mut dyn Write| {
                    let mut stored = Vec::with_capacity(size.min(1 << 20) as usize);
                    stream.by_ref().take(size.min(PIECE_BYTES)).read_to_end(&mut stored)?;
                    codec.write(&stored.into(), header[1].max(header[2]), output)
                };
                self.source
                    .scratch()
                    .store(len, |output| sizes.into_iter().try_for_each(|size| block(size, output)))?
            }
        };
        if bytes.len() == len { Ok(bytes) } else { Err(ReadError::truncated()) }
    }
}

/// Each ends in a zero byte.
fn strings(bytes: &Array) -> Result<Array, ReadError> {
    let bytes = Vec::from_iter(bytes.numbers::<i16>()?.into_iter().map(|character| character as u8));
    let texts = bytes
        .split_inclusive(|byte| *byte == 0)
        .map(|text| Value::from(lossless_text(text.strip_suffix(&[0]).unwrap_or(text))));
    let texts = Vec::from_iter(texts);
    Ok(Array::in_memory(ElementType::Text, vec![texts.len() as u64], texts.into()))
}

/// Decodes up to the next tag. A header and its data may each be padded, which no library's stream expects.
struct Base64<R> {
    text: R,
    /// Fewer than four characters, between two reads.
    pending: Vec<u8>,
    decoded: io::Cursor<Vec<u8>>,
}

impl<R: BufRead> Base64<R> {
    fn new(text: R) -> Self {
        Self { text, pending: Vec::new(), decoded: io::Cursor::default() }
    }
}

impl<R: BufRead> Read for Base64<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.decoded.fill_buf()?.is_empty() {
            let piece = self.text.fill_buf()?;
            let piece = &piece[..memchr::memchr(b'<', piece).unwrap_or(piece.len())];
            let (len, mut decoded) = (piece.len(), Vec::new());
            if piece.iter().fold(false, |any, byte| any | (*byte <= b' ')) {
                self.pending.extend(piece.iter().filter(|byte| !byte.is_ascii_whitespace()));
            } else {
                self.pending.extend(piece);
            }
            self.text.consume(len);
            let (whole, mut start) =
                (if len == 0 { self.pending.len() } else { self.pending.len() / 4 * 4 }, 0);
            while start < whole {
                let end = memchr::memchr(b'=', &self.pending[start..whole])
                    .map_or(whole, |at| (start + at + 1).next_multiple_of(4).min(whole));
                let engine = if (end - start).is_multiple_of(4) { STANDARD } else { STANDARD_NO_PAD };
                engine
                    .decode_vec(&self.pending[start..end], &mut decoded)
                    .map_err(|error| io::Error::other(damaged(error)))?;
                start = end;
            }
            self.pending.drain(..whole);
            self.decoded = io::Cursor::new(decoded);
            if len == 0 {
                break;
            }
        }
        self.decoded.read(buffer)
    }
}
