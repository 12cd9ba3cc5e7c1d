//! TIFF and GeoTIFF: each page's samples as numbers, and its tags as attributes.
//!
//! The `tiff` crate reads the tags. Its pixels it holds a strip at a time, of any size, and it inverts some
//! kinds and refuses palettes, so they are read here.

use std::io::{BufReader, Read, Write};

use tiff::decoder::{Decoder, ifd};
use tiff::tags::{ByteOrder, IfdPointer, Tag};

use super::dtype::{Dtype, Untyped};
use super::{Format, Probe, ReadRules, xml};
use basemint_codecs::Codec;
use basemint_model::binary::budget::{Budget, VALUE_BYTES};
use basemint_model::binary::chunked::{Chunked, cropped};
use basemint_model::binary::elements::Spaced;
use basemint_model::binary::{damaged, guarded, unsupported};
use basemint_model::json::{Object, Value};
use basemint_model::limits::LINE_BYTES;
use basemint_model::rearranged::slice;
use basemint_model::{Array, Group, Node, Number, ReadError, Source, number};

const PROVENANCE: &[&str] = &["DateTime", "HostComputer", "Software"];
const EXIF: u16 = 34665;
const GPS: u16 = 34853;

pub(super) struct Tiff;

impl Format for Tiff {
    fn id(&self) -> &'static str {
        "tiff"
    }

    fn name(&self) -> Option<&'static str> {
        Some("TIFF")
    }

    fn has_signature(&self, probe: &Probe) -> bool {
        matches!(probe.head, [b'I', b'I', 42 | 43, 0, ..] | [b'M', b'M', 0, 42 | 43, ..])
    }

    fn read(&self, source: &Source, _: &ReadRules) -> Result<Node, ReadError> {
        guarded(|| {
            let (mut decoder, mut pages) =
                (Decoder::new(BufReader::new(source.stream())).map_err(fault)?, Group::default());
            let (big_endian, budget) =
                (decoder.byte_order() == ByteOrder::BigEndian, Budget::for_metadata(source.len()));
            loop {
                let mut tags = Tags::of(decoder.tag_iter(), &budget)?;
                for code in [EXIF, GPS] {
                    let Some(&[pointer]) = tags.take(Tag::from_u16_exhaustive(code)).as_deref() else {
                        continue;
                    };
                    let directory = decoder.read_directory(IfdPointer(pointer)).map_err(fault)?;
                    let inner = Tags::of(decoder.read_directory_tags(&directory).tag_iter(), &budget)?;
                    tags.0.insert(if code == EXIF { "Exif" } else { "GPS" }.into(), inner.0.into());
                }
                let name = format!("page {}", pages.members.len() + 1);
                if tags.take(Tag::SubIfd).is_some() {
                    pages.add(format!("below {name}"), Node::Unreadable(unsupported("a sub-image")))?;
                }
                pages.add(name, page(source, tags, big_endian))?;
                if !decoder.more_images() {
                    return Ok(pages.into());
                }
                decoder.next_image().map_err(fault)?;
            }
        })
    }
}

fn fault(error: tiff::TiffError) -> ReadError {
    if let tiff::TiffError::IoError(error) = error { error.into() } else { ReadError::new(error) }
}

/// What is taken from them describes the layout. What is left is compared as attributes.
struct Tags(Object);

fn name_of(tag: Tag) -> String {
    match tag {
        Tag::Unknown(42112) => "GdalMetadata".into(),
        Tag::Unknown(code) => format!("tag {code}"),
        known => format!("{known:?}"),
    }
}

impl Tags {
    fn of(
        tags: impl Iterator<Item = tiff::TiffResult<(Tag, ifd::Value)>>,
        budget: &Budget,
    ) -> Result<Self, ReadError> {
        let named = |read: tiff::TiffResult<(Tag, ifd::Value)>| {
            read.map_err(fault).and_then(|(tag, own)| Ok((name_of(tag), value(own, budget)?)))
        };
        tags.map(named).collect::<Result<_, _>>().map(Self)
    }

    fn take(&mut self, tag: Tag) -> Option<Vec<u64>> {
        let value = self.0.remove(&name_of(tag))?;
        value.as_array().unwrap_or(std::slice::from_ref(&value)).iter().map(Value::as_u64).collect()
    }

    /// All samples must share it.
    fn one(&mut self, tag: Tag, usual: u64) -> Result<u64, ReadError> {
        let mut all = self.take(tag).unwrap_or_else(|| vec![usual]);
        all.dedup();
        all.pop()
            .filter(|_| all.is_empty())
            .ok_or_else(|| unsupported(format_args!("samples that differ in {tag:?}")))
    }
}

fn value(value: ifd::Value, budget: &Budget) -> Result<Value, ReadError> {
    use ifd::Value as Stored;
    budget.spend(VALUE_BYTES)?;
    Ok(match value {
        Stored::List(items) => {
            Value::Array(items.into_iter().map(|item| self::value(item, budget)).collect::<Result<_, _>>()?)
        }
        Stored::Ascii(text) => budget.spend(VALUE_BYTES * text.len() as u64 / 4).map(|()| text.into())?,
        Stored::Float(float) => float.into(),
        Stored::Double(float) => float.into(),
        Stored::Rational(above, below) => (f64::from(above) / f64::from(below)).into(),
        Stored::SRational(above, below) => (f64::from(above) / f64::from(below)).into(),
        integer => integer
            .clone()
            .into_u64()
            .map(Value::from)
            .or_else(|_| integer.into_i64().map(Value::from))
            .map_err(fault)?,
    })
}

/// How the rows of a strip or a tile are stored.
#[derive(Clone, Copy)]
struct Rows {
    bits: u64,
    /// To a row, and to a pixel.
    samples: [u64; 2],
    predictor: u64,
    big_endian: bool,
}

fn page(source: &Source, mut tags: Tags, big_endian: bool) -> Result<Array, ReadError> {
    let shape = vec![
        tags.one(Tag::ImageLength, 0)?,
        tags.one(Tag::ImageWidth, 0)?,
        tags.one(Tag::SamplesPerPixel, 1)?,
    ];
    let (bits, is_planar) = (tags.one(Tag::BitsPerSample, 1)?, tags.one(Tag::PlanarConfiguration, 1)? == 2);
    let letter = ["u", "i", "f", "u", "", "c"]
        .get(tags.one(Tag::SampleFormat, 1)?.wrapping_sub(1) as usize)
        .filter(|letter| bits % 8 == 0 || (bits < 8 && **letter == "u"));
    let dtype = letter.and_then(|letter| {
        Dtype::simple(&format!("{}{letter}{}", if big_endian { '>' } else { '<' }, bits.div_ceil(8)))
    });
    let dtype = dtype
        .filter(|_| tags.one(Tag::FillOrder, 1) == Ok(1))
        .ok_or_else(|| unsupported(format_args!("samples of {bits} bits in this layout")))?;
    let codec = match tags.one(Tag::Compression, 1)? {
        1 => None,
        5 => Some(Codec::Lzw),
        8 | 32946 => Some(Codec::Zlib),
        32773 => Some(Codec::PackBits),
        34925 => Some(Codec::Xz),
        50000 | 34926 => Some(Codec::Zstd),
        other => {
            return Err(ReadError::new(format!(
                "compression {other} cannot be read; write it with deflate, LZW or zstd"
            )));
        }
    };
    let strip = tags.one(Tag::RowsPerStrip, shape[0])?.min(shape[0]);
    let chunk = vec![
        tags.one(Tag::TileLength, strip)?,
        tags.one(Tag::TileWidth, shape[1])?,
        if is_planar { 1 } else { shape[2] },
    ];
    let [offsets, lengths] =
        [[Tag::StripOffsets, Tag::TileOffsets], [Tag::StripByteCounts, Tag::TileByteCounts]].map(|either| {
            either.map(|tag| tags.take(tag)).into_iter().flatten().next_back().unwrap_or_default()
        });
    let rows = Rows {
        bits,
        samples: [chunk[1].saturating_mul(chunk[2]), chunk[2]],
        predictor: tags.one(Tag::Predictor, 1)?,
        big_endian,
    };
    if chunk.contains(&0)
        || rows.samples[0].saturating_mul(dtype.size) > LINE_BYTES
        || chunk[0] > u32::MAX.into()
        || !(1..=3).contains(&rows.predictor)
    {
        return Err(damaged("impossible sizes"));
    }
    offsets.iter().zip(&lengths).try_for_each(|(offset, len)| source.require(*offset, *len))?;
    let no_data = tags.0.remove(&name_of(Tag::GdalNodata));
    let fill = no_data.as_ref().and_then(|text| number::parse(text.as_str()?.trim().as_bytes()));
    let blank = fill
        .and_then(|fill| dtype.encode(&fill.into()))
        .map_or_else(|| Source::zeros(dtype.size), Source::from);
    let (extent, own, size, source, scratch) =
        (shape.clone(), chunk.clone(), dtype.size, source.clone(), source.scratch());
    let mut chunked = Chunked::new(shape.clone(), chunk, blank, move |position| {
        let nth = ((position[2] * extent[0].div_ceil(own[0]) + position[0]) * extent[1].div_ceil(own[1])
            + position[1]) as usize;
        let (offset, len) = offsets
            .get(nth)
            .zip(lengths.get(nth))
            .ok_or_else(|| damaged("it lacks some of its strips or tiles"))?;
        if *len == 0 {
            return Ok(None);
        }
        let (stored, height) = (source.slice(*offset, *len)?, cropped(&extent, &own, position)[0]);
        let mut stored = codec.map_or(Ok(stored.clone()), |codec| {
            codec.undo(stored, own[0] * rows.samples[0] * size + 1024, &scratch)
        })?;
        if rows.predictor != 1 || bits < 8 {
            stored = scratch.store(height * rows.samples[0] * size, |output| {
                rows.decode(stored.buffered(), height, output)
            })?;
        }
        Spaced::row_major(stored.slice(0, height * rows.samples[0] * size)?, &[height, own[1], own[2]], size)
            .map(Some)
    });
    chunked.used_bytes *= u64::from(codec.is_some() || rows.predictor != 1 || bits < 8);
    let array = dtype.node(&Untyped::chunked(shape.clone(), chunked))?.into_array()?;
    let array = if shape[2] == 1 {
        slice(&array, 2, 0)?.along(&["y", "x"])
    } else {
        array.along(&["y", "x", "sample"])
    };
    tags.0.extend(no_data.map(|text| (name_of(Tag::GdalNodata), text)));
    // GDAL keeps statistics in this text.
    tags.0
        .entry(name_of(Tag::Unknown(42112)))
        .and_modify(|text| *text = text.as_str().map_or(text.clone(), |text| xml::worded(text.as_bytes())));
    Ok(Array { attributes: tags.0, provenance: PROVENANCE, fills: Vec::<Number>::from_iter(fill), ..array })
}

impl Rows {
    /// Gives each sample whole bytes, and undoes the predictor.
    fn decode(self, mut stored: impl Read, height: u64, output: &mut dyn Write) -> Result<(), ReadError> {
        let ([count, step], bits) = (self.samples.map(|count| count as usize), self.bits as usize);
        let (size, mut row) = (bits.div_ceil(8), vec![0; (count * bits).div_ceil(8)]);
        // The bytes of a sample, from the least significant.
        let byte_at =
            |sample: usize, nth: usize| sample * size + if self.big_endian { size - 1 - nth } else { nth };
        for _ in 0..height {
            stored.read_exact(&mut row)?;
            let mut decoded = row.clone();
            match self.predictor {
                1 => {
                    let bit = |at: usize| row[at / 8] >> (7 - at % 8) & 1;
                    decoded = (0..count)
                        .map(|sample| (0..bits).fold(0, |value, nth| value << 1 | bit(sample * bits + nth)))
                        .collect();
                }
                _ if bits < 8 => return Err(unsupported("a predictor for so few bits")),
                2 => (step..count).for_each(|sample| {
                    (0..size).fold(0, |carry, nth| {
                        let sum = u16::from(decoded[byte_at(sample, nth)])
                            + u16::from(decoded[byte_at(sample - step, nth)])
                            + carry;
                        decoded[byte_at(sample, nth)] = sum as u8;
                        sum >> 8
                    });
                }),
                _ => {
                    (step..row.len()).for_each(|at| row[at] = row[at].wrapping_add(row[at - step]));
                    (0..row.len())
                        .for_each(|at| decoded[byte_at(at % count, size - 1 - at / count)] = row[at]);
                }
            }
            output.write_all(&decoded)?;
        }
        Ok(())
    }
}
