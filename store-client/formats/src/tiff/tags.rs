//! A page's tags.

use std::collections::HashMap;
use std::sync::LazyLock;

use regex::Regex;
use tiff::tags::Tag;

use crate::dtype::{self, size_of};
use crate::xml;
use basemint_model::binary::{damaged, netcdf, unsupported};
use basemint_model::budget::{Budget, VALUE_BYTES};
use basemint_model::json::{self, Object, Value};
use basemint_model::{ElementType, ReadError, Source, lossless_text};

/// About what a page takes in memory.
const PAGE_BYTES: u64 = 512;
const GDAL_METADATA: Tag = Tag::Unknown(42112);
/// MetaMorph's. It has an entry for each plane.
const PLANE_TIMES: Tag = Tag::Unknown(33629);

/// What is taken from them describes the layout. What is left is compared as attributes.
pub(super) struct Tags(pub Object);

pub(super) fn name_of(tag: Tag) -> String {
    match tag {
        GDAL_METADATA => "GdalMetadata".into(),
        Tag::Unknown(code) => format!("tag {code}"),
        known => format!("{known:?}"),
    }
}

/// A file, and how it writes its lists of tags.
pub(super) struct Directories<'s> {
    source: &'s Source,
    pub big_endian: bool,
    /// The bytes of an offset.
    word: u64,
    budget: Budget,
}

impl<'s> Directories<'s> {
    /// And where the first lies.
    pub fn of(source: &'s Source) -> Result<(Self, u64), ReadError> {
        let head = source.read_vec(0, 4)?;
        let (word, budget) = (if head.contains(&43) { 8 } else { 4 }, Budget::for_metadata(source.len()));
        let all = Self { source, big_endian: head[0] == b'M', word, budget };
        all.number(word, word).map(|first| (all, first))
    }

    fn number(&self, offset: u64, len: u64) -> Result<u64, ReadError> {
        let (bytes, add) =
            (self.source.read_vec(offset, len)?, |sum: u64, byte: &u8| sum << 8 | u64::from(*byte));
        Ok(if self.big_endian { bytes.iter().fold(0, add) } else { bytes.iter().rfold(0, add) })
    }

    /// And where the next lies, or 0. A tag that is repeated, as tifffile's description is, gets a number.
    pub fn at(&self, offset: u64) -> Result<(Tags, u64), ReadError> {
        let (head, width) = (if self.word == 8 { 8 } else { 2 }, 4 + 2 * self.word);
        let (count, mut tags, mut seen) = (self.number(offset, head)?, Object::new(), HashMap::new());
        self.source.require(offset + head, count.saturating_mul(width))?;
        self.budget.spend(PAGE_BYTES)?;
        for entry in (0..count).map(|nth| offset + head + nth * width) {
            let name = name_of(Tag::from_u16_exhaustive(self.number(entry, 2)? as u16));
            let nth = *seen.entry(name.clone()).and_modify(|nth| *nth += 1).or_insert(1);
            tags.insert(if nth == 1 { name } else { format!("{name} {nth}") }, self.value(entry)?);
        }
        Ok((Tags(tags), self.number(offset + head + count * width, self.word)?))
    }

    fn value(&self, entry: u64) -> Result<Value, ReadError> {
        use ElementType::{F32, F64, I8, I16, I32, I64, U8, U16, U32, U64};
        const TYPES: [ElementType; 18] =
            [U8, U8, U16, U32, U32, I8, U8, I16, I32, I32, F32, F64, U32, U16, U64, U64, I64, U64];
        let (kind, place) = (self.number(entry + 2, 2)? as usize, entry + 4 + self.word);
        let element = *TYPES.get(kind.wrapping_sub(1)).ok_or_else(|| damaged("a tag has no known type"))?;
        let (is_text, is_fraction) = (kind == 2, kind == 5 || kind == 10);
        let count = self.number(entry + 4, self.word)?.saturating_mul(1 + u64::from(is_fraction));
        let len = count.saturating_mul(size_of(element));
        let bytes =
            self.source.slice(if len > self.word { self.number(place, self.word)? } else { place }, len)?;
        self.budget.spend(VALUE_BYTES * (1 + if is_text { len / 4 } else { count }))?;
        if is_text {
            return Ok(lossless_text(&bytes.read_whole(len)?).trim_end_matches('\0').into());
        }
        let array = dtype::numbers(bytes, &[count], element, self.big_endian)?;
        let mut values = match is_fraction {
            true => array.numbers::<f64>()?.chunks(2).map(|parts| (parts[0] / parts[1]).into()).collect(),
            false => netcdf::values(array.load()?),
        };
        Ok(values.pop_if(|_| count == 1 + u64::from(is_fraction)).unwrap_or(Value::Array(values)))
    }
}

impl Tags {
    /// How many images of so many samples lie end to end, where only the first has tags.
    pub fn planes(&self, samples: u64, is_alone: bool) -> u64 {
        let description = name_of(Tag::ImageDescription);
        let by_image_j = |text: &str| {
            let mut lines = text.strip_prefix("ImageJ=").filter(|_| is_alone)?.lines();
            lines.find_map(|line| line.strip_prefix("images=")?.trim().parse().ok())
        };
        let by_tifffile = |text: &str| {
            let said = json::parse(text.as_bytes())
                .ok()
                .filter(|said| said.get("truncated") == Some(&true.into()))?;
            said.get("shape")?
                .as_array()?
                .iter()
                .filter_map(Value::as_u64)
                .fold(1, u64::saturating_mul)
                .checked_div(samples)
        };
        let texts = self
            .0
            .iter()
            .filter(|(name, _)| name.starts_with(&description))
            .filter_map(|(_, text)| text.as_str());
        let by_meta_morph = self.0.get(&name_of(PLANE_TIMES)).filter(|_| is_alone).and_then(Value::as_array);
        let said = texts.filter_map(|text| by_image_j(text).or_else(|| by_tifffile(text)));
        said.chain(by_meta_morph.map(|times| times.len() as u64)).fold(1, u64::max)
    }

    /// Texts that hold results are read for their numbers. OME gives each file a new name of its own.
    pub fn into_attributes(mut self) -> Object {
        static NAME: LazyLock<Regex> =
            LazyLock::new(|| Regex::new("urn:uuid:[-0-9a-fA-F]{36}").expect("it is valid"));
        let worded = [GDAL_METADATA, Tag::ImageDescription].map(name_of);
        for (_, value) in
            self.0.iter_mut().filter(|(name, _)| worded.iter().any(|start| name.starts_with(start)))
        {
            if let Some(text) = value.as_str() {
                let text =
                    if text.contains("<OME") { NAME.replace_all(text, "urn:uuid") } else { text.into() };
                *value = xml::worded(text.as_bytes());
            }
        }
        self.0
    }

    pub fn take(&mut self, tag: Tag) -> Option<Vec<u64>> {
        let value = self.0.remove(&name_of(tag))?;
        value.as_array().unwrap_or(std::slice::from_ref(&value)).iter().map(Value::as_u64).collect()
    }

    /// All samples must share it.
    pub fn one(&mut self, tag: Tag, usual: u64) -> Result<u64, ReadError> {
        let mut all = self.take(tag).unwrap_or_else(|| vec![usual]);
        all.dedup();
        all.pop()
            .filter(|_| all.is_empty())
            .ok_or_else(|| unsupported(format_args!("samples that differ in {tag:?}")))
    }
}
